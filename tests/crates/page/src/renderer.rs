//! GPU memory with holes in it, a buffer that outlives its drop, and a label that looks like markup.

use memprof::wgpu_30::{TrackedBuffer, TrackedDevice};
use wgpu30 as wgpu;

const MIB: u64 = 1 << 20;

/// Prints `no adapter` where Vulkan has none.
pub fn run() {
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor {
        backends: wgpu::Backends::VULKAN,
        flags: wgpu::InstanceFlags::empty(),
        ..wgpu::InstanceDescriptor::new_without_display_handle()
    });
    let Ok(adapter) = pollster::block_on(instance.request_adapter(&Default::default())) else {
        return println!("no adapter");
    };
    let (device, queue) = pollster::block_on(adapter.request_device(&Default::default())).unwrap();
    let device = TrackedDevice::new(device);
    let queue = device.track_queue(queue);

    let mut meshes = Vec::new();
    for _ in 0..24 {
        let mesh = device.create_buffer(&storage("mesh", 4 * MIB));
        queue.write_buffer(&mesh, 0, &[1; 4096]);
        queue.submit([]);
        meshes.push(Some(mesh));
        std::thread::sleep(std::time::Duration::from_millis(5));
    }
    let shadows = shadow_map(&device);
    let bare_clone = wgpu::Buffer::clone(&shadows);
    memprof::checkpoint("level loaded");
    drop(shadows);
    meshes.iter_mut().step_by(2).for_each(|mesh| *mesh = None);
    device.poll(wgpu::PollType::wait_indefinitely()).unwrap();
    std::thread::sleep(std::time::Duration::from_millis(200));
    std::mem::forget((meshes, bare_clone, device, queue));
}

fn shadow_map(device: &TrackedDevice) -> TrackedBuffer {
    device.create_buffer(&storage(&crate::names::named("label"), 16 * MIB))
}

fn storage(label: &str, size: u64) -> wgpu::BufferDescriptor<'_> {
    wgpu::BufferDescriptor {
        label: Some(label),
        size,
        usage: wgpu::BufferUsages::STORAGE | wgpu::BufferUsages::COPY_DST,
        mapped_at_creation: false,
    }
}
