//! The `MEMPROF_*` variables. A bad one costs a line on standard error, never the program.

use std::ffi::OsString;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::time::Duration;

use memprof_runtime::limits::DEFAULT_TABLE_BYTES;
use memprof_runtime::os::Signal;
use memprof_runtime::{DEFAULT_SAMPLE_BYTES, MAX_SAMPLE_BYTES, Mode, Unwinding, os};

use super::threshold::Threshold;
use crate::analyze::findings::thresholds::Thresholds;
use crate::quantity::{bytes, duration, switch, word};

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
    /// At least two.
    pub(super) dump_keep: u32,
    /// The thresholds of findings, as they were typed.
    pub(super) thresholds: String,
    pub(super) cgroup: Option<PathBuf>,
    pub(super) listen: Option<SocketAddr>,
    pub(super) token: Option<String>,
    pub(super) listen_names: bool,
}

struct Setting {
    /// Without the prefix.
    name: &'static str,
    /// What a valid value is, to follow "is not".
    valid: &'static str,
    /// `None` if the value is not valid.
    set: fn(&mut Settings, &str) -> Option<()>,
}

const SETTINGS: &[Setting] = &[
    Setting {
        name: "MODE",
        valid: "exact, sampled, counters or off",
        // It is needed before anything can be allocated; see `choose_mode`.
        set: |_, text| mode(text).map(drop),
    },
    Setting {
        name: "OUT",
        valid: "a path",
        set: |settings, text| put(&mut settings.out, Some(text.into())),
    },
    Setting {
        name: "REPORT",
        valid: "on or off",
        set: |settings, text| put(&mut settings.report, switch(text)),
    },
    Setting {
        name: "OWN_CRATES",
        valid: "a list of crate names, such as app,app-core",
        set: |settings, text| put(&mut settings.own_crates, crate_names(text)),
    },
    Setting {
        name: "SAMPLE_BYTES",
        valid: "a size from 1 B to 1 GiB, such as 512k",
        set: |settings, text| {
            put(
                &mut settings.sample_bytes,
                bytes(text).filter(|size| (1..=MAX_SAMPLE_BYTES).contains(size)),
            )
        },
    },
    Setting {
        name: "MAX_MEMORY",
        valid: "a size of at least 1 MiB, such as 256 MiB",
        set: |settings, text| {
            put(
                &mut settings.max_memory,
                bytes(text).filter(|&size| size >= 1 << 20),
            )
        },
    },
    Setting {
        name: "UNWINDER",
        valid: "tuned, portable or check",
        set: |settings, text| {
            let choices = [
                ("tuned", Unwinding::Tuned),
                ("portable", Unwinding::Portable),
                ("check", Unwinding::Check),
            ];
            put(&mut settings.unwinding, word(text, &choices))
        },
    },
    Setting {
        name: "SIGNAL_WAIT",
        valid: "a time such as 10s, or off",
        set: |settings, text| put(&mut settings.signal_wait, time_or_off(text)),
    },
    Setting {
        name: "DUMP_EVERY",
        valid: "a time of at least 10ms, such as 30s, or off",
        set: |settings, text| {
            let is_long = |time: Duration| time >= Duration::from_millis(10);
            let every = time_or_off(text).filter(|time| time.is_none_or(is_long));
            put(&mut settings.dump_every, every)
        },
    },
    Setting {
        name: "DUMP_SIGNAL",
        valid: "USR1, USR2, HUP or QUIT",
        set: |settings, text| {
            let names = Signal::FOR_DUMPS.map(|signal| (signal.name(), signal));
            let signal = word(text, &names).or_else(|| word(&format!("SIG{text}"), &names));
            put(&mut settings.dump_signal, signal.map(Some))
        },
    },
    Setting {
        name: "DUMP_AT",
        valid: "a list of sizes and pressure levels (moderate, elevated, high, critical), such as 1GiB,high",
        set: |settings, text| {
            let thresholds = text.split([',', ';']).map(str::trim).map(Threshold::parse);
            put(&mut settings.dump_at, thresholds.collect())
        },
    },
    Setting {
        name: "DUMP_KEEP",
        valid: "a number of at least 2",
        set: |settings, text| {
            put(
                &mut settings.dump_keep,
                text.parse().ok().filter(|&count| count >= 2),
            )
        },
    },
    Setting {
        name: "THRESHOLDS",
        valid: "a list of thresholds",
        // It has complaints of its own; see `Settings::read`.
        set: |settings, text| put(&mut settings.thresholds, Some(text.into())),
    },
    Setting {
        name: "CGROUP",
        valid: "a folder",
        set: |settings, text| {
            let folder = std::path::absolute(text).ok().filter(|path| path.is_dir());
            put(&mut settings.cgroup, folder.map(Some))
        },
    },
    Setting {
        name: "LISTEN",
        valid: "a port, or an IP address and a port, such as 127.0.0.1:6060",
        set: |settings, text| put(&mut settings.listen, address(text).map(Some)),
    },
    Setting {
        name: "TOKEN",
        valid: "text",
        set: |settings, text| put(&mut settings.token, Some(Some(text.into()))),
    },
    Setting {
        name: "LISTEN_NAMES",
        valid: "on or off",
        set: |settings, text| put(&mut settings.listen_names, switch(text)),
    },
];

