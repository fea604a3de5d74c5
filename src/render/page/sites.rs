//! The rows of the page's table of sites, with their heaviest stacks, and the largest blocks.

use memprof_runtime::raw::{Block, DomainId, Place, Snapshot};
use serde::Serialize;

use super::flames::field;
use super::symbols::{Named, Symbols};
use crate::profile::Profile;
use crate::profile::schema::Stored;
use crate::query::figures::{Basis, Figures, METRICS, Metric};
use crate::query::group::Share;
use crate::query::scopes;
use crate::query::sites::{self, SiteRow};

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
    #[serde(rename = "type")]
    block_type: Option<String>,
    /// How many sites it merges.
    sites: usize,
    /// Function, bytes, and their error if they are an estimate.
    makers: Vec<(&'a str, u64, Option<u64>)>,
    stacks: Vec<Stack<'a>>,
}

/// The site of a row that has the most of one metric.
#[derive(Serialize)]
struct Stack<'a> {
    metric: &'static str,
    value: u64,
    error: Option<u64>,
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

pub(super) fn rows<'a>(
    profile: &'a Profile,
    rows: &[SiteRow<'_>],
    symbols: &mut Symbols,
) -> Vec<Row<'a>> {
    let row = |(rank, row): (usize, &SiteRow<'_>)| Row {
        symbol: symbols.add(profile.calls().symbol(row.group.key)),
        figures: row.figures,
        block_type: row.block_type.clone(),
        sites: row.group.ids.len(),
        makers: match (rank, row.figures.bytes_at_peak) {
            (..ROWS_WITH_MAKERS, Some(_)) => {
                let makers = sites::made_by(profile, row, Metric::Peak).into_iter();
                Vec::from_iter(
                    makers
                        .take(MAKERS)
                        .map(|it| (it.function, it.value, it.error)),
                )
            }
            _ => Vec::new(),
        },
        stacks: heaviest_stacks(profile, row, symbols),
    };
    rows.iter().enumerate().map(row).collect()
}

fn heaviest_stacks<'a>(
    profile: &'a Profile,
    row: &SiteRow<'_>,
    symbols: &mut Symbols,
) -> Vec<Stack<'a>> {
    let (recording, calls) = (&profile.recording, profile.calls());
    let (mut stacks, mut seen) = (Vec::new(), Vec::new());
    for metric in METRICS
        .into_iter()
        .filter(|&it| row.figures.get(it) > Some(0))
    {
        let heaviest = row.group.heaviest(recording, metric);
        let Some(Share { place, sums, .. }) = heaviest.filter(|it| !seen.contains(&it.place))
        else {
            continue;
        };
        seen.push(place);
        let mut frames = calls.frames(place.stack);
        let shown = frames.by_ref().take(STACK_FRAMES);
        stacks.push(Stack {
            metric: field(metric),
            value: sums.get(metric),
            error: Basis::of(recording, place.domain, metric).error_of(metric, sums.amount(metric)),
            context: context(recording, &place),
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
    Context {
        thread: recording.threads.get(place.thread.index()).map(|it| &**it),
        scope: scopes::innermost(recording, place.path),
    }
}
