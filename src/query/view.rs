//! What a flamegraph, a histogram or an export is asked to show.

use memprof_runtime::raw::{DomainId, Mode, Snapshot};

use super::domains;
use super::figures::Metric;
use super::fold::Fold;
use super::grouping::By;
use crate::profile::names::Origin;
use crate::profile::{Error, ErrorKind, Profile};

/// Which part of a profile to show, and how.
///
/// ```
/// use memprof::{By, Metric, View};
///
/// let view = View::new().metric(Metric::Allocated).by(By::Scope).domain("host");
/// assert_ne!(view, View::new());
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
#[must_use]
pub struct View {
    pub(crate) metric: Option<Metric>,
    pub(crate) domain: Option<String>,
    pub(crate) by: By,
    pub(crate) only: Vec<String>,
    pub(crate) without: Vec<String>,
    pub(crate) inverted: bool,
    pub(crate) fold: Option<Fold>,
}

impl View {
    /// For a flamegraph, every domain's peak by stack. For a histogram, the host's allocations.
    pub fn new() -> Self {
        Self::default()
    }

    /// Shows this figure.
    pub fn metric(mut self, metric: Metric) -> Self {
        self.metric = Some(metric);
        self
    }

    /// Shows this domain alone, such as `host` or `gpu:0`.
    pub fn domain(mut self, name: impl Into<String>) -> Self {
        self.domain = Some(name.into());
        self
    }

    /// Chooses what the frames are.
    pub fn by(mut self, by: By) -> Self {
        self.by = by;
        self
    }

    /// Keeps only what passes through a frame whose name or file contains `text`.
    /// Given several times, any one of them will do.
    pub fn only(mut self, text: impl Into<String>) -> Self {
        self.only.push(text.into());
        self
    }

    /// Leaves out what passes through a frame whose name or file contains `text`.
    pub fn without(mut self, text: impl Into<String>) -> Self {
        self.without.push(text.into());
        self
    }

    /// Puts the innermost frames at the root, with their callers below them.
    pub fn inverted(mut self, inverted: bool) -> Self {
        self.inverted = inverted;
        self
    }

    /// Folds runs of other people's frames to the call that began each. Without this, flamegraphs
    /// have [`Fold::Deps`] and exports [`Fold::None`].
    pub fn fold(mut self, fold: Fold) -> Self {
        self.fold = Some(fold);
        self
    }

    /// With the folding that a picture has by default. One with no own frame has nothing to fold to.
    pub(crate) fn for_picture(&self, profile: &Profile) -> Self {
        let has_own = || (profile.names().symbols.iter()).any(|it| it.origin == Origin::Own);
        match (self.by, self.fold) {
            (By::Stack, None) if has_own() => self.clone().fold(Fold::Deps),
            (By::Stack, None) => self.clone().fold(Fold::Std),
            _ => self.clone().metric(self.shown_metric()),
        }
    }

    /// The folding that applies to its frames.
    pub(crate) fn folding(&self) -> Fold {
        (self.fold.filter(|_| self.by == By::Stack)).unwrap_or(Fold::None)
    }

    /// The figure of a flamegraph.
    pub(crate) fn shown_metric(&self) -> Metric {
        self.metric.unwrap_or(Metric::Peak)
    }

    /// The domain that was asked for, or all. Never none.
    pub(crate) fn domains(&self, recording: &Snapshot) -> Result<Vec<DomainId>, Error> {
        let wanted = |name: &String| self.domain.as_ref().is_none_or(|wanted| wanted == name);
        let found = domains::all(recording).filter(|(_, domain)| wanted(&domain.name));
        let found: Vec<_> = found.map(|(id, _)| id).collect();
        let known: Vec<_> = recording
            .domains
            .iter()
            .map(|domain| domain.name.as_str())
            .collect();
        match &self.domain {
            _ if is_empty(recording) => Err(unavailable("nothing was recorded")),
            Some(name) if found.is_empty() => Err(unavailable(format!(
                "there is no domain `{name}`; the profile has {}",
                known.join(", ")
            ))),
            _ => Ok(found),
        }
    }
}

pub(crate) fn unavailable(why: impl AsRef<str>) -> Error {
    Error::new(ErrorKind::Unavailable, why)
}

/// In the mode `off` there is a host, but its zeros were not measured.
pub(crate) fn is_empty(recording: &Snapshot) -> bool {
    recording.mode == Mode::Off || recording.domains.is_empty()
}
