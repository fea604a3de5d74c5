//! Totals, resets, pauses and thresholds.

use std::path::{Path, PathBuf};
use std::sync::mpsc;

use memprof::{Crossing, Mode, Pressure, Threshold, Totals};

use crate::{MIB, block};

fn figures() -> [u64; 4] {
    let Totals {
        allocations,
        allocated_bytes,
        live_bytes,
        peak_bytes,
        ..
    } = memprof::totals().unwrap();
    [allocations, allocated_bytes, live_bytes, peak_bytes]
}

pub fn run() {
    let live = figures()[2];
    memprof::reset();
    drop(block(MIB));
    assert_eq!(figures(), [1, MIB, live, live + MIB]);
    memprof::reset_peak();
    memprof::pause();
    drop(block(MIB));
    memprof::resume();
    assert_eq!(figures(), [1, MIB, live, live]);
    assert_eq!(memprof::domain_totals("host"), memprof::totals());
    assert_eq!(memprof::domain_totals("none"), None);

    memprof::checkpoint("literal");
    memprof::checkpoint(String::from("owned"));
    memprof::restart_after_fork();
    memprof::set_allocator_free_bytes(|| Some(12_345));
    thresholds();

    const EXACT: &str = Mode::Exact.name();
    let names = [Mode::default(), Mode::Sampled, Mode::Counters, Mode::Off].map(Mode::name);
    assert_eq!(names, [EXACT, "sampled", "counters", "off"]);
    let levels = [
        Pressure::Low,
        Pressure::Moderate,
        Pressure::Elevated,
        Pressure::High,
        Pressure::Critical,
    ];
    assert!(levels.is_sorted());
    for level in levels {
        // Users may match it without a wildcard.
        let name = match level {
            Pressure::Low => "low",
            Pressure::Moderate => "moderate",
            Pressure::Elevated => "elevated",
            Pressure::High => "high",
            Pressure::Critical => "critical",
        };
        assert_eq!(level.to_string(), name);
    }
}

fn thresholds() {
    let (sender, crossings) = mpsc::channel::<(u64, Option<PathBuf>)>();
    memprof::dump_at(Threshold::Pressure(Pressure::Critical), |_| ());
    memprof::dump_at(Threshold::LiveBytes(8 * MIB), move |crossing: &Crossing| {
        _ = sender.send((crossing.live_bytes(), crossing.dump().map(Path::to_owned)));
    });
    let _held = block(9 * MIB);
    let (live_bytes, dump) = crossings.recv().unwrap();
    assert!(live_bytes >= 9 * MIB && dump.unwrap().is_file());
}
