//! Which shapes are growth.

use super::super::finding::Severity;
use super::*;

/// Live KiB at a fraction of the run.
type Shape = fn(f64) -> f64;

impl MadeUp {
    /// Gives a new site these live KiB, at checkpoints or evenly over the run.
    fn series(&mut self, stack: &str, kib: &[f64], checkpoints: bool) -> SiteId {
        let bytes: Vec<u64> = kib.iter().map(|kib| (kib * 1024.0) as u64).collect();
        let site = Site {
            live_bytes: bytes[bytes.len() - 1],
            bytes_at_peak: *bytes.iter().max().unwrap(),
            ..Site::default()
        };
        let (site, count) = (self.site(stack, site), bytes.len());
        self.recording
            .history
            .resize_with(count, HistoryPoint::default);
        for (at, point) in self.recording.history.iter_mut().enumerate() {
            point.time_ns = self.recording.taken_ns * at as u64 / (count as u64 - 1);
            point.checkpoint = checkpoints.then(|| format!("epoch {at}"));
            point
                .live_bytes
                .extend((bytes[at] > 0).then_some((site, bytes[at])));
        }
        site
    }

    /// Records the work of a program that allocates steadily at `busy` fractions of the run, on a
    /// full processor, and is idle at the others.
    fn working(&mut self, busy: impl Fn(f64) -> bool) {
        let (mut work, mut before_ns) = (
            Work {
                cpu_ns: Some(0),
                ..Work::default()
            },
            0,
        );
        for point in &mut self.recording.history {
            let step_ns = point.time_ns - std::mem::replace(&mut before_ns, point.time_ns);
            if busy(point.time_ns as f64 / self.recording.taken_ns as f64) {
                work.active_ns += step_ns;
                work.cpu_ns = Some(work.active_ns);
                work.allocations += 1000;
            }
            point.domain_bytes = vec![point.live_bytes.iter().map(|it| it.1).sum()];
            point.work = Some(work);
        }
    }

    fn gaps(&self) -> String {
        super::super::coverage(&self.profile()).gaps.join("\n")
    }

    pub(super) fn shape(
        &mut self,
        stack: &str,
        shape: impl FnMut(f64) -> f64,
        points: u32,
    ) -> SiteId {
        let times = (0..points).map(|at| f64::from(at) / f64::from(points - 1));
        self.series(stack, &times.map(shape).collect::<Vec<_>>(), false)
    }
}

/// It is judged with and without a record of work, which old profiles lack.
#[track_caller]
fn grows(shape: impl FnMut(f64) -> f64, points: u32) -> bool {
    let mut run = MadeUp::new();
    run.shape("app::a@1", shape, points);
    let by_the_clock = !run.found().is_empty();
    // Nothing more is done once it is being freed for good.
    let held = |it: &HistoryPoint| it.live_bytes.first().map(|it| it.1);
    let history = &run.recording.history;
    let top = history.iter().max_by_key(|it| held(it)).unwrap().time_ns as f64 / 1e10;
    let is_teardown = top > 0.8 && held(&history[history.len() - 1]).is_none();
    run.working(|t| t <= top || !is_teardown);
    assert_eq!(!run.found().is_empty(), by_the_clock);
    by_the_clock
}

fn capacity(kib: f64) -> f64 {
    (kib as u64).next_power_of_two() as f64
}

#[test]
fn leaks_of_many_shapes_are_found() {
    let leaks: [(&str, Shape); 12] = [
        ("steady", |t| 500.0 * t),
        (
            "freed before exit",
            |t| if t < 0.9 { 500.0 * t } else { 0.0 },
        ),
        ("freed slowly", |t| (500.0 * t).min(2800.0 * (1.0 - t))),
        ("on a table", |t| {
            if t > 0.0 { 90_000.0 + 200.0 * t } else { 0.0 }
        }),
        ("begun late", |t| 900.0 * (t - 0.45).max(0.0)),
        ("in bursts", |t| 100.0 * (t * 12.5).floor()),
        ("faster and faster", |t| 900.0 * t * t),
        ("under a saw", |t| 4000.0 * t + 1000.0 * (t * 17.0).fract()),
        ("a Vec", |t| capacity(3000.0 * t)),
        ("slowed to a quarter", |t| 900.0 * t + 2700.0 * t.min(0.25)),
        ("slower and slower, without a limit", |t| 900.0 * t.sqrt()),
        ("a map, seen in a rehash", |t| match 3000.0 * t {
            2048.0..2300.0 => 4096.0 + 2048.0,
            kib => capacity(kib),
        }),
    ];
    for (name, shape) in leaks {
        (33..=65).for_each(|points| assert!(grows(shape, points), "{name}, {points} points"));
    }
    for kib in (1040..2048).step_by(16) {
        assert!(
            grows(|t| capacity(f64::from(kib) * t), 50),
            "a Vec of {kib} KiB"
        );
    }
}

