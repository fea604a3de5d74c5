//! The states of a resource, with each kind of evidence, and adoption.

use super::rig::{self, MIB, Rig, number};
use crate::tracked::TrackedDevice;
use crate::{WGPU_VERSION, wgpu};

#[test]
fn destroy_releases_whatever_holds_the_buffer_unless_work_does() {
    let Some(rig) = Rig::vulkan() else { return };
    let (bound, written) = (rig.buffer("bound", MIB), rig.buffer("written", 2 * MIB));
    let _bind_group = rig.bind(&bound);
    rig.queue.write_buffer(&written, 0, &[1; 4]);
    bound.destroy();
    written.destroy();
    assert_eq!(rig.live_and_retained(), (0, 2 * MIB));
    assert_eq!(
        rig.report().resource("written")["held_by"],
        "an upload that was not submitted"
    );
    rig.finish();
    assert_eq!(rig.live_and_retained(), (0, 0));
}

#[test]
fn a_resource_has_its_scope_thread_kind_and_usage() {
    let rig = Rig::noop();
    let make = |label, usage| {
        let _scope = memprof::scope("materials");
        rig.device.create_buffer(&wgpu::BufferDescriptor {
            usage,
            ..rig::storage(label, 256)
        })
    };
    let _buffers = [
        make(
            "<a>\n\"; 网",
            wgpu::BufferUsages::UNIFORM | wgpu::BufferUsages::COPY_DST,
        ),
        make("b", wgpu::BufferUsages::MAP_READ),
        make("c", wgpu::BufferUsages::VERTEX),
    ];
    let report = rig.report();
    let uniform = report.resource("<a>\n\"; 网");
    assert_eq!(
        [&uniform["kind"], &uniform["usage"]],
        ["uniform", "COPY_DST | UNIFORM"]
    );
    assert_eq!(uniform["scope"], "materials");
    assert!(uniform["thread"].is_string() && uniform["age_ns"].is_u64());
    assert_eq!(
        [&report.resource("b")["kind"], &report.resource("c")["kind"]],
        ["mappable", "device-local"]
    );
    assert!(report.profile.report().contains(r#"<a>\n"; 网"#));
    assert!(report.gpu["latest"]["allocated_bytes"].is_null());
}

#[test]
fn the_noop_backends_heap_blocks_are_not_counted_twice() {
    let rig = Rig::noop();
    let (_buffer, usage) = memprof::measure(|| rig.buffer("large", 8 * MIB));
    assert!(usage.allocated_bytes < MIB, "{usage:?}");
    assert_eq!(
        usage
            .domain(rig.device.domain().unwrap())
            .unwrap()
            .allocated_bytes,
        8 * MIB
    );
}

/// The states of a buffer that was dropped alone, and of one that a bind group holds.
fn after_drops(rig: &Rig) -> [String; 2] {
    drop(rig.buffer("alone", MIB));
    let _bind_group = rig.bind(&rig.buffer("bound", MIB));
    let report = rig.report();
    ["alone", "bound"].map(|label| report.resource(label)["state"].as_str().unwrap().to_owned())
}

#[test]
fn where_a_release_cannot_be_seen_the_handle_is_only_dropped() {
    match WGPU_VERSION {
        30 => assert_eq!(
            after_drops(&Rig::noop()),
            ["handle-dropped", "handle-dropped"]
        ),
        _ => assert_eq!(after_drops(&Rig::noop()), ["released", "retained"]),
    }
    let instance = rig::instance(wgpu::InstanceFlags::DISCARD_HAL_LABELS);
    let Some(unlabelled) = rig::open(&instance, wgpu::Features::empty()).map(Rig::new) else {
        return;
    };
    match WGPU_VERSION {
        30 => assert_eq!(after_drops(&unlabelled), ["released", "handle-dropped"]),
        _ => assert_eq!(after_drops(&unlabelled), ["released", "retained"]),
    }
    assert_eq!(unlabelled.memory().staging_bytes, None);
}

#[test]
fn adoption_counts_once() {
    let Some(rig) = Rig::vulkan() else { return };
    let foreign = wgpu::Device::create_buffer(&rig.device, &rig::storage("foreign", MIB));
    let foreign_texture = wgpu::Device::create_texture(&rig.device, &rig::square("picture", 512));
    assert_eq!(
        number(&rig.report().other("foreign").unwrap()["bytes"]) / 1024,
        MIB / 1024
    );

    let again = TrackedDevice::new(wgpu::Device::clone(&rig.device));
    assert_eq!(again.domain(), rig.device.domain());
    let (first, second) = (
        rig.device.adopt_buffer(foreign.clone()),
        again.adopt_buffer(foreign),
    );
    let texture = rig.device.adopt_texture(foreign_texture);
    let own = rig.buffer("own", 2 * MIB);
    let bare = wgpu::Buffer::clone(&own);
    drop(own);
    assert_eq!(rig.live_and_retained(), (2 * MIB, 2 * MIB));
    let own = rig.device.adopt_buffer(bare);
    drop(first);
    let report = rig.report();
    assert_eq!(number(&report.totals["allocations"]), 3);
    assert_eq!(
        (report.other("foreign"), report.other("picture")),
        (None, None)
    );
    assert_eq!(rig.live_and_retained(), (4 * MIB, 0));

    drop((second, own, texture));
    assert_eq!(number(&rig.report().gpu["states"]["released"]["count"]), 3);
}

#[test]
fn a_dropped_device_keeps_its_fullest_reading() {
    let Some(rig) = Rig::vulkan() else { return };
    let domain = rig.device.domain().unwrap().to_owned();
    let name = rig.device.adapter_info().name;
    drop([(); 5].map(|()| rig.buffer("brief", MIB)));
    drop(rig);
    let report = rig::Report::of(&domain);
    assert_eq!(report.gpu["dropped"], true);
    assert_eq!(report.gpu["adapter"]["name"], name.as_str());
    assert_eq!(number(&report.gpu["fullest"]["requested_bytes"]), 5 * MIB);
}
