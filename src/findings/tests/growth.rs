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

    fn shape(&mut self, stack: &str, shape: impl FnMut(f64) -> f64, points: u32) -> SiteId {
        let times = (0..points).map(|at| f64::from(at) / f64::from(points - 1));
        self.series(stack, &times.map(shape).collect::<Vec<_>>(), false)
    }
}

fn grows(shape: impl FnMut(f64) -> f64, points: u32) -> bool {
    let mut run = MadeUp::new();
    run.shape("app::a@1", shape, points);
    !run.found().is_empty()
}

fn capacity(kib: f64) -> f64 {
    (kib as u64).next_power_of_two() as f64
}

#[test]
fn leaks_of_many_shapes_are_found() {
    let leaks: [(&str, Shape); 9] = [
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
        ("a bounded map", |t| capacity(9000.0 * t.min(0.4))),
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
    start_up.recording.taken_ns = 10 * SECOND;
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
    run.process.thresholds = "growth-time=11s".into();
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
    assert!(run.only().evidence.contains("line 2 gained"));
}

#[test]
fn a_cache_whose_table_doubled_lately_is_still_a_cache() {
    let mut run = MadeUp::new();
    run.shape("app::cache@1", |t| capacity(1700.0 * t.min(0.7)), 41);
    run.only();
    run.shape("app::cache@2", |t| 9000.0 * t.min(0.7), 41);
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
    assert!(
        run.only()
            .evidence
            .contains("called from app::remember (src/main.rs:9)")
    );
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
