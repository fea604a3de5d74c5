//! The attribute adds no lint and hides none. Each `expect` fails the build if its lint is gone.

#![deny(
    clippy::pedantic,
    clippy::nursery,
    rust_2018_idioms,
    trivial_numeric_casts
)]
#![deny(
    unused_qualifications,
    unused_results,
    let_underscore_drop,
    redundant_lifetimes
)]

use memprof::track_mem;

use crate::support::{churn, expect_scopes, finish, pause};

const BUDGET: u64 = 10;

#[track_mem]
mod clean {
    use super::{BUDGET, churn, pause, track_mem};

    pub fn one_line(bytes: u64) -> u64 {
        bytes + 1
    }

    pub fn empty() {}

    pub fn item_first() {
        const SIZE: u64 = 1;
        churn(SIZE);
    }

    #[rustfmt::skip]
    pub async fn braces_on_one_line() { pause().await }

    #[track_mem(max_allocations = BUDGET)]
    pub async fn arguments(_: u8, (left, right): (u64, u64), mut total: u64, _spare: u8) -> u64 {
        total += left + right;
        pause().await;
        total
    }

    pub async fn diverges() -> u8 {
        pause().await;
        unimplemented!()
    }

    pub fn returned(bytes: u64) -> impl Future<Output = ()> {
        churn(bytes);
        async move { churn(bytes) }
    }
}

#[track_mem]
#[expect(unused_variables)]
fn unused_argument(forgotten: u8) {}

#[track_mem]
#[expect(unused_variables)]
async fn unused_async_argument(pair: (u8, u8), len: u8) -> usize {
    pause().await;
    <[u8; 2]>::from(pair).len()
}

#[track_mem]
async fn expected_on_the_argument(#[expect(unused_variables)] forgotten: u8) {
    pause().await;
}

#[track_mem]
#[expect(unused_mut)]
async fn needless_mut(mut bytes: u64) {
    pause().await;
    churn(bytes);
}

#[track_mem]
#[expect(dead_code)]
fn never_called() {}

#[track_mem]
#[expect(clippy::needless_return)]
fn needless_return() -> u8 {
    return 1;
}

#[track_mem]
#[must_use]
fn important() -> u8 {
    1
}

#[test]
#[expect(unused_must_use)]
fn the_linted_functions_run() {
    clean::empty();
    clean::item_first();
    finish(clean::braces_on_one_line());
    finish(clean::returned(1));
    drop(clean::diverges());
    assert_eq!(
        clean::one_line(finish(clean::arguments(0, (1, 2), 3, 0))),
        7
    );

    unused_argument(needless_return());
    assert_eq!(finish(unused_async_argument((0, 0), 0)), 2);
    finish(expected_on_the_argument(0));
    finish(needless_mut(2));
    important();
    expect_scopes!("clean::returned": 1, 2; "needless_mut": 1, 2);
}