#[test]
fn healthy_shapes_are_not() {
    let healthy: [(&str, Shape); 11] = [
        ("a start-up table", |t| if t > 0.0 { 90_000.0 } else { 0.0 }),
        ("made just before exit", |t| {
            if t > 0.9 { 90_000.0 } else { 0.0 }
        }),
        ("a cache", |t| 9000.0 * t.min(0.3)),
        ("a long build-up, then a plateau", |t| 9000.0 * t.min(0.8)),
        ("a cache of random keys", |t| {
            9000.0 * (1.0 - (-2.0 * t).exp())
        }),
        ("a bounded map", |t| capacity(9000.0 * t.min(0.2))),
        ("a saw", |t| 9000.0 * (t * 5.9).fract()),
        ("a saw of two teeth", |t| 9000.0 * (t * 1.99).fract()),
        ("a phase", |t| if t < 0.6 { 9000.0 * t } else { 0.0 }),
        ("output built at the end", |t| 9000.0 * (t - 0.7).max(0.0)),
        ("too little", |t| 60.0 * t),
    ];
    for (name, shape) in healthy {
        (33..=65).for_each(|points| assert!(!grows(shape, points), "{name}, {points} points"));
    }
}

#[test]
fn noise_neither_makes_nor_hides_a_leak() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut found = |leak: f64| {
        let runs = (0..500).filter(|_| grows(|t| 5000.0 + leak * t + 1000.0 * random.f64(), 48));
        runs.count()
    };
    let (false_alarms, caught) = (found(0.0), found(5000.0));
    assert!(
        false_alarms == 0 && caught >= 490,
        "{false_alarms}, {caught}"
    );
}

