//! A part of a run.

use std::time::Duration;

use super::{Error, ErrorKind, Profile};
use crate::base::units;

/// By default, the whole run.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Period {
    pub from_ns: u64,
    pub to_ns: Option<u64>,
}

impl Period {
    pub(crate) fn contains(self, time_ns: u64) -> bool {
        self.overlaps((time_ns, time_ns))
    }

    pub(crate) fn overlaps(self, (first_ns, last_ns): (u64, u64)) -> bool {
        last_ns >= self.from_ns && self.to_ns.is_none_or(|it| first_ns <= it)
    }
}

impl Profile {
    /// Makes the report look at a part of the run, such as after its warm-up. Times count from the
    /// start of the run, and without `to` the part lasts to its end.
    ///
    /// Growth is judged in that part alone, and the report lists what changed in it. Its other
    /// tables still cover the whole run. [`save`](Self::save) does not store the part.
    ///
    /// ```
    /// # use std::time::Duration;
    /// let mut profile = memprof::snapshot();
    /// profile.set_period(Duration::ZERO, Some(Duration::from_secs(60)))?;
    /// assert!(profile.set_period(Duration::from_secs(3600), None).is_err());
    /// # Ok::<(), memprof::Error>(())
    /// ```
    pub fn set_period(&mut self, from: Duration, to: Option<Duration>) -> Result<(), Error> {
        let ns = |time: Duration| time.as_nanos().try_into().unwrap_or(u64::MAX);
        let (from_ns, to_ns) = (ns(from), to.map(ns));
        let (what, end_ns) = match to_ns {
            Some(to_ns) if to_ns <= from_ns => ("it ends", to_ns),
            _ if from_ns > self.recording.taken_ns => ("the run ends", self.recording.taken_ns),
            _ => {
                self.period = Period { from_ns, to_ns };
                return Ok(());
            }
        };
        memprof_runtime::internal(|| {
            let [from, end] = [from_ns, end_ns].map(units::duration);
            let why = format!("the period is empty: it begins at {from}, and {what} at {end}");
            Err(Error::new(ErrorKind::Unavailable, why))
        })
    }
}
