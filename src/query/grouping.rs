//! The groupings. A new one is a variant of [`By`] and an arm of each `match` in this file.

use std::borrow::Cow;
use std::hash::Hash;

use memprof_runtime::raw::{DomainId, SiteId};
use rustc_hash::FxHashMap;

use super::figures::Metric;
use super::group::Share;
use super::managed::purposes::Purposes;
use super::{domains, gpu, holders};
use crate::profile::Profile;
use crate::profile::calls::{Call, CallId};
use crate::profile::names::{Origin, Symbol, SymbolId};

named_enum! {
    /// What the frames of a view are.
    #[derive(Default)]
    pub enum By {
        /// Functions, from the call stacks.
        #[default]
        Stack = "stack",
        /// Scopes, nested as they were entered.
        Scope = "scope",
        /// The names of the allocating threads.
        Thread = "thread",
        /// The types of the host's blocks. They need debug info.
        Type = "type",
        /// The roots, and below each holder what it holds. It needs a scan of the heap: the peak is
        /// the fullest scan, and the live bytes are the last.
        Holder = "holder",
        /// The labels of GPU resources. Those that differ only by a number are one frame.
        Label = "label",
        /// The purposes that the program gave to its scopes and resources.
        Purpose = "purpose",
    }
}

/// A tree of frames, and where in it each share ends.
pub(crate) struct Grouping<'a> {
    pub symbols: Cow<'a, [Symbol]>,
    /// The first is the root. A parent comes before its children.
    pub nodes: Cow<'a, [Call]>,
    pub source: Source,
    /// Whether the row of a frame includes the frames below it.
    pub is_nested: bool,
    pub end: Box<dyn Fn(&Share) -> CallId + 'a>,
}

/// Where the figures come from.
pub(crate) enum Source {
    Sites,
    /// The same, but the host's allocations come from its tallies, which are exact in every mode.
    Tallies,
    /// The grouping has shares of its own, each at its node.
    Own(Vec<(CallId, Share)>),
}

impl<'a> Grouping<'a> {
    pub(super) fn new(profile: &'a Profile, by: By) -> Self {
        let recording = &profile.recording;
        match by {
            By::Stack => Self {
                symbols: Cow::from(&profile.calls().symbols),
                nodes: Cow::from(&profile.calls().nodes),
                source: Source::Sites,
                is_nested: false,
                end: Box::new(|share| profile.calls().end(share.place.stack)),
            },
            By::Scope => {
                let names = recording.scopes.iter().map(|scope| &*scope.name);
                let paths = recording.scope_paths.iter().skip(1);
                let paths = paths.map(|it| (it.parent.index().checked_sub(1), it.scope.index()));
                let end = |share: &Share| share.place.path.index().checked_sub(1);
                Self {
                    source: Source::Tallies,
                    is_nested: true,
                    ..Self::tree("[no scope]", names, paths, end)
                }
            }
            By::Thread => {
                let names = recording.threads.iter().map(String::as_str);
                let end = |share: &Share| Some(share.place.thread.index());
                Self {
                    source: Source::Tallies,
                    ..Self::flat("[no thread]", names, end)
                }
            }
            By::Type => Self::keyed(profile, "[unknown type]", |site| profile.site_type(site)),
            By::Holder => {
                let tree = |metric| Some((metric, holders::tree(profile, metric).ok()?));
                let trees = [Metric::Peak, Metric::Live].into_iter().filter_map(tree);
                holders::frames::grouping(profile, trees)
            }
            By::Label => Self::keyed(profile, "[no label]", |site| profile.site_label(site)),
            By::Purpose => {
                let purposes = Purposes::of(profile);
                let purpose = |site: SiteId| purposes.as_ref()?.get(&recording.sites[site.index()]);
                Self::keyed(profile, "[no purpose]", purpose)
            }
        }
    }

    /// One frame for each key that a site has.
    fn keyed<K: Eq + Hash + ToString>(
        profile: &Profile,
        none: &str,
        key: impl Fn(SiteId) -> Option<K>,
    ) -> Self {
        let (mut names, mut positions) = (Vec::new(), FxHashMap::default());
        let ends = (0..profile.recording.sites.len() as u32).map(|site| {
            let position = positions
                .entry(key(SiteId(site))?)
                .or_insert_with_key(|key| {
                    names.push(key.to_string());
                    names.len() - 1
                });
            Some(*position)
        });
        let ends: Vec<_> = ends.collect();
        let names = names.iter().map(String::as_str);
        Self::flat(none, names, move |share| ends[share.site?.index()])
    }

