//! A workload under memprof, set up as a user would.

#[global_allocator]
static ALLOC: memprof::Allocator = memprof::Allocator::system();

fn main() {
    subjects::main();
}
