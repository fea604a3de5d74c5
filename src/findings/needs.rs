//! What a kind needs of a profile, and the words for its absence.

use memprof_runtime::raw::{Domain, Mode};

use super::{FindingKind, KINDS, Profile, Thresholds, growth};
use crate::base::order::distinct;
use crate::query::holders;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Need {
    LongRun,
    /// The host's sites, which mode `counters` lacks.
    Sites,
    /// More than samples.
    EveryBlock,
    Frees,
    ResidentSet,
    MemoryLimit,
    Scans,
    /// One that saw every root.
    WholeScan,
    Types,
}

impl Need {
    /// Where and why it is not met, in words that follow the names of the kinds.
    fn gaps(self, profile: &Profile, limits: &Thresholds) -> Vec<String> {
        let (mode, system) = (profile.recording.mode, &profile.process.system);
        let has_sites = matches!(mode, Mode::Exact | Mode::Sampled);
        let gap = match self {
            Self::LongRun => return growth::gaps(profile, limits, has_sites),
            Self::Sites if !has_sites => Some(format!(
                " on the host: mode {} records no sites; they need MEMPROF_MODE=exact",
                mode.name()
            )),
            Self::EveryBlock if mode == Mode::Sampled => {
                Some(" on the host: it needs MEMPROF_MODE=exact".into())
            }
            Self::Frees => {
                let gap =
                    |it: &Domain| Some(format!(" on {}: {}", it.name, it.frees_unseen.as_ref()?));
                return profile.recording.domains.iter().filter_map(gap).collect();
            }
            Self::ResidentSet if system.resident_bytes.is_none() => {
                Some(": the system gave no resident set".into())
            }
            Self::MemoryLimit if system.highest_load.is_none() => {
                Some(" on the host: the system gave no memory limit".into())
            }
            Self::Scans => holders::absent(profile).map(|why| format!(": {why}")),
            Self::WholeScan => {
                let scans = &profile.recording.scans;
                let gap = scans.last().and_then(|scan| scan.partial.as_ref());
                let gap = gap.filter(|_| scans.iter().all(|scan| scan.partial.is_some()));
                gap.map(|why| format!(": every scan was partial, since {why}"))
            }
            Self::Types => profile.why_no_types().map(|why| format!(": {why}")),
            _ => None,
        };
        Vec::from_iter(gap)
    }
}

/// What "no findings" means for one profile.
pub(crate) struct Coverage {
    /// The kinds whose needs are all met.
    pub looked_for: Vec<&'static str>,
    /// What it could not show, as `kinds: why`.
    pub gaps: Vec<String>,
    /// The kinds that those are about.
    pub missing: Vec<&'static str>,
}

pub(crate) fn coverage(profile: &Profile) -> Coverage {
    let limits = Thresholds::stored(&profile.process.thresholds);
    let (mut gaps, mut missing) = (Vec::new(), Vec::from_iter(limits.off.iter().copied()));
    for need in distinct(KINDS.iter().flat_map(|row| row.needs)) {
        let rows = KINDS.iter().filter(|row| row.needs.contains(need));
        let mut kinds = Vec::from_iter(rows.clone().map(|row| row.kind.name())).join(", ");
        if let Some(last) = kinds.rfind(',') {
            kinds.replace_range(last..=last, " and");
        }
        for gap in need.gaps(profile, &limits) {
            gaps.push(format!("{kinds}{gap}"));
            missing.extend(rows.clone().map(|row| row.kind));
        }
    }
    let off = limits.off.iter();
    gaps.extend(off.map(|kind| format!("{kind}: it is switched off")));
    // A kind about what this program does not use is not worth naming.
    let applies = |kind: &FindingKind| match kind {
        FindingKind::LongScratch | FindingKind::Unused => profile.managed != Default::default(),
        _ => !kind.name().starts_with("gpu-") || !profile.gpu.devices.is_empty(),
    };
    let kinds = KINDS.iter().map(|row| row.kind).filter(applies);
    let looked_for = kinds.filter(|it| !missing.contains(it));
    Coverage {
        looked_for: looked_for.map(FindingKind::name).collect(),
        gaps,
        missing: distinct(missing)
            .into_iter()
            .map(FindingKind::name)
            .collect(),
    }
}
