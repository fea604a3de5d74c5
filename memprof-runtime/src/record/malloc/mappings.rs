//! The hooks of `mmap`, `munmap` and `mremap`. Each has the contract of C's function of its name.
//!
//! A mapping counts with its length in whole pages, whether or not they are resident.

#![expect(clippy::missing_safety_doc, reason = "the contracts are C's")]

use super::{Shield, events, mappings_domain, passes};
use crate::data::limits::Limit;
use crate::data::raw::{DomainId, SiteId};
use crate::ledger::{Extent, LEDGER, Tag};
use crate::record::domain;
use crate::record::hooks::census;
use crate::record::scope::Event;
use crate::store::{RangeMap, Ranges};
use crate::sys::interposer::{Caller, KeptErrno, next};
use crate::sys::page_size;
use crate::unwind::Registers;
use std::ffi::{c_int, c_void};
use std::ops::Range;

/// Its lock is held from before pages are unmapped until that is recorded, so that another thread
/// cannot record them as its own first. No stack is walked under it.
static MAPPINGS: RangeMap = RangeMap::new();

/// What the program mapped with one call, or a part that is left of it.
#[derive(Clone)]
struct Mapping {
    pages: Range<usize>,
    tag: Tag,
    is_file: bool,
}

impl Mapping {
    fn unpacked((pages, value): (Range<usize>, u64)) -> Self {
        let (tag, is_file) = (Tag(value as u32), value >> 32 != 0);
        Self {
            pages,
            tag,
            is_file,
        }
    }

    fn keep(self, ranges: &mut Ranges<'_>) {
        let value = u64::from(self.is_file) << 32 | u64::from(self.tag.0);
        (ranges.insert(self.pages, value)).unwrap_or_else(|| Limit::Lost.pass());
    }
}

/// The site and the pages of each live mapping, and whether it is of a file.
pub(crate) fn live_mappings() -> impl Iterator<Item = (SiteId, Range<usize>, bool)> {
    all().filter_map(|it| Some((LEDGER.site_of(it.tag)?, it.pages, it.is_file)))
}

fn all() -> impl Iterator<Item = Mapping> {
    MAPPINGS.iter().map(Mapping::unpacked)
}

/// Gives the start, length and tag of each live mapping of no file. Its pages may be unreadable.
/// The other threads may be stopped at any instruction.
#[cfg(scans)]
pub(crate) fn visit_anonymous_mappings(mut visit: impl FnMut(usize, usize, Tag)) {
    for mapping in all().filter(|mapping| !mapping.is_file) {
        visit(mapping.pages.start, mapping.pages.len(), mapping.tag);
    }
}

fn pages(start: *mut c_void, len: usize) -> Range<usize> {
    start.addr()..start.addr() + len.next_multiple_of(page_size())
}

fn extent(pages: &Range<usize>) -> Extent {
    Extent::of_size(pages.len() as u64)
}

/// While there is one, a heap scan lets the thread go on: a mapping may be out of the list.
struct InFlux;

impl InFlux {
    fn begin() -> Self {
        census::begin_resizing();
        Self
    }
}

impl Drop for InFlux {
    fn drop(&mut self) {
        let _errno = KeptErrno::new();
        census::end_resizing();
    }
}

/// The domain, unless this call is only to be passed on.
fn recording() -> Option<(DomainId, Shield)> {
    let domain = mappings_domain().filter(|_| !passes())?;
    Some((domain, Shield::raise()))
}

/// Records that these pages of `mapping`, which is out of the list, are gone. What is left of it
/// stays with its site.
fn release(domain: DomainId, ranges: &mut Ranges<'_>, mapping: Mapping, gone: &Range<usize>) {
    let (whole, tag) = (mapping.pages.clone(), mapping.tag);
    let rests = [whole.start..gone.start, gone.end..whole.end];
    let mut rests = rests.into_iter().filter(|rest| !rest.is_empty());
    let freed = whole.len() - rests.clone().map(|rest| rest.len()).sum::<usize>();
    events::with_thread(Caller::UNKNOWN, |thread| {
        (thread.scopes).tell_measurements(Event::free(domain, freed as u64));
        let Some(pages) = rests.next() else {
            return thread.shard.free(domain, tag, extent(&whole));
        };
        let split_off = rests.next();
        let split_bytes = split_off.as_ref().map(|rest| rest.len() as u64);
        (thread.shard).trim(domain, tag, freed as u64, split_bytes);
        Mapping { pages, ..mapping }.keep(ranges);
        if let (Some(pages), Some(site)) = (split_off, LEDGER.site_of(tag)) {
            let tag = Tag::of_site(site);
            Mapping {
                pages,
                tag,
                ..mapping
            }
            .keep(ranges);
        }
    });
}

