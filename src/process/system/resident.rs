//! Follows the resident set through the run, and keeps its parts at its highest.
//!
//! The background thread glances at a few totals often. It measures the parts when those have
//! moved, as far as its budget allows.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, OnceLock};
use std::time::Duration;

use memprof_runtime::{alarm, is_forked, now_ns, oom_retry, os, resident};

use super::api::allocator_free_bytes;
use super::split::{self, Effort, Levels, Measured};
use crate::profile::Reason;
use crate::profile::resident::{Look, Peak, ResidentSet};

/// The time between glances is a fiftieth of the run so far, within these bounds.
const GLANCE_NS: (u64, u64) = (5_000_000, 100_000_000);
/// The CPU time that looks may take, as so much at first and one part in so many of the run: at a
/// new high, while the levels move, and once they have settled somewhere new.
const BUDGETS: [(u64, u64); 3] = [(3_000_000, 100), (0, 200), (500_000_000, 50)];
/// The levels have settled when they have stayed for this long.
const SETTLED_NS: u64 = 80_000_000;
/// When there are more looks than this, neighbours are merged.
const MOST_LOOKS: usize = 256;
/// The pages of glibc's heaps that a look reads: in the background, and for a profile.
const PAGES: (u64, u64) = (1 << 20, 1 << 16);

static ALLOCATOR: OnceLock<&str> = OnceLock::new();
/// Whether memprof has taken much memory since the last glance. A high of the resident set that
/// comes of that is not the program's.
static OWN_WORK: AtomicBool = AtomicBool::new(false);
static TRACKER: Mutex<Option<Tracker>> = Mutex::new(None);

/// Notes the type of the allocator inside memprof's.
pub(crate) fn note_allocator(name: &'static str) {
    _ = ALLOCATOR.set(name);
}

fn levels() -> Option<Levels> {
    static SCANS_SEEN: AtomicU64 = AtomicU64::new(0);
    let levels = Levels::now()?;
    let has_scanned = levels
        .scans
        .is_none_or(|scans| SCANS_SEEN.swap(scans, Relaxed) != scans);
    Some(Levels {
        after_own_work: OWN_WORK.swap(false, Relaxed) || has_scanned,
        ..levels
    })
}

#[derive(Clone, Default)]
struct Tracker {
    pid: u32,
    peak: Option<Peak>,
    /// Whether the peak's parts come from a blurred look, which a clearer one may replace.
    is_peak_blurred: bool,
    looks: Vec<Look>,
    last: Option<Measured>,
    /// Whether the levels have stayed near those of the last look ever since.
    is_steady: bool,
    /// Where the levels have stayed lately, and since when.
    plateau: (Levels, u64),
    /// The CPU time that looks have taken.
    spent_ns: u64,
    /// The highest that the two heaps have been since the last look.
    heap_highs: (u64, u64),
    kernel_high: KernelHigh,
    has_profiled: bool,
}

/// The kernel's record of the highest resident set, which may have come between two looks.
#[derive(Clone, Copy, Default)]
struct KernelHigh {
    bytes: u64,
    /// The glance that first saw it.
    time_ns: u64,
    /// The highs of the two heaps by then, if no look has been since.
    heap_highs: Option<(u64, u64)>,
    /// Whether memprof was at work meanwhile, with memory of its own.
    is_inflated: bool,
}

/// A forked child may have inherited the lock taken, so it does not wait for long.
fn tracker() -> Option<MutexGuard<'static, Option<Tracker>>> {
    let attempt = |_| {
        TRACKER
            .try_lock()
            .inspect_err(|_| alarm::nap(Duration::from_millis(1)))
            .ok()
    };
    let mut guard = (0..if is_forked() { 5 } else { 1000 }).find_map(attempt)?;
    let pid = std::process::id();
    guard.take_if(|it| it.pid != pid);
    guard.get_or_insert_default().pid = pid;
    Some(guard)
}

fn with_tracker<R>(work: impl FnOnce(&mut Tracker) -> R) -> Option<R> {
    tracker()?.as_mut().map(work)
}

/// Keeps the recent highs of the heaps until the next look.
pub(in crate::process) fn note_highs() {
    with_tracker(|it| it.note_highs(resident::high_bytes()));
}

