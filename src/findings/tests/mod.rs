//! Each analysis on made-up snapshots.

mod growth;
mod holders;
mod process;
mod sites;

use memprof_runtime::raw::*;

use super::finding::Finding;
use crate::profile::names::{Names, Origin, Symbol, SymbolId};
use crate::profile::{Process, Profile};

const KIB: u64 = 1 << 10;
const MIB: u64 = 1 << 20;
const SECOND: u64 = 1_000_000_000;

/// A run of ten seconds, whose totals follow from its sites.
#[derive(Clone)]
struct MadeUp {
    recording: Snapshot,
    process: Process,
    names: Names,
}

impl MadeUp {
    fn new() -> Self {
        let host = Domain {
            name: "host".into(),
            ..Domain::default()
        };
        let recording = Snapshot {
            taken_ns: 10 * SECOND,
            domains: vec![host],
            stacks: vec![StackNode::default(); 2],
            threads: vec!["main".into()],
            scope_paths: vec![ScopePath::default()],
            ..Snapshot::default()
        };
        Self {
            recording,
            process: Process::default(),
            names: Names::default(),
        }
    }

    /// `stack` is outermost first, as in `app::load@12 alloc::fmt::format`.
    fn site(&mut self, stack: &str, mut site: Site) -> SiteId {
        for name in stack.split(' ') {
            let frame = self.frame(name);
            let parent = site.place.stack;
            site.place.stack = StackId(self.recording.stacks.len() as u32);
            self.recording.stacks.push(StackNode { parent, frame });
        }
        let totals = &mut self.recording.domains[site.place.domain.index()];
        totals.allocations = totals.allocations.saturating_add(site.allocations);
        totals.allocated_bytes = totals.allocated_bytes.saturating_add(site.allocated_bytes);
        totals.live_bytes = totals.live_bytes.saturating_add(site.live_bytes);
        totals.peak_bytes = totals.peak_bytes.saturating_add(site.bytes_at_peak);
        self.recording.sites.push(site);
        SiteId(self.recording.sites.len() as u32 - 1)
    }

    fn frame(&mut self, name: &str) -> FrameId {
        let (function, line) = name.split_once('@').unwrap_or((name, ""));
        let symbol = Symbol {
            function: function.into(),
            file: Some("src/main.rs".into()),
            line: line.parse().ok(),
            origin: match function.split("::").next() {
                Some("app") => Origin::Own,
                Some("alloc") => Origin::Std,
                _ => Origin::Dependency,
            },
        };
        let known = self.names.symbols.iter().position(|it| *it == symbol);
        FrameId(known.unwrap_or_else(|| {
            let position = self.names.symbols.len();
            self.names.symbols.push(symbol);
            self.names.frames.push(vec![SymbolId(position as u32)]);
            self.recording.frames.push(Frame::default());
            position
        }) as u32)
    }

    fn profile(&self) -> Profile {
        let mut profile = Profile::new(self.recording.clone(), self.process.clone());
        profile.set_names(self.names.clone());
        profile
    }

    /// Each finding as `kind function@line`.
    fn found(&self) -> Vec<String> {
        let brief = |it: &Finding| match (it.function(), it.line()) {
            (Some(function), Some(line)) => format!("{} {function}@{line}", it.kind),
            _ => it.kind.to_string(),
        };
        self.profile().findings().iter().map(brief).collect()
    }

    #[track_caller]
    fn only(&self) -> Finding {
        let mut findings = self.profile().findings();
        assert_eq!(findings.len(), 1, "{findings:#?}");
        findings.remove(0)
    }

    #[track_caller]
    fn is_healthy(&self) {
        assert_eq!(self.profile().findings(), []);
    }
}

fn with(stack: &str, site: Site) -> MadeUp {
    let mut run = MadeUp::new();
    run.site(stack, site);
    run
}

/// Blocks that were live at the peak and still are.
fn held(blocks: u64, size: u64) -> Site {
    Site {
        live_blocks: blocks,
        live_bytes: blocks * size,
        blocks_at_peak: blocks,
        bytes_at_peak: blocks * size,
        lifetimes: Vec::new(),
        ..freed(blocks, size, 0)
    }
}

fn freed(blocks: u64, size: u64, lifetime_ns: u64) -> Site {
    Site {
        allocations: blocks,
        allocated_bytes: blocks * size,
        sizes: vec![(size, blocks)],
        lifetimes: vec![(lifetime_ns, blocks)],
        ..Site::default()
    }
}

