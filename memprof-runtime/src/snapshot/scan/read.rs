//! Reads the blocks and the roots, and makes an edge of each word that points into a block.

use super::blocks::{self, BlockId, Directory, Trait};
use super::graph::{Graph, Link, Standing};
use super::layouts::{self, Layouts, REACH};
use super::window::{LONGEST, Window};
use crate::record::hooks::census;
use std::ops::Range;

/// Programs keep flags in the bits above these.
const ADDRESS_BITS: usize = (1 << 48) - 1;
/// A block of bytes or numbers that is larger is only read on if it starts with a pointer.
const LARGE_OPAQUE_BYTES: usize = 1 << 20;
/// Nor is it past this much that is untouched, since it may be a reserve of terabytes.
const LONGEST_RESERVE: usize = 1 << 30;

/// A word that points into a block.
pub(super) struct Pointer {
    /// The word's own address.
    pub(super) address: usize,
    pub(super) target: BlockId,
    pub(super) link: Link,
}

/// Adds a pointer to the graph.
pub(super) type Sink<'a> = &'a mut dyn FnMut(&mut Graph, Pointer) -> Option<()>;

/// Tells pointers from other words.
pub(super) struct Finder {
    directory: Directory,
    layouts: Layouts,
}

impl Finder {
    /// Looks at `words[looked_at]`. The words around those only serve to recognise them.
    #[inline]
    pub(super) fn find(
        &self,
        graph: &mut Graph,
        (start, words): (usize, &[usize]),
        looked_at: Range<usize>,
        sink: Sink<'_>,
    ) -> Option<()> {
        const BATCH: usize = 96;
        let (low, span) = (self.directory.span.start, self.directory.span.len());
        for (at, &word) in looked_at.clone().zip(&words[looked_at.clone()]) {
            if (at - looked_at.start).is_multiple_of(BATCH) && looked_at.end - at > 4 {
                let batch = &words[at..looked_at.end.min(at + BATCH)];
                self.directory.prefetch(&graph.blocks, batch);
            }
            let address = word & ADDRESS_BITS;
            if address.wrapping_sub(low) < span
                && let Some(target) = self.directory.find(&graph.blocks, address)
            {
                let link = match address == word {
                    true => self
                        .layouts
                        .recognise(words, at, &graph.blocks[target as usize]),
                    false => Link::Guess,
                };
                let address = start + at * 8;
                sink(
                    graph,
                    Pointer {
                        address,
                        target,
                        link,
                    },
                )?;
            }
        }
        Some(())
    }
}

pub(super) struct Reader {
    pub(super) graph: Graph,
    pub(super) window: Window,
    pub(super) finder: Finder,
}

impl Reader {
    /// Lists the live blocks, and reads them.
    pub(super) fn of_blocks(layouts: Layouts) -> Option<Self> {
        let mut graph = Graph::default();
        graph.blocks = blocks::list()?;
        let directory = Directory::new(&graph.blocks)?;
        let mut reader = Self {
            graph,
            window: Window::new()?,
            finder: Finder { directory, layouts },
        };
        (0..reader.graph.blocks.len()).try_for_each(|at| reader.read_block(at))?;
        Some(reader)
    }

    fn read_block(&mut self, at: usize) -> Option<()> {
        self.graph.begin_source()?;
        // One of memprof's threads may have freed its block since it was listed.
        let had_failed = self.window.has_failed;
        self.read_contents(at)?;
        if self.graph.blocks[at].is(Trait::Own) {
            self.window.has_failed = had_failed;
        }
        Some(())
    }

    fn read_contents(&mut self, at: usize) -> Option<()> {
        let (mut block, rest) = (self.graph.blocks[at], &self.graph.blocks[at..]);
        let horizon = || blocks::horizon(rest, LONGEST);
        if block.is(Trait::HasTrailer) {
            let whole = self
                .window
                .bytes(block.start..block.end() + census::TRAILER_BYTES, horizon);
            if let Some(trailer) = whole.and_then(<[u8]>::last_chunk) {
                let (tag, birth) = census::decode(trailer);
                block.set_tag(tag);
                block.birth = birth;
            }
        }
        if block.size >= 16 && !block.is(Trait::Opaque) {
            let start = self.window.words(block.start..block.start + 16, horizon);
            layouts::note_counts(&mut block, start.unwrap_or_default());
        }
        self.graph.blocks[at] = block;
        // Bytes are only pointers in an arena.
        let standing = match block.is(Trait::Opaque) {
            true => Standing::Unused,
            false => Standing::Used,
        };
        let gives_up = block.is(Trait::Opaque) && block.size >= LARGE_OPAQUE_BYTES;
        self.read(block.start..block.end(), gives_up, &mut |graph, pointer| {
            let offset = (pointer.address - block.start) / 8;
            graph.add(pointer.target, offset, standing, pointer.link)
        })
    }

    /// Finds the pointers in `range`. With `gives_up`, not past a first stretch that has none.
    pub(super) fn read(
        &mut self,
        range: Range<usize>,
        gives_up: bool,
        sink: Sink<'_>,
    ) -> Option<()> {
        const MARGIN: usize = REACH * 8;
        let (start, end) = (range.start.next_multiple_of(8), range.end / 8 * 8);
        let (mut next, mut found) = (start, false);
        while next < end {
            let until = end.min(next + LONGEST - 2 * MARGIN);
            let piece = start.max(next.saturating_sub(MARGIN))..end.min(until + MARGIN);
            if let Some(words) = self.window.words(piece.clone(), || end) {
                let looked_at = (next - piece.start) / 8..(until - piece.start) / 8;
                self.finder.find(
                    &mut self.graph,
                    (piece.start, words),
                    looked_at,
                    &mut |graph, it| {
                        found |= it.link != Link::Guess;
                        sink(graph, it)
                    },
                )?;
                if gives_up && !found && words.iter().filter(|&&word| word != 0).count() > 4096 {
                    break;
                }
            }
            if gives_up && !found && until - start > LONGEST_RESERVE {
                break;
            }
            next = until;
        }
        Some(())
    }
}
