//! Programs that have an allocator of their own.

use test_support::assert_has;

use crate::project::{Project, TABLE, manifest};

/// It hands out one array, so the program can tell that its blocks still come from it.
const ARENA: &str = "
use core::alloc::{GlobalAlloc, Layout};
use core::sync::atomic::{AtomicUsize, Ordering::SeqCst};

const SIZE: usize = 1 << 30;
static mut BYTES: [u8; SIZE] = [0; SIZE];
struct Arena(AtomicUsize);

unsafe impl GlobalAlloc for Arena {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let start = self.0.fetch_add(layout.size() + layout.align(), SeqCst);
        let block = (&raw mut BYTES).cast::<u8>().wrapping_add(start);
        block.wrapping_add(block.align_offset(layout.align()))
    }
    unsafe fn dealloc(&self, _: *mut u8, _: Layout) {}
}

pub fn owns(block: &[u8]) -> bool {
    block.as_ptr().addr().wrapping_sub((&raw const BYTES).addr()) < SIZE
}

#[cfg_attr(unix, global_allocator)]
static ARENA: Arena = Arena(AtomicUsize::new(0));
";

#[test]
fn a_programs_own_allocator_goes_under_memprof() {
    let project = Project::with_main("assert!(arena::owns(&table(40_000)));");
    let source = project.read("src/main.rs") + "mod arena;";
    project.write("src/main.rs", &source);
    project.write("src/arena.rs", ARENA);
    project.memprof("run").run().succeeded();
    assert_eq!(project.bytes_in_tables(), 40_000);
}

#[test]
fn so_does_one_that_an_indirect_no_std_dependency_sets() {
    let depends_on = |name| format!("[dependencies]\n{name}.path = '../{name}'");
    let source = format!("{TABLE} fn main() {{ assert!(middle::owns(&table(50_000))); }}");
    let project = Project::new(&[
        ("app/Cargo.toml", &manifest("app", &depends_on("middle"))),
        ("app/src/main.rs", &source),
        ("middle/Cargo.toml", &manifest("middle", &depends_on("low"))),
        ("middle/src/lib.rs", "pub use low::owns;"),
        ("low/Cargo.toml", &manifest("low", "")),
        ("low/src/lib.rs", &format!("#![no_std]\n{ARENA}")),
    ]);
    let line = "run --manifest-path app/Cargo.toml --profile dev";
    project.memprof(line).run().succeeded();
    assert_eq!(project.bytes_in_tables(), 50_000);
}

#[test]
fn one_that_cannot_be_seen_gets_the_lines_to_add() {
    let project = Project::with_main("assert!(app::owns(&table(1)));");
    project.write("src/lib.rs", "include!(\"arena.in\");");
    project.write("src/arena.in", ARENA);
    let run = project.memprof("run").run().exited(101);
    assert_has(
        &run.stderr,
        &[
            "memprof cannot be added to `app`",
            "#[global_allocator]\n    static ALLOC: memprof::Allocator",
        ],
    );
    for raw in ["conflicts with", "didn't exit successfully"] {
        assert!(!run.stderr.contains(raw), "{}", run.stderr);
    }
}
