//! What a GPU site is shown as.

use std::fmt;

use memprof_runtime::raw::SiteId;
use serde::Serialize;

use crate::profile::Profile;
use crate::profile::names::{Origin, Symbol};

/// A site's place in the user's code. A framework makes all of its resources below one call of
/// the user's, so the function of its own that wanted the resource is named too.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub(crate) struct Line<'a> {
    #[serde(flatten)]
    pub location: &'a Symbol,
    pub via: Option<&'a Symbol>,
}

impl<'a> Line<'a> {
    pub(crate) fn of(profile: &'a Profile, site: SiteId) -> Self {
        let (calls, location) = (profile.calls(), profile.location(site));
        let site = profile.recording.sites.get(site.index());
        let frames = site
            .into_iter()
            .flat_map(|site| calls.frames(site.place.stack));
        let below = frames.map(|id| calls.symbol(id));
        // The innermost, but nothing that wgpu itself called.
        let via = below
            .take_while(|&frame| frame != location)
            .fold(None, |via, frame| {
                let is_asker =
                    frame.origin == Origin::Dependency && !only_passes_on(&frame.function);
                via.or(is_asker.then_some(frame))
                    .filter(|_| !is_wgpus(frame))
            });
        Self { location, via }
    }
}

pub(crate) fn is_wgpus(frame: &Symbol) -> bool {
    frame.function.trim_start_matches('<').starts_with("wgpu::")
}

/// Whether a function is a framework's wrapper of one of wgpu's, with the same name.
fn only_passes_on(function: &str) -> bool {
    const CALLS: [&str; 5] = [
        "create_buffer",
        "create_texture",
        "create_bind_group",
        "write_buffer",
        "write_texture",
    ];
    let name = function.rsplit("::").next().unwrap_or(function);
    CALLS.iter().any(|call| name.starts_with(call))
}

impl fmt::Display for Line<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.via {
            Some(via) => write!(formatter, "{}, in {}", self.location, via.function),
            None => self.location.fmt(formatter),
        }
    }
}
