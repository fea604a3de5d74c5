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

use memprof_runtime::raw::HistoryPoint;

/// A rise is this many times the swing above its floor.
const SWINGS: u64 = 3;
/// The work since the last gain may be this many times the longest pause before it.
const PAUSES: f64 = 2.0;
/// A collection is due to double again after as much work as it took so far. A load can slow down,
/// so it gets this many times the active time and the effort.
const DOUBLING_DUE: [f64; 2] = [4.0, 2.0];
/// With fewer allocations than this, processor time is the measure of effort.
const FEWEST_ALLOCATIONS: f64 = 200.0;
/// This many allocations a nanosecond, or this share of a processor, is never idle.
const BUSY_ALLOCATIONS: f64 = 300e-9;
pub(super) const BUSY_CPU: f64 = 0.1;

/// The work that was done up to a point.
#[derive(Clone, Copy, Default)]
pub(super) struct Progress {
    pub time: f64,
    /// The time without the idle spells.
    pub active: f64,
    pub cpu: Option<f64>,
    pub allocations: f64,
    pub allocated_bytes: f64,
}

impl Progress {
    pub(super) fn of(point: &HistoryPoint) -> Option<Self> {
        let work = point.work?;
        Some(Self {
            time: point.time_ns as f64,
            active: work.active_ns as f64,
            cpu: work.cpu_ns.map(|it| it as f64),
            allocations: work.allocations as f64,
            allocated_bytes: work.allocated_bytes as f64,
        })
    }

    /// Where nothing is known but a time, or the number of a checkpoint.
    pub(super) fn at(time: f64) -> Self {
        Self {
            time,
            active: time,
            ..Self::default()
        }
    }

    pub(super) fn since(self, earlier: Self) -> Self {
        Self {
            time: self.time - earlier.time,
            active: self.active - earlier.active,
            cpu: self.cpu.zip(earlier.cpu).map(|(now, then)| now - then),
            allocations: self.allocations - earlier.allocations,
            allocated_bytes: self.allocated_bytes - earlier.allocated_bytes,
        }
    }

    /// Whether this stretch is work, beside the `usual` one. A timer or a health check is not.
    pub(super) fn is_work(self, usual: Self) -> bool {
        let (Some(cpu), Some(usual_cpu)) = (self.cpu, usual.cpu) else {
            return usual.allocations == 0.0 || self.allocates_like(usual);
        };
        self.allocates_like(usual)
            || cpu / self.time >= BUSY_CPU.min(usual_cpu / usual.active / 3.0)
    }

    fn allocates_like(self, usual: Self) -> bool {
        let pace = BUSY_ALLOCATIONS.min(usual.allocations / usual.active / 8.0);
        self.allocations > 0.0 && self.allocations / self.time >= pace
    }
}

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
        later
            .filter(|it| matches!(it, Shape::Rises(_)))
            .unwrap_or_else(|| curve.shape_from(0))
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

struct Curve<'a> {
    series: &'a [u64],
    progress: &'a [Progress],
    /// Up to `last`.
    floor: Vec<u64>,
    last: usize,
    least: u64,
}

