//! Works out rows, gaps, pins and a map from wgpu's allocator report.

use std::cmp::Reverse;
use std::ops::Range;

use memprof_runtime::raw::SiteId;
use rustc_hash::FxHashMap;

use super::{label, limits};
use crate::profile::gpu::{Amount, Block, Layout, Owner, Pin, Row, Span};

const WGPU_PREFIX: &str = "(wgpu internal)";
const STAGING: &str = "(wgpu internal) Staging";

/// wgpu's allocator report.
#[derive(Clone, Debug, Default)]
pub(crate) struct Report {
    pub(crate) allocations: Vec<Allocation>,
    /// Each block's size, and which of the allocations are in it.
    pub(crate) blocks: Vec<(u64, Range<usize>)>,
}

#[derive(Clone, Debug)]
pub(crate) struct Allocation {
    pub(crate) name: String,
    pub(crate) offset: u64,
    pub(crate) bytes: u64,
}

/// Whose an allocation turned out to be.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Claim {
    pub(super) owner: Owner,
    pub(super) site: Option<SiteId>,
}

impl Report {
    /// Whether labels reach the allocator. wgpu's own buffers have one unless all are discarded.
    pub(super) fn has_labels(&self) -> bool {
        let mut names = self.allocations.iter().map(|allocation| &allocation.name);
        names.any(|name| name.starts_with(WGPU_PREFIX))
    }

    pub(super) fn allocated_bytes(&self) -> u64 {
        self.allocations.iter().map(|it| it.bytes).sum()
    }

    pub(super) fn reserved_bytes(&self) -> u64 {
        self.blocks.iter().map(|(bytes, _)| bytes).sum()
    }

    /// Absent where labels are discarded, as staging then looks like anything else.
    pub(super) fn staging(&self) -> Option<Amount> {
        let mut staging = Amount::default();
        for allocation in self.allocations.iter().filter(|it| it.name == STAGING) {
            staging.add(allocation.bytes);
        }
        self.has_labels().then_some(staging)
    }
}

impl Allocation {
    /// Its owner, if no tracked resource is.
    pub(super) fn unclaimed(&self) -> Claim {
        let owner = match self.name.as_str() {
            STAGING => Owner::Staging,
            name if name.starts_with(WGPU_PREFIX) => Owner::Wgpu,
            _ => Owner::Untracked,
        };
        Claim { owner, site: None }
    }

    pub(super) fn label(&self) -> &str {
        label::kept(label::split(&self.name).0)
    }
}

/// Describes a report. `claims` has one claim for each allocation.
pub(super) fn describe(report: &Report, claims: &[Claim]) -> Layout {
    let claimed: Vec<_> = report
        .allocations
        .iter()
        .zip(claims.iter().copied())
        .collect();
    let mut layout = Layout {
        allocated_bytes: report.allocated_bytes(),
        reserved_bytes: report.reserved_bytes(),
        block_count: report.blocks.len() as u64,
        others: rows(&claimed),
        ..Layout::default()
    };
    for (allocation, _) in claimed.iter().filter(|(_, claim)| claim.site.is_some()) {
        layout.tracked.add(allocation.bytes);
    }
    let mut pinned_holes = Vec::new();
    for (bytes, range) in &report.blocks {
        let block = block(
            *bytes,
            claimed.get(range.clone()).unwrap_or_default().to_vec(),
        );
        let free = free_bytes(&block);
        layout.holes.merge(Amount {
            count: block.holes,
            bytes: free,
        });
        layout.largest_hole_bytes = layout.largest_hole_bytes.max(block.largest_hole_bytes);
        layout.stranded_bytes += free.saturating_sub(block.largest_hole_bytes);
        if !block.pins.is_empty() {
            pinned_holes.push(block.largest_hole_bytes);
        }
        layout.blocks.push(block);
    }
    // A healthy allocator has a block of device memory and one of host memory that it is filling.
    pinned_holes.sort_by_key(|&bytes| Reverse(bytes));
    layout.stranded_bytes += pinned_holes.iter().skip(2).sum::<u64>();
    if layout.blocks.len() > limits::BLOCKS {
        layout
            .blocks
            .sort_by_key(|block| Reverse(free_bytes(block)));
        layout.blocks.truncate(limits::BLOCKS);
    }
    layout
}

fn free_bytes(block: &Block) -> u64 {
    block.bytes.saturating_sub(block.used.bytes)
}

fn rows(claimed: &[(&Allocation, Claim)]) -> Vec<Row> {
    let mut sums = FxHashMap::<_, Amount>::default();
    for (allocation, claim) in claimed.iter().filter(|(_, claim)| claim.site.is_none()) {
        let sum = sums.entry((allocation.label(), claim.owner)).or_default();
        sum.add(allocation.bytes);
    }
    let mut sums: Vec<_> = sums.into_iter().collect();
    // wgpu's rows are few, and never among those that the limit folds together.
    sums.sort_by_key(|&(key, sum)| (key.1 == Owner::Untracked, Reverse(sum.bytes), key));
    let rest = sums.split_off(sums.len().min(limits::ROWS));
    sums.sort_by_key(|&(key, sum)| (Reverse(sum.bytes), key));
    let row = |((label, owner), amount): ((&str, _), _)| Row {
        label: label.to_owned(),
        owner,
        amount,
    };
    let mut rows: Vec<_> = sums.into_iter().map(row).collect();
    if !rest.is_empty() {
        let mut amount = Amount::default();
        rest.iter().for_each(|&(_, sum)| amount.merge(sum));
        let label = format!("({} more labels)", rest.len());
        rows.push(row(((&label, Owner::Untracked), amount)));
    }
    rows
}

