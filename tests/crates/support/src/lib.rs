//! The one harness of memprof's tests: run a program, end it, and read what it leaves.
//!
//! A [`Program`] starts as [`Running`] and ends as a [`Run`]. Each has a [`Folder`] of its own, and
//! a profile in it opens as a [`Report`].
//!
//! ```no_run
//! use test_support::{Program, row};
//!
//! let run = Program::new("server").arg("leaks").mode("sampled").run().succeeded();
//! let report = run.report();
//! assert_eq!(row(&report["sites"], "function", "server::remember")["live_bytes"], 4096);
//! ```

mod child;
mod folder;
mod outside;
mod program;
mod report;
mod run;
#[cfg(unix)]
mod unix;

pub use child::{HANG, profiled, run, spawn, wait, wait_for, wait_until};
pub use folder::Folder;
pub use outside::{memprof, require, skip};
pub use program::{Program, Settings};
pub use report::{Report, assert_has, json, row, rows};
pub use run::{Run, Running};
