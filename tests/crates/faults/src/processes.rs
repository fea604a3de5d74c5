//! Children, with and without `exec`.

use std::os::unix::process::CommandExt;
use std::process::Command;

use crate::load::Load;
use crate::totals;

sites!(before_fork, in_child, in_parent);

/// Forks while other threads are inside the recorder. The last child ends with a report, and its
/// id is printed.
pub fn fork() {
    const CHILDREN: usize = 12;
    let mut inherited = before_fork(1 << 20);
    let load = Load::start();
    let children: [_; CHILDREN] = std::array::from_fn(|number| {
        // SAFETY: glibc's allocator works in the child, which uses no other lock of the parent's.
        let pid = unsafe { libc::fork() };
        if pid == 0 {
            child(std::mem::take(&mut inherited), number + 1 == CHILDREN);
        }
        pid
    });
    load.stop();
    for pid in children {
        let mut status = 0;
        // SAFETY: `status` is writable.
        assert_eq!(unsafe { libc::waitpid(pid, &mut status, 0) }, pid);
        assert_eq!(status, 7 << 8, "a child did not exit with 7");
    }
    std::mem::forget((inherited, in_parent(2 << 20)));
    println!("{}", children[CHILDREN - 1]);
}

fn child(inherited: Vec<u8>, reports: bool) -> ! {
    // SAFETY: the call only sets a timer. A child that hangs dies of it.
    unsafe { libc::alarm(100) };
    drop(inherited);
    let before = totals();
    for size in [70_000; 20].into_iter().chain([100; 1000]) {
        std::mem::forget(in_child(size));
    }
    let after = totals();
    assert_eq!(after.allocations - before.allocations, 1020);
    assert_eq!(after.live_bytes - before.live_bytes, 1_500_000);
    memprof::checkpoint("forked");
    drop(memprof::snapshot());
    if reports {
        std::process::exit(7);
    }
    // SAFETY: the process ends here.
    unsafe { libc::_exit(7) }
}

/// Prints what children inherit, through `posix_spawn` and through `fork`. Then it runs itself,
/// and prints that child's id.
pub fn spawn() {
    let load = Load::start();
    let output = |command: &mut Command| {
        let output = command.output().expect("the child starts");
        assert!(output.status.success(), "{output:?}");
        print!("{}", String::from_utf8_lossy(&output.stdout));
    };
    for forks in [false, true] {
        let mut signals = Command::new("grep");
        signals.args(["-E", "^Sig(Blk|Ign)", "/proc/self/status"]);
        let mut descriptors = Command::new("ls");
        descriptors.arg("/proc/self/fd");
        for mut command in [signals, descriptors] {
            if forks {
                let allocate = || {
                    _ = (in_child(100), in_child(70_000));
                    Ok(())
                };
                // SAFETY: glibc's allocator works in the child.
                unsafe { command.pre_exec(allocate) };
            }
            output(&mut command);
        }
    }
    load.stop();
    let mut own = Command::new(std::env::current_exe().unwrap());
    let mut child = own.arg("plain").spawn().expect("the child starts");
    assert!(child.wait().unwrap().success());
    std::mem::forget(in_parent(2 << 20));
    println!("{}", child.id());
}
