//! The rows of the page's table of sites, with their heaviest stacks, and the largest blocks.

use std::cmp::Reverse;

use memprof_runtime::raw::{Block, DomainId, Place, ScopePathId, Site, SiteId, Snapshot};
use serde::Serialize;

use super::flames::field;
use super::symbols::{Named, Symbols};
use crate::profile::Profile;
use crate::profile::schema::Stored;
use crate::query::figures::{Figures, Metric, Sums};
use crate::query::sites::{self, SiteRow};
use crate::render::views::METRICS;

/// The page lists this many of a domain's largest rows by each metric, and all in the history.
const ROWS_PER_METRIC: usize = 300;
/// A stack keeps this many of its innermost frames.
const STACK_FRAMES: usize = 64;
/// The rows with most of the peak name this many of the dependencies that allocated for them.
const MAKERS: usize = 4;
const ROWS_WITH_MAKERS: usize = 20;

#[derive(Serialize)]
pub(super) struct Row<'a> {
    symbol: Named,
    #[serde(flatten)]
    figures: Figures,
    /// How many sites it merges.
    sites: usize,
    makers: Vec<(&'a str, u64)>,
    stacks: Vec<Stack<'a>>,
}

/// The site of a row that has the most of one metric.
#[derive(Serialize)]
struct Stack<'a> {
    metric: &'static str,
    value: u64,
    #[serde(flatten)]
    context: Context<'a>,
    /// Innermost first.
    frames: Vec<Named>,
    more_frames: usize,
}

#[derive(Serialize)]
struct Context<'a> {
    thread: Option<&'a str>,
    /// The innermost.
    scope: Option<&'a str>,
}

#[derive(Serialize)]
pub(super) struct BlockRow<'a> {
    #[serde(with = "Stored")]
    domain: DomainId,
    symbol: Named,
    #[serde(flatten)]
    context: Context<'a>,
    #[serde(flatten, with = "Stored")]
    block: Block,
}

/// Keeps the rows that the page lists, in their order.
pub(super) fn keep_listed(recording: &Snapshot, rows: &mut Vec<SiteRow<'_>>) {
    if rows.len() <= ROWS_PER_METRIC {
        return;
    }
    let mut in_history = vec![false; recording.sites.len()];
    for (site, _) in recording.history.iter().flat_map(|it| &it.live_bytes) {
        if let Some(listed) = in_history.get_mut(site.index()) {
            *listed = true;
        }
    }
    let has_history = |row: &SiteRow<'_>| row.sites.iter().any(|site| in_history[site.index()]);
    let mut kept: Vec<_> = rows.iter().map(has_history).collect();
    let mut order: Vec<_> = (0..rows.len()).collect();
    for metric in METRICS {
        order.sort_by_key(|&at| Reverse(rows[at].figures.get(metric)));
        for &at in &order[..ROWS_PER_METRIC] {
            kept[at] |= rows[at].figures.get(metric) > Some(0);
        }
    }
    let mut kept = kept.into_iter();
    rows.retain(|_| kept.next() == Some(true));
}

pub(super) fn rows<'a>(
    profile: &'a Profile,
    rows: &[SiteRow<'_>],
    symbols: &mut Symbols,
) -> Vec<Row<'a>> {
    let row = |(rank, row): (usize, &SiteRow<'_>)| Row {
        symbol: symbols.add(profile.location(row.sites[0])),
        figures: row.figures,
        sites: row.sites.len(),
        makers: match rank {
            ..ROWS_WITH_MAKERS => makers_of_the_peak(profile, row),
            _ => Vec::new(),
        },
        stacks: heaviest_stacks(profile, row, symbols),
    };
    rows.iter().enumerate().map(row).collect()
}

fn makers_of_the_peak<'a>(profile: &'a Profile, row: &SiteRow<'_>) -> Vec<(&'a str, u64)> {
    if row.figures.bytes_at_peak.is_none() {
        return Vec::new();
    }
    let holds = |id: &SiteId| profile.recording.sites[id.index()].bytes_at_peak > 0;
    let holders = SiteRow {
        location: row.location.clone(),
        sites: row.sites.iter().copied().filter(holds).collect(),
        ..*row
    };
    let makers = sites::made_by(profile, &holders, Metric::Peak).into_iter();
    let makers = makers.take(MAKERS).map(|it| (it.function, it.value));
    makers.collect()
}

fn heaviest_stacks<'a>(
    profile: &'a Profile,
    row: &SiteRow<'_>,
    symbols: &mut Symbols,
) -> Vec<Stack<'a>> {
    let (recording, calls) = (&profile.recording, profile.calls());
    let mut heaviest: [(u64, Option<&Site>); 4] = Default::default();
    for site in row.sites.iter().map(|id| &recording.sites[id.index()]) {
        for (metric, best) in METRICS.into_iter().zip(&mut heaviest) {
            let value = Sums::from(site).get(metric);
            if value > best.0 {
                *best = (value, Some(site));
            }
        }
    }
    let (mut stacks, mut seen) = (Vec::new(), Vec::new());
    for (metric, (value, site)) in METRICS.into_iter().zip(heaviest) {
        let Some(Site { place, .. }) = site else {
            continue;
        };
        if row.figures.get(metric).is_none() || seen.contains(&place) {
            continue;
        }
        seen.push(place);
        let mut frames = calls.frames(place.stack);
        let shown = frames.by_ref().take(STACK_FRAMES);
        stacks.push(Stack {
            metric: field(metric),
            value,
            context: context(recording, place),
            frames: shown.map(|id| symbols.add(calls.symbol(id))).collect(),
            more_frames: frames.count(),
        });
    }
    stacks
}

pub(super) fn blocks<'a>(profile: &'a Profile, symbols: &mut Symbols) -> Vec<BlockRow<'a>> {
    let recording = &profile.recording;
    let row = |&block: &Block| {
        let place = &recording.sites.get(block.site.index())?.place;
        Some(BlockRow {
            domain: place.domain,
            symbol: symbols.add(profile.location(block.site)),
            context: context(recording, place),
            block,
        })
    };
    recording.blocks.iter().filter_map(row).collect()
}

fn context<'a>(recording: &'a Snapshot, place: &Place) -> Context<'a> {
    let path = recording.scope_paths.get(place.path.index());
    let path = path.filter(|_| place.path != ScopePathId::NONE);
    let scope = path.and_then(|path| recording.scopes.get(path.scope.index()));
    Context {
        thread: recording.threads.get(place.thread.index()).map(|it| &**it),
        scope: scope.map(|scope| &*scope.name),
    }
}
