//! Sums transfers for each resource and site, and tells the patterns of their offsets apart.

use memprof_runtime::raw::SiteId;
use rustc_hash::FxHashMap;

use super::limits::SMALL_UPLOAD_BYTES;
use super::resource::Identity;
use crate::profile::gpu::{Amount, Mover, Traffic};

/// One transfer, as the program asked for it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Transfer {
    pub(crate) bytes: u64,
    pub(crate) route: Route,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Route {
    Upload(End),
    /// To the host: straight, or by a copy to a buffer that can be mapped for reading.
    ReadBack {
        from: End,
        through: Option<End>,
    },
    Copy {
        from: End,
        to: End,
    },
}

/// One end of a transfer.
#[derive(Clone, Copy, Debug)]
pub(crate) struct End {
    pub(crate) resource: Identity,
    /// Absent for a texture.
    pub(crate) offset: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Direction {
    Upload,
    ReadBack,
    CopyIn,
    CopyOut,
}

impl Route {
    /// The end that the transfer's site counts, and the other.
    pub(super) fn ends(self) -> ((End, Direction), Option<(End, Direction)>) {
        match self {
            Self::Upload(to) => ((to, Direction::Upload), None),
            Self::ReadBack { from, through } => (
                (from, Direction::ReadBack),
                through.map(|end| (end, Direction::CopyIn)),
            ),
            Self::Copy { from, to } => ((to, Direction::CopyIn), Some((from, Direction::CopyOut))),
        }
    }
}

/// One end's part in a transfer.
#[derive(Clone, Copy, Debug)]
pub(super) struct Access {
    pub(super) direction: Direction,
    pub(super) offset: Option<u64>,
    pub(super) bytes: u64,
    pub(super) time_ns: u64,
    /// The number of submissions before it.
    pub(super) round: u64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Step {
    Sequential,
    Strided,
    Repeated,
    Scattered,
}

/// How an access followed the one before it in the same resource.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Sequel {
    step: Option<Step>,
    same_round: bool,
}

/// The last access to a buffer in one direction.
#[derive(Clone, Copy)]
struct Cursor {
    offset: u64,
    end: u64,
    stride: Option<u64>,
}

#[derive(Default)]
pub(super) struct ResourceTraffic {
    pub(super) sums: Traffic,
    cursors: [Option<Cursor>; 4],
    upload_round: Option<u64>,
}

impl ResourceTraffic {
    pub(super) fn note(&mut self, access: Access) -> Sequel {
        let step = access.offset.and_then(|offset| self.step(offset, access));
        let same_round = access.direction == Direction::Upload
            && self.upload_round.replace(access.round) == Some(access.round);
        add(&mut self.sums, access, step);
        Sequel { step, same_round }
    }

    pub(super) fn uploaded_in(&self, round: u64) -> bool {
        self.upload_round == Some(round)
    }

    fn step(&mut self, offset: u64, access: Access) -> Option<Step> {
        let cursor = &mut self.cursors[access.direction as usize];
        let stride = cursor.map(|last| offset.wrapping_sub(last.offset));
        let last = cursor.replace(Cursor {
            offset,
            end: offset.saturating_add(access.bytes),
            stride,
        })?;
        Some(match () {
            () if offset == last.offset => Step::Repeated,
            () if offset == last.end => Step::Sequential,
            () if stride == last.stride => Step::Strided,
            () => Step::Scattered,
        })
    }
}

fn add(traffic: &mut Traffic, access: Access, step: Option<Step>) {
    if *traffic == Traffic::default() {
        traffic.first_ns = access.time_ns;
    }
    traffic.last_ns = access.time_ns;
    match access.direction {
        Direction::Upload => traffic.uploaded.add(access.bytes),
        Direction::ReadBack => traffic.read_back.add(access.bytes),
        Direction::CopyIn => traffic.copied_in.add(access.bytes),
        Direction::CopyOut => traffic.copied_out.add(access.bytes),
    }
    match step {
        Some(Step::Sequential) => traffic.steps.sequential += 1,
        Some(Step::Strided) => traffic.steps.strided += 1,
        Some(Step::Repeated) => traffic.steps.repeated += 1,
        Some(Step::Scattered) => traffic.steps.scattered += 1,
        None => {}
    }
}

/// The transfers of each site.
#[derive(Default)]
pub(super) struct Movers {
    sites: FxHashMap<SiteId, Tally>,
}

#[derive(Default)]
struct Tally {
    mover: Mover,
    round: u64,
    unsubmitted: Amount,
}

impl Movers {
    pub(super) fn note(&mut self, site: SiteId, access: Access, sequel: Sequel) {
        let tally = self.sites.entry(site).or_default();
        tally.mover.site = site;
        add(&mut tally.mover.traffic, access, sequel.step);
        if access.direction != Direction::Upload {
            return;
        }
        let carries_on = matches!(sequel.step, Some(Step::Sequential | Step::Strided));
        if carries_on && sequel.same_round && access.bytes <= SMALL_UPLOAD_BYTES {
            tally.mover.mergeable.add(access.bytes);
        }
        if tally.round != access.round {
            (tally.round, tally.unsubmitted) = (access.round, Amount::default());
        }
        tally.unsubmitted.add(access.bytes);
        if tally.unsubmitted.bytes > tally.mover.most_unsubmitted.bytes {
            tally.mover.most_unsubmitted = tally.unsubmitted;
        }
    }

    pub(super) fn describe(&self) -> Vec<Mover> {
        let mut movers: Vec<_> = self.sites.values().map(|tally| tally.mover).collect();
        movers.sort_by_key(|mover| mover.site);
        movers
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Uploads of 16 bytes at these offsets, `per_round` to a submission.
    fn uploads(offsets: impl IntoIterator<Item = u64>, per_round: u64) -> Mover {
        let (mut resource, mut movers) = (ResourceTraffic::default(), Movers::default());
        for (time_ns, offset) in (0..).zip(offsets) {
            let access = Access {
                direction: Direction::Upload,
                offset: Some(offset),
                bytes: 16,
                time_ns,
                round: time_ns / per_round,
            };
            movers.note(SiteId(1), access, resource.note(access));
        }
        let mover = movers.describe()[0];
        assert_eq!(mover.traffic, resource.sums);
        mover
    }

    #[test]
    fn patterns_are_told_apart() {
        let steps = |offsets: &[u64]| {
            let steps = uploads(offsets.iter().copied(), 100).traffic.steps;
            [
                steps.sequential,
                steps.strided,
                steps.repeated,
                steps.scattered,
            ]
        };
        assert_eq!(steps(&[0, 16, 32, 48]), [3, 0, 0, 0]);
        assert_eq!(steps(&[0, 256, 512, 768]), [0, 2, 0, 1]);
        assert_eq!(steps(&[768, 512, 256, 0]), [0, 2, 0, 1]);
        assert_eq!(steps(&[64, 64, 64]), [0, 0, 2, 0]);
        assert_eq!(steps(&[0, 900, 40, 400]), [0, 0, 0, 3]);
    }

    #[test]
    fn uploads_merge_only_within_one_submission() {
        let offsets = || (0..20).map(|index| index * 16);
        assert_eq!(uploads(offsets(), 10).mergeable.count, 18);
        assert_eq!(uploads(offsets(), 10).most_unsubmitted.bytes, 160);
        assert_eq!(uploads(offsets(), 1).mergeable.count, 0);
    }
}
