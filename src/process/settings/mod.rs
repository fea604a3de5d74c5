//! The `MEMPROF_*` variables. A bad one costs a line on standard error, never the program.

mod table;
#[cfg(test)]
mod tests;
mod values;

use std::ffi::OsString;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use memprof_runtime::limits::DEFAULT_TABLE_BYTES;
use memprof_runtime::os::Signal;
use memprof_runtime::{DEFAULT_SAMPLE_BYTES, Mode, Unwinding, os};

use super::threshold::Threshold;
use crate::findings::Thresholds;
use table::{SETTINGS, put};
use values::{bare, mode};

const PREFIX: &str = "MEMPROF_";

/// What the program chose with the allocator's builders.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Defaults {
    pub(crate) mode: Mode,
    pub(crate) report: bool,
}

#[derive(Debug, PartialEq)]
pub(super) struct Settings {
    /// Absolute, so that a later change of the working directory does not move it.
    pub(super) out: PathBuf,
    pub(super) report: bool,
    pub(super) own_crates: Vec<String>,
    pub(super) sample_bytes: u64,
    pub(super) max_memory: u64,
    pub(super) unwinding: Unwinding,
    /// How long a fatal signal waits for the report. `None`: it is not caught.
    pub(super) signal_wait: Option<Duration>,
    pub(super) dump_every: Option<Duration>,
    pub(super) dump_signal: Option<Signal>,
    pub(super) dump_at: Vec<Threshold>,
    pub(super) dump_on_limit: bool,
    /// At least two.
    pub(super) dump_keep: u32,
    /// The thresholds of findings, as they were typed.
    pub(super) thresholds: String,
    pub(super) cgroup: Option<PathBuf>,
    pub(super) listen: Option<SocketAddr>,
    pub(super) token: Option<String>,
    pub(super) listen_names: bool,
}

/// The mode. This runs before the first allocation, so it must not allocate.
pub(crate) fn choose_mode(defaults: Defaults) -> Mode {
    os::with_env(c"MEMPROF_MODE", |value| {
        mode(bare(std::str::from_utf8(value?).ok()?))
    })
    .unwrap_or(defaults.mode)
}

impl Settings {
    /// The settings, and a line for each variable that was not understood. An empty one is unset.
    pub(super) fn read(
        variables: impl Iterator<Item = (OsString, OsString)>,
        defaults: Defaults,
    ) -> (Self, Vec<String>) {
        let mut settings = Self {
            out: "memprof-out".into(),
            report: defaults.report,
            own_crates: Vec::new(),
            sample_bytes: DEFAULT_SAMPLE_BYTES,
            max_memory: DEFAULT_TABLE_BYTES,
            unwinding: Unwinding::Tuned,
            signal_wait: Some(Duration::from_secs(10)),
            dump_every: None,
            dump_signal: None,
            dump_at: Vec::new(),
            dump_on_limit: false,
            dump_keep: 10,
            thresholds: String::new(),
            cgroup: None,
            listen: None,
            token: None,
            listen_names: true,
        };
        let mut complaints: Vec<_> = variables
            .filter_map(|(name, value)| settings.apply(&name.to_string_lossy(), value).err())
            .collect();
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
            None => put(
                &mut self.out,
                (setting.name == "OUT").then(|| value.clone().into()),
            ),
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
