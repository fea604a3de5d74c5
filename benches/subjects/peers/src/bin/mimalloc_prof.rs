//! A workload under memprof, over mimalloc.

use mimalloc::MiMalloc;

#[global_allocator]
static ALLOC: memprof::Allocator<MiMalloc> = memprof::Allocator::new(MiMalloc);

fn main() {
    subjects::main();
}