/// A chore for the background thread.
pub(in crate::process) fn glance() -> u64 {
    /// If its other chores took this much CPU time, one was a dump, a page or a scan.
    const BUSY_NS: u64 = 2_000_000;
    static LEFT_AT_NS: AtomicU64 = AtomicU64::new(0);
    let now = now_ns();
    if os::thread_cpu_ns().saturating_sub(LEFT_AT_NS.load(Relaxed)) > BUSY_NS {
        OWN_WORK.store(true, Relaxed);
    }
    if let Some(levels) = levels().filter(|it| it.scans.is_some())
        && let Some((true, has_own_arena)) =
            with_tracker(|it| (it.glance(now, &levels), it.has_profiled))
    {
        let began = os::thread_cpu_ns();
        let effort = Effort {
            pages: PAGES.0,
            wants_totals: false,
            has_own_arena,
            ask_allocator: || {
                let mut bytes = None;
                oom_retry::run_callback(|| bytes = allocator_free_bytes());
                bytes
            },
        };
        let measured = split::measure(levels, effort);
        // If much went away while it was measured, the parts are not those of these levels.
        let held = Levels::now().filter(|after| {
            after.resident >= levels.resident / 10 * 9 && after.scans == levels.scans
        });
        with_tracker(|it| {
            it.spent_ns += os::thread_cpu_ns().saturating_sub(began);
            let (measured, after) = measured.zip(held)?;
            let highest = Levels {
                heap: after.heap_highs.0,
                ..after
            };
            let is_blurred = !(levels.are_near(&after) && levels.are_near(&highest));
            it.add(
                now,
                Measured {
                    is_blurred,
                    ..measured
                },
            );
            Some(())
        });
    }
    LEFT_AT_NS.store(os::thread_cpu_ns(), Relaxed);
    (now / 50).clamp(GLANCE_NS.0, GLANCE_NS.1)
}

/// The account so far, with a look at this moment.
pub(super) fn read(reason: &Reason) -> (ResidentSet, Option<Measured>) {
    let now = now_ns();
    let Some(levels) = levels() else {
        return Default::default();
    };
    let before = with_tracker(|it| {
        it.glance(now, &levels);
        let before = it.clone();
        OWN_WORK.store(true, Relaxed);
        it.has_profiled |= *reason != Reason::Snapshot;
        before
    });
    let mut tracker = before.unwrap_or_default();
    let effort = Effort {
        pages: PAGES.1,
        wants_totals: true,
        has_own_arena: tracker.has_profiled && *reason != Reason::Snapshot,
        // The thread that was interrupted, or that failed, may hold the allocator's lock.
        ask_allocator: match reason {
            Reason::Signal(_) | Reason::Failure(_) => || None,
            _ => allocator_free_bytes,
        },
    };
    let Some(mut measured) = split::measure(levels, effort) else {
        return Default::default();
    };
    if let Some(last) = tracker.last.as_ref().filter(|_| tracker.is_steady)
        && (measured.is_partial || last.asked_bytes.is_some() && measured.asked_bytes.is_none())
    {
        measured.split = last.split;
    }
    tracker.add(now, measured.clone());
    let set = ResidentSet {
        peak: tracker.peak,
        looks: tracker.looks,
        allocator: (ALLOCATOR.get().filter(|_| !measured.glibc_serves_rust)).map(|&it| it.into()),
    };
    (set, Some(measured))
}

impl Tracker {
    fn peak_bytes(&self) -> u64 {
        self.peak.as_ref().map_or(0, |peak| peak.split.bytes)
    }

    /// Of two resident sets within a hundredth of each other, the earlier is kept: the later may
    /// be of the program's teardown.
    fn is_new_high(&self, bytes: u64) -> bool {
        bytes > self.peak_bytes() + self.peak_bytes() / 100
    }

    fn note_highs(&mut self, (heap, malloc): (u64, u64)) {
        self.heap_highs = (self.heap_highs.0.max(heap), self.heap_highs.1.max(malloc));
    }

