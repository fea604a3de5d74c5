//! The process's mappings as the kernel lists them, and the resident pages of its files.

use crate::sys::{self, proc_file::ProcFile};
use std::io::{BufRead, BufReader};
use std::ops::Range;

/// glibc and coroutine libraries put a guard of at most this size under a stack.
const LARGEST_GUARD: usize = 64 << 10;
/// Page table entries that one look reads: those of 32 GiB, in some tens of milliseconds.
const MOST_ENTRIES: usize = 8 << 20;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Kind {
    /// A position in [`Regions::paths`]. Shared anonymous memory is a file to the kernel.
    File(usize),
    Stack,
    /// What `brk` grows.
    Heap,
    Anonymous,
    Inaccessible,
}

#[derive(Default)]
pub(super) struct Regions {
    /// In order of address.
    pub(super) all: Vec<(Range<usize>, Kind)>,
    pub(super) paths: Vec<String>,
}

impl Regions {
    pub(super) fn read() -> Option<Self> {
        let (mut regions, mut line) = (Self::default(), Vec::new());
        let mut maps = BufReader::new(ProcFile::open("maps")?);
        while maps.read_until(b'\n', &mut line).ok()? > 0 {
            regions.add(String::from_utf8_lossy(&line).trim_end_matches('\n'));
            line.clear();
        }
        Some(regions)
    }

    /// Reads `55d0c0a1b000-55d0c0b00000 r-xp 0001a000 08:01 1234   /usr/bin/app`.
    fn add(&mut self, line: &str) -> Option<()> {
        let mut fields = line.splitn(6, ' ');
        let (start, end) = fields.next()?.split_once('-')?;
        let [start, end] = [start, end].map(|hex| usize::from_str_radix(hex, 16).ok());
        let (mut range, access) = (start?..end?, fields.next()?);
        let name = fields.nth(3).unwrap_or("").trim_start();
        let below = self.all.last().filter(|last| last.0.end == range.start);
        let kind = match (name, below.map(|(range, kind)| (range.len(), *kind))) {
            _ if access.starts_with("---") => Kind::Inaccessible,
            _ if name.starts_with('/') || access.ends_with('s') => {
                if self.paths.last().is_none_or(|last| last != name) {
                    self.paths.push(name.into());
                }
                Kind::File(self.paths.len() - 1)
            }
            ("[heap]", Some((_, Kind::Heap))) => {
                range.start = self.all.pop()?.0.start;
                Kind::Heap
            }
            ("[heap]", _) => Kind::Heap,
            ("[stack]", _) | (_, Some((..=LARGEST_GUARD, Kind::Inaccessible))) => Kind::Stack,
            _ if access.starts_with("rw") => Kind::Anonymous,
            _ => return None,
        };
        self.all.push((range, kind));
        Some(())
    }

    /// The regions that overlap `range`, cut to it.
    pub(super) fn within(&self, range: Range<usize>) -> impl Iterator<Item = (Range<usize>, Kind)> {
        let first = self.all.partition_point(|it| it.0.end <= range.start);
        let overlapping = self.all[first..].iter();
        (overlapping.take_while(move |it| it.0.start < range.end))
            .map(move |(it, kind)| (it.start.max(range.start)..it.end.min(range.end), *kind))
    }
}

/// The resident bytes of part of a mapped file.
#[derive(Clone, Copy, Default)]
pub(super) struct FilePages {
    /// Of the file itself.
    pub(super) shared: u64,
    /// Of the copies that writing made, which the kernel counts as anonymous.
    pub(super) copied: u64,
}

/// Measures each of `parts`, which are all the mapped files. The kernel has counted `shared_bytes`
/// for them together, so one that is too large to go through gets what the others leave.
///
/// `mincore` would tell what is in the page cache, and `smaps` holds the lock of the address space
/// while it goes through a whole mapping.
pub(super) fn file_pages(parts: &[Range<usize>], shared_bytes: u64) -> Vec<Option<FilePages>> {
    let mut found = vec![None; parts.len()];
    let Some(pagemap) = ProcFile::open("pagemap") else {
        return found;
    };
    let mut order = Vec::from_iter(0..parts.len());
    order.sort_unstable_by_key(|&at| parts[at].len());
    let (mut entries, mut buffer) = (0, vec![0; 16 << 10]);
    for (position, &at) in order.iter().enumerate() {
        entries += parts[at].len() / sys::page_size();
        if entries <= MOST_ENTRIES {
            found[at] = count_pages(&pagemap, &parts[at], &mut buffer);
        } else if position == parts.len() - 1 {
            let others = found.iter().map(|it| it.map(|it: FilePages| it.shared));
            let all_known = others.clone().flatten().count() == position;
            found[at] = all_known.then(|| FilePages {
                shared: shared_bytes.saturating_sub(others.flatten().sum()),
                copied: 0,
            });
        }
    }
    found
}

fn count_pages(pagemap: &ProcFile, range: &Range<usize>, buffer: &mut [u8]) -> Option<FilePages> {
    const PRESENT: u64 = 1 << 63;
    const OF_FILE: u64 = 1 << 61;
    let (page, mut pages) = (sys::page_size(), FilePages::default());
    let (mut next, end) = (range.start / page * 8, range.end / page * 8);
    while next < end {
        let wanted = (end - next).min(buffer.len());
        let read = pagemap.read_at(next as u64, &mut buffer[..wanted]).ok();
        (read == Some(wanted)).then_some(())?;
        for &entry in buffer[..wanted].as_chunks().0 {
            match u64::from_ne_bytes(entry) & (PRESENT | OF_FILE) {
                PRESENT => pages.copied += page as u64,
                0 | OF_FILE => {}
                _ => pages.shared += page as u64,
            }
        }
        next += wanted;
    }
    Some(pages)
}

/// The bytes of a range of anonymous memory that are not in absent pages. Zero if it is gone.
pub(super) fn resident(range: &Range<usize>) -> u64 {
    sys::absent_bytes(range.start, range.len()).map_or(0, |absent| range.len() as u64 - absent)
}

#[cfg(test)]
#[test]
fn regions_are_told_apart() {
    let mut regions = Regions::default();
    let lines = [
        "1000-2000 r-xp 00000000 08:01 12   /opt/my app",
        "2000-3000 rw-p 00001000 08:01 12   /opt/my app",
        "5000-6000 rw-p 00000000 00:00 0    [heap]",
        "6000-8000 rw-p 00000000 00:00 0    [heap]",
        "10000-11000 ---p 00000000 00:00 0 ",
        "11000-20000 rw-p 00000000 00:00 0 ",
        "20000-40000 ---p 00000000 00:00 0 ",
        "40000-50000 rw-p 00000000 00:00 0 ",
        "not a mapping",
    ];
    lines.into_iter().for_each(|line| _ = regions.add(line));
    assert_eq!(regions.paths, ["/opt/my app"]);
    let accessible = regions.within(0x1800..0x48000);
    assert_eq!(
        Vec::from_iter(accessible.filter(|it| it.1 != Kind::Inaccessible)),
        [
            (0x1800..0x2000, Kind::File(0)),
            (0x2000..0x3000, Kind::File(0)),
            (0x5000..0x8000, Kind::Heap),
            (0x11000..0x20000, Kind::Stack),
            (0x40000..0x48000, Kind::Anonymous),
        ]
    );
}
