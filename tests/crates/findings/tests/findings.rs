//! Each kind of finding shows at the right line of a real program, and not in its mended twin.

use serde_json::{Value, json};
use test_support::{Program, Settings};

const SAMPLED: Settings = &[("MEMPROF_MODE", "sampled"), ("MEMPROF_SAMPLE_BYTES", "16k")];

struct Run {
    summary: String,
    text: String,
    json: Value,
}

fn run(arguments: &[&str], settings: Settings) -> Run {
    let program = Program::new(env!("CARGO_BIN_EXE_flawed")).cgroup(100 << 20, 0);
    let run = program.args(arguments).envs(settings).run().succeeded();
    let report = run.report();
    Run {
        summary: run.stderr,
        text: report.text(),
        json: report.json,
    }
}

/// Growth over time is left out: on a loaded machine any loop can last long enough for it.
fn untimed(arguments: &[&str], settings: Settings) -> Run {
    let thresholds = ("MEMPROF_THRESHOLDS", "growth-time=1h");
    run(arguments, &[&[thresholds], settings].concat())
}

impl Run {
    /// `expected` holds kinds and the marks of their lines, in any order.
    #[track_caller]
    fn has(&self, expected: &[(&str, &str)]) -> &Value {
        let line = |mark: &str| {
            let mut lines = include_str!("../src/main.rs").lines();
            lines
                .position(|it| it.ends_with(&format!("; // {mark}")))
                .map(|at| at as u64 + 1)
        };
        let findings = self.json["findings"].as_array().unwrap().iter();
        let found = findings.map(|it| (it["kind"].as_str().unwrap(), it["site"]["line"].as_u64()));
        let mut found: Vec<_> = found.collect();
        let mut expected: Vec<_> = expected
            .iter()
            .map(|&(kind, mark)| (kind, line(mark)))
            .collect();
        found.sort_unstable();
        expected.sort_unstable();
        assert_eq!(found, expected, "{}", self.text);
        &self.json["findings"][0]
    }
}

/// The one finding of `program`, whose twin has none.
#[track_caller]
fn twins(program: &str, kind: &str) -> Value {
    untimed(&[program, "mended"], &[]).has(&[]);
    let flawed = untimed(&[program], &[]);
    let (summary, title) = (&flawed.summary, format!("finding: {kind}"));
    let finding = flawed.has(&[(kind, program)]).clone();
    assert!(
        summary.contains(&title) && summary.lines().count() <= 11,
        "{summary}"
    );
    finding
}

#[test]
fn growth_is_found_though_all_is_freed_before_exit() {
    let finding = twins("growth", "growth");
    assert_eq!(finding["site"]["function"], "flawed::growth");
    assert_eq!(finding["domain"], "host");
    let each = finding["figures"]["bytes_per_checkpoint"].as_u64().unwrap();
    assert_eq!(each / 1024, 2048);
}

#[test]
fn a_growing_vec_is_one_finding() {
    twins("growing-vec", "growth");
}

#[test]
fn among_a_cache_a_table_and_churn_only_the_leak_is_growth() {
    let churn = ("churn", "server's churn");
    untimed(&["server"], &[]).has(&[churn, ("growth", "server")]);
    untimed(&["server", "mended"], &[]).has(&[churn]);
}

#[test]
fn churn() {
    let finding = twins("churn", "churn");
    assert!(
        finding["allocations_at_stake"]
            .as_u64()
            .unwrap()
            .abs_diff(200_000)
            < 4000
    );
    assert!(finding["advice"].as_str().unwrap().contains("format!"));
}

#[test]
fn regrowth() {
    let finding = twins("regrowth", "regrowth");
    assert_eq!(finding["allocations_at_stake"], 5000 * 6);
    assert_eq!(finding["figures"]["reserve_bytes"], 256 * 8);
}

#[test]
fn small_blocks() {
    assert_eq!(
        twins("small-blocks", "small-blocks")["bytes_at_stake"],
        200_000 * 24
    );
}

#[test]
fn padding() {
    assert_eq!(twins("padding", "untouched")["bytes_at_stake"], 2000 * 3996);
}

#[test]
#[cfg(target_os = "linux")]
fn untouched_pages_and_the_list_of_blocks() {
    let untouched_mib = twins("untouched", "untouched")["bytes_at_stake"]
        .as_u64()
        .unwrap()
        >> 20;
    assert!((250..256).contains(&untouched_mib), "{untouched_mib}");
    let run = untimed(&["untouched"], &[]);
    let block = &run.json["blocks"][0];
    assert_eq!(
        [&block["bytes"], &block["function"], &block["thread"]],
        [
            &json!(256 << 20),
            &json!("flawed::untouched"),
            &json!("main")
        ]
    );
    assert!(block["freed_ns"].as_u64() > block["made_ns"].as_u64());
    assert!(run.text.contains("Largest blocks"));
}

#[test]
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn retention_by_the_allocator_and_by_c_code() {
    let mib = |finding: &Value, name: &str| finding["figures"][name].as_u64().unwrap() >> 20;
    let pinned = twins("retention", "retention");
    assert!(
        (68..80).contains(&mib(&pinned, "allocator_free_bytes")),
        "{pinned}"
    );
    let foreign = twins("foreign", "retention");
    assert!(
        (76..90).contains(&mib(&foreign, "other_bytes")),
        "{foreign}"
    );
    let hooked = untimed(&["hooked"], &[]);
    assert_eq!(mib(&hooked.json["findings"][0], "allocator_free_bytes"), 60);
}

#[test]
#[cfg(target_os = "linux")]
fn pressure() {
    let finding = twins("pressure", "pressure");
    assert_eq!(
        finding["figures"],
        json!({"limit_bytes": 100 << 20, "used_bytes": 96 << 20})
    );
    assert!(
        finding["evidence"]
            .as_str()
            .unwrap()
            .starts_with("critical")
    );
}

#[test]
fn sampled_findings_are_marked_as_estimates() {
    for (kind, stake, truth) in [
        ("growth", "bytes_at_stake", 22 << 20),
        ("churn", "allocations_at_stake", 200_000),
        ("small-blocks", "bytes_at_stake", 200_000 * 24),
    ] {
        let run = untimed(&[kind], SAMPLED);
        let finding = run.has(&[(kind, kind)]);
        let [stake, error] = [stake, "standard_error"].map(|it| finding[it].as_u64().unwrap());
        assert!(
            error < truth / 4 && stake.abs_diff(truth) < 6 * error,
            "{finding}"
        );
        assert_eq!(finding["estimated"], true);
        assert!(run.summary.contains("% at stake"), "{}", run.summary);
        assert!(
            run.text
                .contains("regrowth on the host: it needs MEMPROF_MODE=exact")
        );
    }
    untimed(&["padding"], &[SAMPLED[0], ("MEMPROF_SAMPLE_BYTES", "1k")])
        .has(&[("untouched", "padding")]);
}

#[test]
fn counters_say_what_was_not_looked_for() {
    let run = untimed(&["churn"], &[("MEMPROF_MODE", "counters")]);
    run.has(&[]);
    assert!(
        run.text.contains("not looked for: growth, churn"),
        "{}",
        run.text
    );
}

#[test]
fn the_runs_thresholds_stay_with_its_profile() {
    run(
        &["churn"],
        &[("MEMPROF_THRESHOLDS", "churn-allocations=300000")],
    )
    .has(&[]);
}

#[test]
fn libraries_at_their_ordinary_work_get_no_finding() {
    for workload in ["json", "syn"] {
        untimed(&[workload, "1"], &[]).has(&[]);
    }
}
