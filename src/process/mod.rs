//! The profiled process: its settings, its snapshots, and what it leaves behind.

mod abridge;
mod background;
#[cfg(feature = "cli")]
pub mod command;
pub(crate) mod control;
pub(crate) mod dump;
mod exit;
mod folder;
mod gate;
#[cfg(feature = "http")]
pub(crate) mod http;
mod journal;
mod mappings;
mod old_runs;
mod run;
mod settings;
pub(crate) mod source;
pub(crate) mod system;
pub(crate) mod threshold;

pub(crate) use control::snapshot;
pub(crate) use settings::{Defaults, choose_mode, wants_holders};

use memprof_runtime::Mode;
use memprof_runtime::os::{self, signal};

use crate::profile::printable;
use settings::Settings;

/// Runs once, inside the program's first allocation.
pub(crate) fn start(mode: Mode, defaults: Defaults, sources: &'static [source::Source]) {
    source::register(sources);
    let (settings, complaints) = Settings::read(std::env::vars_os(), defaults);
    complaints.iter().for_each(|complaint| warn(complaint));
    if mode == Mode::Off {
        return;
    }
    memprof_runtime::set_sample_bytes(settings.sample_bytes);
    memprof_runtime::set_table_bytes(settings.max_memory);
    memprof_runtime::set_unwinding(settings.unwinding);
    if let Some(folder) = &settings.cgroup {
        system::use_cgroup(folder.clone());
    }
    for &threshold in &settings.dump_at {
        threshold::add(threshold, None);
    }
    let no_scans = wants_holders(defaults)
        .then(|| obstacle_to_scans(mode))
        .flatten();
    if let Some(why) = no_scans {
        warn(&format!("there will be no holders: {why}"));
    }
    memprof_runtime::scan::start();
    let run = run::begin(settings, no_scans);
    let settings = &run.settings;
    #[cfg(feature = "http")]
    http::start(run);
    let has_work_at_exit = settings.thread || settings.report;
    if has_work_at_exit && !os::at_exit(exit::at_exit) && settings.report {
        warn("there will be no report at exit: this platform takes no exit handler");
    }
    #[cfg(windows)]
    if settings.report {
        os::if_exit_is_skipped(exit::say_why_there_is_no_report);
    }
    if background::start() {
        catch_signals(settings);
    }
}

/// Why the heap cannot be scanned, if so. It does not allocate.
pub(crate) fn obstacle_to_scans(mode: Mode) -> Option<&'static str> {
    match mode {
        Mode::Exact => memprof_runtime::scan::obstacle(),
        _ => Some("a scan needs MEMPROF_MODE=exact"),
    }
}

fn catch_signals(settings: &Settings) {
    if let Some(longest) = settings.signal_wait.filter(|_| settings.report) {
        signal::catch_endings(longest);
    }
    if let Some(chosen) = settings.dump_signal
        && !signal::catch_dump_requests(chosen)
    {
        warn(&format!(
            "MEMPROF_DUMP_SIGNAL is ignored: {} is handled or ignored already, or does not exist here",
            chosen.name()
        ));
    }
}

/// Prints one line on standard error.
fn warn(line: &str) {
    os::write_stderr(&format!("memprof: {}\n", printable(line)));
}
