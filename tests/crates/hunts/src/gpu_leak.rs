//! Three callers of one helper each leak 60 textures of 1 MiB: in a list, behind views, and behind
//! bind groups.

use wgpu30 as wgpu;

use crate::{Hunt, pause};

fn make(device: &wgpu::Device, label: &str) -> wgpu::Texture {
    device.create_texture(&wgpu::TextureDescriptor {
        label: Some(label),
        size: wgpu::Extent3d { width: 512, height: 512, depth_or_array_layers: 1 },
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format: wgpu::TextureFormat::Rgba8Unorm,
        usage: wgpu::TextureUsages::TEXTURE_BINDING,
        view_formats: &[],
    })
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
    let (mut history, mut views, mut groups) = (vec![], vec![], vec![]);
    let mut kept = Vec::new();
    for step in 0..60 {
        if !hunt.mended {
            history.push(make(&device, "history"));
            views.push(make(&device, "view").create_view(&Default::default()));
            groups.push(bind(&device, &make(&device, "bind")));
        } else if step == 0 {
            kept.extend(["history", "view", "bind"].map(|label| make(&device, label)));
        }
        queue.submit([]);
        device.poll(wgpu::PollType::wait_indefinitely()).unwrap();
        pause(30);
    }
    hunt.end();
}
