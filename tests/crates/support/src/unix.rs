//! The harness's system calls.

use std::fs::File;
use std::io::Read;
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::Duration;

/// The program will leave no core file, and start with its signals at their defaults, whatever
/// those of the tests are.
pub(crate) fn start_afresh(command: &mut Command) {
    let no_core = libc::rlimit {
        rlim_cur: 0,
        rlim_max: 0,
    };
    // SAFETY: between `fork` and `exec` this only makes system calls, and it installs no handler.
    unsafe {
        command.pre_exec(move || {
            libc::setrlimit(libc::RLIMIT_CORE, &no_core);
            for signal in [
                libc::SIGINT,
                libc::SIGTERM,
                libc::SIGHUP,
                libc::SIGQUIT,
                libc::SIGUSR1,
                libc::SIGUSR2,
            ] {
                libc::signal(signal, libc::SIG_DFL);
            }
            Ok(())
        })
    };
}

/// Whether the pipe has bytes, or has closed, within `patience`.
pub(crate) fn is_readable(pipe: &impl AsFd, patience: Duration) -> bool {
    let mut asked = libc::pollfd {
        fd: pipe.as_fd().as_raw_fd(),
        events: libc::POLLIN,
        revents: 0,
    };
    // SAFETY: `asked` is one writable entry.
    unsafe { libc::poll(&mut asked, 1, patience.as_millis() as _) == 1 }
}

/// Appends what is in the pipe now.
pub(crate) fn read_waiting(pipe: &impl AsFd, bytes: &mut Vec<u8>) {
    let mut pipe = File::from(pipe.as_fd().try_clone_to_owned().unwrap());
    let mut buffer = [0; 4096];
    while is_readable(&pipe, Duration::ZERO) {
        match pipe.read(&mut buffer).unwrap() {
            0 => break,
            count => bytes.extend(&buffer[..count]),
        }
    }
}
