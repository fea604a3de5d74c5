//! A dump, and a call to the program, when memory rises past a size or a pressure level.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use memprof_runtime::{internal, oom_retry};

use super::run::{self, Run};
use super::{dump, folder, system, warn};
use crate::base::units;
use crate::profile::system::{Load, Pressure};

/// The time between two looks.
const STEP_NS: u64 = 100_000_000;

/// A line that memory can rise past. See [`dump_at`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Threshold {
    /// The host's live bytes are at least this many.
    LiveBytes(u64),
    /// The use of the container's or the machine's memory is at least at this level.
    Pressure(Pressure),
}

/// What the callback of [`dump_at`] is told.
#[derive(Clone, Debug)]
pub struct Crossing {
    live_bytes: u64,
    dump: Option<PathBuf>,
}

impl Crossing {
    /// The host's live bytes when the crossing was noticed.
    pub fn live_bytes(&self) -> u64 {
        self.live_bytes
    }

    /// The dump, unless it could not be written.
    pub fn dump(&self) -> Option<&Path> {
        self.dump.as_deref()
    }
}

/// Writes a dump and then calls `callback`, each time that memory rises past `threshold`.
///
/// memprof looks ten times a second, so a shorter spike can pass unseen. Memory has to fall a tenth
/// below the threshold before it can cross it again.
///
/// The callback runs on memprof's background thread, where every signal is blocked and allocations
/// are not counted. Dumps wait for it, so hand long work to another thread. It is never called
/// unless [`Allocator`](crate::Allocator) is recording.
///
/// ```
/// use memprof::{Pressure, Threshold};
///
/// memprof::dump_at(Threshold::Pressure(Pressure::High), |crossing| {
///     eprintln!("short of memory; see {:?}", crossing.dump());
/// });
/// ```
pub fn dump_at(threshold: Threshold, callback: impl Fn(&Crossing) + Send + Sync + 'static) {
    if memprof_runtime::mode().is_some() && run::current().is_some() {
        internal(|| add(threshold, Some(Box::new(callback))));
    }
}

type Callback = Box<dyn Fn(&Crossing) + Send + Sync>;

struct Watch {
    threshold: Threshold,
    callback: Option<Callback>,
    is_past: AtomicBool,
    next: OnceLock<&'static Watch>,
}

/// A list that only grows, so that reading it takes no lock that a callback or a fork could meet.
static FIRST: OnceLock<&'static Watch> = OnceLock::new();

pub(super) fn add(threshold: Threshold, callback: Option<Callback>) {
    let watch = Box::leak(Box::new(Watch {
        threshold,
        callback,
        is_past: AtomicBool::new(false),
        next: OnceLock::new(),
    }));
    let mut link = &FIRST;
    while link.set(watch).is_err() {
        link = &link.wait().next;
    }
}

fn watches() -> impl Iterator<Item = &'static Watch> {
    std::iter::successors(FIRST.get(), |watch| watch.next.get()).copied()
}

impl Threshold {
    /// Whether the threshold is reached by `part` of these figures. `None` if that is unknown.
    fn is_reached(self, live_bytes: u64, load: Option<Load>, part: fn(u64) -> u64) -> Option<bool> {
        Some(match self {
            Self::LiveBytes(bytes) => part(live_bytes) >= bytes,
            Self::Pressure(level) => {
                Pressure::of(part(load?.used_bytes), load?.limit_bytes) >= level
            }
        })
    }
}

impl fmt::Display for Threshold {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::LiveBytes(bytes) => write!(formatter, "{} live", units::bytes(bytes)),
            Self::Pressure(level) => write!(formatter, "{level} pressure"),
        }
    }
}

impl Watch {
    /// Whether these figures cross the threshold anew.
    fn is_crossed(&self, live_bytes: u64, load: Option<Load>) -> bool {
        let was_past = self.is_past.load(Relaxed);
        let with_slack = |bytes: u64| bytes.saturating_add(bytes / 9);
        let part = if was_past {
            with_slack
        } else {
            std::convert::identity
        };
        let is_past = self.threshold.is_reached(live_bytes, load, part);
        let is_past = is_past.unwrap_or(was_past);
        self.is_past.store(is_past, Relaxed);
        is_past && !was_past
    }
}

/// Looks at each threshold. Those that are crossed together share one dump.
pub(super) fn look(run: &Run) -> u64 {
    if FIRST.get().is_none() {
        return STEP_NS;
    }
    let host = memprof_runtime::totals().next();
    let live_bytes = host.and_then(|host| host.live_bytes).unwrap_or(0);
    let needs_load = watches().any(|watch| matches!(watch.threshold, Threshold::Pressure(_)));
    let load = needs_load.then(system::load).flatten();
    let crossed: Vec<_> = watches()
        .filter(|watch| watch.is_crossed(live_bytes, load))
        .collect();
    let Some(last) = crossed.last() else {
        return STEP_NS;
    };
    let dump = dump::CROSSED.add(run, last.threshold.to_string());
    for watch in crossed {
        let threshold = watch.threshold;
        match (&watch.callback, dump.clone()) {
            (Some(callback), dump) => {
                let crossing = Crossing { live_bytes, dump };
                oom_retry::run_callback(|| callback(&crossing));
            }
            (None, Some(path)) => warn(&format!("{threshold}: dump in {}", folder::shown(&path))),
            (None, None) => {}
        }
    }
    STEP_NS
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hovering_at_a_threshold_crosses_it_once() {
        let watch = Watch {
            threshold: Threshold::LiveBytes(1000),
            callback: None,
            is_past: AtomicBool::new(false),
            next: OnceLock::new(),
        };
        let live = [999, 1000, 950, 1001, 900, 1002, 899, 999, 1003];
        let crossings = live
            .into_iter()
            .filter(|&live| watch.is_crossed(live, None));
        assert_eq!(crossings.collect::<Vec<_>>(), [1000, 1003]);
    }
}
