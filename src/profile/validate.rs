//! Checks every id of a loaded profile, so that views can index tables and follow parents freely.

use memprof_runtime::raw::{ModuleId, Place, ScopePathId, SiteId, Snapshot};

use super::names::{INLINE_DEPTH, Names};
use super::{Contents, Error, file::damaged};

pub(super) fn contents(contents: &Contents) -> Result<(), Error> {
    let (it, stored_names) = (&contents.recording, contents.names.as_ref());
    recording(it)?;
    let mappings = contents
        .resident
        .peak
        .iter()
        .flat_map(|peak| &peak.mappings);
    check("mappings", mappings, |row| {
        row.site.index() < it.sites.len()
    })?;
    check("names", stored_names, |found| names(found, it))
}

fn recording(it: &Snapshot) -> Result<(), Error> {
    let has_site = |site: SiteId| site.index() < it.sites.len();
    let has_module = |id: ModuleId| id.index() < it.modules.len();
    let has_path = |path: ScopePathId| path.index() < it.scope_paths.len().max(1);
    let has_place = |place: Place| {
        place.domain.index() < it.domains.len()
            && (place.stack.is_root() || place.stack.index() < it.stacks.len())
            && has_path(place.path)
            && place.thread.index() < it.threads.len()
    };
    let modules = it.frames.iter().filter_map(|frame| frame.module);
    check("frames", modules, has_module)?;
    let stacks = it.stacks.iter().enumerate().skip(2);
    check("stacks", stacks, |(at, node)| {
        node.parent.index() < at && node.frame.index() < it.frames.len()
    })?;
    let paths = it.scope_paths.iter().enumerate().skip(1);
    check("scopes", paths, |(at, path)| {
        path.parent.index() < at && path.scope.index() < it.scopes.len()
    })?;
    check("tallies", &it.tallies, |tally| {
        has_path(tally.path) && tally.thread.index() < it.threads.len()
    })?;
    check("sites", &it.sites, |site| has_place(site.place))?;
    check("blocks", &it.blocks, |block| has_site(block.site))?;
    let history = it
        .history
        .iter()
        .flat_map(|it| it.live_bytes.iter().chain(&it.smaller));
    check("history", history, |&(site, _)| has_site(site))?;
    it.scans.iter().try_for_each(|scan| {
        check("roots", &scan.roots, |root| {
            root.site.is_none_or(has_site) && root.module.is_none_or(has_module)
        })?;
        check("holders", scan.nodes.iter().enumerate(), |(at, node)| {
            node.site.is_none_or(has_site)
                && (node.root as usize) < scan.roots.len()
                && node.parent.is_none_or(|parent| (parent as usize) < at)
        })
    })?;
    check("timeline", &it.timeline.series, |series| {
        series.domain.index() < it.domains.len()
            && series.values.len() == it.timeline.times_ns.len()
    })
}

fn names(names: &Names, recording: &Snapshot) -> bool {
    let mut symbols = names.frames.iter().flatten();
    names.frames.len() == recording.frames.len()
        && names.modules.len() == recording.modules.len()
        && names.frames.iter().all(|chain| chain.len() <= INLINE_DEPTH)
        && symbols.all(|id| id.index() < names.symbols.len())
}

fn check<T>(
    table: &str,
    rows: impl IntoIterator<Item = T>,
    fits: impl FnMut(T) -> bool,
) -> Result<(), Error> {
    let fault = || damaged(&format!("its table of {table} does not fit the others"));
    rows.into_iter().all(fits).then_some(()).ok_or_else(fault)
}
