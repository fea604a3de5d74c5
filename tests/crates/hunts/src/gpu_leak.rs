//! Three callers of one helper each leak 60 textures of 1 MiB: `history` in a list, `view` behind
//! views, and `bind` behind bind groups. `mixed` is all three.
//!
//! `base` adds a texture that stays, `resize` makes the later ones four times as large,
//! `checkpoints` marks the steps, and `devicefirst` drops the device before the resources.

use wgpu30 as wgpu;

use crate::{Hunt, pause};

fn make(device: &wgpu::Device, label: &str, height: u32) -> wgpu::Texture {
    device.create_texture(&wgpu::TextureDescriptor {
        label: Some(label),
        size: wgpu::Extent3d { width: 512, height, depth_or_array_layers: 1 },
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format: wgpu::TextureFormat::Rgba8Unorm,
        usage: wgpu::TextureUsages::TEXTURE_BINDING,
        view_formats: &[],
    })
}

fn view(texture: &wgpu::Texture) -> wgpu::TextureView {
    texture.create_view(&Default::default())
}

fn bind(device: &wgpu::Device, texture: &wgpu::Texture) -> wgpu::BindGroup {
    let ty = wgpu::BindingType::Texture {
        sample_type: Default::default(),
        view_dimension: Default::default(),
        multisampled: false,
    };
    let visibility = wgpu::ShaderStages::FRAGMENT;
    let layout = device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
        label: None,
        entries: &[wgpu::BindGroupLayoutEntry { binding: 0, visibility, ty, count: None }],
    });
    let view = texture.create_view(&Default::default());
    let resource = wgpu::BindingResource::TextureView(&view);
    device.create_bind_group(&wgpu::BindGroupDescriptor {
        label: Some("cached group"),
        layout: &layout,
        entries: &[wgpu::BindGroupEntry { binding: 0, resource }],
    })
}

pub fn run(hunt: &Hunt) {
    let instance = memprof::wgpu_30::track_instance(wgpu::Instance::default());
    let adapter = pollster::block_on(instance.request_adapter(&Default::default())).unwrap();
    let (device, queue) = pollster::block_on(adapter.request_device(&Default::default())).unwrap();
    let is_on = |word: &str| hunt.arguments.iter().any(|it| it == word);
    let _base = is_on("base").then(|| make(&device, "long-lived", 8192));
    let (mut history, mut views, mut groups) = (vec![], vec![], vec![]);
    for step in 0..60 {
        let height = if is_on("resize") && step >= 30 { 2048 } else { 512 };
        let leaks = |kind| (is_on(kind) || is_on("mixed")) && !hunt.mended;
        if leaks("history") || hunt.mended && step == 0 {
            history.push(make(&device, "history", height));
        }
        if leaks("view") {
            views.push(view(&make(&device, "view", height)));
        }
        if leaks("bind") {
            groups.push(bind(&device, &make(&device, "bind", height)));
        }
        queue.submit([]);
        device.poll(wgpu::PollType::wait_indefinitely()).unwrap();
        if is_on("checkpoints") {
            memprof::checkpoint(format!("step {step}"));
        }
        pause(30);
    }
    if is_on("devicefirst") {
        drop((queue, device));
    }
    hunt.end();
}