impl Curve<'_> {
    fn between(&self, from: usize, to: usize) -> Progress {
        self.progress[to].since(self.progress[from])
    }

    /// The first position at which the floor is this high.
    fn reaches(&self, level: u64) -> usize {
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
        };
        if rise.gain() / SWINGS < swing || (rise.gain() as f64) < self.chance(first) {
            return Shape::Uneven;
        }
        let work = self.work(&rise);
        match doubled_at {
            Some(at) => self.by_doublings(rise, at, &work),
            None => self.by_pauses(rise, grain, &work),
        }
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

    /// The active time and the effort from the rise's start to each point, without what is idle.
    /// Effort is allocations, or processor time where there are few.
    fn work(&self, rise: &Rise) -> [Vec<f64>; 2] {
        let usual = self.between(rise.first, rise.top);
        let mut work = [(); 2].map(|()| vec![0.0; self.series.len()]);
        // Freeing takes time too, and is no sign that the blocks were of use.
        let mut teardown = usual.active / 4.0 + usual.cpu.unwrap_or(0.0) / 2.0;
        for at in rise.first + 1..self.series.len() {
            let step = self.between(at - 1, at);
            let (mut active, mut effort) = match (usual.allocations, step.cpu) {
                (FEWEST_ALLOCATIONS.., _) => (step.active, step.allocations),
                (_, Some(cpu)) if at <= rise.last => (step.active, cpu),
                (_, Some(_)) => (step.active, 0.0),
                (_, None) => (step.active, step.active),
            };
            if self.series[at] == self.series[at - 1] && !step.is_work(usual) {
                (active, effort) = (0.0, 0.0);
            } else if at > rise.last {
                let excused =
                    active.min(teardown.max(if at == rise.last + 1 { active } else { 0.0 }));
                (active, teardown) = (active - excused, teardown - excused);
                if step.cpu.is_none() && usual.allocations < FEWEST_ALLOCATIONS {
                    effort = active;
                }
            }
            work[0][at] = work[0][at - 1] + active;
            work[1][at] = work[1][at - 1] + effort;
        }
        work
    }

    fn by_doublings(&self, rise: Rise, [b, c]: [usize; 2], work: &[Vec<f64>; 2]) -> Shape {
        // Checkpoints may begin one round after the filling did.
        let waited = |it: &Vec<f64>| (it[it.len() - 1] - it[c]) / (2.0 * it[c] - it[c - 1]);
        let lateness = work
            .iter()
            .zip(DOUBLING_DUE)
            .map(|(it, due)| waited(it) / due);
        match lateness.fold(0.0, f64::max) {
            // Each doubling takes as many entries as all before it. These came at one stroke.
            _ if work.iter().all(|it| it[c] - it[b] < 0.15 * it[c]) => Shape::Uneven,
            ..=1.0 => Shape::Rises(rise),
            ..=2.0 => Shape::Slows(rise),
            _ => Shape::Stopped(rise),
        }
    }

    /// A pause is the work that it took to gain one `grain`.
    fn by_pauses(&self, rise: Rise, grain: u64, work: &[Vec<f64>; 2]) -> Shape {
        let longest = work.each_ref().map(|work| {
            let next = |at: usize| self.reaches(self.floor[at].saturating_add(grain + 1));
            let pauses = (rise.first..rise.top).map(|at| work[next(at).min(rise.top)] - work[at]);
            pauses.fold(0.0, f64::max)
        });
        let both = || work.iter().zip(longest);
        let steps = self.floor[rise.first..]
            .windows(2)
            .filter(|it| it[1] > it[0]);
        let is_even = rise.step / 2 <= rise.gain() / 4
            && steps.count() >= 4.min(self.last - rise.first).max(2)
            && both().any(|(work, pause)| pause <= work[rise.top] / 2.0);
        let since_top = |work: &Vec<f64>| work[work.len() - 1] - work[rise.top];
        // In a series that gains at every point, one point without a gain is a long pause.
        let pauses = if rise.last - rise.first < 8 {
            1.0
        } else {
            PAUSES
        };
        if !is_even {
            Shape::Uneven
        } else if both()
            .any(|(work, pause)| since_top(work) > (pauses * pause).max(work[rise.top] / 20.0))
        {
            Shape::Stopped(rise)
        } else if self.levels_off(&rise, &work[1]) {
            Shape::Slows(rise)
        } else {
            Shape::Rises(rise)
        }
    }

    /// Whether each quarter of the work gains clearly less than the one before, as a cache of
    /// random keys does, or the second half gains next to nothing.
    fn levels_off(&self, rise: &Rise, work: &[f64]) -> bool {
        let level = |quarters: u8| {
            let due = work[rise.last] * f64::from(quarters) / 4.0;
            let at = (rise.first + 1..rise.last).find(|&at| work[at] >= due);
            let at = at.unwrap_or(rise.last);
            let part = (due - work[at - 1]) / (work[at] - work[at - 1]).max(f64::MIN_POSITIVE);
            self.floor[at - 1] as f64 + part * (self.floor[at] - self.floor[at - 1]) as f64
        };
        let gains = [0, 1, 2, 3].map(|at| level(at + 1) - level(at));
        gains.windows(2).all(|it| it[1] < 0.8 * it[0])
            || gains[2] + gains[3] < (gains[0] + gains[1]) / 5.0
    }
}
