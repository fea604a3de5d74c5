//! `#[track_mem]` in a crate of edition 2021 that knows memprof by another name.

#![forbid(unsafe_code)]
#![deny(warnings)]

#[path = "../../../attribute/tests/attribute/drop_order.rs"]
#[rustfmt::skip]
mod drop_order;

use profiler::track_mem;

#[global_allocator]
static ALLOC: profiler::Allocator = profiler::Allocator::system().no_report();

struct Model;

#[track_mem(max_allocations = 0)]
impl Model {
    fn load() -> Vec<u8> {
        vec![1]
    }
}

#[test]
#[should_panic(expected = "renamed::Model::load broke max_allocations = 0")]
fn the_attribute_finds_the_renamed_crate() {
    Model::load();
}

#[test]
fn error_messages() {
    trybuild::TestCases::new().compile_fail("tests/errors/*.rs");
}
