//! What scans say of heaps whose holders are known.
#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

use serde_json::Value;
use test_support::{Program, Report, Run};

fn run(name: &str, number: u64) -> Run {
    let program = Program::new(env!("CARGO_BIN_EXE_heap"));
    program.args([name, &number.to_string()]).run().succeeded()
}

fn report(run: &Run) -> Report {
    run.open(run.path("heap.memprof"))
}

/// The rows of the last scan that hang under a root whose name has `root` in it.
fn under<'a>(report: &'a Report, root: &'a str) -> impl Iterator<Item = &'a Value> {
    assert_eq!(report["holders"]["live"]["partial"], Value::Null);
    let rows = report["holders"]["live"]["rows"].as_array().unwrap().iter();
    rows.filter(move |row| row["root"].as_str().unwrap().contains(root))
}

fn sum<'a>(rows: impl Iterator<Item = &'a Value>, field: &str) -> u64 {
    rows.map(|row| row[field].as_u64().unwrap()).sum()
}

/// `HEAP_SCALE` makes the heaps that many times larger.
fn assert_held_rightly(heap: &str, rounds: u64, percent: f64) {
    let scale = std::env::var("HEAP_SCALE").map_or(1, |it| it.parse().unwrap());
    let report = report(&run(heap, rounds * scale));
    let (mut right, mut all) = (0, 0);
    for side in ["left", "right"] {
        let function = format!("_for_{side}");
        let made = |row: &&Value| {
            row["function"]
                .as_str()
                .is_some_and(|it| it.contains(&function))
        };
        right += sum(
            under(&report, &format!("{side}::ROOT")).filter(made),
            "bytes",
        );
        all += sum(
            report["sites"].as_array().unwrap().iter().filter(made),
            "live_bytes",
        );
    }
    let share = 100.0 * right as f64 / all as f64;
    println!("{heap}: {share:.2}% of {all} bytes are under the right root");
    assert!(all > 2 << 20 && share >= percent);
}

#[test]
fn json_values_come_out_under_their_collection() {
    assert_held_rightly("json", 500, 99.0);
}

#[test]
fn so_do_regexes() {
    assert_held_rightly("regexes", 150, 99.0);
}

#[test]
fn so_do_shared_records() {
    assert_held_rightly("records", 5000, 99.0);
}

#[test]
fn so_do_syntax_trees() {
    assert_held_rightly("syntax", 30, 90.0);
}

#[test]
fn a_root_retains_what_dropping_it_frees() {
    assert_retained_rightly("plain", 1);
}

/// Wide enums are full of stale pointers, and those move some values between the roots.
#[test]
fn it_does_so_roughly_among_wide_enums() {
    assert_retained_rightly("random", 25);
}

fn assert_retained_rightly(heap: &str, percent: u64) {
    let seeds = std::env::var("HEAP_SEEDS").map_or(4, |it| it.parse().unwrap());
    for seed in 0..seeds {
        let run = run(heap, seed);
        let report = report(&run);
        assert_eq!(under(&report, "[unreachable]").count(), 0, "seed {seed}");
        assert_eq!(run.stdout.lines().count(), 3);
        let mut sums = (0, 0);
        for (name, freed) in run.stdout.lines().filter_map(|line| line.split_once(' ')) {
            let (retained, freed) = (sum(under(&report, name), "bytes"), freed.parse().unwrap());
            println!("seed {seed}, {name}: {retained} retained, {freed} freed");
            assert!(retained.abs_diff(freed) <= freed * percent / 100);
            sums = (sums.0 + retained, sums.1 + freed);
        }
        // A stale pointer can also give one to a stack, but no block is lost or counted twice.
        assert!(sums.0 <= sums.1 && sums.0 >= sums.1 - sums.1 / 10);
        assert_eq!(sum(under(&report, ""), "bytes"), report.host("live_bytes"));
    }
}

#[test]
fn each_kind_of_root_is_named_and_spare_bytes_are_exact() {
    let run = run("roots", 0);
    let report = report(&run);
    for (root, bytes, spare_bytes) in [
        ("static heap::roots::PLAIN", 100_000, 0),
        ("static heap::roots::LAZY", 200_000, 0),
        ("static heap::roots::SPARE", 8000, 6000),
        ("static heap::roots::RING", 8000, 7200),
        // 100 of 128 buckets are full.
        (
            "static heap::roots::TABLE",
            128 * 17 + 16,
            (128 * 17 + 16) * 28 / 128,
        ),
        // Slices that only borrow a block say nothing of how much of it is used.
        ("static heap::roots::WORDS", 700_000, 0),
        ("thread-local heap::roots::LOCAL", 300_000, 0),
        ("stack of heap::roots::worker", 400_000, 0),
        ("stack of heap::roots::each_kind", 500_000, 0),
        ("[unreachable]", 600_000, 0),
    ] {
        let row = under(&report, root).find(|row| row["bytes"] == bytes);
        let row = row.unwrap_or_else(|| panic!("{root} does not hold {bytes}:\n{}", report.text()));
        assert_eq!(row["spare_bytes"], spare_bytes, "{root}");
    }
    assert_eq!(sum(under(&report, ""), "bytes"), report.host("live_bytes"));
    let secret = |bytes: &[u8]| bytes.windows(6).any(|part| part == b"secret");
    let file = std::fs::read(run.path("heap.memprof")).unwrap();
    let mut stored = Vec::new();
    std::io::copy(
        &mut flate2::read::DeflateDecoder::new(&file[32..]),
        &mut stored,
    )
    .unwrap();
    assert!(!secret(&stored) && stored.windows(4).any(|part| part == b"LAZY"));
}

#[test]
fn another_mode_says_in_one_line_that_it_has_no_holders() {
    let program = Program::new(env!("CARGO_BIN_EXE_heap")).args(["roots"]);
    let run = program.mode("sampled").run().succeeded();
    let why = "a scan needs MEMPROF_MODE=exact";
    assert_eq!(
        run.stderr,
        format!("memprof: there will be no holders: {why}\n")
    );
    assert!(report(&run)["holders"].is_null() && report(&run).text().contains(why));
}

#[test]
fn blocks_that_memprof_frees_during_a_scan_are_not_the_programs() {
    let program = Program::new(env!("CARGO_BIN_EXE_heap")).args(["scans", "20"]);
    let run = program.env("MEMPROF_DUMP_EVERY", "10ms").run().succeeded();
    for number in 0..20 {
        let report = run.open(run.path(format!("{number}.memprof")));
        assert_eq!(under(&report, "[unreachable]").count(), 0);
        assert_eq!(sum(under(&report, ""), "bytes"), report.host("live_bytes"));
    }
}
