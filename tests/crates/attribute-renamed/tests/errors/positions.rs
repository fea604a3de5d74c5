// Mistakes in a tracked function are reported where they are.
use profiler::track_mem;

#[track_mem]
fn plain() -> u32 {
    "text"
}

#[track_mem]
async fn later() -> u32 {
    "text"
}

#[track_mem]
async fn immutable(count: u32) {
    count += 1;
    drop(count.to_string());
}

fn main() {}
