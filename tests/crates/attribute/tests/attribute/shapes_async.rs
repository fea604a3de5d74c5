//! Functions that make futures, of every shape: they compile, behave as before, and are tracked.

use std::cell::Cell;
use std::convert::Infallible;
use std::error::Error;
use std::fmt::{Debug, Display};
use std::pin::{Pin, pin};
use std::rc::Rc;

use memprof::track_mem;

use crate::support::{block, churn, expect_scopes, finish, pause, poll};

type Boxed<T> = Pin<Box<dyn Future<Output = T> + Send>>;

async fn work(bytes: u64) -> u64 {
    pause().await;
    churn(bytes);
    bytes
}

#[test]
fn inference() {
    #[track_mem]
    async fn parse(text: &str) -> Result<Box<dyn Debug>, Box<dyn Error>> {
        if text.is_empty() {
            return Ok(Box::new(0_u8));
        }
        pause().await;
        Ok(Box::new(text.parse::<u32>()?))
    }
    #[track_mem]
    async fn slice(array: &[u8; 2]) -> &[u8] {
        array
    }
    #[track_mem]
    async fn opaque(text: impl AsRef<str>) -> Result<impl Display, Box<dyn Error>> {
        Ok(text.as_ref().parse::<u8>()?)
    }
    #[track_mem]
    async fn trimmer() -> impl Fn(&str) -> &str {
        |text| text.trim()
    }
    #[track_mem]
    async fn once<T: ToString>(unit: String) -> Option<impl FnOnce(&T) -> String + Send> {
        pause().await;
        Some(move |value| unit + &value.to_string())
    }
    #[track_mem]
    async fn collected<T: FromIterator<u8>>() -> T {
        (0..3).collect()
    }
    assert_eq!(
        format!("{:?}", [finish(parse("")), finish(parse("7"))]),
        "[Ok(0), Ok(7)]"
    );
    assert_eq!(finish(slice(&[1, 2])), [1, 2]);
    assert_eq!(finish(opaque("3")).unwrap().to_string(), "3");
    assert_eq!(finish(trimmer())(" a "), "a");
    assert_eq!(finish(once("x".into())).unwrap()(&1), "x1");
    assert_eq!(finish(collected::<Vec<u8>>()), [0, 1, 2]);
    expect_scopes!("inference::parse": 2, 5; "inference::opaque": 1, 0);
}

#[test]
fn methods() {
    struct Stack(Vec<u8>);
    impl Stack {
        #[track_mem]
        async fn top(&mut self) -> &mut u8 {
            work(1).await;
            &mut self.0[0]
        }
        #[track_mem]
        async fn into_inner(mut self) -> Vec<u8> {
            work(2).await;
            self.0.reverse();
            self.0
        }
    }
    trait Ping {
        #[track_mem]
        async fn ping(&self) -> u64 {
            work(3).await
        }
    }
    impl Ping for Stack {}

    let mut stack = Stack(vec![1, 2]);
    *finish(stack.top()) = 9;
    assert_eq!(finish(stack.ping()), 3);
    assert_eq!(finish(stack.into_inner()), [2, 9]);
    expect_scopes! {
        "methods::Stack::top": 1, 1;
        "methods::Stack::into_inner": 1, 2;
        "methods::Ping::ping": 1, 3;
    }
}

#[test]
fn patterns_and_conditional_arguments() {
    #[track_mem]
    async fn sum(
        (a, ref mut b): (u64, u64),
        #[cfg(any())] absent: Missing,
        mut c: u64,
        #[cfg(any())] (x, _): Missing,
        &d: &u64,
        _: u8,
    ) -> u64 {
        *b += a;
        c += d;
        work(*b + c).await
    }
    assert_eq!(finish(sum((1, 2), 3, &4, 0)), 10);
    expect_scopes!("patterns_and_conditional_arguments::sum": 1, 10);
}

#[test]
fn unsafe_never_and_uninhabited() {
    #[track_mem]
    async unsafe fn read(pointer: *const u64) -> u64 {
        // SAFETY: the caller passes a valid pointer.
        work(unsafe { *pointer }).await
    }
    #[track_mem]
    async fn forever() -> ! {
        loop {
            work(2).await;
        }
    }
    #[track_mem]
    async fn serve() -> Infallible {
        loop {
            work(3).await;
        }
    }
    // SAFETY: the pointer is to a constant.
    assert_eq!(finish(unsafe { read(&1) }), 1);
    let (mut forever, mut serve) = (pin!(forever()), pin!(serve()));
    for _ in 0..3 {
        assert!(poll(forever.as_mut()).is_pending() && poll(serve.as_mut()).is_pending());
    }
    expect_scopes! {
        "unsafe_never_and_uninhabited::read": 1, 1;
        "unsafe_never_and_uninhabited::forever": 1, 4;
        "unsafe_never_and_uninhabited::serve": 1, 6;
    }
}

