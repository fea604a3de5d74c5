//! Tells a series that keeps rising from one that has stopped, levels off or swings.
//!
//! ```text
//!   keeps rising:   ╱     ╱│     ┌──      does not:   ╭────    ╱│╱│╱│    ┌─────
//!                  ╱     ╱ │   ┌─┘                   ╱        ╱ ╵ ╵ ╵    │
//!                 ╱     ╱  │  ┌┘                    ╱                    │
//!               steady freed  doubling            cache      sawtooth    table
//! ```
//!
//! It looks at the *floor*: at each point, the bytes that the series never again falls below. The
//! floor must gain far more than the series swings, and in many steps. The work that was done since
//! its last gain must be no more than its earlier pauses explain.

use super::progress::Progress;

/// A rise is this many times the swing above its floor.
const SWINGS: u64 = 3;

/// A stretch over which a floor rose. Positions are those of the series.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Rise {
    pub first: usize,
    /// Where it had gained nearly all.
    pub top: usize,
    /// The last position before it was freed, or of the series.
    pub last: usize,
    pub from: u64,
    pub to: u64,
    /// The largest gain from one point to the next.
    pub step: u64,
    pub swing: u64,
    /// If it rises as a collection's capacity does: the positions of the last two doublings.
    pub doubled_at: Option<[usize; 2]>,
    /// Whether its second half gains much less than its first.
    pub eases: bool,
}

impl Rise {
    pub(super) fn gain(&self) -> u64 {
        self.to.saturating_sub(self.from)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Shape {
    Rises(Rise),
    /// It gains less and less, or its next doubling is late.
    Slows(Rise),
    /// The program worked on while it stayed level.
    Stopped(Rise),
    /// It swings, or moved in a few jumps.
    Uneven,
    /// It gained too little to say.
    Faint,
}

/// `least` gives the smallest gain that counts for a series which reaches this many bytes.
pub(super) fn shape(series: &[u64], progress: &[Progress], least: impl Fn(u64) -> u64) -> Shape {
    let mut shapes = ends(series).map(|last| {
        let mut floor = series[..=last].to_vec();
        for at in (0..last).rev() {
            floor[at] = floor[at].min(floor[at + 1]);
        }
        let least = least(floor[last]).max(1);
        let curve = Curve {
            series,
            progress,
            floor,
            last,
            least,
        };
        let later = curve.after_start_up().map(|start| curve.shape_from(start));
        // What a full cache holds drifts a little, as entries of other sizes come and go.
        let is_more = |rise: &Rise| rise.swing == 0 || rise.gain() > rise.from / 10;
        match (later, curve.shape_from(0)) {
            // The end of a curve that levels off is no new rise.
            (Some(Shape::Rises(rise)), whole @ Shape::Slows(_)) if rise.eases => whole,
            (Some(Shape::Rises(rise)), _) if is_more(&rise) => Shape::Rises(rise),
            (_, whole) => whole,
        }
    });
    let telling = |shape: &Shape| match shape {
        Shape::Rises(_) => 0,
        Shape::Slows(_) => 1,
        Shape::Stopped(_) => 2,
        Shape::Uneven => 3,
        Shape::Faint => 4,
    };
    shapes.by_ref().min_by_key(telling).unwrap_or(Shape::Faint)
}

/// Where a rise can end: at the last point, or where a fall begins that is not made up again.
fn ends(series: &[u64]) -> impl Iterator<Item = usize> {
    let slack = series.iter().max().map_or(0, |it| it / 256);
    let inner = (1..series.len().saturating_sub(1)).rev();
    let falling = inner.take_while(move |&at| series[at].saturating_add(slack) >= series[at + 1]);
    let tops = falling.filter(|&at| series[at] > series[at + 1] && series[at] >= series[at - 1]);
    series.len().checked_sub(1).into_iter().chain(tops.take(4))
}

pub(super) struct Curve<'a> {
    pub series: &'a [u64],
    progress: &'a [Progress],
    /// Up to `last`.
    pub floor: Vec<u64>,
    pub last: usize,
    least: u64,
}

impl Curve<'_> {
    pub(super) fn between(&self, from: usize, to: usize) -> Progress {
        self.progress[to].since(self.progress[from])
    }

    /// The first position at which the floor is this high.
    pub(super) fn reaches(&self, level: u64) -> usize {
        self.floor.partition_point(|&it| it < level).min(self.last)
    }

    fn largest_step(&self, from: usize) -> u64 {
        let steps = self.floor[from..].windows(2).map(|it| it[1] - it[0]);
        steps.max().unwrap_or(0)
    }

