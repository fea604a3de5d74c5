//! The attribute beside other attributes, above and below each.

use std::panic::Location;

use async_trait::async_trait;
use memprof::track_mem;
use tracing::instrument;

use crate::support::{Report, churn, expect_scopes, finish, pause};

#[async_trait]
trait Store {
    async fn get(&self, key: &str) -> Result<u64, Box<dyn std::error::Error>>;

    #[track_mem]
    async fn flush(&self) {
        pause().await;
        churn(1);
    }
}

macro_rules! store {
    ($name:ident, $(#[$on_block:meta])* impl, $(#[$on_method:meta])* fn) => {
        struct $name;
        $(#[$on_block])*
        impl Store for $name {
            $(#[$on_method])*
            async fn get(&self, key: &str) -> Result<u64, Box<dyn std::error::Error>> {
                pause().await;
                churn(20);
                Ok(key.parse()?)
            }
        }
    };
}
store!(Above, #[track_mem] #[async_trait] impl, fn);
store!(Below, #[async_trait] #[track_mem] impl, fn);
store!(Method, #[async_trait] impl, #[track_mem(max_allocations = 1)] fn);
store!(Traced, #[track_mem] #[async_trait] impl, #[instrument(skip(self))] fn);

#[test]
fn async_trait() {
    for store in [&Above as &(dyn Store + Sync), &Below, &Method, &Traced] {
        assert_eq!(finish(store.get("5")).unwrap(), 5);
        finish(store.flush());
    }
    let report = Report::now();
    for store in ["Above", "Below", "Method", "Traced"] {
        let here = module_path!();
        report.expect(&format!("<{here}::{store} as {here}::Store>::get"), 1, 20);
    }
    expect_scopes!("Store::flush": 4, 4);
}

#[test]
fn instrument() {
    #[track_mem]
    #[instrument]
    fn above(bytes: u64) {
        churn(bytes);
    }
    #[instrument]
    #[track_mem]
    fn below(bytes: u64) {
        churn(bytes);
    }
    struct NoDebug;
    #[track_mem]
    #[instrument(skip(right), fields(double = left * 2), err)]
    async fn above_async((left, right): (u64, u64), _: NoDebug, logged: u8) -> Result<(), String> {
        pause().await;
        churn(left + right);
        Ok(())
    }
    #[instrument(ret)]
    #[track_mem]
    async fn below_async(bytes: u64) -> u64 {
        pause().await;
        churn(bytes);
        bytes
    }
    above(1);
    below(2);
    finish(above_async((1, 2), NoDebug, 0)).unwrap();
    assert_eq!(finish(below_async(4)), 4);
    expect_scopes! {
        "instrument::above": 1, 1;
        "instrument::below": 1, 2;
        "instrument::above_async": 1, 3;
        "instrument::below_async": 1, 4;
    }
}

#[test]
fn tokio_main() {
    #[track_mem]
    #[tokio::main(flavor = "current_thread")]
    async fn above() -> std::io::Result<()> {
        pause().await;
        churn(5);
        Ok(())
    }
    #[tokio::main(flavor = "current_thread")]
    #[track_mem]
    async fn below() {
        churn(1 << 20);
    }
    above().unwrap();
    below();
    expect_scopes!("tokio_main::above": 1, 5);
    // Below `tokio::main`, the function that is left also builds the runtime.
    let report = Report::now();
    let below = &report.row("attribute::neighbours::tokio_main::below")["allocated_bytes"];
    assert!(below.as_u64() > Some(1 << 20));
}

#[track_mem]
#[test]
fn above_test() {
    assert!(Report::now().has("attribute::neighbours::above_test"));
}

#[test]
#[track_mem]
fn below_test() {
    assert!(Report::now().has("attribute::neighbours::below_test"));
}

#[track_mem(max_allocations = 1)]
#[tokio::test]
async fn above_tokio_test() {
    pause().await;
    assert_eq!(crate::support::block(1).capacity(), 1);
}

#[test]
fn track_caller() {
    #[track_mem]
    #[track_caller]
    fn above() -> u32 {
        Location::caller().line()
    }
    #[track_caller]
    #[track_mem(max_allocations = 0)]
    fn below() -> u32 {
        Location::caller().line()
    }
    assert_eq!((above(), below()), (line!(), line!()));
}