    /// Returns whether to measure the parts.
    fn glance(&mut self, now: u64, levels: &Levels) -> bool {
        self.is_steady &= (self.last.as_ref()).is_some_and(|last| last.levels.are_near(levels));
        if let Some(look) = self.looks.last_mut().filter(|_| self.is_steady) {
            look.until_ns = now;
        }
        self.note_highs(levels.heap_highs);
        if levels.highest > self.kernel_high.bytes + self.kernel_high.bytes / 500 {
            self.kernel_high = KernelHigh {
                bytes: levels.highest,
                time_ns: now,
                heap_highs: Some(self.heap_highs),
                is_inflated: levels.after_own_work,
            };
        }
        let unseen_high = self.kernel_high.heap_highs.map(|_| self.kernel_high.bytes);
        if !self.plateau.0.are_near(levels) {
            self.plateau = (*levels, now);
        }
        let [at_highs, in_motion, at_rest] =
            BUDGETS.map(|(first, part)| self.spent_ns <= first + now / part);
        let last_ns = self.looks.last().map_or(0, |look| look.time_ns);
        let has_moved = !self.is_steady && now >= last_ns + now / MOST_LOOKS as u64;
        let has_settled = now >= self.plateau.1 + SETTLED_NS;
        let is_high = self.is_new_high(levels.resident.max(unseen_high.unwrap_or(0)));
        is_high && at_highs
            || has_moved && in_motion
            || (is_high || has_moved) && has_settled && at_rest
    }

    fn add(&mut self, now: u64, measured: Measured) {
        let seen = peak_of(&measured, now);
        let is_sharp = |peak: &Peak| {
            let moved = peak.split.live_bytes() - seen.split.live_bytes();
            moved.max(peak.split.bytes - seen.split.bytes) > seen.split.bytes / 50
        };
        let unexplained = |it: &Measured| it.split.unexplained_bytes();
        let newly_unexplained =
            unexplained(&measured).saturating_sub(self.last.as_ref().map_or(0, unexplained));
        let missed = self
            .kernel_high
            .raise(&measured, newly_unexplained)
            .filter(is_sharp)
            .map(|after| {
                let before = self
                    .last
                    .as_ref()
                    .and_then(|last| self.kernel_high.raise(last, 0));
                let explained = |peak: &Peak| peak.split.bytes - peak.split.unexplained_bytes();
                before
                    .filter(|it| explained(it) >= explained(&after))
                    .unwrap_or(after)
            });
        let peak = missed.unwrap_or(seen);
        // The exit adds a few pages of code, by which time `main` has dropped what it held.
        let is_teardown = self.peak.as_ref().is_some_and(|Peak { split: old, .. }| {
            peak.split.bytes < old.bytes + old.bytes / 20
                && peak.split.live_bytes() + old.bytes / 10 < old.live_bytes()
        });
        let is_clearer = self.peak.as_ref().is_some_and(|Peak { split: old, .. }| {
            self.is_peak_blurred
                && peak.split.bytes >= old.bytes - old.bytes / 50
                && peak.split.unexplained_bytes() + old.bytes / 50 < old.unexplained_bytes()
        });
        if self.is_new_high(peak.split.bytes) && !is_teardown || is_clearer {
            (self.peak, self.is_peak_blurred) = (Some(peak), measured.is_blurred);
        }
        (self.kernel_high.heap_highs, self.heap_highs) = (None, (0, 0));
        if self.looks.len() >= MOST_LOOKS {
            let higher = |pair: &[Look]| pair.iter().copied().max_by_key(|it| it.split.bytes);
            self.looks = self.looks.chunks(2).filter_map(higher).collect();
        }
        let after_ns = self.looks.last().map_or(0, |look| look.until_ns);
        self.looks.push(Look {
            time_ns: self.plateau.1.max(after_ns),
            until_ns: now,
            split: measured.split,
        });
        (self.last, self.is_steady) = (Some(measured), true);
    }
}

fn peak_of(look: &Measured, time_ns: u64) -> Peak {
    Peak {
        time_ns,
        split: look.split,
        seen_bytes: None,
        files: look.files.clone(),
        mappings: look.mappings.clone(),
    }
}

