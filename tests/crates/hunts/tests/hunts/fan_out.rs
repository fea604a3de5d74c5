//! Scopes whose work is done on rayon's threads.

use test_support::{assert_has, row};

use crate::rig::{ENDINGS, Hunt, MIB, assert_near};

#[test]
fn without_all_threads_the_report_says_what_is_missing_and_what_is_inflated() {
    for (mode, ending) in ["exact", "sampled", "counters", "exact"]
        .into_iter()
        .zip(ENDINGS)
    {
        let run = Hunt("rayon_scope", &[("MEMPROF_MODE", mode)]).run("flawed", ending);
        let report = run.report();
        let note = "allocated 32.0 MiB or more outside any scope during a call of fill_cache; #[track_mem(all_threads)]";
        assert_has(&run.stderr, &[note]);
        assert_has(
            &report.text(),
            &[note, "*100 MiB", "the call peak of step may be too high"],
        );
        assert_near(
            &row(&report["scopes"], "name", "step")["freed_elsewhere_bytes"],
            96 * MIB,
            1,
        );
        assert!(row(&report["scopes"], "name", "fill_cache")["freed_elsewhere_bytes"].is_null());
    }
}

#[test]
fn with_it_the_figures_and_the_limit_have_the_workers_memory() {
    for (mode, ending) in ["exact", "sampled", "counters", "exact"]
        .into_iter()
        .zip(ENDINGS)
    {
        let run = Hunt("rayon_scope", &[("MEMPROF_MODE", mode)]).run("mended", ending);
        let report = run.report();
        let [fill_cache, step] =
            ["fill_cache", "step"].map(|it| row(&report["scopes"], "name", it));
        assert_near(&fill_cache["call_peak_bytes"], 32 * MIB, 1);
        assert_near(&fill_cache["allocated_bytes"], 32 * MIB, 1);
        assert_near(&step["call_peak_bytes"], 4 * MIB, 5);
        assert!(step["freed_elsewhere_bytes"].is_null() && step["shared_calls"] == 0);
        assert_has(
            &run.stderr,
            &["fill_cache broke max_peak_bytes", "(32.0 MiB)"],
        );
        assert!(!report.text().contains("outside any scope"));
        if mode == "exact" {
            assert_near(
                &row(&report["purposes"], "purpose", "cache")["bytes_at_peak"],
                32 * MIB,
                1,
            );
        }
    }
}
