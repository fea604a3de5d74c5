//! The domain `malloc`.

use std::fs;

use memprof::{By, Metric, View};
use serde_json::Value;
use test_support::{Program, Report, assert_has, require, row};

use crate::{MODES, library, live, mixed, total};

fn assert_family(report: &Report) {
    let expected = [
        ("by_malloc", 1001),
        ("by_calloc", 1002),
        ("by_realloc", 1003),
        ("by_reallocarray", 1004),
        ("by_memalign", 1005),
        ("by_aligned_alloc", 1024),
        ("by_posix_memalign", 1007),
        ("by_valloc", 1008),
        ("by_pvalloc", 4096),
        ("by_strdup", 11),
        ("large", 3 << 20),
    ];
    for (function, bytes) in expected {
        let site = row(
            &report["sites"],
            "function",
            &format!("mixed::blocks::{function}"),
        );
        assert_eq!(
            (site["domain"].as_str(), site["live_bytes"].as_u64()),
            (Some("malloc"), Some(bytes))
        );
    }
    assert_eq!(report.limits(), [""; 0]);
}

#[test]
fn each_function_is_counted_at_its_rust_line() {
    assert_family(&mixed("family").run().succeeded().report());
}

#[test]
fn c_keeps_its_promises_in_every_mode() {
    for mode in MODES {
        let report = mixed("contracts").mode(mode).run().succeeded().report();
        assert_eq!(report.limits(), [""; 0]);
    }
    assert_eq!(mixed("contracts").mode("off").run().succeeded().stderr, "");
}

#[test]
fn contents_that_look_like_a_trailer_survive_a_realloc() {
    for mode in MODES {
        mixed("lookalikes").mode(mode).run().succeeded();
    }
}

#[test]
fn totals_and_the_peak_equal_a_model_in_every_mode() {
    for mode in MODES {
        let run = mixed("random")
            .mode(mode)
            .env("MEMPROF_SAMPLE_BYTES", "16384");
        let run = run.run().succeeded();
        let report = run.report();
        let [live_bytes, peak] =
            ["live_bytes", "peak_bytes"].map(|it| total(&report, "malloc", it));
        let model: Vec<u64> = run.stdout.split_whitespace().flat_map(str::parse).collect();
        // std frees a few bytes of its own after `main`.
        assert!(
            live_bytes.abs_diff(model[0]) < 200 && peak == model[1],
            "{mode}"
        );
        if mode != "counters" {
            let view = View::new().domain("malloc").metric(Metric::Allocated);
            let sites: u64 = report.folded(&view).iter().map(|it| it.1).sum();
            let all = total(&report, "malloc", "allocated_bytes");
            let error = if mode == "exact" {
                0
            } else {
                6 * (all * 16384).isqrt()
            };
            assert!(sites.abs_diff(all) <= error, "{mode}: {sites} of {all}");
        }
    }
}

#[test]
fn neither_rusts_blocks_nor_memprofs_are_counted_as_cs() {
    for mode in MODES {
        mixed("rust-only").mode(mode).run().succeeded();
    }
}

#[test]
fn the_two_heaps_together_equal_valgrinds_totals() {
    let Some(valgrind) = require("valgrind") else {
        return;
    };
    let options = [
        "--tool=dhat",
        "--num-callers=100",
        "--dhat-out-file=dhat.json",
    ];
    let watched = Program::new(valgrind).args(options).mode("off");
    let watched = watched
        .args([env!("CARGO_BIN_EXE_mixed"), "both"])
        .run()
        .succeeded();
    let dhat: Value =
        serde_json::from_slice(&fs::read(watched.path("dhat.json")).unwrap()).unwrap();
    // Even when it is off, memprof reads its settings before `main`.
    let is_memprofs = |frame: &Value| {
        let name = &dhat["ftbl"][frame.as_u64().unwrap() as usize];
        name.as_str().unwrap().contains("malloc::install")
    };
    let sites = dhat["pps"].as_array().unwrap().iter();
    let sites = sites.filter(|site| !site["fs"].as_array().unwrap().iter().any(is_memprofs));
    let sum = |field| {
        sites
            .clone()
            .map(|site| site[field].as_u64().unwrap())
            .sum::<u64>()
    };
    let expected = [sum("tb"), sum("tbk")];
    assert!(expected[1] > 10_000);
    for mode in MODES {
        let report = mixed("both").mode(mode).run().succeeded().report();
        let both = |figure| total(&report, "host", figure) + total(&report, "malloc", figure);
        assert_eq!(
            [both("allocated_bytes"), both("allocations")],
            expected,
            "{mode}"
        );
    }
}

#[test]
fn threads_may_begin_with_a_call_from_c() {
    for mode in MODES {
        assert_eq!(
            mixed("threads")
                .mode(mode)
                .run()
                .succeeded()
                .report()
                .limits(),
            [""; 0]
        );
    }
    let report = mixed("threads").run().succeeded().report();
    assert_eq!(live(&report, "malloc", "named_producer"), 20 * 3000);
    let of_thread = |domain: &str, name: &str| {
        let view = View::new()
            .domain(domain)
            .by(By::Thread)
            .metric(Metric::Live);
        let stacks = report.folded(&view).into_iter();
        stacks
            .filter(|it| it.0.ends_with(name))
            .map(|it| it.1)
            .sum::<u64>()
    };
    assert_eq!(of_thread("malloc", "c-worker"), 20 * 3000);
    assert_eq!(
        of_thread("host", "a name too long for the kernel"),
        20 * 7000
    );
}

#[test]
fn new_in_a_library_that_was_opened_leads_to_the_rust_line() {
    let Some(store) = library("c++", "store.cpp", "libstore.so", &["-std=c++17"]) else {
        return;
    };
    let report = mixed("plugin").arg(&store).run().succeeded().report();
    assert_eq!(live(&report, "malloc", "store::Table::add_row"), 100_000);
    assert_eq!(live(&report, "malloc", "add_tile"), 1024);
    assert_eq!(live(&report, "malloc", ");fill_store"), 101_024);

    // Its constructor runs before recording begins.
    let [without, with] = ["".as_ref(), store.as_path()].map(|preloaded| {
        let report = mixed("nothing")
            .env("LD_PRELOAD", preloaded)
            .run()
            .succeeded()
            .report();
        total(&report, "malloc", "live_bytes")
    });
    assert!(with >= without + 7777, "{with} and {without}");
}

#[test]
fn a_preloaded_allocator_still_serves_and_its_mappings_are_not_counted() {
    for (name, options) in [
        ("libsized.so", &["-DUSABLE_SIZE"][..]),
        ("libunsized.so", &[]),
    ] {
        let Some(allocator) = library("cc", "allocator.c", name, options) else {
            return;
        };
        let family = mixed("family")
            .env("LD_PRELOAD", &allocator)
            .run()
            .succeeded();
        let report = family.report();
        assert_family(&report);
        assert_eq!(live(&report, "mmap", "mixed::"), 0);
        assert_has(&family.stderr, &["malloc peak 3.0"]);
        mixed("random")
            .mode("sampled")
            .env("LD_PRELOAD", &allocator)
            .run()
            .succeeded();
    }
}
