//! Each option of `#[track_mem]`, on each kind of item. Each scope gets one block of 1,000 bytes.

use std::panic::catch_unwind;

use memprof::track_mem;

use crate::{block, finish};

mod facade {
    pub use memprof;
}

const KIB: u64 = 1024;

#[track_mem]
fn plain() {
    block(1000);
}

#[track_mem]
async fn asynchronous() {
    block(1000);
}

#[track_mem(name = "named", purpose = "scratch")]
fn named() {
    block(1000);
}

#[track_mem(name = concat!("made ", stringify!(up)), crate = facade::memprof)]
fn through_a_facade() {
    block(1000);
}

#[track_mem(max_allocations = 1, max_allocated_bytes = 2 * KIB, max_peak_bytes = "1 KiB")]
fn within_limits() {
    block(1000);
}

#[track_mem(max_allocations = 0, on_limit = "report")]
fn reports() {
    block(1000);
}

#[track_mem(max_allocated_bytes = "0.5k", max_peak_bytes = 999, on_limit = "panic")]
fn panics() {
    block(1000);
}

struct Model;

#[track_mem]
impl Model {
    fn method(&self) {
        block(1000);
    }

    #[track_mem(skip)]
    fn skipped(&self) {
        block(1000);
    }
}

#[track_mem]
trait Stage {
    fn provided(&self) {
        block(1000);
    }
}

impl Stage for Model {}

#[track_mem]
mod module {
    pub fn inner() {
        crate::block(1000);
    }
}

pub fn run() {
    plain();
    finish(asynchronous());
    named();
    through_a_facade();
    within_limits();
    reports();
    assert!(catch_unwind(panics).is_err());
    Model.method();
    Model.skipped();
    Model.provided();
    module::inner();
}
