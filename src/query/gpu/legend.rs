//! Sorts the allocations in a map of blocks into the few groups that get a colour each.

use std::cmp::Reverse;

use serde::Serialize;

use crate::base::order::Order;
use crate::profile::Profile;
use crate::profile::gpu::{Layout, Owner, Span};
use crate::query::figures::total;
use crate::query::group;
use crate::query::managed::purposes::Purposes;

/// This many names get a colour of their own.
pub(crate) const NAMED: usize = 7;

/// What an allocation is drawn as.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Colour {
    /// That of the name at this place in the ranking.
    Series(usize),
    /// That of the tracked resources with any other name.
    Rest,
    Owner(Owner),
}

pub(crate) struct Legend<'a> {
    profile: &'a Profile,
    purposes: Option<Purposes<'a>>,
    /// Most bytes first.
    named: Vec<&'a str>,
    /// The colours that are used, in order, each with its name.
    pub entries: Vec<(Colour, &'a str)>,
    pub has_retained: bool,
}

impl<'a> Legend<'a> {
    pub(crate) fn of(profile: &'a Profile, layout: &Layout) -> Self {
        let spans = || layout.blocks.iter().flat_map(|block| &block.spans);
        let mut legend = Self {
            profile,
            purposes: Purposes::of(profile),
            named: Vec::new(),
            entries: Vec::new(),
            has_retained: spans().any(|span| span.owner == Owner::Retained),
        };
        let tracked = spans().filter(|span| span.site.is_some());
        let mut names = group::rows(tracked, |span| legend.name(span));
        names
            .order_by_cached_key(|(_, spans)| Reverse(total(spans.iter().map(|it| it.used_bytes))));
        legend.named = names.iter().take(NAMED).map(|it| it.0).collect();
        let colours = group::rows(spans(), |span| legend.colour(span)).into_iter();
        legend.entries = Vec::from_iter(colours.map(|(colour, spans)| match colour {
            Colour::Rest => (colour, "other resources"),
            _ => (colour, legend.name(spans[0])),
        }));
        legend
    }

    /// A resource's purpose if it has one, and otherwise its label.
    pub(crate) fn name(&self, span: &Span) -> &'a str {
        let Some(id) = span.site else {
            return match span.owner {
                Owner::Staging => "staging",
                Owner::Wgpu => "wgpu's own",
                _ => "not tracked",
            };
        };
        let site = self.profile.recording.sites.get(id.index());
        let purpose = site
            .zip(self.purposes.as_ref())
            .and_then(|(site, all)| all.get(site));
        let label = self.profile.site_label(id);
        purpose
            .or(label)
            .unwrap_or_else(|| &self.profile.location(id).function)
    }

    pub(crate) fn colour(&self, span: &Span) -> Colour {
        match span.site {
            None => Colour::Owner(span.owner),
            Some(_) => {
                let place = self.named.iter().position(|&name| name == self.name(span));
                place.map_or(Colour::Rest, Colour::Series)
            }
        }
    }
}
