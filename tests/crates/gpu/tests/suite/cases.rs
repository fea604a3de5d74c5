//! Four programs that a simpler tracker misreads, as they show in the report.

use super::rig::{self, MIB, Rig, function, number, rows};
use crate::tracked::TrackedBuffer;
use crate::wgpu;

#[test]
fn unsubmitted_writes_show_as_staging_until_submit_and_poll() {
    let Some(rig) = Rig::vulkan() else { return };
    let (buffer, data) = (rig.buffer("target", MIB), vec![1; MIB as usize]);
    // A new device has an upload of wgpu's own pending.
    rig.finish();
    for _ in 0..100 {
        rig.queue.write_buffer(&buffer, 0, &data);
    }
    let report = rig.report();
    let staging = report.other("(wgpu internal) Staging").unwrap();
    assert_eq!(
        (number(&staging["count"]), number(&staging["bytes"])),
        (100, 100 * MIB)
    );
    assert_eq!(number(&report.totals["live_bytes"]), MIB);
    assert!(
        report
            .profile
            .report()
            .contains("The most staging seen was 100 MiB in 100 buffers.")
    );

    rig.finish();
    let report = rig.report();
    assert_eq!(report.other("(wgpu internal) Staging"), None);
    assert_eq!(number(&report.gpu["most_staging"]["bytes"]), 100 * MIB);
}

#[inline(never)]
fn make_and_bind(rig: &Rig) -> wgpu::BindGroup {
    let buffer = rig.device.create_buffer(&rig::storage("bound", 8 * MIB));
    rig.bind(&buffer)
}

#[test]
fn a_buffer_that_only_a_bind_group_keeps_is_retained() {
    let Some(rig) = Rig::vulkan() else { return };
    let bind_group = make_and_bind(&rig);
    rig.finish();
    let report = rig.report();
    let buffer = report.resource("bound");
    assert_eq!(buffer["state"], "retained");
    assert!(function(buffer).ends_with("make_and_bind"), "{buffer:#}");
    let held_by = buffer["held_by"].as_str().unwrap();
    assert!(
        held_by.starts_with("a bind group from") && held_by.contains("Rig::bind"),
        "{held_by}"
    );
    assert_eq!(number(&report.totals["live_bytes"]), 8 * MIB);

    drop(bind_group);
    let report = rig.report();
    assert_eq!(report.resource("bound")["state"], "released");
    assert_eq!(number(&report.totals["live_bytes"]), 0);
    assert_eq!(number(&report.gpu["sweeps"]["releases_found"]), 1);
}

#[test]
fn dropping_every_other_buffer_is_fragmentation_and_no_leak() {
    let Some(rig) = Rig::vulkan() else { return };
    let buffers: Vec<_> = (0..1000).map(|_| rig.buffer("tile", MIB)).collect();
    let kept: Vec<TrackedBuffer> = buffers.into_iter().step_by(2).collect();
    let report = rig.report();
    assert_eq!(number(&report.totals["live_bytes"]), 500 * MIB);
    assert_eq!(number(&report.gpu["states"]["released"]["count"]), 500);
    assert_eq!(number(&report.gpu["states"]["retained"]["count"]), 0);

    let truth = rig.device.generate_allocator_report().unwrap();
    let (latest, gaps) = (
        &report.gpu["latest"],
        &report.gpu["latest"]["fragmentation"],
    );
    assert_eq!(
        number(&latest["reserved_bytes"]),
        truth.total_reserved_bytes
    );
    assert_eq!(
        number(&gaps["free_bytes"]),
        truth.total_reserved_bytes - truth.total_allocated_bytes
    );
    assert!((495..520).contains(&number(&gaps["holes"])), "{gaps:#}");
    assert!(
        (490 * MIB..=501 * MIB).contains(&number(&gaps["stranded_bytes"])),
        "{gaps:#}"
    );
    assert_eq!(number(&latest["tracked"]["count"]), kept.len() as u64);
}

#[test]
fn the_few_buffers_that_pin_a_block_are_named() {
    let Some(rig) = Rig::vulkan() else { return };
    let buffers: Vec<_> = (0..200).map(|_| rig.buffer("survivor", 4 * MIB)).collect();
    let _kept: Vec<TrackedBuffer> = buffers.into_iter().step_by(20).collect();
    let report = rig.report();
    let blocks = rows(&report.gpu["latest"]["fragmentation"]["pinned_blocks"]);
    assert!(blocks.len() >= 2, "{blocks:#?}");
    let pin = &blocks[0]["pins"][0];
    assert_eq!(pin["label"], "survivor");
    assert!(function(pin).ends_with("Rig::buffer"));
}

#[test]
fn one_buffer_made_and_dropped_many_times_peaks_at_one() {
    let Some(rig) = Rig::vulkan() else { return };
    let plain = rig.device.to_plain();
    for _ in 0..10_000 {
        drop(rig.buffer("scratch", MIB));
    }
    for _ in 0..10_000 {
        drop(plain.create_buffer(&rig::storage("bare scratch", MIB)));
    }
    let report = rig.report();
    assert_eq!(number(&report.totals["peak_bytes"]), MIB);
    assert_eq!(number(&report.totals["allocations"]), 20_000);
    assert_eq!(number(&report.gpu["states"]["released"]["count"]), 20_000);
    assert!(
        report
            .profile
            .report()
            .contains("lists 2000 of its 20000 resources")
    );
}
