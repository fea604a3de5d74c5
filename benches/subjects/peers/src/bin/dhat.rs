//! A workload under the dhat crate, which writes `dhat-heap.json` when `main` ends.

#[global_allocator]
static ALLOC: dhat::Alloc = dhat::Alloc;

fn main() {
    let _profiler = dhat::Profiler::builder().trim_backtraces(Some(10)).build();
    subjects::main();
}
