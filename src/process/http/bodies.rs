//! Makes the body of each route.

use std::sync::Mutex;

use memprof_runtime::raw::{Frame, Module};

use super::api::Body;
use crate::process::{abridge, mappings, run};
use crate::profile::names::{Names, StaticAddress};
use crate::profile::{Error, Profile, Reason};
use crate::query::figures::Metric;
use crate::query::view::{View, unavailable};
use crate::render::export::{addresses, pprof, prometheus};

const BYTES: &str = "application/octet-stream";

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Route {
    Page,
    Metrics,
    Heap,
    Allocs,
    Profile,
}

impl Route {
    pub(super) const PATHS: [(&str, Self); 5] = [
        ("/", Self::Page),
        ("/metrics", Self::Metrics),
        ("/debug/pprof/heap", Self::Heap),
        ("/debug/pprof/allocs", Self::Allocs),
        ("/profile.memprof", Self::Profile),
    ];
}

/// A body in the making. It takes several steps, so that other chores can come between them.
pub(super) struct Job {
    pub route: Route,
    stage: Stage,
}

#[derive(Default)]
enum Stage {
    #[default]
    Asked,
    Taken(Profile),
    Named(Profile),
    Unnamed(Profile),
}

impl Job {
    pub(super) fn new(route: Route) -> Self {
        let stage = Stage::Asked;
        Self { route, stage }
    }

    /// `None` if there is more to do.
    pub(super) fn step(&mut self) -> Option<Result<Body, Error>> {
        let Some(run) = run::current() else {
            return Some(Err(unavailable(
                "nothing is recorded: the mode is off, or memprof::Allocator is not the global allocator",
            )));
        };
        self.stage = match std::mem::take(&mut self.stage) {
            Stage::Asked => {
                // As for any dump, glibc is not asked for its figures: that stalls the program.
                let (mut profile, tables) = run::outline(Reason::Dump("request".into()));
                match (
                    self.route,
                    abridge::most_sites(&tables, run.settings.max_memory),
                ) {
                    (Route::Metrics, _) => abridge::without_stacks(&mut profile, &tables),
                    (Route::Page, Some(most)) => {
                        profile = abridge::abridge(&profile, &tables, most).profile
                    }
                    _ => tables.copy_into(&mut profile.recording),
                }
                if run.settings.listen_names && self.route != Route::Metrics {
                    Stage::Taken(profile)
                } else {
                    Stage::Unnamed(profile)
                }
            }
            Stage::Taken(profile) => Stage::Named(named(profile)),
            Stage::Named(profile) => return Some(self.render(profile, true)),
            Stage::Unnamed(profile) => return Some(self.render(profile, false)),
        };
        None
    }

    fn render(&self, mut profile: Profile, has_names: bool) -> Result<Body, Error> {
        let as_pprof = |metric| {
            let mut bytes = Vec::new();
            if has_names {
                let view = View::new().metric(metric);
                pprof::write(&profile, &view, pprof::Audience::Scraper, &mut bytes)?;
            } else {
                addresses::write(&profile, metric, &mappings::of_code(), &mut bytes)?;
            }
            Ok(Body::new(BYTES, bytes))
        };
        match self.route {
            Route::Heap => as_pprof(Metric::Live),
            Route::Allocs => as_pprof(Metric::Allocated),
            Route::Metrics => {
                let text = prometheus::text(&profile);
                Ok(Body::new(prometheus::CONTENT_TYPE, text.into()))
            }
            Route::Profile => {
                let names = has_names.then(|| profile.names());
                Ok(Body::new(BYTES, profile.encode(names, None)?))
            }
            Route::Page => {
                if !has_names {
                    profile.leave_unnamed();
                }
                let page = profile.report_html()?;
                Ok(Body::new("text/html; charset=utf-8", page.into()))
            }
        }
    }
}

/// Looks names up only if the profile has something new to name since the last time.
fn named(mut profile: Profile) -> Profile {
    type Named = (Vec<Frame>, Vec<Module>, usize, Vec<StaticAddress>);
    /// Only ever tried, never waited for: a forked child may inherit it locked.
    static LAST: Mutex<Option<(Named, Names)>> = Mutex::new(None);
    // The sites of an abridged profile have other ids each time.
    let is_abridged = profile
        .recording
        .limits
        .iter()
        .any(|it| it.kind == abridge::LIMIT);
    let (Ok(mut last), false) = (LAST.try_lock(), is_abridged) else {
        return profile;
    };
    let it = &profile.recording;
    let now = (
        it.frames.clone(),
        it.modules.clone(),
        it.sites.len(),
        profile.static_addresses(),
    );
    match &*last {
        Some((named, names)) if *named == now => profile.set_names(names.clone()),
        _ => *last = Some((now, profile.names().clone())),
    }
    profile
}
