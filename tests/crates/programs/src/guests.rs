//! Programs that run well alone, and in which a profiler has to be a careful guest.

use std::ffi::CString;
use std::hint::black_box;
use std::time::Duration;

/// The main thread leaves first, and the process is to end with its last thread.
pub fn main_thread_exits() {
    std::thread::spawn(|| {
        std::thread::sleep(Duration::from_millis(400));
        println!("the worker is done");
    });
    // SAFETY: the other thread borrows nothing from this one.
    unsafe { libc::syscall(libc::SYS_exit, 0) };
}

/// Works on under a filter that lets a few calls through. Any other `kills`, or else fails.
pub fn sandboxed(kills: bool) {
    use libc::*;
    let allowed = [
        SYS_write,
        SYS_brk,
        SYS_mmap,
        SYS_munmap,
        SYS_mremap,
        SYS_mprotect,
        SYS_madvise,
        SYS_futex,
        SYS_exit,
        SYS_exit_group,
        SYS_sigaltstack,
        SYS_clock_nanosleep,
        SYS_clock_gettime,
    ];
    let step = |code: u32, jf, k| sock_filter {
        code: code as u16,
        jt: 0,
        jf,
        k,
    };
    let mut steps = vec![step(BPF_LD | BPF_W | BPF_ABS, 0, 0)];
    for number in allowed {
        steps.push(step(BPF_JMP | BPF_JEQ, 1, number as u32));
        steps.push(step(BPF_RET, 0, SECCOMP_RET_ALLOW));
    }
    let fails = SECCOMP_RET_ERRNO | EPERM as u32;
    steps.push(step(
        BPF_RET,
        0,
        if kills {
            SECCOMP_RET_KILL_PROCESS
        } else {
            fails
        },
    ));
    let filter = sock_fprog {
        len: steps.len() as u16,
        filter: steps.as_mut_ptr(),
    };
    // SAFETY: the filter is valid for the call, and binds only this process.
    let failed = unsafe {
        prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
        syscall(
            SYS_seccomp,
            SECCOMP_SET_MODE_FILTER,
            SECCOMP_FILTER_FLAG_TSYNC,
            &raw const filter,
        )
    };
    assert_eq!(failed, 0);
    crate::stacks::distinct(5000);
    std::thread::sleep(Duration::from_millis(300));
    println!("the work is done");
}

/// Lets Rust free 1 MB of blocks that C made.
pub fn frees_what_c_made() {
    let text = CString::new("x".repeat(1000)).expect("it has no zero");
    for _ in 0..1000 {
        // SAFETY: this is the mistake under test. Both sides use `malloc`, which has rounded the
        // block up far enough for a tag to be read.
        drop(black_box(unsafe {
            CString::from_raw(libc::strdup(text.as_ptr()))
        }));
    }
}
