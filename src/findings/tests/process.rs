//! The kinds that come from the system's figures.

use super::*;
use crate::profile::Reason;
use crate::profile::system::{Limit, Load, System};

/// 10 MiB are live, of 200 MiB at the peak.
fn after_a_peak(resident_mib: u64, glibc_free_mib: u64) -> MadeUp {
    let site = Site {
        bytes_at_peak: 200 * MIB,
        ..held(10, MIB)
    };
    let mut run = with("app::load@1", site);
    run.recording.own_memory.table_bytes = 2 * MIB;
    run.process.system = System {
        resident_bytes: Some(resident_mib * MIB),
        resident_file_bytes: Some(3 * MIB),
        malloc_used_bytes: Some(10 * MIB),
        malloc_free_bytes: Some(glibc_free_mib * MIB),
        ..System::default()
    };
    run
}

#[test]
fn retention_splits_the_resident_set() {
    let run = after_a_peak(205, 180);
    assert_eq!(run.found(), ["retention app::load@1"]);
    let figures = run.only().figures;
    let parts = [
        "heap_bytes",
        "allocator_free_bytes",
        "own_bytes",
        "other_bytes",
    ];
    assert_eq!(parts.map(|part| figures[part] / MIB), [10, 180, 2, 10]);

    let foreign = after_a_peak(205, 0).only();
    assert!(foreign.site.is_none() && foreign.advice.contains("C libraries"));
    // glibc goes on counting as free the pages that it has given back.
    after_a_peak(20, 180).is_healthy();
}

#[test]
fn another_allocator_is_asked_through_its_hook() {
    let mut run = after_a_peak(205, 0);
    run.process.system.malloc_used_bytes = Some(KIB);
    assert!(run.only().advice.contains("set_allocator_free_bytes"));
    run.process.system.allocator_free_bytes = Some(150 * MIB);
    assert_eq!(run.only().figures["allocator_free_bytes"], 150 * MIB);
}

#[test]
fn what_is_freed_as_the_program_ends_is_not_retention() {
    let ended = |freed_ns: u64| {
        let mut run = after_a_peak(205, 180);
        run.process.reason = Reason::Exit;
        let values = vec![Some(200 * MIB), Some(10 * MIB)];
        run.recording.timeline = Timeline {
            times_ns: vec![freed_ns, 10 * SECOND],
            series: vec![Series {
                domain: DomainId::HOST,
                gauge: Gauge::High,
                values,
            }],
        };
        run
    };
    ended(10 * SECOND - 1000).is_healthy();
    ended(5 * SECOND).only();
}

#[test]
fn pressure_needs_a_high_level_and_a_part_in_it() {
    let loaded = |used_mib: u64, ours_mib: u64| {
        let mut run = with("app::load@1", held(1, ours_mib * MIB));
        run.process.system.highest_load = Some(Load {
            time_ns: SECOND,
            limit: Limit::CgroupV2,
            limit_bytes: 1000 * MIB,
            used_bytes: used_mib * MIB,
            resident_bytes: Some(ours_mib * MIB),
        });
        run
    };
    assert_eq!(loaded(960, 900).found(), ["pressure app::load@1"]);
    assert!(loaded(960, 900).only().evidence.starts_with("critical"));
    loaded(960, 10).is_healthy();
    let mut elevated = loaded(840, 800);
    elevated.is_healthy();
    elevated.process.thresholds = "pressure-level=elevated".into();
    elevated.only();
}