    /// A leak can stand on a table or a cache that was filled ten times as fast. Where that ended.
    fn after_start_up(&self) -> Option<usize> {
        let (floor, first) = (
            &self.floor,
            self.reaches(self.floor[0].saturating_add(1))
                .checked_sub(1)?,
        );
        let active = |at: usize| self.between(first, at).active;
        let half = (first..self.last).rfind(|&at| active(at) <= active(self.last) / 2.0)?;
        let rate = (floor[self.last] - floor[half]) as f64 / self.between(half, self.last).active;
        let lead = |&at: &usize| (floor[at] - floor[0]) as f64 - 10.0 * rate * active(at);
        // The first interval can be idle for most of its length, so it always counts as fast.
        let knee = (first + 1..=half).max_by(|a, b| lead(a).total_cmp(&lead(b)))?;
        let (early, all) = (floor[knee] - floor[0], floor[self.last] - floor[0]);
        (early > all / 10 && early / 3 > self.largest_step(knee)).then_some(knee)
    }

    fn shape_from(&self, start: usize) -> Shape {
        let (from, last) = (self.floor[start], self.last);
        let gain = self.floor[last] - from;
        if gain < self.least {
            let highest = self.series.iter().max().map_or(0, |it| it - from);
            return if highest / SWINGS > self.least {
                Shape::Uneven
            } else {
                Shape::Faint
            };
        }
        let first = self.reaches(from + gain / 128 + 1) - 1;
        let (swing, doubled_at) = (self.swing(first), self.doublings(first, from));
        let grain = swing.max(gain / 50);
        let rise = Rise {
            first,
            top: self
                .reaches(self.floor[last].saturating_sub(grain))
                .max(first + 1),
            last,
            from,
            to: self.end_of_floor(first),
            step: self.largest_step(first),
            swing,
            doubled_at,
            eases: false,
        };
        if rise.gain() / SWINGS < swing || (rise.gain() as f64) < self.chance(first) {
            return Shape::Uneven;
        }
        self.at_its_end(rise, grain)
    }

    /// How far the series stands above its floor, leaving out the highest tenth of the points. A
    /// rise in the later half must also pass every earlier swing: it may be one more of them.
    fn swing(&self, first: usize) -> u64 {
        let above = |at: usize| self.series[at] - self.floor[at];
        let mut all =
            Vec::from_iter((first.saturating_sub(self.last - first)..=self.last).map(above));
        all.sort_unstable();
        let earlier = (0..first)
            .map(above)
            .max()
            .filter(|_| first > self.last / 2);
        all[all.len() * 9 / 10].max(earlier.unwrap_or(0) / 2)
    }

    /// What a series that wanders up and down, such as a queue, can gain by chance. Its falls give
    /// the length of its steps. The largest is left out, since it may be the end of start-up.
    fn chance(&self, first: usize) -> f64 {
        let start = first.saturating_sub(self.last - first);
        let falls = self.series[start..=self.last]
            .windows(2)
            .map(|it| it[0].saturating_sub(it[1]) as f64);
        let squares =
            falls.clone().map(|it| it * it).sum::<f64>() - falls.fold(0.0, f64::max).powi(2);
        // One that keeps coming back to its floor does not get far.
        let highest = (start..=self.last)
            .map(|at| self.series[at] - self.floor[at])
            .max();
        (3.0 * (2.0 * squares.max(0.0)).sqrt()).min(4.0 * highest.unwrap_or(0) as f64)
    }

    /// The series may end in the middle of a swing. The floor then goes on as it did before.
    fn end_of_floor(&self, first: usize) -> u64 {
        let (floor, last) = (&self.floor, self.last);
        let mut later = ((first + last) / 2 + 1..last).rev();
        let Some(trough) = later.find(|&at| self.series[at - 1] > floor[at]) else {
            return floor[last];
        };
        let stretch = self.between(first, last).active / self.between(first, trough).active;
        let gain = (floor[trough] - floor[first]) as f64 * stretch;
        let is_swing = self.series[trough - 1] - floor[trough] > (floor[last] - floor[trough]) / 2;
        let level = floor[first].saturating_add(gain as u64);
        if is_swing {
            level.min(floor[last])
        } else {
            floor[last]
        }
    }

    /// The last two of three or more doublings, if those are nearly all that it gained.
    fn doublings(&self, first: usize, from: u64) -> Option<[usize; 2]> {
        let floor = &self.floor;
        let doubles = |base: u64, at: usize| {
            floor[at - 1] > base && (floor[at] - base) as f64 >= 1.7 * (floor[at - 1] - base) as f64
        };
        let jumps = (first + 1..=self.last).filter(|&at| doubles(0, at) || doubles(from, at));
        let &[.., _, b, c] = Vec::from_iter(jumps).as_slice() else {
            return None;
        };
        let is_level = |from: usize, to: usize| floor[to] - floor[from] <= floor[to] / 5;
        (is_level(b, c - 1) && is_level(c, self.last)).then_some([b, c])
    }
}