#[test]
fn recursion() {
    #[track_mem]
    async fn descend(depth: u32, boxes: &mut u64) {
        work(100).await;
        if depth > 1 {
            let size = Box::pin(descend(depth - 1, boxes));
            let bytes = size_of_val(&*size) as u64;
            size.await;
            *boxes += bytes;
        }
    }
    let mut boxes = 0;
    finish(descend(4, &mut boxes));
    expect_scopes!("recursion::descend": 4, 400 + boxes);
}

#[test]
fn returned_async_blocks() {
    #[track_mem]
    fn bare(bytes: u64) -> impl Future<Output = u64> + Send {
        async move { work(bytes).await + 1 }
    }
    #[track_mem]
    fn prepared(bytes: u64) -> Result<impl Future<Output = usize>, &'static str> {
        let buffer = block(bytes.checked_sub(1).ok_or("empty")?);
        Ok(async move { work(100).await as usize + buffer.capacity() })
    }
    assert_eq!(finish(bare(1)), 2);
    assert_eq!(finish(prepared(11).unwrap()), 110);
    assert!(prepared(0).is_err());
    expect_scopes!("returned_async_blocks::bare": 1, 1; "returned_async_blocks::prepared": 2, 110);
}

#[test]
fn boxed_async_blocks() {
    trait Boxing: Future + Sized + Send + 'static {
        fn boxed(self) -> Boxed<Self::Output> {
            Box::pin(self)
        }
    }
    impl<F: Future + Send + 'static> Boxing for F {}

    #[track_mem]
    fn route(number: u8) -> Boxed<u64> {
        if number == 0 {
            return Box::pin(async { work(1).await + 1 });
        }
        match number {
            1 => async { work(10).await + 1 }.boxed(),
            2 => Box::pin(async { work(100).await + 1 }) as Boxed<u64>,
            _ => unreachable!(),
        }
    }
    assert_eq!([0, 1, 2].map(|number| finish(route(number))), [2, 11, 101]);
    expect_scopes!("boxed_async_blocks::route": 3, 111);
}

#[test]
fn any_impl_future() {
    #[track_mem]
    fn forward(twice: bool) -> impl Future<Output = u64> {
        if twice {
            return work(20);
        }
        let future = work(10);
        churn(1);
        future
    }
    #[track_mem]
    fn retry(mut tries: u8) -> impl Future<Output = u64> {
        loop {
            tries -= 1;
            if tries == 0 {
                return work(5);
            }
        }
    }
    #[track_mem]
    fn unpin() -> impl Future<Output = u8> + Unpin {
        std::future::ready(1)
    }
    #[track_mem]
    fn cloneable() -> impl Future<Output = u8> + Clone {
        std::future::ready(2)
    }
    assert_eq!(
        [
            finish(forward(true)),
            finish(forward(false)),
            finish(retry(2))
        ],
        [20, 10, 5]
    );
    assert_eq!(finish(&mut unpin()) + finish(cloneable().clone()), 3);
    expect_scopes!("any_impl_future::forward": 2, 31; "any_impl_future::retry": 1, 5);
}

#[test]
fn send_and_sync_are_kept() {
    // `Cell` is `Send` but a reference to it is not, so the body must own its arguments.
    #[track_mem]
    async fn owns_cell(cell: Cell<u8>) -> u8 {
        pause().await;
        cell.get()
    }
    #[track_mem(max_allocations = 1)]
    async fn returns_rc() -> Rc<u8> {
        pause().await;
        Rc::new(2)
    }
    #[track_mem]
    async fn holds_rc(shared: Rc<u8>) -> u8 {
        pause().await;
        *shared
    }
    fn send<T: Send>(value: T) -> T {
        value
    }
    fn sync<T: Sync>(value: T) -> T {
        value
    }
    assert_eq!(finish(send(owns_cell(Cell::new(1)))), 1);
    assert_eq!(finish(holds_rc(finish(sync(send(returns_rc()))))), 2);
}

#[test]
fn a_future_grows_by_a_constant() {
    macro_rules! growth {
        ($($attribute:tt)*) => {{
            async fn plain<const N: usize>(argument: [u8; N]) {
                let local = [0_u8; N];
                pause().await;
                std::hint::black_box((&argument, &local));
            }
            $($attribute)*
            async fn tracked<const N: usize>(argument: [u8; N]) {
                let local = [0_u8; N];
                pause().await;
                std::hint::black_box((&argument, &local));
            }
            let small = size_of_val(&tracked([0; 8])) - size_of_val(&plain([0; 8]));
            let large = size_of_val(&tracked([0; 8192])) - size_of_val(&plain([0; 8192]));
            assert_eq!(small, large);
            small
        }};
    }
    let (scoped, limited) = (
        growth!(#[track_mem]),
        growth!(#[track_mem(max_allocations = 0)]),
    );
    assert!(
        scoped <= 104 && limited <= 216,
        "{scoped} and {limited} bytes"
    );
}
