//! `fault NAME [ARGUMENT...]` runs one program that does what breaks profilers.
//!
//! Each checks its own behaviour with assertions. The tests check the profile that it leaves.

/// Makes functions that allocate one block filled with ones, and that keep a frame and a name of
/// their own in any build.
macro_rules! sites {
    ($($name:ident),*) => {$(
        #[inline(never)]
        fn $name(size: usize) -> Vec<u8> {
            // The name keeps the compiler from merging the functions.
            std::hint::black_box((vec![1; size], concat!(module_path!(), stringify!($name)))).0
        }
    )*};
}

mod c_memory;
mod endings;
mod load;
mod loader;
mod processes;
mod scans;
mod sizes;
mod stacks;
mod threads;

// These features are those of `allocators/Cargo.toml`.
#[cfg(all(feature = "mimalloc", not(feature = "jemalloc")))]
use mimalloc::MiMalloc as Inner;
#[cfg(not(any(feature = "jemalloc", feature = "mimalloc")))]
use std::alloc::System as Inner;
#[cfg(feature = "jemalloc")]
use tikv_jemallocator::Jemalloc as Inner;
#[cfg(feature = "track-malloc")]
memprof::track_malloc!();

#[global_allocator]
static ALLOC: memprof::Allocator<Inner> = memprof::Allocator::new(Inner);

fn main() {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let (name, rest) = arguments.split_first().expect("the name of a program");
    match name.as_str() {
        "contention" => threads::contention(),
        "short-threads" => threads::short_threads(),
        "foreign-threads" => threads::foreign_threads(rest[0] == "with-handles"),
        "c-threads" => c_memory::c_threads(),
        "handover" => threads::handover(),
        "fork" => processes::fork(),
        "spawn" => processes::spawn(),
        "plugins" => loader::plugins(rest),
        "relative-plugin" => loader::relative_plugin(&rest[0]),
        "exit-in-loader" => loader::exit_in_loader(&rest[0]),
        "second-profiler" => loader::second_profiler(&rest[0]),
        "plain" => endings::plain(),
        "exit-under-load" => endings::exit_under_load(),
        "exit-in-handler" => endings::exit_in_handler(),
        "close-descriptors" => endings::close_descriptors(),
        "stderr-locked" => endings::stderr_locked(),
        "stderr-closed" => endings::stderr_closed(),
        "changed-directory" => endings::changed_directory(),
        "replaced-binary" => endings::replaced_binary(),
        "recursion" => stacks::recursion(),
        "small-stack" => stacks::small_stack(),
        "coroutine" => stacks::coroutine(),
        "panics" => stacks::panics(),
        "alignments" => sizes::alignments(),
        "huge-zeroed" => sizes::huge_zeroed(),
        "failed-reserve" => sizes::failed_reserve(),
        "exhaustion" => sizes::exhaustion(),
        "exit-exhausted" => sizes::exit_exhausted(),
        "scan-threads" => scans::threads_come_and_go(),
        "scan-blocked" => scans::signals_blocked(),
        "scan-malloc" => scans::inside_malloc(),
        "scan-calls" => scans::blocking_calls(),
        "scan-fork" => scans::fork(),
        "scan-unreadable" => scans::unreadable_blocks(),
        unknown => panic!("there is no program called {unknown}"),
    }
}

/// The host's totals, which are exact in every mode that records.
fn totals() -> memprof::Totals {
    memprof::totals().expect("memprof is recording")
}