fn put<T>(field: &mut T, value: Option<T>) -> Option<()> {
    value.map(|value| *field = value)
}

fn mode(text: &str) -> Option<Mode> {
    word(
        text,
        &[Mode::Exact, Mode::Sampled, Mode::Counters, Mode::Off].map(|mode| (mode.name(), mode)),
    )
}

fn time_or_off(text: &str) -> Option<Option<Duration>> {
    let time = duration(text).or((switch(text) == Some(false)).then_some(Duration::ZERO))?;
    Some(Some(time).filter(|time| !time.is_zero()))
}

/// A port alone is on loopback. No name is looked up.
fn address(text: &str) -> Option<SocketAddr> {
    let text = text.to_ascii_lowercase();
    let port = text.strip_prefix("localhost:").or(text.strip_prefix(':'));
    match port.unwrap_or(&text).parse() {
        Ok(port) => Some((Ipv4Addr::LOCALHOST, port).into()),
        Err(_) => text.parse().ok(),
    }
}

fn crate_names(text: &str) -> Option<Vec<String>> {
    let names = text
        .split([',', ';', ' '])
        .filter(|name| !name.is_empty())
        .map(|name| name.replace('-', "_"));
    names
        .map(|name| {
            name.chars()
                .all(|letter| letter.is_alphanumeric() || letter == '_')
                .then_some(name)
        })
        .collect()
}

/// Without the spaces and quotes that a shell or an env file can leave around a value.
fn bare(text: &str) -> &str {
    let text = text.trim();
    let unquoted = ['"', '\'']
        .into_iter()
        .find_map(|quote| text.strip_prefix(quote)?.strip_suffix(quote));
    unquoted.unwrap_or(text).trim()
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
        if settings.listen.is_some() && !cfg!(feature = "http") {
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

#[cfg(test)]
mod tests {
    use super::*;

    fn read(variables: &[(&str, &str)]) -> (Settings, Vec<String>) {
        let defaults = Defaults {
            mode: Mode::Exact,
            report: false,
        };
        Settings::read(
            variables
                .iter()
                .map(|&(name, value)| (name.into(), value.into())),
            defaults,
        )
    }

    #[test]
    fn values_are_read_leniently() {
        let (settings, complaints) = read(&[
            ("MEMPROF_MODE", " Counters\r"),
            ("MEMPROF_REPORT", "\"Yes\""),
            ("MEMPROF_OWN_CRATES", "app, app-core"),
            ("MEMPROF_SAMPLE_BYTES", "1.5 mib"),
            ("MEMPROF_OUT", ""),
            ("PATH", "/bin"),
        ]);
        assert_eq!(complaints, [""; 0]);
        assert!(settings.report);
        assert_eq!(settings.own_crates, ["app", "app_core"]);
        assert_eq!(settings.sample_bytes, 3 << 19);
        assert_eq!(
            settings.out,
            std::env::current_dir().unwrap().join("memprof-out")
        );
    }

    #[test]
    fn dumps_and_addresses_are_read_leniently() {
        let (settings, complaints) = read(&[
            ("MEMPROF_DUMP_EVERY", "30 S"),
            ("MEMPROF_DUMP_SIGNAL", "usr2"),
            ("MEMPROF_DUMP_AT", "1 KiB, High"),
            ("MEMPROF_SIGNAL_WAIT", "off"),
        ]);
        assert_eq!(complaints, [""; 0]);
        assert_eq!(settings.dump_every, Some(Duration::from_secs(30)));
        assert_eq!(settings.dump_signal, Some(Signal::User2));
        let high = Threshold::Pressure(crate::Pressure::High);
        assert_eq!(settings.dump_at, [Threshold::LiveBytes(1024), high]);
        assert_eq!(settings.signal_wait, None);
        for text in ["6060", ":6060", "Localhost:6060", "127.0.0.1:6060"] {
            assert_eq!(address(text), "127.0.0.1:6060".parse().ok(), "{text}");
        }
        assert_eq!(address("example.org:80"), None);
    }

    #[test]
    fn the_manual_lists_every_setting() {
        let manual = include_str!("../../docs/settings.md");
        for Setting { name, .. } in SETTINGS {
            assert!(manual.contains(&format!("| `{PREFIX}{name}` |")), "{name}");
        }
    }

    #[test]
    fn each_mistake_gets_one_line_and_changes_nothing() {
        let (settings, complaints) = read(&[
            ("MEMPROF_MODE", "fast"),
            ("MEMPROF_SAMPLE_BYTES", "0"),
            ("memprof_out", "x"),
        ]);
        assert_eq!(settings, read(&[]).0);
        assert_eq!(
            complaints[0],
            "MEMPROF_MODE=fast is ignored: it is not exact, sampled, counters or off"
        );
        assert!(complaints[1].starts_with("MEMPROF_SAMPLE_BYTES=0 is ignored: it is not a size"));
        assert!(
            complaints[2]
                .starts_with("memprof_out is ignored: the settings are MEMPROF_MODE, MEMPROF_OUT")
        );
    }
}