/// Records that `gone` is unmapped.
fn release_all(domain: DomainId, ranges: &mut Ranges<'_>, gone: &Range<usize>) {
    while let Some(mapping) = ranges.take_overlapping(gone).map(Mapping::unpacked) {
        release(domain, ranges, mapping, gone);
    }
}

/// Records new pages at the caller's site. If they were `old` before, it is a realloc.
#[inline(never)]
fn record(domain: DomainId, pages: Range<usize>, is_file: bool, old: Option<Mapping>) {
    let new = extent(&pages);
    let tag = Registers::with(|from| {
        events::with_thread(Caller::UNKNOWN, |thread| {
            let (tally, shard) = (thread.scopes.tally_in_all_scopes(), &mut thread.shard);
            // SAFETY: `from` is of this function.
            let counters = unsafe { thread.locator.counters(domain, from, tally, shard) }?;
            let tag = match &old {
                Some(old) => shard.reallocate(domain, counters, old.tag, extent(&old.pages), new),
                None => shard.allocate(domain, counters, new),
            };
            let old_size = old.as_ref().map_or(0, |old| old.pages.len() as u64);
            domain::count(thread, domain, new.size, old_size);
            Some(tag)
        })?
    });
    if let Some(tag) = tag {
        let mapping = Mapping {
            pages,
            tag,
            is_file,
        };
        mapping.keep(&mut MAPPINGS.lock());
    }
}

/// C's `mmap`.
pub unsafe extern "C" fn mmap(
    at: *mut c_void,
    len: usize,
    access: c_int,
    flags: c_int,
    file: c_int,
    offset: i64,
) -> *mut c_void {
    let recording = recording();
    // SAFETY: the caller's promises are passed on.
    let start = unsafe { next::mmap(at, len, access, flags, file, offset) };
    if let Some((domain, _)) = recording.as_ref().filter(|_| start != libc::MAP_FAILED) {
        let (pages, _errno) = (pages(start, len), KeptErrno::new());
        let _flux = InFlux::begin();
        // It replaces whatever was there.
        release_all(*domain, &mut MAPPINGS.lock(), &pages);
        if events::is_counted() {
            record(*domain, pages, flags & libc::MAP_ANONYMOUS == 0, None);
        }
    }
    start
}

/// C's `munmap`.
pub unsafe extern "C" fn munmap(start: *mut c_void, len: usize) -> c_int {
    let recording = recording();
    let _flux = recording.as_ref().map(|_| InFlux::begin());
    let ranges = recording.as_ref().map(|it| (it.0, MAPPINGS.lock()));
    // SAFETY: the caller's promises are passed on.
    let result = unsafe { next::munmap(start, len) };
    if let Some((domain, mut ranges)) = ranges.filter(|_| result == 0) {
        let _errno = KeptErrno::new();
        release_all(domain, &mut ranges, &pages(start, len));
    }
    result
}

/// C's `mremap`. A mapping that was not known stays unknown.
pub unsafe extern "C" fn mremap(
    start: *mut c_void,
    len: usize,
    new_len: usize,
    flags: c_int,
    to: *mut c_void,
) -> *mut c_void {
    let recording = recording();
    let _flux = recording.as_ref().map(|_| InFlux::begin());
    let ranges = recording.as_ref().map(|it| (it.0, MAPPINGS.lock()));
    // SAFETY: the caller's promises are passed on.
    let moved = unsafe { next::mremap(start, len, new_len, flags, to) };
    let Some((domain, mut ranges)) = ranges.filter(|_| moved != libc::MAP_FAILED) else {
        return moved;
    };
    let (from, new, _errno) = (pages(start, len), pages(moved, new_len), KeptErrno::new());
    // With no length, or with this flag, the old pages stay mapped as well.
    let stays = len == 0 || flags & libc::MREMAP_DONTUNMAP != 0;
    let source = ranges.take_overlapping(&pages(start, len.max(1)));
    let source = source.map(Mapping::unpacked);
    let is_file = source.as_ref().map(|source| source.is_file);
    let is_counted = events::is_counted();
    let resized = match source {
        Some(source) if source.pages == from && !stays && is_counted => Some(source),
        Some(source) => {
            source.keep(&mut ranges);
            None
        }
        None => None,
    };
    if !stays {
        release_all(domain, &mut ranges, &from);
    }
    release_all(domain, &mut ranges, &new);
    drop(ranges);
    if let Some(is_file) = is_file.filter(|_| is_counted) {
        record(domain, new, is_file, resized);
    }
    moved
}
