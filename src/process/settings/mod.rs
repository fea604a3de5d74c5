//! The `MEMPROF_*` variables. A bad one costs a line on standard error, never the program.

mod table;
#[cfg(test)]
mod tests;
mod values;

use std::ffi::OsString;

use memprof_runtime::{Mode, os};

use crate::base::quantity::switch;
use crate::findings::Thresholds;
use table::SETTINGS;
pub(super) use table::Settings;
use values::{bare, mode};

const PREFIX: &str = "MEMPROF_";

/// What the program chose with the allocator's builders.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Defaults {
    pub(crate) mode: Mode,
    pub(crate) report: bool,
    pub(crate) holders: bool,
    pub(crate) thread: bool,
}

/// The mode. This runs before the first allocation, so it must not allocate.
pub(crate) fn choose_mode(defaults: Defaults) -> Mode {
    os::with_env(c"MEMPROF_MODE", |value| {
        mode(bare(std::str::from_utf8(value?).ok()?))
    })
    .unwrap_or(defaults.mode)
}

/// Whether the heap is to be scanned. It must not allocate either.
pub(crate) fn wants_holders(defaults: Defaults) -> bool {
    os::with_env(c"MEMPROF_HOLDERS", |value| {
        switch(bare(std::str::from_utf8(value?).ok()?))
    })
    .unwrap_or(defaults.holders)
}

impl Settings {
    /// The settings, and a line for each variable that was not understood. An empty one is unset.
    pub(super) fn read(
        variables: impl Iterator<Item = (OsString, OsString)>,
        defaults: Defaults,
    ) -> (Self, Vec<String>) {
        let mut settings = Self {
            report: false,
            thread: defaults.thread,
            ..Self::default()
        };
        let mut says_report = false;
        let mut complaints: Vec<_> = variables
            .inspect(|(name, value)| {
                says_report |= name == "MEMPROF_REPORT"
                    && value.to_str().and_then(|it| switch(bare(it))).is_some();
            })
            .filter_map(|(name, value)| settings.apply(&name.to_string_lossy(), value).err())
            .collect();
        if defaults.report && !says_report {
            // A sandbox may kill the process for opening a file, and cannot be asked whether it will.
            settings.report = settings.thread;
            if !settings.thread {
                complaints.push(format!(
                    "without a thread there is no report at exit; set {PREFIX}REPORT=on if the program may still write files then"
                ));
            }
        }
        let dumps = settings.dump_every.is_some()
            || settings.dump_signal.is_some()
            || !settings.dump_at.is_empty();
        if !settings.thread && (settings.listen.take().is_some() || dumps) {
            complaints.push(format!("dumps and the endpoint need {PREFIX}THREAD=on"));
        }
        if let Err(why) = Thresholds::default().apply(&settings.thresholds) {
            complaints.push(format!("a part of {PREFIX}THRESHOLDS is ignored: {why}"));
        }
        if !cfg!(feature = "http") && settings.listen.take().is_some() {
            complaints.push(format!(
                "{PREFIX}LISTEN is ignored: it needs memprof's feature http"
            ));
        }
        settings.out = std::path::absolute(&settings.out).unwrap_or(settings.out);
        (settings, complaints)
    }

    fn apply(&mut self, name: &str, value: OsString) -> Result<(), String> {
        if !name
            .get(..PREFIX.len())
            .is_some_and(|start| start.eq_ignore_ascii_case(PREFIX))
        {
            return Ok(());
        }
        let Some(setting) = SETTINGS
            .iter()
            .find(|setting| name.strip_prefix(PREFIX) == Some(setting.name))
        else {
            let names: Vec<_> = SETTINGS
                .iter()
                .map(|setting| format!("{PREFIX}{}", setting.name))
                .collect();
            return Err(format!(
                "{name} is ignored: the settings are {}",
                names.join(", ")
            ));
        };
        let understood = match value.to_str().map(bare) {
            Some("") => Some(()),
            Some(text) => (setting.set)(self, text),
            // A path need not be text.
            None => (setting.name == "OUT").then(|| self.out = value.clone().into()),
        };
        understood.ok_or_else(|| match setting.name {
            "TOKEN" => format!("{name} is ignored: it is not {}", setting.valid),
            _ => format!(
                "{name}={} is ignored: it is not {}",
                value.display(),
                setting.valid
            ),
        })
    }
}
