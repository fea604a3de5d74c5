//! The kinds of value that only settings have, as people type them.

use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::time::Duration;

use memprof_runtime::Mode;
use memprof_runtime::os::Signal;

use crate::base::quantity::{bytes, duration, switch, word};
use crate::process::threshold::Threshold;
use crate::profile::system::Pressure;

pub(super) fn mode(text: &str) -> Option<Mode> {
    word(
        text,
        &[Mode::Exact, Mode::Sampled, Mode::Counters, Mode::Off].map(|mode| (mode.name(), mode)),
    )
}

/// `Some(None)` for `off` and the words like it.
pub(super) fn or_off<T>(text: &str, read: fn(&str) -> Option<T>) -> Option<Option<T>> {
    match switch(text) {
        Some(false) => Some(None),
        _ => read(text).map(Some),
    }
}

pub(super) fn time_or_off(text: &str) -> Option<Option<Duration>> {
    Some(or_off(text, duration)?.filter(|time| !time.is_zero()))
}

/// No shell expands the `~` in an env file, or in quotes.
pub(super) fn path(text: &str) -> PathBuf {
    match (Path::new(text).strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => text.into(),
    }
}

/// `USR1` or `SIGUSR1`.
pub(super) fn signal(text: &str) -> Option<Signal> {
    let names = Signal::FOR_DUMPS.map(|signal| (signal.name(), signal));
    word(text, &names).or_else(|| word(&format!("SIG{text}"), &names))
}

fn items<'a>(text: &'a str, separators: &'a [char]) -> impl Iterator<Item = &'a str> {
    let items = text.split(separators).map(bare);
    items.filter(|item| !item.is_empty())
}

/// `1.5 GiB, high`. The least size keeps `1,5 GiB` and `1,500 MB` from being read as two.
pub(super) fn thresholds(text: &str) -> Option<Vec<Threshold>> {
    let threshold = |text| match bytes(text) {
        Some(size) => (size >= 1 << 10).then_some(Threshold::LiveBytes(size)),
        None => Pressure::named(text).map(Threshold::Pressure),
    };
    items(text, &[',', ';']).map(threshold).collect()
}

/// A port alone is on loopback. No name is looked up.
pub(super) fn address(text: &str) -> Option<SocketAddr> {
    let text = text.to_ascii_lowercase();
    let port = text.strip_prefix("localhost:").or(text.strip_prefix(':'));
    match port.unwrap_or(&text).parse() {
        Ok(port) => Some((Ipv4Addr::LOCALHOST, port).into()),
        Err(_) => text.parse().ok(),
    }
}

pub(super) fn crate_names(text: &str) -> Option<Vec<String>> {
    let names = items(text, &[',', ';', ' ']).map(|name| name.replace('-', "_"));
    names
        .map(|name| {
            name.chars()
                .all(|letter| letter.is_alphanumeric() || letter == '_')
                .then_some(name)
        })
        .collect()
}

/// Without the spaces and quotes that a shell or an env file can leave around a value.
pub(super) fn bare(text: &str) -> &str {
    let text = text.trim();
    let unquoted = ['"', '\''].into_iter().find_map(|quote| {
        let inner = text.strip_prefix(quote)?.strip_suffix(quote);
        // In `"a","b"` they belong to the items.
        inner.filter(|inner| !inner.contains(quote))
    });
    unquoted.unwrap_or(text).trim()
}