impl KernelHigh {
    /// Its parts, from those of a look just before or after it and from the heaps' own highs.
    ///
    /// A block counts as freed before the kernel has taken it back. So what a heap has just lost
    /// also explains what the look found `newly_unexplained`.
    fn raise(&self, look: &Measured, mut newly_unexplained: u64) -> Option<Peak> {
        let (highs, mut peak) = (self.heap_highs?, peak_of(look, self.time_ns));
        let split = &mut peak.split;
        let mut left = self.bytes.saturating_sub(split.bytes);
        let mut rise = |high: u64, live: u64, touched: u64| {
            // New blocks take the allocator's free pages first.
            let rise = high.saturating_sub(live);
            let reused = rise.min(split.allocator_free_bytes.unwrap_or(0));
            split.allocator_free_bytes = split.allocator_free_bytes.map(|free| free - reused);
            let added = (rise - reused + live.saturating_sub(touched)).min(left);
            left -= added;
            split.bytes += added;
            let leaving = (rise - reused).saturating_sub(added).min(newly_unexplained);
            newly_unexplained -= leaving;
            split.other_bytes -= leaving;
            reused + added + leaving
        };
        let (levels, parts) = (&look.levels, &look.split);
        let heap = rise(highs.0, levels.heap, parts.heap_bytes);
        let [live, touched] = [levels.malloc, parts.malloc_bytes].map(Option::unwrap_or_default);
        let malloc = rise(highs.1, live, touched);
        split.heap_bytes += heap;
        split.malloc_bytes = split.malloc_bytes.map(|bytes| bytes + malloc);
        if !self.is_inflated {
            split.other_bytes += left;
            split.bytes += left;
        }
        (split.pinned_bytes, split.free_stretches) = (None, None);
        peak.seen_bytes = Some(look.split.bytes);
        Some(peak)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::profile::resident::Split;

    /// A look that finds a heap and free pages, after the kernel and the heap had these highs.
    fn look(
        tracker: &mut Tracker,
        [heap, free]: [u64; 2],
        [highest, heap_high]: [u64; 2],
        own: bool,
    ) {
        let levels = Levels {
            resident: heap + free,
            highest,
            heap,
            heap_highs: (heap_high, 0),
            after_own_work: own,
            ..Levels::default()
        };
        let split = Split {
            bytes: heap + free,
            heap_bytes: heap,
            allocator_free_bytes: Some(free),
            ..Split::default()
        };
        tracker.glance(0, &levels);
        tracker.add(
            0,
            Measured {
                levels,
                split,
                ..Measured::default()
            },
        );
    }

    /// The peak's whole, heap, free and other bytes, after a look at a heap of 600 and this one.
    fn peak_after(parts: [u64; 2], highs: [u64; 2], own: bool) -> [u64; 4] {
        let mut tracker = Tracker::default();
        look(&mut tracker, [600, 0], [600, 600], false);
        look(&mut tracker, parts, highs, own);
        let it = tracker.peak.unwrap().split;
        [
            it.bytes,
            it.heap_bytes,
            it.allocator_free_bytes.unwrap(),
            it.other_bytes,
        ]
    }

    #[test]
    fn the_peak_is_the_same_whenever_the_next_look_comes() {
        for parts in [[1000, 0], [10, 990], [10, 0]] {
            assert_eq!(peak_after(parts, [1000, 1000], false), [1000, 1000, 0, 0]);
        }
    }

    #[test]
    fn a_block_that_is_being_unmapped_is_still_the_heaps() {
        let mut tracker = Tracker::default();
        look(&mut tracker, [600, 0], [600, 600], false);
        let levels = Levels {
            resident: 1000,
            highest: 1000,
            heap: 10,
            heap_highs: (900, 0),
            ..Levels::default()
        };
        let split = Split {
            bytes: 1000,
            heap_bytes: 10,
            other_bytes: 990,
            ..Split::default()
        };
        tracker.glance(0, &levels);
        let measured = Measured {
            levels,
            split,
            ..Measured::default()
        };
        tracker.add(0, measured);
        let peak = tracker.peak.unwrap().split;
        assert_eq!([peak.heap_bytes, peak.other_bytes], [900, 100]);
    }

    #[test]
    fn only_a_blurred_look_gives_way_to_one_that_explains_more() {
        for (is_blurred, expected) in [(true, 0), (false, 200)] {
            let mut tracker = Tracker::default();
            let split = Split {
                bytes: 1000,
                heap_bytes: 800,
                other_bytes: 200,
                ..Split::default()
            };
            tracker.add(
                0,
                Measured {
                    split,
                    is_blurred,
                    ..Measured::default()
                },
            );
            look(&mut tracker, [10, 990], [1000, 800], false);
            assert_eq!(tracker.peak.unwrap().split.other_bytes, expected);
        }
    }

    #[test]
    fn a_high_that_the_heaps_do_not_explain_is_unexplained_unless_it_is_memprofs() {
        assert_eq!(
            peak_after([600, 0], [1000, 700], false),
            [1000, 700, 0, 300]
        );
        assert_eq!(peak_after([600, 0], [1000, 700], true), [700, 700, 0, 0]);
    }
}
