//! Figures as text, marked where they are estimates, and the sentences that several views share.

use memprof_runtime::raw::{OwnMemory, Snapshot};

use crate::base::units;
use crate::profile::Reason;
use crate::query::figures::{Figures, Metric, total};

/// Stands for a figure that was not measured.
pub(crate) const ABSENT: &str = "-";

pub(crate) const UNKNOWN_TYPES: &str =
    "a type is unknown if the code that made the block has no debug info, or does not name one";

/// Bytes, or a count.
pub(crate) fn amount(metric: Metric, value: u64) -> String {
    if metric == Metric::Allocations {
        units::count(value)
    } else {
        units::bytes(value)
    }
}

pub(crate) fn or_absent<T>(value: Option<T>, unit: impl FnOnce(T) -> String) -> String {
    value.map_or_else(|| ABSENT.into(), unit)
}

pub(crate) fn optional_bytes(bytes: Option<u64>) -> String {
    or_absent(bytes, units::bytes)
}

#[cfg(feature = "render")]
pub(crate) fn figure_name(metric: Metric) -> &'static str {
    match metric {
        Metric::Peak => "bytes at the peak",
        Metric::Live => "live bytes",
        Metric::Allocated => "allocated bytes",
        Metric::Allocations => "allocations",
    }
}

/// `1.50 MiB`, or as an estimate `~1.50 MiB ±58%`.
pub(crate) fn figure(figures: &Figures, metric: Metric) -> String {
    let error = figures.error(metric);
    or_absent(figures.get(metric), |it| with_error(metric, it, error))
}

/// The same for any figure that is an estimate if it has an error.
pub(crate) fn with_error(metric: Metric, value: u64, error: Option<u64>) -> String {
    match error {
        None => amount(metric, value),
        error => estimate(metric, value, error),
    }
}

pub(crate) fn estimate(metric: Metric, value: u64, error: Option<u64>) -> String {
    let error = match error {
        None | Some(0) => String::new(),
        Some(error) if value == 0 => format!(" ±{}", amount(metric, error)),
        Some(error) => format!(" ±{:.0}%", (100.0 * error as f64 / value as f64).ceil()),
    };
    format!("~{}{error}", amount(metric, value))
}

/// A site's part of its domain's total. The total is exact, and an estimate can pass it.
pub(crate) fn share(value: u64, whole: u64) -> String {
    units::percent(value.min(whole), whole)
}

/// When a profile's live bytes were live.
pub(crate) fn moment(reason: &Reason) -> String {
    match reason {
        Reason::Exit => "at exit".into(),
        Reason::Snapshot => "at the snapshot".into(),
        Reason::Dump(_) => "at the dump".into(),
        Reason::Signal(name) => format!("at {name}"),
        Reason::Failure(_) => "at the failure".into(),
    }
}

pub(crate) fn own_memory(own: &OwnMemory) -> String {
    let bytes = total([own.table_bytes, own.heap_bytes, own.tag_bytes]);
    format!(
        "memprof's own memory, in none of these figures: {}",
        units::bytes(bytes)
    )
}

pub(crate) fn sampling_note(distance: u64) -> String {
    let distance = units::bytes(distance);
    format!(
        "~ marks an estimate from samples {distance} apart on average; ± bounds its standard error"
    )
}

pub(crate) fn reset_note(recording: &Snapshot) -> Option<String> {
    let since = units::duration(recording.since_ns);
    (recording.since_ns > 0).then(|| format!("allocations are counted from a reset at {since}"))
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_estimate_is_never_shown_as_more_than_all() {
        assert_eq!(super::share(23_613, 20_613), "100%");
        assert_eq!(super::share(1, 4), "25.0%");
    }
}
