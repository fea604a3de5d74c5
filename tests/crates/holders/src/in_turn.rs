//! Two collections that are filled in turn, with drops between. So each has stale pointers to
//! blocks that the other has got since.

use std::collections::HashMap;
use std::hint::black_box;
use std::sync::{Arc, Mutex};

use fastrand::Rng;
use serde_json::{Value, json};

macro_rules! sides {
    ($($side:ident)*) => {$(
        /// One of the two collections.
        mod $side {
            use std::any::Any;
            use std::cell::RefCell;

            thread_local! {
                static ROOT: RefCell<Option<Box<dyn Any>>> = const { RefCell::new(None) };
            }

            #[inline(never)]
            pub fn add<T: 'static>(at: usize, make: impl FnOnce() -> T) {
                let _scope = memprof::scope(stringify!($side));
                ROOT.with_borrow_mut(|root| {
                    let all = root.get_or_insert_with(|| Box::new(Vec::<T>::new()));
                    let all = all.downcast_mut::<Vec<T>>().unwrap();
                    all.push(make());
                    if at % 3 == 0 {
                        all.swap_remove(at % all.len());
                    }
                });
            }
        }
    )*};
}

sides!(left right);

/// `make` is written out for each side, so that its function tells whose a block is.
macro_rules! in_turn {
    ($rounds:expr, $random:ident, $input:ident: $type:ty = $prepare:expr, $make:expr) => {{
        fn make_for_left($input: $type) -> impl Sized + use<> {
            $make
        }
        fn make_for_right($input: $type) -> impl Sized + use<> {
            $make
        }
        let $random = &mut Rng::with_seed(1);
        for round in 0..$rounds {
            let input = $prepare;
            left::add($random.usize(..), || make_for_left(input));
            if round % 2 == 0 {
                drop(black_box(make_for_left($prepare)));
            }
            let input = $prepare;
            right::add($random.usize(..), || make_for_right(input));
        }
        crate::save();
    }};
}

fn word(random: &mut Rng) -> String {
    String::from_iter((0..random.usize(2..30)).map(|_| random.lowercase()))
}

fn document(random: &mut Rng, depth: u32) -> Value {
    let children = (0..random.u32(0..=depth)).map(|_| document(random, depth - 1));
    let children = Vec::from_iter(children);
    let tags = Vec::from_iter((0..random.u32(0..5)).map(|_| word(random)));
    json!({ "id": random.u32(..), "name": word(random), "on": random.bool(), "tags": tags, "children": children })
}

pub fn json(rounds: u64) {
    in_turn!(
        rounds,
        random,
        text: String = document(random, 4).to_string(),
        serde_json::from_str::<Value>(&text).unwrap()
    );
}

pub fn regexes(rounds: u64) {
    let pattern = |random: &mut Rng| {
        format!(
            "({})[0-9]{{1,3}}(?:{}|[a-m]+)x?",
            word(random),
            word(random)
        )
    };
    in_turn!(rounds, random, text: String = pattern(random), {
        let regex = regex::Regex::new(&text).unwrap();
        black_box(regex.captures(&text));
        regex
    });
}

pub fn records(rounds: u64) {
    in_turn!(rounds, random, seed: u64 = random.u64(..), {
        let mut random = Rng::with_seed(seed);
        let (mut names, mut index) = (Vec::new(), HashMap::new());
        for key in 0..random.u32(0..12) {
            names.push("n".repeat(random.usize(1..60)));
            index.insert(key, vec![key; random.usize(1..20)]);
        }
        names.truncate(random.usize(0..12));
        index.retain(|_, _| random.bool());
        Arc::new(Mutex::new(("r".repeat(random.usize(1..60)), names, index)))
    });
}

pub fn syntax(rounds: u64) {
    const SOURCES: [&str; 3] = [
        include_str!("random.rs"),
        include_str!("roots.rs"),
        include_str!("main.rs"),
    ];
    in_turn!(
        rounds,
        random,
        text: &'static str = SOURCES[random.usize(..3)],
        syn::parse_file(text).unwrap()
    );
}
