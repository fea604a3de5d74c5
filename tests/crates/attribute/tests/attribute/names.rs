//! The names that scopes get.

use std::marker::PhantomData;

use memprof::track_mem;

use crate::support::{Report, alone, churn, finish};

struct Cache<'a, T, const N: usize>(PhantomData<&'a T>);
struct Cell<T>(T);

#[track_mem]
impl<T, const N: usize> Cache<'_, T, N> {
    fn get<K>(_key: K) {}
}

#[track_mem]
impl Cell<u8> {
    fn read() {}
}

#[track_mem]
impl Cell<u16> {
    fn read() {}
}

#[track_mem]
impl<T: Default> Default for Cell<T> {
    fn default() -> Self {
        Self(T::default())
    }
}

#[memprof::track_mem]
mod elsewhere {
    impl<T> super::Cell<T> {
        pub async fn write(self) {}
    }
    impl From<u8> for super::Cell<u8> {
        fn from(value: u8) -> Self {
            Self(value)
        }
    }
}

#[test]
fn defaults() {
    Cache::<u8, 1>::get("key");
    Cell::<u8>::read();
    Cell::<u16>::read();
    finish(Cell::<u32>::default().write());
    assert_eq!(Cell::from(1).0, 1);
    finish(async {
        #[track_mem]
        fn r#nested() {}
        nested();
    });

    let report = Report::now();
    for name in [
        "attribute::names::Cache::get",
        "attribute::names::Cell<u8>::read",
        "attribute::names::Cell<u16>::read",
        "attribute::names::Cell::write",
        "<attribute::names::Cell as core::default::Default>::default",
        "<attribute::names::Cell<u8> as core::convert::From<u8>>::from",
        "attribute::names::defaults::nested",
    ] {
        report.expect(name, 1, 0);
    }
}

#[test]
fn one_name_is_one_scope() {
    #[track_mem(name = "shared <name> {}")]
    fn first() {
        churn(1);
    }
    first();
    let name = String::from("shared <name> {}");
    let guard = memprof::scope(&name);
    churn(2);
    drop(guard);
    Report::now().expect(&name, 2, 3);
}

#[test]
fn names_past_the_limit_share_a_row() {
    alone("names::names_past_the_limit_share_a_row", "exact", || {
        const NAMES: u64 = 5000;
        for number in 0..NAMES {
            let _guard = memprof::scope(format!("request {number}"));
            churn(10);
        }
        #[track_mem]
        fn still_named() {}
        still_named();

        let report = Report::full();
        let (kept, others): (Vec<_>, Vec<_>) = report
            .names()
            .into_iter()
            .partition(|name| name.starts_with("request "));
        let folded = others
            .iter()
            .find(|name| !name.ends_with("still_named"))
            .unwrap();
        let past = NAMES - kept.len() as u64;
        assert_eq!((kept.len(), others.len()), (1024, 2), "{others:?}");
        report
            .expect("request 0", 1, 10)
            .expect(folded, past, past * 10);
        assert!(
            report.0["limits"]
                .to_string()
                .replace(',', "")
                .contains("1024"),
            "{}",
            report.0["limits"]
        );
    });
}
