//! Holds a profile's figures against limits, or against those of a baseline.

use memprof_runtime::raw::DomainId;

use super::domains::{self, DomainRow};
use super::figures::{Basis, Metric};
use super::resident;
use super::scopes::{self, ScopeRow};
use super::view::{View, unavailable};
use crate::base::order::Order;
use crate::profile::{Error, Profile};

/// What is compared with a baseline unless figures are named.
const USUAL: [Metric; 3] = [Metric::Peak, Metric::Allocated, Metric::Allocations];
const MAX_SUGGESTIONS: usize = 8;

/// Limits for [`Profile::check`]. They apply to the host's totals unless a domain or scopes are named.
///
/// ```no_run
/// use memprof::{Check, Metric, Profile};
///
/// let (baseline, profile) = (Profile::open("main.memprof")?, Profile::open("memprof-out")?);
/// let check = Check::new().max(Metric::Peak, 64 << 20).baseline(&baseline, 5.0);
/// let verdict = profile.check(&check)?;
/// assert!(verdict.passed(), "{verdict}");
/// # Ok::<(), memprof::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Check<'a> {
    domain: Option<String>,
    scopes: Vec<String>,
    maxima: Vec<(Metric, u64)>,
    max_rss: Option<u64>,
    pub(crate) baseline: Option<(&'a Profile, f64)>,
    compared: Vec<Metric>,
}

impl<'a> Check<'a> {
    /// No limits yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Allows at most this much of a figure. A scope's peak is its largest call peak.
    pub fn max(mut self, metric: Metric, limit: u64) -> Self {
        self.maxima.push((metric, limit));
        self
    }

    /// Allows a resident set of at most this many bytes at any time of the run. It is the whole
    /// process's, memprof's own memory included, whichever domain or scopes are named. Its row has
    /// the domain `RSS`.
    pub fn max_rss(mut self, limit: u64) -> Self {
        self.max_rss = Some(limit);
        self
    }

    /// Allows the peak, the allocated bytes and the allocations to be at most `tolerance_percent`
    /// over those of `baseline`.
    pub fn baseline(mut self, baseline: &'a Profile, tolerance_percent: f64) -> Self {
        self.baseline = Some((baseline, tolerance_percent));
        self
    }

    /// Compares this figure with the baseline, instead of those three. It can be given several times.
    pub fn metric(mut self, metric: Metric) -> Self {
        self.compared.push(metric);
        self
    }

    /// Applies the limits to this domain, such as `gpu:0`.
    pub fn domain(mut self, name: impl Into<String>) -> Self {
        self.domain = Some(name.into());
        self
    }

    /// Applies the limits to this scope, with its children. Given several times, to each of them.
    pub fn scope(mut self, name: impl Into<String>) -> Self {
        self.scopes.push(name.into());
        self
    }
}

