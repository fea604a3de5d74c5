//! `photo-server [NAME]` runs one small program under memprof.

mod balanced;
mod crowd;
mod library;
mod names;
mod renderer;
mod server;

#[global_allocator]
static ALLOC: memprof::Allocator = memprof::Allocator::system();

fn main() {
    match std::env::args().nth(1).as_deref() {
        None => server::run(),
        Some("crowd") => crowd::run(),
        Some("balanced") => balanced::run(),
        Some("library") => library::run(),
        Some("names") => names::run(),
        Some("renderer") => renderer::run(),
        Some("idle") => {}
        Some(other) => panic!("there is no program {other}"),
    }
}
