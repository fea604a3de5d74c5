//! Code that takes plain wgpu objects: watching a device, and the tracked instance.

use super::rig::{self, MIB, Report, Rig, function, number, rows};
use crate::{tracked, wgpu};

#[test]
fn a_watched_device_is_reported_by_label_and_is_not_kept_alive() {
    let Some((device, queue)) = rig::plain_vulkan() else {
        return;
    };
    tracked::watch(&device);
    let buffers = [(); 3].map(|()| device.create_buffer(&rig::storage("watched mesh", MIB)));
    let has_mesh = |gpu: &serde_json::Value| gpu["fullest"].to_string().contains("watched mesh");
    let report = Report::from_profile(memprof::snapshot(), has_mesh);
    let meshes = report.other("watched mesh").unwrap();
    assert_eq!(
        (number(&meshes["count"]), number(&meshes["bytes"]) / 1024),
        (3, 3 * MIB / 1024)
    );
    for absent in [
        &report.totals["live_bytes"],
        &report.totals["peak_bytes"],
        &report.gpu["states"],
    ] {
        assert!(absent.is_null());
    }
    assert_eq!(report.gpu["dropped"], false);

    drop((buffers, queue, device));
    assert_eq!(
        Report::from_profile(memprof::snapshot(), has_mesh).gpu["dropped"],
        true
    );
}

#[inline(never)]
fn library_code(device: &wgpu::Device, queue: &wgpu::Queue) -> (wgpu::Buffer, wgpu::Texture) {
    let buffer = device.create_buffer(&rig::storage("theirs", MIB));
    queue.write_buffer(&buffer, 0, &[5; 256]);
    let size = wgpu::BufferSize::new(64).unwrap();
    queue
        .write_buffer_with(&buffer, 256, size)
        .unwrap()
        .copy_from_slice(&[6; 64]);
    (
        buffer,
        device.create_texture(&rig::square("their image", 512)),
    )
}

#[test]
fn everything_from_a_tracked_instance_is_recorded_once() {
    let instance = tracked::track_instance(tracked::track_instance(rig::instance(
        wgpu::InstanceFlags::empty(),
    )));
    let Some((device, queue)) = rig::open(&instance, wgpu::Features::empty()) else {
        return;
    };
    assert!(!pollster::block_on(instance.enumerate_adapters(wgpu::Backends::all())).is_empty());
    let (buffer, texture) = library_code(&device, &queue);

    tracked::watch(&device);
    let rig = Rig::new((device, queue));
    let own = rig.buffer("own", 2 * MIB);
    rig.queue.write_buffer(&own, 0, &[1; 8]);
    let typed = tracked::GpuBuffer::<u8>::adopt(&rig.device, buffer, 320).unwrap();
    assert_eq!(
        typed.view(254..258).unwrap().read(&rig.queue).unwrap(),
        [5, 5, 6, 6]
    );

    let report = rig.report();
    assert_eq!(number(&report.totals["live_bytes"]), 4 * MIB);
    assert!(function(report.resource("theirs")).ends_with("library_code"));
    assert_eq!(
        number(&report.resource("theirs")["traffic"]["uploaded"]["bytes"]),
        320
    );
    assert_eq!(
        number(&report.resource("own")["traffic"]["uploaded"]["count"]),
        1
    );
    assert_eq!(number(&report.gpu["submissions"]), 1);
    assert!(
        rows(&report.gpu["latest"]["others"])
            .iter()
            .all(|row| row["owner"] != "untracked")
    );

    drop((typed, texture, own));
    assert_eq!(rig.live_and_retained(), (0, 0));
}
