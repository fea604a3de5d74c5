//! `cargo memprof`: builds a crate with memprof added, runs it, and ends with the findings.
//!
//! This program has two roles. As the user's command it prepares a [`plan`], and runs cargo with
//! itself as the compiler's [`wrapper`]. In that second role it adds memprof to each executable.

mod arguments;
mod cargo;
mod ending;
mod files;
mod journal;
mod library;
mod lock_file;
mod plan;
mod signals;
mod toolchain;
mod wrapper;

use std::ffi::OsString;
use std::io::{self, Write};
use std::process::{Command, ExitCode, ExitStatus};
use std::{env, path};

use arguments::Arguments;
use cargo::Workspace;
use journal::Journal;
use lock_file::LockFile;
use plan::Plan;
use toolchain::Toolchain;

/// Cargo's own status for a failure.
const FAILED: u8 = 101;

fn main() -> ExitCode {
    let words: Vec<OsString> = env::args_os().skip(1).collect();
    let is_subcommand = words.first().is_some_and(|word| word == "memprof");
    let outcome = match env::var(plan::VARIABLE) {
        Ok(plan) if !is_subcommand => wrapper::compile(&plan, &words),
        _ => profile(&Arguments::parse(&words[usize::from(is_subcommand)..])),
    };
    match outcome {
        Ok(status) => signals::end_like(status),
        Err(error) => {
            say(&format!("error: {error}"));
            ExitCode::from(FAILED)
        }
    }
}

fn profile(arguments: &Arguments) -> io::Result<ExitStatus> {
    let workspace = Workspace::find(arguments)?;
    let toolchain = Toolchain::ask_cargo(arguments, &workspace)?;
    let plan = Plan {
        libraries: library::for_each_target(&toolchain, arguments)?,
        shims: workspace.target_dir.join("shims"),
        malloc: !arguments.options.no_malloc,
        toolchain,
    };
    let journal = Journal::create(&workspace.target_dir)?;
    let out = path::absolute(setting("MEMPROF_OUT").unwrap_or("memprof-out".into()))?;
    let out_is_new = !out.exists();

    let mut command = cargo::build_and_run(arguments, &workspace)?;
    plan.hand_to(&mut command)?;
    journal.hand_to(&mut command);
    set_defaults(&mut command, arguments);
    if setting("MEMPROF_OUT").is_none() {
        // Each test runs in its own package's folder.
        command.env("MEMPROF_OUT", &out);
    }

    // From here on a signal does not end this process, so the lock file is always put back.
    let mut relay = signals::Relay::start()?;
    let lock_file = LockFile::borrow(arguments, &workspace)?;
    let status = relay.run(&mut command, arguments.verb, &journal)?;
    drop(lock_file);
    let runs = journal.close();
    relay.stop();

    if out_is_new {
        workspace.hide_from_build_scripts(&out);
    }
    ending::report(arguments, &runs, status);
    Ok(status)
}

/// An option wins over a variable, and a variable over these defaults. They in turn override the
/// builders of a program's own `Allocator`, which may be set to stay quiet in production.
fn set_defaults(command: &mut Command, arguments: &Arguments) {
    let mode = arguments.mode();
    if arguments.options.no_holders {
        command.env("MEMPROF_HOLDERS", "off");
    } else if setting("MEMPROF_HOLDERS").is_none() && mode.eq_ignore_ascii_case("exact") {
        command.env("MEMPROF_HOLDERS", "on");
    }
    command.env("MEMPROF_MODE", mode);
    if setting("MEMPROF_REPORT").is_none() {
        command.env("MEMPROF_REPORT", "on");
    }
}

/// As in the library, an empty variable is unset.
fn setting(name: &str) -> Option<OsString> {
    env::var_os(name).filter(|value| !value.is_empty())
}

/// Standard output is the program's. A closed standard error is no reason to stop.
fn say(text: &str) {
    let _ = writeln!(io::stderr(), "{text}");
}
