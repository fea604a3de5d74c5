//! The callbacks through which sources other than the allocator take part in a run.

use std::sync::OnceLock;

use crate::profile::{Profile, system::Pressure};

/// Something that the process tells each source.
pub(crate) enum Event<'a> {
    /// The timeline is about to get a point.
    Tick,
    /// The background thread has looked at the memory limit.
    Pressure(Pressure),
    /// The ledger is about to be copied.
    BeforeSnapshot,
    /// A profile was made of the copy, and the source may add its part.
    Describe(&'a mut Profile),
}

pub(crate) type Source = fn(&mut Event<'_>);

static SOURCES: OnceLock<&[Source]> = OnceLock::new();

pub(super) fn register(sources: &'static [Source]) {
    _ = SOURCES.set(sources);
}

pub(crate) fn notify(mut event: Event<'_>) {
    for source in SOURCES.get().copied().unwrap_or_default() {
        source(&mut event);
    }
}
