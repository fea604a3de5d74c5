// Each item gives one error, and stays usable.
use profiler::track_mem;

#[track_mem]
const fn constant() {}

trait Shape {
    #[track_mem]
    fn no_body(&self);
}

extern "C" {
    #[track_mem]
    fn foreign();
}

#[track_mem]
struct Model;

#[track_mem(name = "model")]
impl Model {
    fn load() {}
}

fn main() {
    constant();
    Model::load();
    let _ = (foreign, <dyn Shape>::no_body);
}
