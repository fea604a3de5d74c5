//! Keeps the few readings of a device that are worth a place in the profile.

use crate::profile::gpu::Reading;

#[derive(Default)]
pub(super) struct Readings {
    pub(super) latest: Option<Reading>,
    pub(super) fullest: Option<Reading>,
    pub(super) most_fragmented: Option<Reading>,
}

impl Readings {
    /// Whether a reading with this much in use would be the fullest.
    pub(super) fn is_beaten_by(&self, used_bytes: u64) -> bool {
        self.fullest
            .as_ref()
            .is_none_or(|fullest| used_bytes > used(fullest))
    }

    pub(super) fn keep(&mut self, reading: Reading) {
        if self.is_beaten_by(used(&reading)) {
            self.fullest = Some(reading.clone());
        }
        // Dropping many resources passes through fragmented states, which do not last.
        let lasted = self.latest.as_ref().is_some_and(|latest| {
            let (before, now) = (stranded(latest), stranded(&reading));
            before.abs_diff(now) <= now / 10
        });
        if lasted && stranded(&reading) > self.most_fragmented.as_ref().map_or(0, stranded) {
            self.most_fragmented = Some(reading.clone());
        }
        self.latest = Some(reading);
    }
}

fn used(reading: &Reading) -> u64 {
    let layout = reading.layout.as_ref();
    layout.map_or(reading.requested_bytes, |layout| layout.allocated_bytes)
}

fn stranded(reading: &Reading) -> u64 {
    reading
        .layout
        .as_ref()
        .map_or(0, |layout| layout.stranded_bytes)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::profile::gpu::Layout;

    #[test]
    fn passing_fragmentation_is_not_kept() {
        let mut readings = Readings::default();
        let figures = [(10, 0), (90, 0), (50, 40), (50, 40), (20, 70), (0, 0)];
        for (time_ns, (allocated_bytes, stranded_bytes)) in (0..).zip(figures) {
            readings.keep(Reading {
                time_ns,
                requested_bytes: 0,
                retained_bytes: 0,
                layout: Ok(Layout {
                    allocated_bytes,
                    stranded_bytes,
                    ..Layout::default()
                }),
                driver: Err(String::new()),
            });
        }
        let kept = [readings.fullest, readings.most_fragmented, readings.latest];
        assert_eq!(kept.map(|reading| reading.unwrap().time_ns), [1, 3, 5]);
    }
}
