//! What can be keeping a resource besides the program's handle. wgpu does not say.

use std::cell::OnceCell;
use std::cmp::Reverse;

use memprof_runtime::raw::{DomainId, SiteId};
use rustc_hash::FxHashMap;

use super::Line;
use crate::base::order::distinct;
use crate::profile::Profile;
use crate::profile::gpu::{Device, Holders, Kind, Resource, State};
use crate::profile::names::{Origin, Symbol};
use crate::query::{askers, group};

pub(crate) struct Keepers<'a> {
    profile: &'a Profile,
    device: &'a Device,
    /// For a site of textures, the host's sites of their likely views. A plain device does not see
    /// `create_view`, but a view has blocks on the heap for as long as it lives.
    views: OnceCell<FxHashMap<SiteId, Vec<SiteId>>>,
}

impl<'a> Keepers<'a> {
    pub(crate) fn of(profile: &'a Profile, device: &'a Device) -> Self {
        let views = OnceCell::new();
        Self {
            profile,
            device,
            views,
        }
    }

    /// What can be keeping a resource at `time_ns`, in words. For one that is live, only if its
    /// handle may be gone unnoticed, and a keeper is known.
    pub(crate) fn at(&self, it: &Resource, time_ns: u64) -> Option<String> {
        let for_ns = time_ns.saturating_sub(
            it.dropped_ns
                .filter(|&ns| ns <= time_ns)
                .unwrap_or(it.made_ns),
        );
        match it.state {
            State::Retained if it.destroyed && !it.holders.upload => {
                Some("work that is not finished and polled".into())
            }
            State::Retained => Some(self.of_retained(it.site, it.holders, for_ns)),
            State::Live if it.is_plain && it.kind == Kind::Texture => {
                // Before wgpu 31, a texture that only a bind group keeps is seen to be dropped.
                let group = it
                    .holders
                    .bind_group
                    .filter(|_| self.device.adapter.wgpu >= 31);
                (self.made_at("a bind group", group)).or_else(|| self.likely_view(it.site, for_ns))
            }
            _ => None,
        }
    }

    /// The same for a site's resources that were retained for that long.
    pub(crate) fn of_retained(&self, site: SiteId, holders: Holders, for_ns: u64) -> String {
        let known = [
            (holders.upload).then(|| "an upload that was not submitted".to_owned()),
            self.made_at("a bind group", holders.bind_group),
            self.made_at("a view", holders.view),
        ];
        let known: Vec<_> = known.into_iter().flatten().collect();
        let known = (!known.is_empty()).then(|| known.join(", or "));
        known
            .or_else(|| self.likely_view(site, for_ns))
            .unwrap_or_else(|| {
                "a bare clone, a bind group or view, or work that is not finished and polled".into()
            })
    }

    fn made_at(&self, what: &str, site: Option<SiteId>) -> Option<String> {
        Some(format!("{what} from {}", Line::of(self.profile, site?)))
    }

    fn likely_view(&self, textures: SiteId, for_ns: u64) -> Option<String> {
        let lasted = |view: &SiteId| {
            let site = &self.profile.recording.sites[view.index()];
            let longest_ns = site.lifetimes.last().map(|it| it.0);
            site.live_blocks > 0 || longest_ns >= Some(for_ns / 2)
        };
        let views = self
            .views
            .get_or_init(|| self.match_views())
            .get(&textures)?;
        self.made_at("a view, probably one", views.iter().copied().find(lasted))
    }

    /// Gives each line that makes views to the nearest line before it that makes textures.
    fn match_views(&self) -> FxHashMap<SiteId, Vec<SiteId>> {
        let (profile, recording) = (self.profile, &self.profile.recording);
        let outermost_first = |site| {
            let frames = askers::frames(profile, site).filter(|it| it.origin != Origin::Std);
            let mut frames = Vec::from_iter(frames);
            frames.reverse();
            frames
        };
        let at_peak = self.device.peak.iter().flat_map(|peak| &peak.groups);
        let resources = at_peak.map(|it| &it.example).chain(&self.device.resources);
        let textures = resources
            .filter(|it| it.kind == Kind::Texture && it.site.index() < recording.sites.len());
        let makers = distinct(textures.map(|it| it.site));
        let makers = Vec::from_iter(makers.into_iter().map(|site| (site, outermost_first(site))));

        let is_view = |it: &Symbol| super::is_wgpus(it) && it.function.ends_with("::create_view");
        let mut matched = FxHashMap::<_, Vec<_>>::default();
        for view in group::sites(recording, DomainId::HOST).filter_map(|share| share.site) {
            if askers::frames(profile, view).any(is_view) {
                let frames = outermost_first(view);
                let distances = makers
                    .iter()
                    .filter_map(|(site, maker)| Some((distance(maker, &frames)?, *site)));
                let nearest = group::rows(distances, |it| it.0)
                    .into_iter()
                    .next()
                    .map(|it| it.1);
                for (_, site) in nearest.into_iter().flatten() {
                    matched.entry(site).or_default().push(view);
                }
            }
        }
        matched
    }
}

/// How far apart two stacks are, outermost frame first: the depth at which they part, and by how
/// many lines `later` follows there. `None` if it comes first, or they have no function in common.
fn distance(earlier: &[&Symbol], later: &[&Symbol]) -> Option<(Reverse<usize>, u32)> {
    let shared = earlier
        .iter()
        .zip(later)
        .take_while(|(a, b)| a == b)
        .count();
    let (earlier, later) = (earlier.get(shared)?, later.get(shared)?);
    match earlier.function == later.function {
        true => Some((Reverse(shared + 1), later.line?.checked_sub(earlier.line?)?)),
        // One line calls both.
        false => (shared > 0).then_some((Reverse(shared), 0)),
    }
}