/// One figure held against one limit.
#[derive(Clone, Debug)]
pub struct VerdictRow {
    pub(crate) domain: String,
    pub(crate) scope: Option<String>,
    pub(crate) metric: Metric,
    pub(crate) measured: Measured,
    pub(crate) limit: u64,
    /// The baseline's figure and the tolerance in percent, if the limit came from them.
    pub(crate) baseline: Option<(u64, f64)>,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Measured {
    pub value: u64,
    /// A bound on the standard error, if it is an estimate.
    pub standard_error: Option<u64>,
    /// By how much a peak on several threads can be off.
    pub bound: u64,
}

/// Fails, rather than passes, whenever there is nothing to hold against a limit.
pub(crate) fn outcomes(profile: &Profile, check: &Check<'_>) -> Result<Vec<VerdictRow>, Error> {
    match check.baseline {
        None if check.maxima.is_empty() && check.max_rss.is_none() => {
            return Err(unavailable("no limit was given"));
        }
        None if !check.compared.is_empty() => {
            return Err(unavailable("figures to compare need a baseline"));
        }
        Some((_, percent)) if !(0.0..f64::INFINITY).contains(&percent) => {
            return Err(unavailable(format!("{percent}% is no tolerance")));
        }
        _ => {}
    }
    let of_baseline = |error: Error| unavailable(format!("in the baseline, {error}"));
    let subject = Subject::new(profile, check)?;
    let baseline = check.baseline.map(|(baseline, percent)| {
        let subject = Subject::new(baseline, check).map_err(of_baseline)?;
        Ok::<_, Error>((subject, percent))
    });
    let baseline = baseline.transpose()?;
    let compared = match &check.compared[..] {
        [] => &USUAL,
        named => named,
    };
    let whole = check.scopes.is_empty().then_some(None);
    let mut outcomes = Vec::new();
    for scope in check.scopes.iter().map(|it| Some(&**it)).chain(whole) {
        let mut limits: Vec<_> = (check.maxima.iter())
            .map(|&(metric, limit)| (metric, limit, None))
            .collect();
        if let Some((baseline, percent)) = &baseline {
            for &metric in compared {
                let before = baseline.measure(scope, metric).map_err(of_baseline)?.value;
                let limit = before.saturating_add((before as f64 * percent / 100.0) as u64);
                limits.push((metric, limit, Some((before, *percent))));
            }
        }
        for (metric, limit, baseline) in limits {
            outcomes.push(VerdictRow {
                domain: subject.domain.name.into(),
                scope: scope.map(Into::into),
                metric,
                measured: subject.measure(scope, metric)?,
                limit,
                baseline,
            });
        }
    }
    if let Some(limit) = check.max_rss {
        let why = || unavailable("the profile has no highest RSS: the system gave none");
        let value = resident::highest_bytes(profile).ok_or_else(why)?;
        outcomes.push(VerdictRow {
            domain: "RSS".into(),
            scope: None,
            metric: Metric::Peak,
            measured: Measured {
                value,
                ..Measured::default()
            },
            limit,
            baseline: None,
        });
    }
    Ok(outcomes)
}

/// One domain of one profile. Nothing here needs function names.
struct Subject<'a> {
    profile: &'a Profile,
    domain: DomainRow<'a>,
    scopes: Vec<ScopeRow<'a>>,
}

impl<'a> Subject<'a> {
    fn new(profile: &'a Profile, check: &Check<'_>) -> Result<Self, Error> {
        let view = check.domain.iter().fold(View::new(), View::domain);
        let id = view.domains(&profile.recording)?[0];
        Ok(Self {
            profile,
            domain: domains::table(&profile.recording).swap_remove(id.index()),
            scopes: scopes::table(profile),
        })
    }

    fn measure(&self, scope: Option<&str>, metric: Metric) -> Result<Measured, Error> {
        let (domain, mut measured) = (&self.domain, Measured::default());
        let absence = Basis::of(&self.profile.recording, domain.id, metric).absence();
        let row = scope.map(|name| self.scope(name)).transpose()?;
        match (row, metric, absence) {
            (_, _, Some(why)) if domain.frees_unseen.is_some() => return Err(unavailable(why)),
            (None, ..) => {
                (measured.value, measured.bound) = domain.bounded(metric).unwrap_or_default()
            }
            (Some(row), Metric::Peak, _) if domain.id == DomainId::HOST => {
                measured.value = row.call_peak_bytes;
            }
            (Some(_), Metric::Peak, _) => {
                return Err(unavailable(format!(
                    "a scope has no call peak in {}, only on the host; check its other figures",
                    domain.name
                )));
            }
            (Some(ScopeRow { name, .. }), Metric::Live, Some(why)) => {
                return Err(unavailable(format!(
                    "scope `{name}` has no live bytes: {why}"
                )));
            }
            (Some(row), ..) => {
                let figures = row.figures(domain.name).unwrap_or_default();
                measured.value = figures.get(metric).unwrap_or(0);
                measured.standard_error = figures.error(metric);
            }
        }
        Ok(measured)
    }

    fn scope(&self, name: &str) -> Result<&ScopeRow<'a>, Error> {
        if let Some(row) = self.scopes.iter().find(|row| row.name == name) {
            return Ok(row);
        }
        let last = name.rsplit("::").next().unwrap_or(name);
        let mut known: Vec<_> = self.scopes.iter().map(|row| row.name).collect();
        known.order_by_key(|known| !known.contains(last));
        let known = match known.len() {
            0 => "none".into(),
            1..=MAX_SUGGESTIONS => known.join(", "),
            all => format!(
                "{} and {} more",
                known[..MAX_SUGGESTIONS].join(", "),
                all - MAX_SUGGESTIONS
            ),
        };
        Err(unavailable(format!(
            "there is no scope `{name}`; the profile has {known}"
        )))
    }
}
