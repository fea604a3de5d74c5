// Each attribute gives one error.
use profiler::track_mem;

#[track_mem(max_alocations = 0)]
fn unknown() {}

#[track_mem("decode")]
fn no_key() {}

#[track_mem(name = "a", name = "b")]
fn twice() {}

#[track_mem(name = "a" skip)]
fn no_comma() {}

#[track_mem(max_allocations)]
fn no_equals() {}

#[track_mem(max_peak_bytes =)]
fn no_value() {}

#[track_mem(name = decode)]
fn name_not_text() {}

#[track_mem(name = "")]
fn name_empty() {}

#[track_mem(max_allocations = 1.5)]
fn count_not_whole() {}

#[track_mem(max_allocations = -1)]
fn count_negative() {}

#[track_mem(max_peak_bytes = "3 pages")]
fn unknown_unit() {}

#[track_mem(max_allocated_bytes = 64KiB)]
fn unit_without_quotes() {}

#[track_mem(max_allocations = 0, on_limit = "log")]
fn unknown_action() {}

#[track_mem(on_limit = "report")]
fn action_without_limit() {}

#[track_mem(skip = true)]
fn skip_with_value() {}

#[track_mem(skip, name = "a")]
fn skip_with_more() {}

#[track_mem(crate = 1)]
fn crate_not_a_path() {}

#[track_mem(limit = 0)]
mod once_for_a_whole_block {
    fn first() {}
    fn second() {}
}

fn main() {}
