//! Transfers, for each resource and site.

use serde_json::{Value, json};

use super::rig::{self, Rig, function, number, rows};
use crate::wgpu;

#[inline(never)]
fn write_at(rig: &Rig, buffer: &wgpu::Buffer, offsets: impl Iterator<Item = u64>) {
    for offset in offsets {
        rig.queue.write_buffer(buffer, offset, &[1; 64]);
    }
}

fn amount(count: u64, bytes: u64) -> Value {
    json!({ "count": count, "bytes": bytes })
}

#[test]
fn bytes_counts_and_patterns_are_kept_for_resources_and_sites() {
    let rig = Rig::noop();
    let [line, comb, noise] = ["line", "comb", "noise"].map(|label| rig.buffer(label, 1 << 16));
    write_at(&rig, &line, (0..20).map(|step| step * 64));
    write_at(&rig, &comb, (0..20).map(|step| step * 256));
    write_at(&rig, &noise, (1..21).map(|step| step * step * 128));
    let host = rig.device.create_buffer(&wgpu::BufferDescriptor {
        usage: wgpu::BufferUsages::MAP_READ | wgpu::BufferUsages::COPY_DST,
        ..rig::storage("host", 1 << 16)
    });
    let order = wgpu::util::TextureDataOrder::LayerMajor;
    let texture = rig.device.create_texture_with_data(
        &rig.queue,
        &rig::square("image", 64),
        order,
        &[0; 1 << 14],
    );
    let mut encoder = rig.device.create_command_encoder(&Default::default());
    rig.queue
        .copy_buffer_to_buffer(&mut encoder, &line, 0, &host, 0, 640);
    rig.queue
        .copy_buffer_to_buffer(&mut encoder, &comb, 1024, &noise, 0, None);
    let layout = wgpu::TexelCopyBufferLayout {
        bytes_per_row: Some(256),
        ..Default::default()
    };
    let into_host = wgpu::TexelCopyBufferInfo {
        buffer: &host,
        layout,
    };
    rig.queue.copy_texture_to_buffer(
        &mut encoder,
        texture.as_image_copy(),
        into_host,
        texture.size(),
    );
    rig.queue.submit([encoder.finish()]);

    let report = rig.report();
    let traffic = |label| &report.resource(label)["traffic"];
    assert_eq!(
        ["line", "comb", "noise"].map(|label| &traffic(label)["pattern"]),
        ["sequential", "strided", "scattered"]
    );
    assert_eq!(traffic("line")["uploaded"], amount(20, 1280));
    assert_eq!(traffic("line")["read_back"], amount(1, 640));
    assert_eq!(traffic("line")["read_write_ratio"], 0.5);
    assert_eq!(traffic("comb")["copied_out"], amount(1, (1 << 16) - 1024));
    assert_eq!(traffic("noise")["copied_in"], traffic("comb")["copied_out"]);
    assert_eq!(traffic("image")["uploaded"], amount(1, 1 << 14));
    assert_eq!(traffic("image")["read_back"], amount(1, 1 << 14));
    let writer = rows(&report.gpu["transfers"])
        .iter()
        .find(|row| function(row).ends_with("write_at"))
        .unwrap();
    assert_eq!(writer["uploaded"], amount(60, 3840));
    assert!(writer["transfers_per_second"].as_f64().unwrap() > 0.0);
    assert_eq!(number(&report.gpu["submissions"]), 1);
}
