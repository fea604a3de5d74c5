//! A profile small enough to draw inside the program, however many stacks were recorded.
//!
//! The largest sites stay whole. The others are merged by their innermost frames, which are the ones
//! that name the line, and lose their outer frames. So the figures of each line stay exact.

use std::cmp::Reverse;

use memprof_runtime::Tables;
use memprof_runtime::raw::{LimitPassed, Place, Site, SiteId, SiteTotals, StackId, StackNode};
use rustc_hash::FxHashMap;

use crate::base::units;
use crate::profile::Profile;

/// The kind of the limit that says so.
pub(super) const LIMIT: &str = "abridged";
/// A profile is abridged if a whole copy would take more than this part of `MEMPROF_MAX_MEMORY`.
const PART_OF_CAP: u64 = 8;
/// What the views of one site take while they are drawn.
const BYTES_PER_DRAWN_SITE: u64 = 5 << 10;
const FEWEST_SITES: u64 = 4096;
const MOST_FRAMES: usize = 64;

pub(super) struct Abridged {
    pub profile: Profile,
    /// For each recorded site, the one that has its figures.
    pub ids: Vec<SiteId>,
}

/// How many sites to leave, if the tables are too large to copy whole under this cap.
pub(super) fn most_sites(tables: &Tables, cap: u64) -> Option<usize> {
    let most = (cap / PART_OF_CAP / BYTES_PER_DRAWN_SITE).max(FEWEST_SITES) as usize;
    (tables.bytes_of_copy() > cap / PART_OF_CAP && tables.totals().len() > most).then_some(most)
}

pub(super) fn abridge(outline: &Profile, tables: &Tables, most_sites: usize) -> Abridged {
    let mut profile = outline.unnamed_copy();
    let is_whole = kept_whole(&mut profile, tables.totals(), most_sites / 3);
    let (groups, frames) = group(tables, &is_whole, most_sites / 3 * 2);

    let mut tree = Tree::new(tables);
    let (mut sites, mut ids) = (Vec::<Site>::new(), Vec::with_capacity(groups.len()));
    let mut merged = FxHashMap::default();
    for ((mut site, group), &is_whole) in tables.sites().zip(groups).zip(&is_whole) {
        let id = match is_whole {
            true => sites.len(),
            false => *merged.entry(group).or_insert(sites.len()),
        };
        ids.push(SiteId(id as u32));
        if let Some(first) = sites.get_mut(id) {
            first.absorb(&site);
        } else {
            site.place.stack =
                tree.add(site.place.stack, if is_whole { usize::MAX } else { frames });
            sites.push(site);
        }
    }
    profile.renumber(&ids);
    let [all, whole] = [ids.len(), sites.len() - merged.len()].map(|it| units::count(it as u64));
    profile.recording.limits.push(LimitPassed {
        kind: LIMIT.into(),
        message: format!(
            "to save memory, only the largest {whole} of {all} stacks are shown whole, and the others by their innermost {frames} frames; the profile has them all, for the memprof command"
        ),
    });
    (profile.recording.sites, profile.recording.stacks) = (sites, tree.nodes);
    Abridged { profile, ids }
}

/// Gives an outline the totals of each domain, scope and thread, as sites that have no stack.
#[cfg(feature = "http")]
pub(super) fn without_stacks(outline: &mut Profile, tables: &Tables) {
    let (recording, mut positions) = (&mut outline.recording, FxHashMap::default());
    for totals in tables.totals() {
        let place = without_stack(totals);
        let at = *positions.entry(place).or_insert(recording.sites.len());
        if at == recording.sites.len() {
            recording.sites.push(Site {
                place,
                ..Site::default()
            });
        }
        recording.sites[at].absorb(&totals.into());
    }
    recording.stacks = vec![StackNode::default(); 2];
    (recording.blocks, recording.history, recording.scans) = Default::default();
}

fn without_stack(site: &SiteTotals) -> Place {
    Place {
        stack: StackId::ROOT,
        ..site.place
    }
}

/// The sites that other parts of the profile name, and about `count` that are large by some figure.
fn kept_whole(outline: &mut Profile, sites: &[SiteTotals], count: usize) -> Vec<bool> {
    let is_apart = |it: &SiteTotals| !outline.recording.is_heap(it.place.domain);
    let mut is_whole = Vec::from_iter(sites.iter().map(is_apart));
    outline.each_site_id(&mut |site| _ = is_whole.get_mut(site.index()).map(|it| *it = true));
    let figures: [fn(&SiteTotals) -> u64; 4] = [
        |it| it.bytes_at_peak,
        |it| it.live_bytes,
        |it| it.allocated_bytes,
        |it| it.allocations,
    ];
    let mut order = Vec::from_iter(0..sites.len() as u32);
    for figure in figures {
        let size = |&at: &u32| Reverse(figure(&sites[at as usize]));
        let (largest, ..) = order.select_nth_unstable_by_key(count / figures.len(), size);
        for at in largest.iter().filter(|&at| size(at).0 > 0) {
            is_whole[*at as usize] = true;
        }
    }
    is_whole
}

/// Tells the sites that are not whole apart by as many frames as leave at most `most` groups.
/// Returns each site's group, and that number of frames.
fn group(tables: &Tables, is_whole: &[bool], most: usize) -> (Vec<u32>, usize) {
    let mut places = FxHashMap::default();
    let mut groups = Vec::from_iter(tables.totals().iter().map(|site| {
        let next = places.len() as u32;
        *places.entry(without_stack(site)).or_insert(next)
    }));
    let mut callers = Vec::from_iter(tables.totals().iter().map(|site| site.place.stack));
    let mut finer = groups.clone();
    for frames in 0..MOST_FRAMES {
        let mut seen = FxHashMap::default();
        for at in (0..groups.len()).filter(|&at| !is_whole[at]) {
            let node = tables.node(callers[at]);
            let key = (groups[at], node.map(|it| it.frame).ok_or(callers[at]));
            let next = seen.len() as u32;
            finer[at] = *seen.entry(key).or_insert(next);
            callers[at] = node.map_or(callers[at], |it| it.parent);
            if seen.len() > most {
                return (groups, frames);
            }
        }
        std::mem::swap(&mut groups, &mut finer);
    }
    (groups, MOST_FRAMES)
}

/// The stacks that are left.
struct Tree<'a> {
    tables: &'a Tables,
    nodes: Vec<StackNode>,
    ids: FxHashMap<(StackId, u32), StackId>,
}

impl<'a> Tree<'a> {
    fn new(tables: &'a Tables) -> Self {
        Self {
            tables,
            nodes: vec![StackNode::default(); 2],
            ids: FxHashMap::default(),
        }
    }

    /// Adds the innermost `count` frames of a recorded stack.
    fn add(&mut self, mut recorded: StackId, count: usize) -> StackId {
        let mut frames = Vec::new();
        while let Some(node) = self.tables.node(recorded).filter(|_| frames.len() < count) {
            frames.push(node.frame);
            recorded = node.parent;
        }
        let root = if recorded.is_root() {
            recorded
        } else {
            StackId::CUT
        };
        frames.into_iter().rfold(root, |parent, frame| {
            *self.ids.entry((parent, frame.0)).or_insert_with(|| {
                self.nodes.push(StackNode { parent, frame });
                StackId(self.nodes.len() as u32 - 1)
            })
        })
    }
}
