//! Sampled estimates against known sizes, and the controls.

use super::*;

const SAMPLE_BYTES: &str = "4096";
/// Each function's blocks, allocated bytes and live bytes.
const TRUTH: [(&str, u64, u64, u64); 4] = [
    ("tiny", 40_000, 320_000, 160_000),
    ("huge", 40, 20 * 1_054_576, 10 * 1_054_576),
    ("mixed", 500, 100 * 25_044, 50 * 25_044),
    ("grown", 800, 400 * 3100, 200 * 3000),
];
const FIGURES: [&str; 3] = ["allocations", "allocated_bytes", "live_bytes"];

/// An estimate's distance from the truth, and the standard error that the report states for it.
type Miss = (f64, Option<f64>);

/// Each run has a seed of its own. Checks what must be exact, and returns the misses of the rest.
fn sampled_run() -> [[Miss; 3]; 4] {
    let settings = [
        ("MEMPROF_MODE", "sampled"),
        ("MEMPROF_SAMPLE_BYTES", SAMPLE_BYTES),
        ("MEMPROF_REPORT", "off"),
    ];
    let ended = finished(start(&["samples", "samples.memprof"], &settings).end());
    let totals = TRUTH.iter().fold([0; 3], |sum, it| {
        [sum[0] + it.1, sum[1] + it.2, sum[2] + it.3]
    });
    assert_eq!(
        ended.stdout,
        format!("{} {} {}\ndone\n", totals[0], totals[1], totals[2])
    );

    let report = ended.open("samples.memprof").json;
    TRUTH.map(|(name, blocks, allocated, live)| {
        let scope = row(&report["scopes"], "name", name);
        let exact =
            ["calls", "allocations", "allocated_bytes"].map(|figure| scope[figure].as_u64());
        assert_eq!(exact, [1, blocks, allocated].map(Some), "{name}");
        let truth = [blocks, allocated, live];
        std::array::from_fn(|index| {
            let figure = FIGURES[index];
            let miss = scope_sites(&report, name).map(|site| site[figure].as_f64().unwrap());
            let errors =
                scope_sites(&report, name).map(|site| site["standard_errors"][figure].as_f64());
            let variance: Option<f64> = errors.map(|error| Some(error?.powi(2))).sum();
            (
                miss.sum::<f64>() - truth[index] as f64,
                variance.map(f64::sqrt),
            )
        })
    })
}

/// The rows of the function `name`, one for each of its lines that allocates.
fn scope_sites<'a>(report: &'a Value, name: &'a str) -> impl Iterator<Item = &'a Value> {
    let sites = report["sites"].as_array().unwrap().iter();
    sites.filter(move |site| site["function"].as_str().unwrap().ends_with(name))
}

/// The limits are wide enough that chance alone fails the test about once in 100,000 times.
fn check_estimates(runs: usize) {
    let all: Vec<_> = (0..runs).map(|_| sampled_run()).collect();
    for (kind, (name, blocks, allocated, live)) in TRUTH.into_iter().enumerate() {
        for (index, truth) in [blocks, allocated, live].into_iter().enumerate() {
            let misses = || all.iter().map(|run| run[kind][index]);
            let mean = |of: fn(Miss) -> f64| misses().map(of).sum::<f64>() / runs as f64;
            let (bias, spread) = (mean(|it| it.0), mean(|it| it.0.powi(2)).sqrt());
            let stated = mean(|it| it.1.unwrap_or(f64::NAN));
            let within = mean(|it| {
                f64::from(u8::from(
                    it.1.is_some_and(|error| it.0.abs() <= 2.0 * error),
                ))
            });
            let percent = |figure: f64| 100.0 * figure / truth as f64;
            let line = format!(
                "{name} {}: bias {:+.2}% ± {:.2}%, spread {:.2}%, stated {:.2}%, {:.1}% within twice that",
                FIGURES[index],
                percent(bias),
                percent(spread / (runs as f64).sqrt()),
                percent(spread),
                percent(stated),
                100.0 * within
            );
            println!("{line}");
            assert!(
                spread > 0.0 && bias.abs() <= 4.5 * spread / (runs as f64).sqrt(),
                "{line}"
            );
            let slack = 1.0 + 3.5 / (runs as f64).sqrt();
            assert!(spread <= slack * stated, "{line}");
            // A count's error knows only the sizes that were sampled, and in a third of the runs
            // none of the smallest blocks of these two is. `docs/production.md` says so.
            let hides_blocks = index == 0 && matches!(name, "mixed" | "grown");
            let expected = if hides_blocks { 0.85 } else { 0.95 };
            assert!(within >= expected - 1.4 / (runs as f64).sqrt(), "{line}");
        }
    }
}

#[test]
fn sampled_estimates_are_unbiased_and_within_their_error() {
    check_estimates(40);
}

#[test]
fn every_view_gives_its_estimates_an_error() {
    use memprof::{By, Histogram, Metric, View};

    let settings = [
        ("MEMPROF_MODE", "sampled"),
        ("MEMPROF_SAMPLE_BYTES", SAMPLE_BYTES),
    ];
    let ended = start(&["samples", ""], &settings).end();
    let profile = Profile::open(ended.latest()).unwrap();
    let view = |metric| View::new().metric(metric);
    let mut texts = vec![profile.report()];
    for metric in [
        Metric::Peak,
        Metric::Live,
        Metric::Allocated,
        Metric::Allocations,
    ] {
        texts.push(profile.flamegraph(&view(metric)).unwrap());
    }
    texts.push(
        profile
            .flamegraph(&view(Metric::Allocations).inverted(true))
            .unwrap(),
    );
    texts.push(
        profile
            .flamegraph(&view(Metric::Live).by(By::Scope))
            .unwrap(),
    );
    for metric in [Metric::Allocated, Metric::Allocations] {
        texts.push(profile.histogram(Histogram::Sizes, &view(metric)).unwrap());
    }
    for text in texts {
        // A finding gives one error, for what is at stake.
        let text = text
            .split_once("\nTotals\n")
            .map_or(&*text, |parts| parts.1);
        let is_figure = |rest: &&str| rest.starts_with(|first: char| first.is_ascii_digit());
        let estimates: Vec<_> = text.split('~').skip(1).filter(is_figure).collect();
        assert!(!estimates.is_empty(), "{text}");
        for rest in estimates {
            let words: Vec<_> = rest.split(' ').take(3).collect();
            assert!(words.iter().any(|word| word.starts_with('±')), "{words:?}");
        }
    }
}

#[test]
#[ignore = "takes minutes"]
fn sampled_estimates_over_many_runs() {
    check_estimates(400);
}

#[test]
fn resets_and_pauses_are_exact_in_every_mode() {
    for mode in ["exact", "sampled", "counters"] {
        let ended = finished(start(&["steers"], &[("MEMPROF_MODE", mode)]).end());
        let report = ended.report();
        let scope = row(&report["scopes"], "name", "block");
        let figures = ["calls", "allocated_bytes", "call_peak_bytes"].map(|it| scope[it].as_u64());
        assert_eq!(figures, [1, 500, 500].map(Some), "{mode}");
    }
}