/// Short-lived blocks that each doubled `steps` times to reach `size`.
fn regrown(blocks: u64, steps: u64, size: u64) -> Site {
    Site {
        allocations: blocks * (steps + 1),
        allocated_bytes: blocks * size * 2,
        reallocs: Some(Box::new(Reallocs {
            count: blocks * steps,
            grown: blocks * steps,
            outgrown_bytes: blocks * size,
            chain_lengths: vec![(steps, blocks)],
            final_sizes: vec![(size, blocks)],
        })),
        ..freed(blocks, size, 1024)
    }
}

#[test]
fn thresholds_add_to_the_runs_and_a_bad_one_changes_nothing() {
    let mut run = with("app::a@1", freed(1000, 64, 1024));
    run.process.thresholds = "from-the-future=1, churn-rate=1".into();
    let mut profile = run.profile();
    for (bad, says) in [
        (
            "churn-allocations=5, nope=1",
            "no threshold `nope`; there are share,",
        ),
        ("share=5", "takes a percentage"),
        ("growth-time=-1", "takes a time"),
        ("pressure-level=dire", "low, moderate"),
        ("churn=3", "on or off"),
        ("churn", "not name=value"),
    ] {
        let error = profile.set_thresholds(bad).unwrap_err().to_string();
        assert!(error.contains(says), "{error}");
    }
    assert_eq!(profile.findings(), []);
    profile
        .set_thresholds(" Churn_Allocations = 1_000 ,")
        .unwrap();
    assert_eq!(profile.findings().len(), 1);
    profile.set_thresholds("churn=off").unwrap();
    assert_eq!(profile.findings(), []);
    assert!(
        profile
            .report()
            .contains("not looked for: churn: it is switched off")
    );
}

#[test]
fn the_manual_names_every_threshold_and_kind() {
    let manual = include_str!("../../../docs/findings.md");
    let kinds = super::kinds::KINDS.iter().map(|row| row.kind.name());
    for name in super::kinds::THRESHOLD_NAMES.iter().copied().chain(kinds) {
        assert!(manual.contains(&format!("`{name}`")), "{name}");
    }
}

#[test]
fn extreme_figures_and_thresholds_cause_no_panic() {
    let mut random = fastrand::Rng::with_seed(5);
    for _ in 0..300 {
        let mut any = || [0, 1, 70_000, 1 << 40, u64::MAX][random.usize(..5)];
        let mut run = MadeUp::new();
        for stack in ["app::a@1", "app::a@1", "app::a@2 dep::make"] {
            let reallocs = Reallocs {
                count: any(),
                grown: any(),
                outgrown_bytes: any(),
                chain_lengths: vec![(any(), any())],
                final_sizes: vec![(any(), any())],
            };
            let site = Site {
                allocations: any(),
                allocated_bytes: any(),
                live_blocks: any(),
                live_bytes: any(),
                blocks_at_peak: any(),
                bytes_at_peak: any(),
                sizes: vec![(any(), any())],
                lifetimes: vec![(any(), any())],
                live_ages: vec![(any(), any())],
                reallocs: Some(reallocs.into()),
                padding_bytes: any(),
                ..Site::default()
            };
            let site = run.site(stack, site);
            let (bytes, made_ns, freed_ns, untouched_bytes) =
                (any(), any(), Some(any()), Some(any()));
            run.recording.blocks.push(Block {
                site,
                bytes,
                made_ns,
                freed_ns,
                untouched_bytes,
                ..Block::default()
            });
            for _ in 0..4 {
                run.recording.history.push(HistoryPoint {
                    time_ns: any(),
                    checkpoint: (any() > 1).then(String::new),
                    live_bytes: vec![(SiteId(0), any()), (site, any())],
                    smaller_threshold: any(),
                    domain_bytes: vec![any()],
                    work: (any() > 0).then(|| Work {
                        active_ns: any(),
                        cpu_ns: Some(any()),
                        allocations: any(),
                        allocated_bytes: any(),
                    }),
                    ..HistoryPoint::default()
                });
            }
        }
        run.recording.taken_ns = any();
        run.process.system.resident_bytes = Some(any());
        let names = super::kinds::THRESHOLD_NAMES.iter();
        let settings: Vec<_> = names.map(|name| format!("{name}={}", any())).collect();
        run.process.thresholds = settings.join(",");
        let profile = run.profile();
        super::coverage(&profile);
        assert!(
            profile
                .findings()
                .iter()
                .all(|it| (0.0..=1.0).contains(&it.share))
        );
    }
}
