#[profiler::track_mem]
#[path = "file_module/empty.rs"]
mod empty;

fn main() {}