    /// One frame for each name. `end` gives a share's position among them.
    fn flat<'n>(
        none: &str,
        names: impl ExactSizeIterator<Item = &'n str>,
        end: impl Fn(&Share) -> Option<usize> + 'a,
    ) -> Self {
        let nodes = (0..names.len()).map(|name| (None, name));
        Self::tree(none, names, nodes, end)
    }

    /// Each node is the position of its parent, if it has one, and that of its name. A share for
    /// which `end` gives no node goes to a frame called `none`.
    fn tree<'n>(
        none: &str,
        names: impl Iterator<Item = &'n str>,
        nodes: impl ExactSizeIterator<Item = (Option<usize>, usize)>,
        end: impl Fn(&Share) -> Option<usize> + 'a,
    ) -> Self {
        // The root and the frame `none` come first, and both have the first symbol.
        let id = |node: usize| CallId(node as u32 + 2);
        let call = |parent: Option<usize>, symbol: usize| {
            Call::flat(parent.map_or(CallId::ROOT, id), SymbolId(symbol as u32))
        };
        let symbols = names.map(|name| Symbol {
            origin: Origin::Own,
            ..Symbol::marker(name)
        });
        let count = nodes.len();
        let nodes = nodes.map(|(parent, name)| call(parent, name + 1));
        Self {
            symbols: [Symbol::marker(none)].into_iter().chain(symbols).collect(),
            nodes: [call(None, 0); 2].into_iter().chain(nodes).collect(),
            source: Source::Sites,
            is_nested: false,
            end: Box::new(move |share| end(share).filter(|&at| at < count).map_or(CallId(1), id)),
        }
    }
}

impl By {
    pub(crate) fn name(self) -> &'static str {
        Self::NAMED[self as usize].1
    }

    /// Whether it would put everything in one frame.
    pub(crate) fn is_idle(self, profile: &Profile) -> bool {
        match self {
            Self::Stack => false,
            Self::Scope => profile.recording.scope_paths.len() <= 1,
            Self::Thread => profile.recording.threads.len() <= 1,
            _ => domains::all(&profile.recording)
                .all(|it| self.absence(profile, it.0, Metric::Peak).is_some()),
        }
    }

    /// Why a domain has no such frames for a figure, if it has none.
    pub(crate) fn absence(
        self,
        profile: &Profile,
        domain: DomainId,
        metric: Metric,
    ) -> Option<String> {
        let recording = &profile.recording;
        let name = &recording.domains.get(domain.index())?.name;
        let sites = (0..).map(SiteId).zip(&recording.sites);
        let mut sites = sites.filter(|(_, site)| site.place.domain == domain);
        match self {
            Self::Stack | Self::Scope | Self::Thread => None,
            Self::Type if sites.any(|(id, _)| profile.site_type(id).is_some()) => None,
            Self::Type if domain != DomainId::HOST => {
                Some(format!("{name} has no types: only the host has"))
            }
            Self::Type => Some(format!(
                "{name} has no types: {}",
                profile
                    .why_no_types()
                    .unwrap_or("none of its stacks shows one")
            )),
            Self::Holder => holders::scan(profile, metric).map_or_else(Some, |scan| {
                let mut held = scan.nodes.iter().filter_map(|node| node.site);
                let is_scanned = domain == DomainId::HOST
                    || held.any(|it| recording.sites[it.index()].place.domain == domain);
                (!is_scanned)
                    .then(|| format!("{name} has no holders: the scan found none of its blocks"))
            }),
            Self::Label => match profile.gpu.devices.iter().find(|it| it.domain == domain) {
                Some(device) if gpu::is_tracked(profile, device) => {
                    let has_labels = device.makers.iter().any(|it| !it.label.is_empty());
                    (has_labels && profile.gpu.labels.is_empty()).then(|| {
                        "the profile was written before memprof had totals by label".into()
                    })
                }
                _ => Some(format!(
                    "{name} has no labels: only tracked GPU resources have"
                )),
            },
            Self::Purpose if Purposes::of(profile).is_none() => {
                Some("nothing has a purpose; `memprof::manage::Purpose` gives one".into())
            }
            Self::Purpose
                if !metric.is_held()
                    && sites.any(|(_, it)| profile.managed.mark(it.place.mark).is_some()) =>
            {
                Some(format!(
                    "{name} has purposes for the metrics peak and live only: a resource gets its purpose after it is made"
                ))
            }
            Self::Purpose => None,
        }
    }
}
