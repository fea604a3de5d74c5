//! Each variable: its name, what is valid, and where its value goes.

use std::time::Duration;

use memprof_runtime::{MAX_SAMPLE_BYTES, Unwinding};

use super::Settings;
use super::values::{address, crate_names, mode, or_off, path, signal, thresholds, time_or_off};
use crate::base::quantity::{bytes, switch, word};

pub(super) struct Setting {
    /// Without the prefix.
    pub(super) name: &'static str,
    /// What a valid value is, to follow "is not".
    pub(super) valid: &'static str,
    /// `None` if the value is not valid.
    pub(super) set: fn(&mut Settings, &str) -> Option<()>,
}

pub(super) const SETTINGS: &[Setting] = &[
    Setting {
        name: "MODE",
        valid: "exact, sampled, counters or off",
        // It is needed before anything can be allocated; see `choose_mode`.
        set: |_, text| mode(text).map(drop),
    },
    Setting {
        name: "OUT",
        valid: "a path",
        set: |settings, text| put(&mut settings.out, Some(path(text))),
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
        valid: "USR1, USR2, HUP, QUIT or off",
        set: |settings, text| put(&mut settings.dump_signal, or_off(text, signal)),
    },
    Setting {
        name: "DUMP_AT",
        valid: "a list of sizes of at least 1 KiB and pressure levels (moderate, elevated, high, critical), such as 1.5GiB,high",
        set: |settings, text| {
            let list = or_off(text, thresholds).map(Option::unwrap_or_default);
            put(&mut settings.dump_at, list)
        },
    },
    Setting {
        name: "DUMP_ON_LIMIT",
        valid: "on or off",
        set: |settings, text| put(&mut settings.dump_on_limit, switch(text)),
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
            let folder = std::path::absolute(path(text))
                .ok()
                .filter(|path| path.is_dir());
            put(&mut settings.cgroup, folder.map(Some))
        },
    },
    Setting {
        name: "LISTEN",
        valid: "a port, or an IP address and a port, such as 127.0.0.1:6060",
        set: |settings, text| {
            // `0` is a port here: any free one.
            let listen = address(text).map(Some).or_else(|| or_off(text, address));
            put(&mut settings.listen, listen)
        },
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

pub(super) fn put<T>(field: &mut T, value: Option<T>) -> Option<()> {
    value.map(|value| *field = value)
}
