//! Unmodified egui-wgpu, which uses wgpu 30, through the plain device.

use crate::suite::rig::{self, Rig, number};
use crate::tracked::GpuBuffer;
use crate::wgpu;

const SIDE: u32 = 256;

/// Draws with `device`, and reads the pixels back with the rig.
fn draw(rig: &Rig, device: &wgpu::Device) -> Vec<u32> {
    let context = egui::Context::default();
    let input = egui::RawInput {
        screen_rect: Some(egui::Rect::from_min_size(
            egui::Pos2::ZERO,
            egui::Vec2::splat(SIDE as f32),
        )),
        ..Default::default()
    };
    let mut output = context.run_ui(input, |ui| {
        ui.heading("Who holds the memory?");
        let _ = ui.button("Find out");
    });
    let shapes = context.tessellate(output.shapes, 1.0);
    let screen = egui_wgpu::ScreenDescriptor {
        size_in_pixels: [SIDE; 2],
        pixels_per_point: 1.0,
    };
    let target = device.create_texture(&wgpu::TextureDescriptor {
        usage: wgpu::TextureUsages::RENDER_ATTACHMENT | wgpu::TextureUsages::COPY_SRC,
        ..rig::square("target", SIDE)
    });

    let mut renderer = egui_wgpu::Renderer::new(device, target.format(), Default::default());
    for (id, deltas) in &output.textures_delta.set {
        deltas
            .iter()
            .for_each(|delta| renderer.update_texture(device, &rig.queue, *id, delta));
    }
    output.textures_delta.clear();
    let mut encoder = device.create_command_encoder(&Default::default());
    renderer.update_buffers(device, &rig.queue, &mut encoder, &shapes, &screen);
    let pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
        color_attachments: &[Some(wgpu::RenderPassColorAttachment {
            view: &target.create_view(&Default::default()),
            depth_slice: None,
            resolve_target: None,
            ops: Default::default(),
        })],
        ..Default::default()
    });
    renderer.render(&mut pass.forget_lifetime(), &shapes, &screen);

    let pixels = GpuBuffer::host_visible(&rig.device, "pixels", (SIDE * SIDE) as usize).unwrap();
    let destination = wgpu::TexelCopyBufferInfo {
        buffer: pixels.buffer(),
        layout: wgpu::TexelCopyBufferLayout {
            bytes_per_row: Some(SIDE * 4),
            ..Default::default()
        },
    };
    encoder.copy_texture_to_buffer(target.as_image_copy(), destination, target.size());
    rig.queue.submit([encoder.finish()]);
    pixels.read(&rig.queue).unwrap()
}

#[test]
fn egui_draws_the_same_pixels_and_is_named_in_the_flamegraph() {
    let Some(rig) = Rig::vulkan() else { return };
    let expected = draw(&rig, &rig.device);
    assert!(expected.iter().filter(|&&pixel| pixel != 0).count() > 1000);
    assert_eq!(number(&rig.report().totals["allocations"]), 1);
    assert!(draw(&rig, &rig.device.to_plain()) == expected);

    let report = rig.report();
    let site = &report.resource("egui_vertex_buffer")["site"];
    assert!(
        site["via"]["function"]
            .as_str()
            .unwrap()
            .starts_with("egui_wgpu::"),
        "{site}"
    );
    let view = memprof::View::new().domain(rig.device.domain().unwrap());
    let flamegraph = report.profile.flamegraph(&view).unwrap();
    for function in [
        "egui_wgpu::renderer::Renderer::update_texture",
        "egui_wgpu::renderer::Renderer::new",
    ] {
        assert!(flamegraph.contains(function), "{function}");
    }
    assert_eq!(rig.live_and_retained(), (0, 0));
}

#[test]
fn a_small_texture_that_a_library_makes_in_each_frame_is_no_finding() {
    let Some(rig) = Rig::vulkan() else { return };
    let (device, format) = (rig.device.to_plain(), wgpu::TextureFormat::Rgba8Unorm);
    let mut renderer = egui_wgpu::Renderer::new(&device, format, Default::default());
    let image = egui::ColorImage::filled([16, 16], egui::Color32::RED);
    let delta = egui::epaint::ImageDelta::full(image, Default::default());
    for _ in 0..100 {
        renderer.update_texture(&device, &rig.queue, egui::TextureId::Managed(1), &delta);
        rig.queue.submit([]);
        device.poll(wgpu::PollType::wait_indefinitely()).unwrap();
    }
    let report = rig.report();
    assert!(number(&report.totals["allocations"]) >= 100);
    let findings = report.profile.findings();
    let mut on_device = findings
        .iter()
        .filter(|it| Some(it.domain()) == rig.device.domain());
    assert!(on_device.next().is_none(), "{findings:#?}");
}
