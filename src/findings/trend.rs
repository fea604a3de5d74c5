//! Tells a series that keeps rising from one that levels off, swings, or rose only once.
//!
//! ```text
//!   keeps rising:   ╱     ╱│     ┌──      does not:   ╭────    ╱│╱│╱│    ┌─────
//!                  ╱     ╱ │   ┌─┘                   ╱        ╱ ╵ ╵ ╵    │
//!                 ╱     ╱  │  ┌┘                    ╱                    │
//!               steady freed  doubling            cache      sawtooth    table
//! ```

/// A stretch is cut into this many parts, and the lowest value of each must be over the last's.
const PARTS: usize = 5;

/// A time or the number of a checkpoint, and the bytes then.
pub(super) type Point = (u64, u64);

/// What a rise must at least have.
#[derive(Clone, Copy)]
pub(super) struct Needs {
    pub bytes: u64,
    pub points: usize,
    /// From its first point to its last.
    pub span: u64,
    /// Whether the program chose the points. A clock can beat against a saw and fake a rise.
    pub in_step: bool,
}

/// The positions between which a series keeps rising.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Rise {
    pub first: usize,
    pub last: usize,
    /// If it rises as a collection's capacity does: the positions of the last two doublings.
    pub doubled_at: Option<[usize; 2]>,
}

pub(super) fn rise(all: &[Point], needs: Needs) -> Option<Rise> {
    let points = &all[..=before_teardown(all)?];
    let last = points.len() - 1;
    let long_enough = |first: usize| {
        let ((from, low), (to, high)) = (points[first], points[last]);
        last - first + 1 >= needs.points.max(3)
            && to.saturating_sub(from) >= needs.span
            && high.saturating_sub(low) >= needs.bytes.max(1)
    };
    // A leak may begin late, or stand on what start-up left at the same site.
    let empty = points.iter().take_while(|point| point.1 == 0).count();
    let firsts = [empty.saturating_sub(1), 1, last / 4, last / 2];
    let mut firsts = firsts
        .into_iter()
        .filter(|&it| it <= last / 2 && long_enough(it));
    let steady = firsts.find(|&first| is_steady(points, first, needs.in_step));
    match steady.filter(|_| !is_slowing(points)) {
        Some(first) => Some(Rise {
            first,
            last,
            doubled_at: None,
        }),
        None => {
            let first = empty.saturating_sub(1);
            let doubled_at = (first <= last / 2 && long_enough(first))
                .then(|| last_doublings(points, first))??;
            Some(Rise {
                first,
                last,
                doubled_at: Some(doubled_at),
            })
        }
    }
}

/// The last position before the series falls for good. Absent if that is long before the end:
/// such a rise was a phase.
fn before_teardown(points: &[Point]) -> Option<usize> {
    let falling = points.windows(2).rev().take_while(|it| it[0].1 >= it[1].1);
    let top = points.len().checked_sub(falling.count() + 1)?;
    let level = points[top..].iter().take_while(|it| it.1 == points[top].1);
    let last = top + level.count() - 1;
    (points.len() - 1 - last <= (points.len() / 4).max(1)).then_some(last)
}

fn is_steady(points: &[Point], first: usize, in_step: bool) -> bool {
    let stretch = &points[first..];
    let parts = PARTS.min(stretch.len());
    let floor = |part: usize| {
        let part = &stretch[part * stretch.len() / parts..(part + 1) * stretch.len() / parts];
        part.iter().map(|point| point.1).min().unwrap_or(0)
    };
    let (low, high) = (floor(0), floor(parts - 1));
    let mean_step = high.saturating_sub(low) / (parts as u64 - 1);
    let each_rises = (1..parts).all(|it| floor(it).saturating_sub(floor(it - 1)) > mean_step / 4);
    // Floors can rise by chance, and do in the last tooth of a saw, but not past the earlier highs.
    let mut earlier = points[..first + stretch.len() / parts].iter();
    each_rises
        && (earlier.all(|point| point.1 < high) || in_step && rises_in_turns(points))
        && !has_stalled(stretch)
}

/// Whether it goes through the same few phases again and again, and is higher in each every time,
/// as with several checkpoints in one loop.
fn rises_in_turns(points: &[Point]) -> bool {
    let is_higher = |phases: usize| points.windows(phases + 1).all(|it| it[phases].1 > it[0].1);
    (2..=points.len() / PARTS).take(8).any(is_higher)
}

/// Whether the wait since the last new high is clearly longer than any before it.
fn has_stalled(points: &[Point]) -> bool {
    let (mut highest, mut reached_at, mut longest_wait) = (points[0].1, 0, 0);
    for (at, point) in points.iter().enumerate().skip(1) {
        if point.1 > highest {
            longest_wait = longest_wait.max(at - reached_at - 1);
            (highest, reached_at) = (point.1, at);
        }
    }
    points.len() - 1 - reached_at > (longest_wait * 3 / 2).max(points.len() / 8)
}

/// Whether each quarter gains clearly less than the one before, as a cache does that fills with
/// random keys.
fn is_slowing(points: &[Point]) -> bool {
    let last = points.len() - 1;
    let parts = last.min(4);
    let rate = |part: usize| {
        let (from, to) = (
            points[part * last / parts],
            points[(part + 1) * last / parts],
        );
        to.1.saturating_sub(from.1) as f64 / to.0.saturating_sub(from.0).max(1) as f64
    };
    (1..parts).all(|part| rate(part) < 0.8 * rate(part - 1))
}

/// A `Vec` or a map that is filled at a steady rate doubles at times t, 2t, 4t and so on. It is
/// still being filled unless its next doubling is overdue.
fn last_doublings(points: &[Point], first: usize) -> Option<[usize; 2]> {
    let changes = (first + 1..points.len()).filter(|&at| points[at].1 != points[at - 1].1);
    let changes: Vec<usize> = changes.collect();
    let &[.., a, b, c] = changes.as_slice() else {
        return None;
    };
    let doubles = |at: usize| points[at].1 / 3 >= points[at - 1].1 / 2 && points[at - 1].1 > 0;
    let since = |from: usize, to: usize| points[to].0.saturating_sub(points[from].0);
    // Checkpoints may begin one round after the filling did.
    let due = since(first, c).saturating_add(since(c - 1, c));
    let waits_double =
        since(b, c) > since(a, b) && since(b, c) <= since(a - 1, b).saturating_mul(3);
    let on_time = since(c, points.len() - 1) < due.min(since(b, c).saturating_mul(3));
    (doubles(b) && doubles(c) && waits_double && on_time).then_some([b, c])
}

/// Whether the series rose in many steps and came to rest for good, at `position` or later.
pub(super) fn levels_off_from(points: &[Point], position: usize) -> bool {
    let highest = points.iter().map(|point| point.1).max().unwrap_or(0);
    let full = points
        .iter()
        .position(|it| it.1 >= highest - highest / 50)
        .unwrap_or(0);
    let rests = points.len() - 1 - full > points.len() / 8;
    full + 1 >= position && full >= 2 && rests && is_steady(&points[..=full], 0, false)
}
