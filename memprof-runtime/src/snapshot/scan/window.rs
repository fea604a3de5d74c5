//! A copy of a stretch of the process's memory, which moves on as the scan does.
//!
//! Pages that are not resident count as zeros and are never read: they hold no pointer, and
//! reading them would make them look touched.

use crate::store::Scratch;
use crate::sys::inspect::memory::{self, PAGE};
use crate::sys::inspect::tasks::{self, PageMap};
use std::ops::Range;

const PAGES: usize = 64;
/// The most that one call of [`Window::words`] may ask for.
pub(super) const LONGEST: usize = (PAGES - 2) * PAGE;

pub(super) struct Window {
    words: Scratch<usize>,
    range: Range<usize>,
    /// No page is resident, and `words` was not written.
    is_absent: bool,
    /// Once some pages are in swap, only this can tell them from untouched ones.
    swapped: Option<Option<PageMap>>,
    /// Whether some resident page could not be read.
    pub(super) has_failed: bool,
}

impl Window {
    pub(super) fn new() -> Option<Self> {
        Some(Self {
            words: Scratch::filled(PAGES * PAGE / 8, 0)?,
            range: 0..0,
            is_absent: false,
            swapped: tasks::status(tasks::current())
                .is_some_and(|it| it.has_swapped)
                .then(PageMap::open),
            has_failed: false,
        })
    }

    /// The whole words that `wanted` touches. `None` if they are all zero because they are not
    /// resident. When the window has to move, `horizon` says how far reading ahead is of use.
    #[inline]
    pub(super) fn words(
        &mut self,
        wanted: Range<usize>,
        horizon: impl FnOnce() -> usize,
    ) -> Option<&[usize]> {
        if wanted.start < self.range.start || wanted.end > self.range.end {
            let start = wanted.start / PAGE * PAGE;
            let end = horizon().max(wanted.end).next_multiple_of(PAGE);
            self.load(start..end.min(start + PAGES * PAGE));
        }
        let start = self.range.start;
        let words = (wanted.start - start) / 8..(wanted.end - start).div_ceil(8);
        self.words.get(words).filter(|_| !self.is_absent)
    }

    /// The same as bytes.
    pub(super) fn bytes(
        &mut self,
        wanted: Range<usize>,
        horizon: impl FnOnce() -> usize,
    ) -> Option<&[u8]> {
        let (skipped, len) = (wanted.start % 8, wanted.len());
        let words = self.words(wanted, horizon)?;
        // SAFETY: words are initialised bytes.
        let bytes =
            unsafe { std::slice::from_raw_parts(words.as_ptr().cast(), size_of_val(words)) };
        bytes.get(skipped..skipped + len)
    }

    fn load(&mut self, range: Range<usize>) {
        let mut states = [1; PAGES];
        let states = &mut states[..range.len() / PAGE];
        let is_known = match &self.swapped {
            Some(map) => map
                .as_ref()
                .is_some_and(|map| map.residency(range.start, states)),
            None => memory::residency(range.start, states),
        };
        if !is_known {
            states.fill(1);
        }
        self.is_absent = !states.contains(&1);
        let mut page = 0;
        while page < states.len() && !self.is_absent {
            let run = states[page..]
                .iter()
                .take_while(|&&it| it == states[page])
                .count();
            let words = &mut self.words[page * PAGE / 8..(page + run) * PAGE / 8];
            let done = match states[page] {
                0 => {
                    words.fill(0);
                    run
                }
                _ => memory::copy(range.start + page * PAGE, words) / PAGE,
            };
            if done == 0 {
                words[..PAGE / 8].fill(0);
                self.has_failed = true;
            }
            page += done.max(1);
        }
        self.range = range;
    }
}
