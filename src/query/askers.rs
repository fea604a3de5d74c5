//! Sites, merged by what they are shown as and by the line outside std that asked for their blocks.

use std::cmp::Reverse;

use memprof_runtime::raw::{Domain, DomainId, Site, SiteId};

use super::buckets::{counted, merged};
use super::figures::{Sums, total};
use super::group;
use crate::base::order::Order;
use crate::profile::Profile;
use crate::profile::names::{Origin, Symbol, SymbolId};

pub(crate) struct Asker<'a> {
    profile: &'a Profile,
    pub domain: DomainId,
    /// The line that asked, if it is in a dependency.
    pub dependency: Option<&'a Symbol>,
    /// The first has the most allocations, and stands for all.
    pub ids: Vec<SiteId>,
    pub sums: Sums,
}

pub(crate) struct Held {
    pub blocks: u64,
    pub bytes: u64,
}

/// Those of the domains whose frees are seen, in the order of their first sites.
pub(crate) fn all(profile: &Profile) -> Vec<Asker<'_>> {
    let (recording, calls) = (&profile.recording, profile.calls());
    let groups = group::by(group::all_sites(recording), |share| {
        let (domain, stack) = (share.place.domain, share.place.stack);
        let origin = |&symbol: &SymbolId| calls.symbol(symbol).origin;
        let asker = calls.frames(stack).find(|it| origin(it) != Origin::Std);
        let dependency = asker.filter(|it| origin(it) == Origin::Dependency);
        let is_seen = recording.domains[domain.index()].frees_unseen.is_none();
        is_seen.then(|| (domain, calls.location(stack), dependency))
    });
    let askers = groups.into_iter().map(|mut group| {
        let allocations = |id: &SiteId| recording.sites[id.index()].allocations;
        group.ids.order_by_key(|id| Reverse(allocations(id)));
        Asker {
            profile,
            domain: group.key.0,
            dependency: group.key.2.map(|symbol| calls.symbol(symbol)),
            ids: group.ids,
            sums: group.sums,
        }
    });
    askers.collect()
}

/// A site's frames, innermost first.
pub(crate) fn frames(profile: &Profile, site: SiteId) -> impl Iterator<Item = &Symbol> {
    let calls = profile.calls();
    let frames = calls.frames(profile.recording.sites[site.index()].place.stack);
    frames.map(|id| calls.symbol(id))
}

impl Asker<'_> {
    pub(crate) fn sites(&self) -> impl Iterator<Item = &Site> {
        let sites = &self.profile.recording.sites;
        self.ids.iter().map(|id| &sites[id.index()])
    }

    pub(crate) fn sum(&self, figure: impl Fn(&Site) -> u64) -> u64 {
        total(self.sites().map(figure))
    }

    pub(crate) fn totals(&self) -> &Domain {
        &self.profile.recording.domains[self.domain.index()]
    }

    /// What it held at the peak or holds now, whichever is more blocks, and words for when.
    pub(crate) fn most_held(&self) -> (Held, &'static str) {
        let it = self.sums;
        let (blocks, bytes, when) = match it.live_blocks > it.blocks_at_peak {
            true => (it.live_blocks, it.live_bytes, "are live"),
            false => (it.blocks_at_peak, it.bytes_at_peak, "were live at the peak"),
        };
        (Held { blocks, bytes }, when)
    }

    /// The function of a dependency that the user's line called, if a dependency asked.
    pub(crate) fn callee(&self) -> Option<&str> {
        let inner = frames(self.profile, self.ids[0]).take_while(|it| it.origin != Origin::Own);
        let outermost = inner.filter(|it| it.origin == Origin::Dependency).last();
        let has_own_line = self.profile.location(self.ids[0]).origin == Origin::Own;
        let callee = outermost.filter(|_| has_own_line).or(self.dependency)?;
        Some(&callee.function)
    }

    /// `, in serde_json::to_vec`, or nothing if the user's own line asked.
    pub(crate) fn inside(&self) -> String {
        let location = self.profile.location(self.ids[0]);
        let dependency = self
            .dependency
            .filter(|it| it.function != location.function);
        dependency.map_or_else(String::new, |it| format!(", in {}", it.function))
    }

    /// The functions of std through which the busiest site allocates, outermost first.
    pub(crate) fn std_calls(&self) -> Vec<&str> {
        let of_std = frames(self.profile, self.ids[0]).take_while(|it| it.origin == Origin::Std);
        let mut names: Vec<_> = of_std.map(|symbol| symbol.function.as_str()).collect();
        names.reverse();
        names
    }

    /// The mean of one over the size of its allocations.
    pub(crate) fn mean_inverse_size(&self) -> f64 {
        let sizes = merged(self.sites().map(|site| &site.sizes));
        let inverses = sizes.iter().map(|it| it.1 as f64 / it.0.max(1) as f64);
        match counted(&sizes, |_| true) {
            0 => self.sums.allocations as f64 / self.sums.allocated_bytes.max(1) as f64,
            all => inverses.sum::<f64>() / all as f64,
        }
    }
}

/// The user's line that called the function which a site is shown as.
pub(crate) fn caller(profile: &Profile, site: SiteId) -> Option<&Symbol> {
    // A closure is a part of the function that it is written in.
    let outer = |it: &Symbol| it.function.split("::{").next().map(str::to_owned);
    let mut own = frames(profile, site).filter(|it| it.origin == Origin::Own);
    let function = outer(own.next()?);
    own.find(|it| outer(it) != function)
}
