//! What `/proc` says of this process's threads.

use super::{address, call};
use std::fmt::Arguments;
use std::io::Write;

/// The kernel's id of a thread.
pub(crate) type TaskId = u32;

pub(crate) fn current() -> TaskId {
    // SAFETY: the call has no effect.
    unsafe { call(libc::SYS_gettid, []) as TaskId }
}

/// The processor time that the calling thread has had.
pub(crate) fn cpu_ns() -> u64 {
    let (clock, mut time) = (libc::CLOCK_THREAD_CPUTIME_ID as usize, [0_u64; 2]);
    // SAFETY: `time` is a `timespec`.
    unsafe { call(libc::SYS_clock_gettime, [clock, address(&raw mut time)]) };
    time[0] * 1_000_000_000 + time[1]
}

struct File(usize);

impl File {
    fn open(path: Arguments<'_>) -> Option<Self> {
        let mut text = [0_u8; 64];
        (&mut text[..63]).write_fmt(path).ok()?;
        let flags = (libc::O_RDONLY | libc::O_CLOEXEC) as usize;
        // SAFETY: the path ends in a zero.
        let file = unsafe {
            call(
                libc::SYS_openat,
                [libc::AT_FDCWD as usize, address(&text), flags],
            )
        };
        file.try_into().ok().map(Self)
    }

    /// `how` is `read` or `getdents64`.
    fn next<'a>(&self, how: libc::c_long, into: &'a mut [u8]) -> Option<&'a [u8]> {
        // SAFETY: both calls take a buffer and its length.
        let length = unsafe { call(how, [self.0, address(into.as_mut_ptr()), into.len()]) };
        into.get(..length.try_into().ok()?)
    }
}

impl Drop for File {
    fn drop(&mut self) {
        // SAFETY: the descriptor has no other owner.
        unsafe { call(libc::SYS_close, [self.0]) };
    }
}

/// Tells which pages have contents, even those that are in swap.
pub(crate) struct PageMap(File);

impl PageMap {
    pub(crate) fn open() -> Option<Self> {
        File::open(format_args!("/proc/thread-self/pagemap")).map(Self)
    }

    /// Like [`super::memory::residency`], for at most 64 pages.
    pub(crate) fn residency(&self, start: usize, pages: &mut [u8]) -> bool {
        let (mut entries, bytes) = ([0_u64; 64], pages.len().min(64) * 8);
        let arguments = [
            self.0.0,
            address(&raw mut entries),
            bytes,
            start / super::memory::PAGE * 8,
        ];
        // SAFETY: `entries` has room for that many bytes.
        let is_read = unsafe { call(libc::SYS_pread64, arguments) } == bytes as isize;
        for (page, entry) in pages.iter_mut().zip(entries) {
            *page = u8::from(entry >> 62 != 0);
        }
        is_read
    }
}

/// Visits each thread. `None` if they cannot be listed, or `visit` says so.
pub(crate) fn each(mut visit: impl FnMut(TaskId) -> Option<()>) -> Option<()> {
    // Where an entry has its length and its name.
    const LENGTH: usize = 16;
    const NAME: usize = 19;
    let (folder, mut buffer) = (File::open(format_args!("/proc/self/task"))?, [0; 4096]);
    while let mut entries @ [_, ..] = folder.next(libc::SYS_getdents64, &mut buffer)? {
        while let Some(&length) = entries.get(LENGTH..).and_then(<[u8]>::first_chunk) {
            let name = std::ffi::CStr::from_bytes_until_nul(entries.get(NAME..)?).ok()?;
            if let Ok(id) = name.to_str().ok()?.parse() {
                visit(id)?;
            }
            entries = entries.get(usize::from(u16::from_ne_bytes(length)).max(1)..)?;
        }
    }
    Some(())
}

/// A thread's state.
pub(crate) struct Status {
    pub(crate) has_ended: bool,
    pub(crate) is_asleep: bool,
    /// It is memprof's or the kernel's, and runs none of the program's code.
    pub(crate) is_foreign: bool,
    /// Signal `n` is bit `n - 1`.
    pub(crate) blocked: u64,
    /// Whether any memory of the process is in swap.
    pub(crate) has_swapped: bool,
}

pub(crate) fn status(task: TaskId) -> Option<Status> {
    let mut buffer = [0; 16 << 10];
    let file = File::open(format_args!("/proc/self/task/{task}/status"))?;
    let text = file.next(libc::SYS_read, &mut buffer)?;
    let field = |name: &str| {
        let mut lines = text.split(|&byte| byte == b'\n');
        let value = lines.find_map(|line| line.strip_prefix(name.as_bytes()));
        value.map_or(&b""[..], <[u8]>::trim_ascii)
    };
    let blocked = u64::from_str_radix(str::from_utf8(field("SigBlk:")).ok()?, 16).ok()?;
    let (state, name) = (field("State:").first(), field("Name:"));
    Some(Status {
        has_ended: matches!(state, Some(b'Z' | b'X')),
        is_asleep: state == Some(&b'S'),
        is_foreign: blocked.count_ones() > 32 && (name == b"memprof" || name.starts_with(b"iou-")),
        blocked,
        has_swapped: field("VmSwap:").first().is_some_and(|&digit| digit != b'0'),
    })
}

/// A system call that a thread waits in.
#[derive(Clone, Copy)]
pub(crate) struct Waiting {
    pub(crate) number: libc::c_long,
    pub(crate) arguments: [usize; 6],
    pub(crate) sp: usize,
    /// Just past the call's instruction.
    pub(crate) ip: usize,
}

/// `None` if the thread is running, or the kernel does not tell.
pub(crate) fn waiting(task: TaskId) -> Option<Waiting> {
    let mut buffer = [0; 256];
    let file = File::open(format_args!("/proc/self/task/{task}/syscall"))?;
    let text = str::from_utf8(file.next(libc::SYS_read, &mut buffer)?).ok()?;
    let mut words = text.split_ascii_whitespace();
    let number = words.next()?.parse().ok()?;
    let mut values = [0; 8];
    for value in &mut values {
        *value = usize::from_str_radix(words.next()?.strip_prefix("0x")?, 16).ok()?;
    }
    let [arguments @ .., sp, ip] = values;
    Some(Waiting {
        number,
        arguments,
        sp,
        ip,
    })
}
