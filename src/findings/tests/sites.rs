//! The kinds that come from a site's own figures.

use super::*;

#[test]
fn churn_is_many_young_blocks_that_matter() {
    let finding = with("app::a@1 alloc::fmt::format", freed(200_000, 40, 256)).only();
    assert_eq!(finding.allocations(), Some(200_000));
    assert!(finding.advice.contains("format!"), "{}", finding.advice);
    with("app::a@1", freed(20_000, 40, 256)).is_healthy();
    with("app::a@1", freed(200_000, 400, SECOND)).is_healthy();

    let mut drowned = with("app::a@1", freed(200_000, 40, 256));
    drowned.site("app::b@2", held(9_000_000, 400));
    drowned.is_healthy();
    let mut idle = with("app::a@1", freed(200_000, 40, 256));
    idle.recording.taken_ns = 86_400 * SECOND;
    idle.is_healthy();
}

#[test]
fn a_large_buffer_made_again_and_again_is_churn() {
    assert_eq!(
        with("app::a@1", freed(500, MIB, 1 << 24)).only().bytes(),
        Some(500 * MIB)
    );
    with("app::a@1", freed(50, 100 * MIB, 1 << 24)).is_healthy();
}

#[test]
fn a_line_is_judged_over_all_its_callers_and_findings_are_ranked() {
    let mut run = with("app::b@2", freed(60_000, 40, 256));
    for caller in 0..10 {
        run.site(
            &format!("app::main@{caller} app::a@1"),
            freed(20_000, 40, 256),
        );
    }
    assert_eq!(run.found(), ["churn app::a@1", "churn app::b@2"]);
}

#[test]
fn a_library_at_work_is_not_churn_unless_one_of_its_lines_stands_out() {
    let mut run = MadeUp::new();
    for line in 0..10 {
        run.site(
            &format!("app::a@1 parser::parse@{line}"),
            freed(100_000, 40, 256),
        );
    }
    run.is_healthy();
    run.site("app::a@1 matrix::zeros@3", freed(900_000, 40, 256));
    assert!(run.only().evidence.contains("in matrix::zeros"));
}

#[test]
fn regrowth_names_the_capacity_and_stands_for_the_churn_of_its_line() {
    let finding = with("app::a@1", regrown(100_000, 6, 2048)).only();
    assert_eq!(finding.kind.name(), "regrowth");
    assert_eq!(finding.allocations(), Some(600_000));
    assert!(
        finding.advice.contains("or about 2.00 KiB"),
        "{}",
        finding.advice
    );
    assert_eq!(
        with("app::a@1", regrown(1, 20, 64 * MIB))
            .only()
            .severity
            .to_string(),
        "low"
    );
    with("app::a@1", regrown(1, 16, MIB)).is_healthy();
    with("app::a@1", regrown(20_000, 1, 64)).is_healthy();
}

#[test]
fn regrowth_advises_no_size_that_would_raise_the_peak() {
    let mut run = with("app::a@1", regrown(100_000, 6, 2048));
    run.site("app::a@1", held(200_000, 100));
    let finding = run.only();
    assert!(
        finding.advice.contains("no fixed size"),
        "{}",
        finding.advice
    );
    assert!(!finding.figures.contains_key("reserve_bytes"));
}

#[test]
fn small_blocks_are_charged_glibcs_overhead() {
    assert_eq!(
        with("app::a@1", held(500_000, 8)).only().bytes(),
        Some(500_000 * 24)
    );
    assert_eq!(
        with("app::a@1", held(500_000, 40)).only().bytes(),
        Some(500_000 * 8)
    );
    with("app::a@1", held(500_000, 200)).is_healthy();
    with("app::a@1", held(50_000, 8)).is_healthy();
}

#[test]
fn untouched_pages_count_while_their_blocks_are_live_together() {
    let blocks = |lives: &[(u64, u64)], untouched_mib: u64| {
        let mut run = with("app::a@1", held(1, 12 * MIB));
        let blocks = lives.iter().map(|&(made_ns, freed_ns)| Block {
            bytes: 12 * MIB,
            made_ns,
            freed_ns: Some(freed_ns),
            untouched_bytes: Some(untouched_mib * MIB),
            ..Block::default()
        });
        run.recording.blocks = blocks.collect();
        run
    };
    let mut together = blocks(&[(1, 5), (2, 6), (7, 8)], 11);
    assert_eq!(together.only().bytes(), Some(22 * MIB));
    blocks(&[(1, 2), (2, 3), (4, 5)], 11).is_healthy();
    blocks(&[(1, 9); 8], 5).is_healthy();
    together.process.system.swapped_bytes = Some(20 * MIB);
    together.is_healthy();
}

#[test]
fn padding_counts_for_the_blocks_that_are_held() {
    let padded = |site: Site| Site {
        padding_bytes: site.allocations * 3996,
        ..site
    };
    let finding = with("app::a@1", padded(held(1000, 100))).only();
    assert_eq!(
        (finding.kind.name(), finding.bytes()),
        ("untouched", Some(3_996_000))
    );
    with("app::a@1", padded(freed(1000, 100, 256))).is_healthy();
    with("app::a@1", padded(held(1000, MIB + 100))).is_healthy();
}

#[test]
fn the_report_leads_with_findings() {
    let mut run = with("app::a\u{1b}[2J@1", freed(200_000, 40, 256));
    for line in 2..6 {
        run.site(&format!("app::b@{line}"), held(200_000, 8));
    }
    let report = run.profile().report();
    assert_eq!(report.lines().nth(2), Some("Findings"));
    assert!(report.contains("  5. ") && !report.contains('\u{1b}'));
}