#[test]
fn checkpoints_show_a_leak_in_a_run_of_any_length() {
    let at_checkpoints = |kib: &[f64]| {
        let mut run = MadeUp::new();
        run.recording.taken_ns = 1000;
        run.series("app::a@1", kib, true);
        run
    };
    let finding = at_checkpoints(&[100., 200., 300., 400., 0.]).only();
    assert_eq!(finding.bytes(), Some(300 * KIB));
    assert_eq!(finding.figures["bytes_per_checkpoint"], 100 * KIB);
    assert!(
        finding.evidence.contains(r#""epoch 0" and "epoch 3""#),
        "{finding}"
    );
    at_checkpoints(&[64., 128., 256., 256., 512., 512., 512., 512.]).only();
    let in_turns = (0..20).map(|at| f64::from(at % 2 * 9000 + at / 2 * 20));
    at_checkpoints(&in_turns.collect::<Vec<_>>()).only();
    at_checkpoints(&[100., 200., 300.]).is_healthy();
    at_checkpoints(&[100., 200., 300., 400., 400., 400.]).is_healthy();
    at_checkpoints(&[64., 128., 256., 256., 256., 256., 256., 256.]).is_healthy();

    let mut start_up = at_checkpoints(&[100., 200., 300., 400.]);
    let end = HistoryPoint {
        time_ns: 10 * SECOND,
        checkpoint: None,
        ..start_up.recording.history[3].clone()
    };
    start_up.recording.history.push(end);
    start_up.is_healthy();
}

#[test]
fn it_gives_the_rate_and_the_old_bytes() {
    let mut run = MadeUp::new();
    run.shape("app::a@1", |t| 1000.0 * t, 41);
    run.recording.sites[0].live_ages = vec![(1 << 30, 1), (1 << 33, 9)];
    let finding = run.only();
    assert_eq!(finding.figures["bytes_per_second"], 100 * KIB);
    assert_eq!(finding.figures["old_bytes"], 900 * KIB);
    assert_eq!(finding.severity, Severity::High);
    run.process.thresholds = "growth-age=20s".into();
    assert_eq!(run.only().figures["old_bytes"], 0);
    run.process.thresholds = "growth-time=1m".into();
    run.is_healthy();
}

#[test]
fn one_collection_is_one_finding() {
    let mut run = MadeUp::new();
    run.shape("app::log@1", |t| 4000.0 * t, 41);
    run.shape("app::log@2", |t| capacity(1000.0 * t), 41);
    run.site("app::log@2", regrown(1, 20, 64 * MIB));
    run.site("app::log@1", freed(900_000, 64, 1024));
    assert_eq!(run.found(), ["growth app::log@1"]);
    assert!(run.only().evidence.contains("of it at line 2"));
}

#[test]
fn a_cache_whose_table_doubled_lately_is_still_a_cache() {
    let mut run = MadeUp::new();
    run.shape("app::cache@1", |t| capacity(1700.0 * t.min(0.7)), 41);
    run.only();
    let entries = run.shape("app::cache@2", |t| 9000.0 * t.min(0.7), 41);
    run.recording.sites[entries.index()].blocks_at_peak = 30_000;
    run.working(|_| true);
    run.is_healthy();
}

#[test]
fn a_helper_that_leaks_for_one_caller_names_that_caller() {
    let mut run = MadeUp::new();
    run.shape(
        "app::batch@5 app::make@1",
        |t| 90_000.0 * (t * 1.7).fract(),
        41,
    );
    run.shape("app::remember@9 app::make@1", |t| 300.0 * t, 41);
    assert_eq!(run.found(), ["growth app::remember@9"]);
    assert!(run.only().evidence.contains("its calls of app::make"));
}

#[test]
fn a_sampled_rise_must_stand_out_from_its_error() {
    let sampled = |kib: f64| {
        let mut run = MadeUp::new();
        (run.recording.mode, run.recording.sample_bytes) = (Mode::Sampled, Some(512 * KIB));
        run.shape("app::a@1", |t| kib * t, 41);
        run
    };
    sampled(2000.0).is_healthy();
    let finding = sampled(20_480.0).only();
    assert!(
        finding.standard_error().is_some() && finding.evidence.contains("~20.0 MiB"),
        "{finding}"
    );
}

#[test]
fn samples_that_drift_upwards_are_no_growth_once_the_exact_total_is_level() {
    let with_total = |total: Shape| {
        let mut run = MadeUp::new();
        (run.recording.mode, run.recording.sample_bytes) = (Mode::Sampled, Some(32 * KIB));
        run.shape("app::a@1", |t| 20_000.0 * t.min(0.4 + t / 2.0), 101);
        run.working(|_| true);
        for (at, point) in (0..).zip(&mut run.recording.history) {
            point.domain_bytes = vec![(20_000.0 * total(f64::from(at) / 100.0)) as u64 * KIB];
        }
        run
    };
    with_total(|t| t.min(0.85)).is_healthy();
    assert_eq!(
        with_total(|t| t.min(0.4 + t / 2.0)).found(),
        ["growth app::a@1"]
    );
}

#[test]
fn other_domains_grow_too_unless_their_frees_are_unseen() {
    let mut run = MadeUp::new();
    run.recording.mode = Mode::Counters;
    run.recording.domains.push(Domain {
        name: "arena".into(),
        ..Domain::default()
    });
    run.shape("app::a@1", |t| 1000.0 * t, 41);
    run.recording.sites[0].place.domain = DomainId(1);
    assert_eq!(run.only().domain(), "arena");
    run.recording.domains[1].frees_unseen = Some("it is only watched".into());
    run.is_healthy();
    assert!(
        run.profile()
            .report()
            .contains("growth and churn on arena: it is only watched")
    );
}

#[test]
fn idle_time_changes_nothing_and_work_does() {
    // It rises while it is busy: for 2 s, or twice for 1 s.
    type Check = fn(f64) -> bool;
    let shapes: [(Shape, Check); 3] = [
        (|t| 5000.0 * t.min(0.2), |t| t <= 0.2),
        (|t| 5000.0 * (t - 0.8).max(0.0), |t| t > 0.8),
        (
            |t| 5000.0 * (t.min(0.1) + (t - 0.7).clamp(0.0, 0.1)),
            |t| t <= 0.1 || (t > 0.7 && t <= 0.8),
        ),
    ];
    for (shape, busy) in shapes {
        let mut run = MadeUp::new();
        run.shape("app::a@1", shape, 101);
        run.working(busy);
        assert_eq!(run.only().bytes().unwrap().div_ceil(10 * KIB), 100);
        run.working(|_| true);
        run.is_healthy();
    }
}

/// A leak of 1.5 s on a hundredth of a processor, and then one more step without an allocation.
fn found_after([time_ms, active_ms, cpu_ms]: [u64; 3]) -> Vec<String> {
    let mut run = MadeUp::new();
    run.shape("app::a@1", |t| 50_000.0 * t.min(0.15), 501);
    run.working(|t| t <= 0.15);
    let history = &mut run.recording.history;
    history.truncate(77);
    for work in history.iter_mut().flat_map(|it| &mut it.work) {
        work.cpu_ns = Some(work.active_ns / 100);
    }
    let last = &mut history[76];
    last.time_ns = (1500 + time_ms) * 1_000_000;
    let work = last.work.as_mut().unwrap();
    work.active_ns += active_ms * 1_000_000;
    work.cpu_ns = work.cpu_ns.map(|it| it + cpu_ms * 1_000_000);
    run.found()
}

#[test]
fn a_late_look_or_a_shutdown_after_an_idle_spell_hides_no_leak() {
    for step in [[100, 100, 1], [8000, 100, 40], [8000, 250, 250]] {
        assert_eq!(found_after(step), ["growth app::a@1"], "{step:?}");
    }
    // These use what was built.
    for step in [[100, 100, 100], [8000, 1000, 1000]] {
        assert_eq!(found_after(step), [""; 0], "{step:?}");
    }
}

#[test]
fn a_late_rise_is_a_leak_if_the_earlier_work_goes_on() {
    let mut run = MadeUp::new();
    run.shape("app::a@1", |t| 9000.0 * (t - 0.9).max(0.0), 96);
    let other = run.site("app::serve@2", freed(9000, 40, 256)).index();
    run.working(|_| true);
    run.recording.sites[other].allocating_ns = Some((0, 10 * SECOND));
    run.only();
    run.recording.sites[other].allocating_ns = Some((0, 9 * SECOND));
    run.is_healthy();
    assert!(
        run.gaps().contains("it may be the output"),
        "{}",
        run.gaps()
    );
}

#[test]
fn what_cannot_be_told_is_said_with_what_would_tell() {
    let mut run = MadeUp::new();
    run.recording.taken_ns = SECOND / 20;
    run.shape("app::a@1", |t| 9000.0 * t, 12);
    run.working(|_| true);
    run.is_healthy();
    assert!(
        run.gaps()
            .starts_with("growth at app::a (src/main.rs:1): 8.79 MiB came in 50")
    );

    let mut run = MadeUp::new();
    run.shape("app::a@1", |t| 9000.0 * (1.0 - (-2.0 * t).exp()), 50);
    assert!(run.gaps().contains("a longer run would tell"));

    let mut run = MadeUp::new();
    run.shape("app::a@1", |t| capacity(400.0 * t), 50);
    run.working(|_| true);
    assert!(run.gaps().contains("a list of results"));

    let mut run = MadeUp::new();
    (run.recording.mode, run.recording.sample_bytes) = (Mode::Sampled, Some(512 * KIB));
    run.shape("app::a@1", |t| 2000.0 * t, 50);
    run.working(|_| true);
    let gaps = run.gaps();
    assert!(gaps.contains("of host rose") && gaps.contains("no line stands out"));
}

#[test]
fn blocks_that_replace_others_are_no_growth() {
    let mut run = MadeUp::new();
    run.shape("app::preload@1", |t| 9000.0 * (1.0 - t), 50);
    run.shape("app::refresh@2", |t| 9000.0 * t, 50);
    run.working(|_| true);
    run.is_healthy();
}

#[test]
fn a_cache_beside_a_leak_is_left_out_and_callers_are_split() {
    let mut run = MadeUp::new();
    run.shape("app::main@7 app::make@1", |t| 3000.0 * t, 50);
    run.shape("app::main@8 app::make@1", |t| 1000.0 * t, 50);
    run.shape("app::main@9 app::make@1", |t| 9000.0 * t.min(0.6), 50);
    let finding = run.only();
    assert_eq!(
        (finding.bytes(), finding.callers.len()),
        (Some(4000 * KIB), 2)
    );
    assert!(
        finding
            .evidence
            .contains("2.93 MiB from app::main (src/main.rs:7)"),
        "{finding}"
    );
}

#[test]
fn memory_ranks_by_its_bytes_across_domains_and_before_churn() {
    let mut run = with("app::scratch@1", freed(900_000, 40, 256));
    run.recording.domains.push(Domain {
        name: "gpu:0".into(),
        peak_bytes: 1 << 40,
        ..Domain::default()
    });
    run.shape("app::small@2", |t| 200.0 * t, 41);
    let large = run.shape("app::large@3", |t| 90_000.0 * t, 41);
    run.recording.sites[large.index()].place.domain = DomainId(1);
    assert_eq!(
        run.found(),
        [
            "growth app::large@3",
            "growth app::small@2",
            "churn app::scratch@1"
        ]
    );
}

#[test]
fn what_the_program_frees_before_it_goes_on_is_no_leak() {
    let mut run = MadeUp::new();
    run.shape(
        "app::a@1",
        |t| if t < 0.4 { capacity(90_000.0 * t) } else { 0.0 },
        96,
    );
    run.working(|t| t < 0.42);
    run.only();
    // It goes on with hardly any work.
    for point in run.recording.history.iter_mut() {
        point.work.as_mut().unwrap().active_ns = point.time_ns;
    }
    run.is_healthy();
}

#[test]
fn light_work_does_not_make_a_short_start_up_a_long_rise() {
    for (share, is_growth) in [(0.07, false), (0.3, true)] {
        let mut run = MadeUp::new();
        run.shape("app::a@1", |t| 500.0 * (t / share).min(1.0), 101);
        run.working(|t| t <= share);
        // A frame loop on a busy machine: always active, with hardly any processor time.
        for point in &mut run.recording.history {
            let work = point.work.as_mut().unwrap();
            (work.active_ns, work.cpu_ns) = (point.time_ns, Some(work.active_ns / 20));
        }
        assert_eq!(!run.found().is_empty(), is_growth, "{share}");
    }
}

#[test]
fn a_list_that_is_a_small_part_of_a_tools_heap_is_only_a_doubt() {
    for (peak_mib, is_growth) in [(5, true), (40, false)] {
        let mut run = MadeUp::new();
        run.shape("app::a@1", |t| capacity(3000.0 * t), 65);
        run.working(|_| true);
        run.recording.domains[0].peak_bytes = peak_mib << 20;
        assert_eq!(!run.found().is_empty(), is_growth);
        assert_eq!(run.gaps().contains("a list of results"), !is_growth);
    }
}

#[test]
fn what_is_built_at_the_start_and_again_at_the_end_is_no_leak() {
    let mut run = MadeUp::new();
    let ends = |t: f64| 15_000.0 * (t.min(0.1) + (t - 0.95).max(0.0));
    run.shape("app::a@1", ends, 96);
    run.working(|_| true);
    // Nearly all allocations come at the two ends.
    let mut allocations = 0;
    for (at, point) in run.recording.history.iter_mut().enumerate() {
        allocations += if (11..90).contains(&at) { 100 } else { 10_000 };
        point.work.as_mut().unwrap().allocations = allocations;
    }
    assert!(run.found().is_empty());
}

#[test]
fn a_moment_of_work_after_a_timer_does_not_make_a_start_up_long() {
    let mut run = MadeUp::new();
    run.shape("app::a@1", |t| capacity(100.0 * (t / 0.05).min(1.0)), 201);
    run.working(|_| true);
    let (mut allocations, mut cpu_ns) = (0, 0);
    for (at, point) in run.recording.history.iter_mut().enumerate() {
        let is_busy = at <= 10 || at == 200;
        allocations += if is_busy { 1000 } else { 1 };
        cpu_ns += if is_busy { 1_000_000 } else { 1000 };
        let work = point.work.as_mut().unwrap();
        (work.allocations, work.cpu_ns) = (allocations, Some(cpu_ns));
    }
    assert!(run.found().is_empty());
}
