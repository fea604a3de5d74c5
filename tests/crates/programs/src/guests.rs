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

/// Frees blocks of 200 bytes as if they had 100.
pub fn frees_with_a_wrong_size() {
    for _ in 0..1000 {
        let mut block = std::mem::ManuallyDrop::new(vec![b'a'; 200]);
        // SAFETY: this is the mistake under test, which `free` forgives.
        drop(black_box(unsafe {
            Vec::from_raw_parts(block.as_mut_ptr(), 0, 100)
        }));
    }
}

/// As root it becomes `nobody` and changes its group, keeping capabilities in between. Then it
/// gives them all up, and prints how many threads still have any.
pub fn drops_privileges() {
    const NOBODY: u32 = 65534;
    const CAP_SETGID: u32 = 1 << 6;
    let keep_only = |capabilities: u32| {
        let (header, sets) = (
            [0x2008_0522_u32, 0],
            [capabilities, capabilities, 0, 0, 0, 0],
        );
        // SAFETY: the arrays are what version 3 of the call reads.
        let failed = unsafe { libc::syscall(libc::SYS_capset, &header, &sets) };
        assert_eq!(failed, 0);
    };
    // SAFETY: the calls take no pointer.
    unsafe {
        if libc::geteuid() == 0 {
            libc::prctl(libc::PR_SET_KEEPCAPS, 1, 0, 0, 0);
            assert_eq!(libc::setuid(NOBODY), 0);
            keep_only(CAP_SETGID);
            assert_eq!(libc::setgid(NOBODY), 0);
        }
    }
    keep_only(0);
    let threads = std::fs::read_dir("/proc/self/task").unwrap();
    let states =
        threads.map(|it| std::fs::read_to_string(it.unwrap().path().join("status")).unwrap());
    print!(
        "{}",
        states
            .filter(|it| !it.contains("CapPrm:\t0000000000000000"))
            .count()
    );
}

/// Opens and closes its one spare descriptor for 30 ms, and prints how often that failed.
pub fn uses_the_last_descriptor() {
    let spare = std::fs::File::open("/dev/null").map(|it| std::os::fd::AsRawFd::as_raw_fd(&it));
    let more: u64 = std::env::var("MORE_DESCRIPTORS").map_or(0, |it| it.parse().unwrap());
    let most = spare.unwrap() as u64 + 1 + more;
    let limit = libc::rlimit {
        rlim_cur: most,
        rlim_max: most,
    };
    // SAFETY: the limit is valid for the call.
    assert_eq!(unsafe { libc::setrlimit(libc::RLIMIT_NOFILE, &limit) }, 0);
    let began = std::time::Instant::now();
    let attempts = std::iter::repeat_with(|| std::fs::File::open("/dev/null").is_ok());
    let attempts = attempts.take_while(|_| began.elapsed() < Duration::from_millis(30));
    print!("{}", attempts.filter(|has_opened| !has_opened).count());
}

/// Prints whether SIGINT is at its default, as a crate that wants to handle it asks.
pub fn reads_its_handler() {
    // SAFETY: zeros are a valid action, which the call overwrites.
    let action = unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGINT, std::ptr::null(), &mut action);
        action
    };
    print!("{}", action.sa_sigaction == libc::SIG_DFL);
}
