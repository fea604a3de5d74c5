//! A workload under memprof, with C's memory tracked too.

#[global_allocator]
static ALLOC: memprof::Allocator = memprof::Allocator::system();
memprof::track_malloc!();

fn main() {
    subjects::main();
}
