//! Each variable: its field and default, its name, what is valid, and how its value is read.

use std::{net::SocketAddr, path::PathBuf, time::Duration};

use memprof_runtime::limits::DEFAULT_TABLE_BYTES;
use memprof_runtime::{DEFAULT_SAMPLE_BYTES, MAX_SAMPLE_BYTES, Unwinding, os::Signal};

use super::values::{address, crate_names, mode, or_off, path, signal, thresholds, time_or_off};
use crate::base::quantity::{bytes, switch, word};
use crate::process::threshold::Threshold;

pub(super) struct Setting {
    /// Without the prefix.
    pub(super) name: &'static str,
    /// What a valid value is, to follow "is not".
    pub(super) valid: &'static str,
    /// `None` if the value is not valid.
    pub(super) set: fn(&mut Settings, &str) -> Option<()>,
}

macro_rules! settings {
    ($($(#[$doc:meta])* $field:ident: $type:ty = $default:expr, $name:literal, $valid:literal, $read:expr;)*) => {
        #[derive(Debug, PartialEq)]
        pub(in crate::process) struct Settings { $($(#[$doc])* pub $field: $type,)* }

        impl Default for Settings {
            fn default() -> Self { Self { $($field: $default,)* } }
        }

        pub(super) const SETTINGS: &[Setting] = &[$(Setting { name: $name, valid: $valid, set: |settings, text| {
            let read: fn(&str) -> Option<$type> = $read;
            read(text).map(|value| settings.$field = value)
        }},)*];
    };
}

settings! {
    /// Only checked here: it is needed before anything can be allocated. See `choose_mode`.
    mode: () = (), "MODE", "exact, sampled, counters or off", |text| mode(text).map(drop);
    /// Likewise. See `wants_holders`.
    holders: () = (), "HOLDERS", "on or off", |text| switch(text).map(drop);
    /// Made absolute, so that a later change of the working directory does not move it.
    out: PathBuf = "memprof-out".into(), "OUT", "a path", |text| Some(path(text));
    keep_runs: Option<usize> = None, "KEEP_RUNS", "a number of at least 1, or all",
        |text| word(text, &[("all", None)]).or_else(|| text.parse().ok().filter(|&count| count >= 1).map(Some));
    report: bool = true, "REPORT", "on or off", switch;
    report_in_forks: bool = true, "REPORT_IN_FORKS", "on or off", switch;
    thread: bool = true, "THREAD", "on or off", switch;
    own_crates: Vec<String> = Vec::new(), "OWN_CRATES", "a list of crate names, such as app,app-core", crate_names;
    sample_bytes: u64 = DEFAULT_SAMPLE_BYTES, "SAMPLE_BYTES", "a size from 1 B to 1 GiB, such as 512k",
        |text| bytes(text).filter(|size| (1..=MAX_SAMPLE_BYTES).contains(size));
    max_memory: u64 = DEFAULT_TABLE_BYTES, "MAX_MEMORY", "a size of at least 1 MiB, such as 256 MiB",
        |text| bytes(text).filter(|&size| size >= 1 << 20);
    unwinding: Unwinding = Unwinding::Tuned, "UNWINDER", "tuned, portable or check",
        |text| word(text, &[("tuned", Unwinding::Tuned), ("portable", Unwinding::Portable), ("check", Unwinding::Check)]);
    /// How long a fatal signal waits for the report. `None`: it is not caught.
    signal_wait: Option<Duration> = Some(Duration::from_secs(10)), "SIGNAL_WAIT", "a time such as 10s, or off", time_or_off;
    dump_every: Option<Duration> = None, "DUMP_EVERY", "a time of at least 10ms, such as 30s, or off",
        |text| time_or_off(text).filter(|time| time.is_none_or(|time| time >= Duration::from_millis(10)));
    dump_signal: Option<Signal> = None, "DUMP_SIGNAL", "USR1, USR2, HUP, QUIT or off", |text| or_off(text, signal);
    dump_at: Vec<Threshold> = Vec::new(), "DUMP_AT",
        "a list of sizes of at least 1 KiB and pressure levels (moderate, elevated, high, critical), such as 1.5GiB,high",
        |text| or_off(text, thresholds).map(Option::unwrap_or_default);
    dump_on_limit: bool = false, "DUMP_ON_LIMIT", "on or off", switch;
    dump_keep: u32 = 10, "DUMP_KEEP", "a number of at least 2", |text| text.parse().ok().filter(|&count| count >= 2);
    /// The thresholds of findings, as they were typed. `Settings::read` checks them.
    thresholds: String = String::new(), "THRESHOLDS", "a list of thresholds", |text| Some(text.into());
    cgroup: Option<PathBuf> = None, "CGROUP", "a folder",
        |text| std::path::absolute(path(text)).ok().filter(|path| path.is_dir()).map(Some);
    /// `0` is a port here: any free one.
    listen: Option<SocketAddr> = None, "LISTEN", "a port, or an IP address and a port, such as 127.0.0.1:6060",
        |text| address(text).map(Some).or_else(|| or_off(text, address));
    token: Option<String> = None, "TOKEN", "text", |text| Some(Some(text.into()));
    listen_names: bool = true, "LISTEN_NAMES", "on or off", switch;
}
