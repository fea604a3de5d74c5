//! A workload under memprof, over jemalloc.

use tikv_jemallocator::Jemalloc;

#[global_allocator]
static ALLOC: memprof::Allocator<Jemalloc> = memprof::Allocator::new(Jemalloc);

fn main() {
    subjects::main();
}
