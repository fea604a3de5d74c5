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
        let mut below = frames
            .map(|id| calls.symbol(id))
            .take_while(|&frame| frame != location);
        let via = below
            .find(|frame| frame.origin == Origin::Dependency && !only_passes_on(&frame.function));
        Self { location, via }
    }
}

/// Whether a function is wgpu's, or a framework's wrapper of the same name.
fn only_passes_on(function: &str) -> bool {
    const CALLS: [&str; 5] = [
        "create_buffer",
        "create_texture",
        "create_bind_group",
        "write_buffer",
        "write_texture",
    ];
    let name = function.rsplit("::").next().unwrap_or(function);
    function.trim_start_matches('<').starts_with("wgpu::")
        || CALLS.iter().any(|call| name.starts_with(call))
}

impl fmt::Display for Line<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.via {
            Some(via) => write!(formatter, "{}, in {}", self.location, via.function),
            None => self.location.fmt(formatter),
        }
    }
}
