//! Arguments, locals and temporaries drop as they do in a twin without the attribute.
//!
//! A crate of edition 2021 includes this file too, since the rules for temporaries differ.

use std::cell::RefCell;
use std::future::Future;
use std::task::{Context, Poll, Waker};

thread_local!(static DROPPED: RefCell<Vec<&'static str>> = const { RefCell::new(Vec::new()) });

struct Loud(&'static str);

impl Loud {
    fn lend(&self) -> Lent<'_> {
        Lent(self)
    }
}

impl Drop for Loud {
    fn drop(&mut self) {
        DROPPED.with_borrow_mut(|dropped| dropped.push(self.0));
    }
}

struct Lent<'a>(&'a Loud);

impl Drop for Lent<'_> {
    fn drop(&mut self) {
        drop(Loud("temporary"));
    }
}

async fn pause() {
    let mut polls = [Poll::Pending, Poll::Ready(())].into_iter();
    std::future::poll_fn(|_| polls.next().unwrap()).await;
}

/// The same functions twice. The attribute is written here, in the edition of the including crate.
macro_rules! twins {
    ($($item:item)*) => {
        mod plain { use super::*; $($item)* }
        #[crate::track_mem]
        mod tracked { use super::*; $($item)* }
        #[crate::track_mem(max_allocations = 100)]
        mod limited { use super::*; $($item)* }
    };
}

twins! {
    pub fn sync(_a: Loud, _: Loud, (c, _): (Loud, Loud)) -> usize {
        let _local = Loud("local");
        c.lend().0.0.len()
    }

    pub async fn named(a: Loud, _b: Loud, c: Loud, give: bool) -> usize {
        let _local = Loud("local");
        if give {
            drop(a);
        }
        pause().await;
        c.lend().0.0.len()
    }

    pub async fn patterns(_: Loud, _b: Loud, (_c, _, _e): (Loud, Loud, Loud), _: Loud, g: Loud) -> usize {
        let _local = Loud("local");
        pause().await;
        g.lend().0.0.len()
    }

    #[allow(unused_variables)]
    pub async fn unused(a: Loud, b: Loud, c: Loud) {
        pause().await;
        a.lend();
    }

    #[allow(dead_code)]
    pub struct Pair(pub Loud, pub Loud);

    impl Pair {
        pub async fn field(self, pair: (Loud, Loud)) {
            pause().await;
            drop((self.1, pair.0));
        }

        pub async fn untouched(self, _c: Loud) {
            pause().await;
        }
    }

    pub fn returned(a: Loud, _b: Loud) -> impl Future<Output = ()> {
        let _early = Loud("early");
        async move {
            let _local = Loud("local");
            pause().await;
            a.lend();
        }
    }
}

/// What drops when, if the future is polled this many times and then dropped.
fn history(future: impl Future, polls: usize) -> Vec<&'static str> {
    let mut future = Box::pin(future);
    for _ in 0..polls {
        drop(Loud("poll"));
        drop(
            future
                .as_mut()
                .poll(&mut Context::from_waker(Waker::noop())),
        );
    }
    drop(Loud("drop"));
    drop(future);
    DROPPED.take()
}

macro_rules! same {
    ($future:expr) => {
        // Never polled, cancelled at the await, and run to the end.
        for polls in 0..=2 {
            let expected = {
                use plain::*;
                history($future, polls)
            };
            assert!(expected.len() > polls + 2);
            assert_eq!(
                {
                    use tracked::*;
                    history($future, polls)
                },
                expected,
                "{polls} polls"
            );
            assert_eq!(
                {
                    use limited::*;
                    history($future, polls)
                },
                expected,
                "{polls} polls"
            );
        }
    };
}

#[test]
fn a_plain_function() {
    let [plain, tracked, limited] = [plain::sync, tracked::sync, limited::sync].map(|function| {
        function(Loud("a"), Loud("b"), (Loud("c"), Loud("d")));
        DROPPED.take()
    });
    assert_eq!(plain.len(), 6);
    assert_eq!([&tracked, &limited], [&plain; 2]);
}

#[test]
fn named_arguments() {
    same!(named(Loud("a"), Loud("b"), Loud("c"), false));
    same!(named(Loud("a"), Loud("b"), Loud("c"), true));
    same!(unused(Loud("a"), Loud("b"), Loud("c")));
}

#[test]
fn patterns_and_wildcards() {
    same!(patterns(
        Loud("a"),
        Loud("b"),
        (Loud("c"), Loud("d"), Loud("e")),
        Loud("f"),
        Loud("g")
    ));
}

#[test]
fn receivers_and_partial_moves() {
    same!(Pair(Loud("a"), Loud("b")).field((Loud("c"), Loud("d"))));
    same!(Pair(Loud("a"), Loud("b")).untouched(Loud("c")));
}

#[test]
fn a_returned_async_block() {
    same!(returned(Loud("a"), Loud("b")));
}
