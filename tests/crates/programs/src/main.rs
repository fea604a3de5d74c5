//! `program NAME [ARGUMENT]` runs one small program under memprof.

mod crowds;
mod endings;
#[cfg(target_os = "linux")]
mod guests;
mod known;
mod stacks;

#[global_allocator]
static ALLOC: memprof::Allocator = memprof::Allocator::system();

fn main() -> std::process::ExitCode {
    let mut arguments = std::env::args().skip(1);
    let name = arguments.next().expect("the name of a program");
    match name.as_str() {
        "fails" => return endings::fails(),
        "exits" => endings::exits(),
        "panics" => endings::panics(),
        "counts-threads" => endings::counts_threads(),
        "sizes" => known::sizes(),
        "threads" => known::threads(),
        "snapshots" => known::snapshots(&arguments.next().expect("a folder")),
        "qsort" => stacks::qsort(),
        "deep" => stacks::deep(),
        "aligned-frames" => stacks::aligned_frames(),
        "signal-frame" => stacks::signal_frame(),
        "many-stacks" => stacks::many(),
        "same-stacks" => crowds::same_stacks(),
        "requests" => crowds::requests(),
        "full-class" => crowds::full_class(),
        "prefork" => crowds::prefork(),
        #[cfg(target_os = "linux")]
        "main-thread-exits" => guests::main_thread_exits(),
        #[cfg(target_os = "linux")]
        "sandbox-kills" | "sandbox-refuses" => guests::sandboxed(name == "sandbox-kills"),
        #[cfg(target_os = "linux")]
        "frees-what-c-made" => guests::frees_what_c_made(),
        #[cfg(target_os = "linux")]
        "drops-privileges" => guests::drops_privileges(),
        #[cfg(target_os = "linux")]
        "uses-the-last-descriptor" => guests::uses_the_last_descriptor(),
        #[cfg(target_os = "linux")]
        "frees-with-a-wrong-size" => guests::frees_with_a_wrong_size(),
        #[cfg(target_os = "linux")]
        "reads-its-handler" => guests::reads_its_handler(),
        workload => println!("{}", workloads::run(workload, 1)),
    }
    std::process::ExitCode::SUCCESS
}
