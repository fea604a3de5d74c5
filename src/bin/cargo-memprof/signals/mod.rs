//! Lets signals reach the program once, and lets this process outlive it to print the findings.

#[cfg(not(unix))]
mod other;
#[cfg(unix)]
mod unix;

use std::process::{ExitCode, ExitStatus};

#[cfg(not(unix))]
pub use other::Relay;
#[cfg(unix)]
pub use unix::Relay;

/// Ends this process as another ended: with the same status, or of the same signal.
pub fn end_like(status: ExitStatus) -> ExitCode {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return unix::die_of(signal);
    }
    // On Windows a status has more than the 8 bits of an `ExitCode`.
    std::process::exit(status.code().unwrap_or(crate::FAILED.into()))
}
