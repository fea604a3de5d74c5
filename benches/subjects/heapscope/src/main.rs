//! A workload under heapscope, which writes `dhat-heap.json` when `main` ends.

#[path = "../../src/lib.rs"]
pub mod subjects;

#[global_allocator]
static ALLOC: heapscope::Alloc = heapscope::Alloc::system();

fn main() {
    let profiler = heapscope::Profiler::builder().max_depth(64).build();
    let _profiler = profiler.expect("it was built with frame pointers");
    subjects::main();
}
