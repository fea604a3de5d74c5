//! The profiled process: its settings, its snapshots, and what it leaves behind.

pub mod api;
mod background;
pub(crate) mod dump;
mod exit;
mod folder;
mod run;
mod settings;
pub(crate) mod system;

pub(crate) use run::snapshot;
pub(crate) use settings::{Defaults, choose_mode};

use memprof_runtime::{Mode, os};

use crate::profile::printable;
use settings::Settings;

/// Runs once, inside the program's first allocation.
pub(crate) fn start(mode: Mode, defaults: Defaults) {
    let (settings, complaints) = Settings::read(std::env::vars_os(), defaults);
    complaints.iter().for_each(|complaint| warn(complaint));
    if mode == Mode::Off {
        return;
    }
    memprof_runtime::set_sample_bytes(settings.sample_bytes);
    memprof_runtime::set_table_bytes(settings.max_memory);
    memprof_runtime::set_unwinding(settings.unwinding);
    let report = settings.report;
    run::begin(settings);
    crate::gpu::on_out_of_memory(dump::write_now);
    if report {
        exit::arrange_report();
    }
    background::start();
}

/// Prints one line on standard error.
fn warn(line: &str) {
    os::write_stderr(&format!("memprof: {}\n", printable(line)));
}
