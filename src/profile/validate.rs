//! Checks every id of a loaded profile, so that views can index tables and follow parents freely.

use memprof_runtime::raw::{Place, Snapshot};

use super::Error;
use super::file::damaged;
use super::names::{INLINE_DEPTH, Names};

pub(super) fn recording(it: &Snapshot) -> Result<(), Error> {
    let has_site = |site: usize| site < it.sites.len();
    let has_path = |path: usize| path < it.scope_paths.len().max(1);
    let has_place = |place: &Place| {
        place.domain.index() < it.domains.len()
            && (place.stack.is_root() || place.stack.index() < it.stacks.len())
            && has_path(place.path.index())
            && place.thread.index() < it.threads.len()
    };
    let mut modules = it.frames.iter().filter_map(|frame| frame.module);
    let mut stacks = it.stacks.iter().enumerate().skip(2);
    let mut paths = it.scope_paths.iter().enumerate().skip(1);
    let mut history = it.history.iter().flat_map(|point| &point.live_bytes);
    let times = it.timeline.times_ns.len();
    all_hold([
        (
            "frames",
            modules.all(|module| module.index() < it.modules.len()),
        ),
        (
            "stacks",
            stacks
                .all(|(at, node)| node.parent.index() < at && node.frame.index() < it.frames.len()),
        ),
        (
            "scopes",
            paths
                .all(|(at, path)| path.parent.index() < at && path.scope.index() < it.scopes.len()),
        ),
        (
            "tallies",
            it.tallies.iter().all(|tally| {
                has_path(tally.path.index()) && tally.thread.index() < it.threads.len()
            }),
        ),
        ("sites", it.sites.iter().all(|site| has_place(&site.place))),
        (
            "blocks",
            it.blocks.iter().all(|block| has_site(block.site.index())),
        ),
        ("history", history.all(|(site, _)| has_site(site.index()))),
        (
            "timeline",
            it.timeline.series.iter().all(|series| {
                series.domain.index() < it.domains.len() && series.values.len() == times
            }),
        ),
    ])
}

pub(super) fn names(names: &Names, recording: &Snapshot) -> Result<(), Error> {
    let complete = names.frames.len() == recording.frames.len()
        && names.modules.len() == recording.modules.len();
    let bounded = names.frames.iter().all(|chain| chain.len() <= INLINE_DEPTH);
    let known = names
        .frames
        .iter()
        .flatten()
        .all(|id| id.index() < names.symbols.len());
    all_hold([("names", complete && bounded && known)])
}

fn all_hold<const N: usize>(checks: [(&str, bool); N]) -> Result<(), Error> {
    match checks.iter().find(|(_, holds)| !holds) {
        Some((table, _)) => Err(damaged(&format!(
            "its table of {table} does not fit the others"
        ))),
        None => Ok(()),
    }
}
