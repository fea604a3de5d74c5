//! A workload with no profiler: the baseline, and what heaptrack and valgrind watch.

fn main() {
    subjects::main();
}
