//! Plain functions of every shape compile, behave as before, and are tracked.

use std::fmt::{Debug, Display};
use std::num::ParseIntError;

use memprof::track_mem;

use crate::support::{block, churn, expect_scopes, unwind};

#[test]
fn early_returns_and_question_marks() {
    #[track_mem]
    fn parse(text: &str) -> Result<u32, ParseIntError> {
        churn(10);
        if text.is_empty() {
            return Ok(0);
        }
        let number = text.parse()?;
        churn(100);
        Ok(number)
    }
    assert_eq!(
        (parse(""), parse("4"), parse("x").is_err()),
        (Ok(0), Ok(4), true)
    );
    expect_scopes!("early_returns_and_question_marks::parse": 3, 130);
}

#[test]
fn methods_and_default_methods() {
    struct Counter(u32);
    impl Counter {
        #[track_mem]
        fn get_mut(&mut self) -> &mut u32 {
            churn(1);
            &mut self.0
        }
        #[track_mem]
        #[expect(clippy::boxed_local)]
        fn boxed(self: Box<Self>) -> u32 {
            churn(2);
            self.0
        }
    }
    trait Greet {
        #[track_mem]
        fn greet(&self) -> &'static str {
            churn(3);
            "hello"
        }
    }
    impl Greet for Counter {}

    let mut counter = Counter(1);
    *counter.get_mut() += 1;
    assert_eq!((&counter as &dyn Greet).greet(), "hello");
    assert_eq!(Box::new(counter).boxed(), 2);
    expect_scopes! {
        "methods_and_default_methods::Counter::get_mut": 1, 1;
        "methods_and_default_methods::Counter::boxed": 1, 2;
        "methods_and_default_methods::Greet::greet": 1, 3;
    }
}

#[test]
fn generics() {
    #[track_mem]
    fn repeat<T, const N: usize>(value: &T) -> Vec<T>
    where
        T: Clone,
    {
        vec![value.clone(); N]
    }
    assert_eq!(repeat::<u8, 3>(&1), [1; 3]);
    assert_eq!(repeat::<u64, 2>(&1), [1; 2]);
    expect_scopes!("generics::repeat": 2, 19);
}

#[test]
fn impl_trait_and_inference() {
    #[track_mem]
    fn evens(numbers: impl Iterator<Item = u32>) -> impl Iterator<Item = impl Display> {
        churn(4);
        numbers.filter(|number| number % 2 == 0)
    }
    #[track_mem]
    fn trimmer() -> impl Fn(&str) -> &str {
        |text| text.trim()
    }
    #[track_mem]
    fn erased(wide: bool) -> Box<dyn Debug> {
        if wide {
            Box::new(1_u64)
        } else {
            Box::new(1_u8)
        }
    }
    assert_eq!(evens(1..5).count(), 2);
    assert_eq!(trimmer()(" a "), "a");
    assert_eq!(format!("{:?}", (erased(true), erased(false))), "(1, 1)");
    expect_scopes! {
        "impl_trait_and_inference::evens": 1, 4;
        "impl_trait_and_inference::trimmer": 1, 0;
        "impl_trait_and_inference::erased": 2, 9;
    }
}

#[test]
fn unsafe_and_extern() {
    #[track_mem]
    unsafe fn read(pointer: *const u8) -> u8 {
        churn(5);
        // SAFETY: the caller passes a valid pointer.
        unsafe { *pointer }
    }
    #[track_mem]
    #[unsafe(no_mangle)]
    extern "C" fn attribute_test_add(left: u32, right: u32) -> u32 {
        churn(6);
        left + right
    }
    let add: extern "C" fn(u32, u32) -> u32 = attribute_test_add;
    // SAFETY: the pointer comes from a reference.
    assert_eq!((unsafe { read(&9) }, add(1, 2)), (9, 3));
    expect_scopes!("unsafe_and_extern::read": 1, 5; "unsafe_and_extern::attribute_test_add": 1, 6);
}

#[test]
fn never() {
    #[track_mem]
    fn give_up() -> ! {
        churn(7);
        unwind()
    }
    assert!(std::panic::catch_unwind(|| give_up()).is_err());
    let report = crate::support::Report::now();
    assert_eq!(report.row("attribute::shapes::never::give_up")["calls"], 1);
}

#[test]
fn patterns() {
    struct Point {
        x: u64,
        y: u64,
    }
    #[track_mem]
    fn sum((a, mut b): (u64, u64), Point { x, y }: Point, &[z, ..]: &[u64; 2], _: u8) -> Vec<u8> {
        b += a;
        block(b + x + y + z)
    }
    assert_eq!(sum((1, 2), Point { x: 3, y: 4 }, &[5, 6], 0).capacity(), 15);
    expect_scopes!("patterns::sum": 1, 15);
}

#[test]
fn inner_attributes_and_items() {
    #[track_mem]
    fn shadowing() -> u64 {
        #![allow(non_snake_case)]
        const SIZE: u64 = 8;
        let (Size, _memprof_guard) = (SIZE, later());
        fn later() -> u64 {
            1
        }
        churn(Size);
        _memprof_guard
    }
    assert_eq!(shadowing(), 1);
    expect_scopes!("inner_attributes_and_items::shadowing": 1, 8);
}

#[test]
fn written_by_a_macro() {
    macro_rules! sized {
        ($name:ident($argument:ident: $kind:ty) $body:block, $limit:expr) => {
            #[track_mem(name = concat!("sized ", stringify!($name)), max_peak_bytes = $limit)]
            fn $name($argument: $kind) $body
        };
    }
    sized!(small(bytes: u64) { churn(bytes) }, "1 KiB");
    small(9);
    crate::support::Report::now().expect("sized small", 1, 9);
}

#[forbid(unsafe_code)]
#[no_implicit_prelude]
mod strict {
    #[::memprof::track_mem(max_allocations = 1)]
    pub fn plain() {
        crate::support::churn(11);
    }

    #[::memprof::track_mem]
    pub async fn later() {
        crate::support::churn(12);
    }

    #[::memprof::track_mem]
    pub fn returned() -> impl ::core::future::Future<Output = ()> {
        crate::support::churn(13);
        async {}
    }
}

#[test]
fn without_unsafe_code_or_the_prelude() {
    strict::plain();
    crate::support::finish(strict::later());
    crate::support::finish(strict::returned());
    expect_scopes!("strict::plain": 1, 11; "strict::later": 1, 12; "strict::returned": 1, 13);
}

#[test]
fn through_a_re_export() {
    mod facade {
        pub use memprof as profiler;
    }
    #[facade::profiler::track_mem(crate = facade::profiler)]
    fn by_path() {
        churn(14);
    }
    #[track_mem(crate = "facade::profiler")]
    fn by_string() {
        churn(15);
    }
    by_path();
    by_string();
    expect_scopes!("through_a_re_export::by_path": 1, 14; "through_a_re_export::by_string": 1, 15);
}