fn block(bytes: u64, mut claimed: Vec<(&Allocation, Claim)>) -> Block {
    claimed.sort_unstable_by_key(|(allocation, _)| allocation.offset);
    let mut block = Block {
        bytes,
        ..Block::default()
    };
    let mut end = 0;
    for &(allocation, claim) in &claimed {
        note_gap(&mut block, end, allocation.offset);
        block.used.add(allocation.bytes);
        extend_map(&mut block, allocation, claim);
        end = allocation.offset + allocation.bytes;
    }
    note_gap(&mut block, end, bytes);

    let is_wgpus = |claim: &Claim| matches!(claim.owner, Owner::Staging | Owner::Wgpu);
    let few = claimed.len() <= limits::PINS && !claimed.iter().any(|(_, claim)| is_wgpus(claim));
    if few && block.used.bytes <= bytes / 4 {
        let pin = |&(allocation, claim): &(&Allocation, Claim)| Pin {
            label: allocation.label().to_owned(),
            bytes: allocation.bytes,
            site: claim.site,
        };
        block.pins = claimed.iter().map(pin).collect();
    }
    block
}

fn note_gap(block: &mut Block, start: u64, end: u64) {
    if end > start {
        block.holes += 1;
        block.largest_hole_bytes = block.largest_hole_bytes.max(end - start);
    }
}

fn extend_map(block: &mut Block, allocation: &Allocation, Claim { owner, site }: Claim) {
    let grain = block.bytes / limits::MAP_RESOLUTION;
    if let Some(last) = block.spans.last_mut() {
        let end = allocation.offset + allocation.bytes;
        let gap = allocation.offset.saturating_sub(last.offset + last.bytes);
        let alike = (last.owner, last.site) == (owner, site);
        // Only alignment is bridged freely: bridging every small gap would draw a sieve as solid.
        let touching = gap <= allocation.bytes / 16 && gap <= grain;
        if (alike && touching) || end - last.offset <= grain {
            last.bytes = end - last.offset;
            last.allocations += 1;
            last.used_bytes += allocation.bytes;
            return;
        }
    }
    block.spans.push(Span {
        offset: allocation.offset,
        bytes: allocation.bytes,
        allocations: 1,
        used_bytes: allocation.bytes,
        owner,
        site,
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    fn layout(blocks: &[(u64, Vec<(u64, u64)>)]) -> Layout {
        let mut report = Report::default();
        for (bytes, allocations) in blocks {
            let first = report.allocations.len();
            report
                .allocations
                .extend(allocations.iter().map(|&(offset, bytes)| Allocation {
                    name: format!("at {offset}"),
                    offset,
                    bytes,
                }));
            report
                .blocks
                .push((*bytes, first..report.allocations.len()));
        }
        let claims: Vec<_> = report
            .allocations
            .iter()
            .map(Allocation::unclaimed)
            .collect();
        describe(&report, &claims)
    }

    #[test]
    fn gaps_agree_with_a_count_byte_by_byte() {
        let mut random = fastrand::Rng::with_seed(4);
        for _ in 0..40 {
            let (mut used, mut allocations) = (vec![false; 30_000], Vec::new());
            let (mut offset, scale) = (random.usize(..3), random.usize(2..500));
            while offset < used.len() - scale {
                let bytes = random.usize(1..scale);
                used[offset..offset + bytes].fill(true);
                allocations.push((offset as u64, bytes as u64));
                offset += bytes + random.usize(..scale) * random.usize(..2);
            }
            random.shuffle(&mut allocations);
            let layout = layout(&[(used.len() as u64, allocations)]);

            let runs = used.split(|&used| used).map(|run| run.len() as u64);
            let holes: Vec<_> = runs.filter(|&bytes| bytes > 0).collect();
            assert_eq!(layout.holes.count, holes.len() as u64);
            assert_eq!(layout.holes.bytes, holes.iter().sum::<u64>());
            assert_eq!(Some(layout.largest_hole_bytes), holes.into_iter().max());
            let rows = layout.others.iter().map(|row| row.amount.bytes);
            assert_eq!(rows.sum::<u64>(), layout.allocated_bytes);
            assert!(layout.others.len() <= limits::ROWS + 1);
            let spans = &layout.blocks[0].spans;
            assert_eq!(
                spans.iter().map(|span| span.used_bytes).sum::<u64>(),
                layout.allocated_bytes
            );
            assert!(spans.len() as u64 <= 2 * limits::MAP_RESOLUTION + 1);
        }
    }

    #[test]
    fn blocks_being_filled_strand_nothing_and_further_pinned_ones_do() {
        let pinned = (1000, vec![(0, 10)]);
        assert_eq!(layout(&vec![pinned.clone(); 2]).stranded_bytes, 0);
        let five = layout(&vec![pinned; 5]);
        assert_eq!(five.stranded_bytes, 3 * 990);
        assert_eq!(five.blocks[4].pins[0].label, "at 0");
        assert!(layout(&[(1000, vec![(0, 900)])]).blocks[0].pins.is_empty());
    }
}
