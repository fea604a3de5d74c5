//! The public name of what is recorded. The runtime has its own, which needs no serde.

use memprof_runtime::raw;
use serde::{Deserialize, Serialize};

/// What is recorded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Mode {
    /// Every allocation, with its full stack.
    #[default]
    Exact,
    /// Exact totals and scope figures, and stacks for a byte-weighted sample.
    Sampled,
    /// Exact totals and scope figures, and no stacks.
    Counters,
    /// Nothing: no thread, no handler, no file.
    Off,
}

impl Mode {
    /// The word for this mode in `MEMPROF_MODE` and in reports.
    pub const fn name(self) -> &'static str {
        self.raw().name()
    }

    pub(crate) const fn raw(self) -> raw::Mode {
        match self {
            Self::Exact => raw::Mode::Exact,
            Self::Sampled => raw::Mode::Sampled,
            Self::Counters => raw::Mode::Counters,
            Self::Off => raw::Mode::Off,
        }
    }
}
