//! The flamegraphs of the page, as flat lists of frames.

use memprof_runtime::raw::DomainId;
use rustc_hash::FxHashMap;
use serde::{Serialize, Serializer};

use super::symbols::{Named, Symbols};
use crate::profile::Profile;
use crate::profile::schema::Stored;
use crate::query::domains;
use crate::query::figures::{METRICS, Metric};
use crate::query::flame::{Flame, Pruning};
use crate::query::fold::Fold;
use crate::query::grouping::By;
use crate::query::selection::Selection;
use crate::query::view::View;

/// The budget counts frames. The page has up to 24 trees of stacks, and no more than a thousand
/// frames fit side by side.
const PRUNING: Pruning = Pruning {
    min_share: 1e-4,
    max_depth: 1500,
    budget: 3000,
    cost: |_| 1,
};
/// An inverted tree repeats the callers under every function, so it is read near its roots.
const INVERTED_PRUNING: Pruning = Pruning {
    min_share: 1e-3,
    budget: 1000,
    ..PRUNING
};

#[derive(Default, Serialize)]
pub(super) struct Flames {
    /// The names of those that the profile has.
    groupings: Vec<&'static str>,
    /// The fold that is shown first.
    usual_fold: &'static str,
    /// A view that is not among them is empty.
    flames: Vec<Tree>,
    /// Views often have the same frames, so each list is stored once.
    frame_lists: Vec<Vec<Frame>>,
    #[serde(skip)]
    positions: FxHashMap<Vec<Frame>, usize>,
}

#[derive(Serialize)]
struct Tree {
    #[serde(with = "Stored")]
    domain: DomainId,
    by: &'static str,
    metric: &'static str,
    #[serde(flatten)]
    content: Content,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Content {
    /// Why, for every fold and both directions.
    Absent { absent: String },
    Frames {
        /// Only stacks have one.
        fold: Option<&'static str>,
        inverted: bool,
        pruned: bool,
        /// A position in [`Flames::frame_lists`].
        frames: usize,
    },
}

/// Name, depth, weight and, if that is an estimate, its error. Each is followed by its children.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Frame(Named, usize, u64, Option<u64>);

impl Serialize for Frame {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        match *self {
            Self(name, depth, weight, None) => (name, depth, weight).serialize(out),
            Self(name, depth, weight, Some(error)) => (name, depth, weight, error).serialize(out),
        }
    }
}

pub(super) fn all(profile: &Profile, symbols: &mut Symbols) -> Flames {
    let usual = View::new().for_picture(profile).folding();
    let mut flames = Flames {
        usual_fold: Fold::NAMED[usual as usize].1,
        ..Flames::default()
    };
    for (by, name) in By::NAMED.into_iter().filter(|it| !it.0.is_idle(profile)) {
        flames.groupings.push(name);
        // The others are not folded, whatever the view says.
        let folds = if by == By::Stack { usize::MAX } else { 1 };
        for (fold, _) in Fold::NAMED.into_iter().take(folds) {
            flames.add_views(profile, &View::new().by(by).fold(fold), symbols);
        }
    }
    flames
}

impl Flames {
    /// Adds every metric of a view, in both directions.
    fn add_views(&mut self, profile: &Profile, view: &View, symbols: &mut Symbols) {
        let selection = Selection::new(profile, view);
        for metric in METRICS {
            for (inverted, pruning) in [(false, PRUNING), (true, INVERTED_PRUNING)] {
                let view = view.clone().metric(metric).inverted(inverted);
                let flame = Flame::of(&selection, &view, &pruning);
                if let Ok(flame) = &flame {
                    self.add_trees(flame, &view, symbols);
                }
                if inverted || view.folding() != Fold::None {
                    continue;
                }
                for (domain, _) in domains::all(&profile.recording) {
                    let why = selection.basis(domain, metric).absence();
                    if let Some(absent) = why.or(flame.as_ref().err().map(ToString::to_string)) {
                        self.add(domain, &view, Content::Absent { absent });
                    }
                }
            }
        }
    }

    fn add_trees(&mut self, flame: &Flame<'_>, view: &View, symbols: &mut Symbols) {
        let mut lists = vec![Vec::new(); flame.roots.len()];
        for frame in flame.walk().map(|at| &flame.frames[at]) {
            let (name, error) = (symbols.add(flame.symbol(frame)), flame.error(frame));
            lists[frame.root].push(Frame(name, frame.depth, frame.weight.value, error));
        }
        for (root, list) in flame.roots.iter().zip(lists) {
            let frames = *self.positions.entry(list).or_insert_with_key(|list| {
                self.frame_lists.push(list.clone());
                self.frame_lists.len() - 1
            });
            let content = Content::Frames {
                fold: (view.by == By::Stack).then_some(Fold::NAMED[view.folding() as usize].1),
                inverted: view.inverted,
                pruned: flame.pruned,
                frames,
            };
            self.add(root.domain, view, content);
        }
    }

    fn add(&mut self, domain: DomainId, view: &View, content: Content) {
        self.flames.push(Tree {
            domain,
            by: view.by.name(),
            metric: field(view.shown_metric()),
            content,
        });
    }
}

/// The name of a metric's field in the rows of tables.
pub(super) fn field(metric: Metric) -> &'static str {
    match metric {
        Metric::Peak => "bytes_at_peak",
        Metric::Live => "live_bytes",
        Metric::Allocated => "allocated_bytes",
        Metric::Allocations => "allocations",
    }
}
