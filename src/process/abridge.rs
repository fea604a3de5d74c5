//! A profile small enough to draw inside the program, however many stacks were recorded.
//!
//! The largest sites stay whole. The others are merged by their innermost frames, which are the ones
//! that name the line, and lose their outer frames.

use std::cmp::Reverse;

use memprof_runtime::Tables;
use memprof_runtime::raw::{LimitPassed, Place, Site, SiteId, SiteTotals, StackId, StackNode};
use rustc_hash::FxHashMap;

use crate::base::{order::Order, units};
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
    let groups = Groups::of(tables, &is_whole, most_sites / 3 * 2);

    let mut tree = Tree::new(tables);
    let (mut sites, mut ids) = (Vec::<Site>::new(), Vec::with_capacity(is_whole.len()));
    let mut merged = vec![None; groups.frames.len()];
    for (mut site, &group) in tables.sites().zip(&groups.of_site) {
        let first = merged.get_mut(group as usize);
        let id = first.map_or(sites.len(), |it| *it.get_or_insert(sites.len()));
        ids.push(SiteId(id as u32));
        if let Some(first) = sites.get_mut(id) {
            first.absorb(&site);
        } else {
            let frames = groups.frames.get(group as usize).unwrap_or(&usize::MAX);
            site.place.stack = tree.add(site.place.stack, *frames);
            sites.push(site);
        }
    }
    profile.renumber(&ids);
    let cut = groups.frames.iter().filter(|&&it| it != usize::MAX).count();
    let [all, whole] = [ids.len(), sites.len() - cut].map(|it| units::count(it as u64));
    profile.recording.limits.push(LimitPassed {
        kind: LIMIT.into(),
        message: format!(
            "to save memory, only {whole} of {all} stacks are shown whole, the largest among them, and the others by their innermost frames; the profile has them all, for the memprof command"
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

/// The sites that are merged, told apart by as many of their innermost frames as there is room for.
struct Groups<'a> {
    tables: &'a Tables,
    /// For each site a position in `frames`, or a number beyond those if it stays whole.
    of_site: Vec<u32>,
    /// How many frames the sites of each group have in common.
    frames: Vec<usize>,
}

/// A site on its way into a group.
struct Member {
    /// What it is being told apart by.
    key: u32,
    site: u32,
    /// The part of its stack that has not been looked at.
    caller: StackId,
}

impl<'a> Groups<'a> {
    fn of(tables: &'a Tables, is_whole: &[bool], most: usize) -> Self {
        let mut places = FxHashMap::default();
        let sites = (0..)
            .zip(tables.totals())
            .filter(|it| !is_whole[it.0 as usize]);
        let mut members = Vec::from_iter(sites.map(|(site, totals)| {
            let next = places.len() as u32;
            let key = *places.entry(without_stack(totals)).or_insert(next);
            Member {
                key,
                site,
                caller: totals.place.stack,
            }
        }));
        let (of_site, frames) = (vec![u32::MAX; is_whole.len()], Vec::new());
        let mut groups = Self {
            tables,
            of_site,
            frames,
        };
        groups.split(&mut members, 0, most.max(places.len()));
        groups
    }

    /// Makes at most `room` groups, if there is room for one of each key. The parts with the fewest
    /// sites go first, so that one with very varied stacks gets only what they leave.
    fn split(&mut self, members: &mut [Member], frames: usize, room: usize) -> bool {
        members.sort_unstable_by_key(|it| it.key);
        let mut parts = Vec::from_iter(members.chunk_by_mut(|a, b| a.key == b.key).take(room + 1));
        if parts.len() > room {
            return false;
        }
        parts.order_by_key(|it| it.len());
        let end = self.frames.len() + room;
        for (left, part) in (1..=parts.len()).rev().zip(parts) {
            self.refine(part, frames, (end - self.frames.len()) / left);
        }
        true
    }

    /// `members` have this many frames in common.
    fn refine(&mut self, members: &mut [Member], frames: usize, room: usize) {
        if let [alone] = members {
            self.of_site[alone.site as usize] = self.frames.len() as u32;
            return self.frames.push(usize::MAX);
        }
        for member in &mut *members {
            let node = self.tables.node(member.caller);
            member.key = node.map_or(!member.caller.0, |it| it.frame.0);
            member.caller = node.map_or(member.caller, |it| it.parent);
        }
        if frames == MOST_FRAMES || !self.split(members, frames + 1, room) {
            let group = self.frames.len() as u32;
            members
                .iter()
                .for_each(|it| self.of_site[it.site as usize] = group);
            self.frames.push(frames);
        }
    }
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
