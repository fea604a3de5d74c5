//! What does memprof show? Host allocations, an annotated function and GPU buffers.
//!
//!     cargo run --example quickstart --features gpu-examples

use std::collections::HashMap;
use std::error::Error;

use memprof::wgpu_30::{TrackedBuffer, TrackedDevice, TrackedQueue};
use wgpu30 as wgpu;

#[global_allocator]
static ALLOC: memprof::Allocator = memprof::Allocator::system();

const SIDE: usize = 512;

fn main() -> Result<(), Box<dyn Error>> {
    let (device, queue) = open_gpu()?;
    let device = TrackedDevice::new(device);
    let queue = device.track_queue(queue);

    let tiles: Vec<_> = (0..12).map(generate_tile).collect();
    let names = name_peaks(&tiles);
    let meshes: Vec<_> = tiles
        .iter()
        .map(|tile| upload_tile(&device, &queue, tile))
        .collect();
    let _shadows = shadow_map(&device);
    queue.submit([]);
    device.poll(wgpu::PollType::wait_indefinitely())?;

    println!(
        "{} tiles on the GPU, {} named peaks",
        meshes.len(),
        names.len()
    );
    Ok(())
}

/// The attribute makes each call a scope, with figures of its own.
#[memprof::track_mem]
fn generate_tile(seed: usize) -> Vec<f32> {
    let mut heights = Vec::new();
    for at in 0..SIDE * SIDE {
        let (x, y) = ((at % SIDE + seed * SIDE) as f32, (at / SIDE) as f32);
        heights.push((x / 23.0).sin() * (y / 17.0).cos());
    }
    heights
}

fn name_peaks(tiles: &[Vec<f32>]) -> HashMap<String, f32> {
    let mut names = HashMap::new();
    for (tile, heights) in tiles.iter().enumerate() {
        for (at, &height) in heights.iter().enumerate() {
            if height > 0.96 {
                names.insert(format!("peak {at} of tile {tile}"), height);
            }
        }
    }
    names
}

fn upload_tile(device: &TrackedDevice, queue: &TrackedQueue, heights: &[f32]) -> TrackedBuffer {
    let bytes: &[u8] = bytemuck::cast_slice(heights);
    let buffer = device.create_buffer(&wgpu::BufferDescriptor {
        label: Some("tile"),
        size: bytes.len() as u64,
        usage: wgpu::BufferUsages::VERTEX | wgpu::BufferUsages::COPY_DST,
        mapped_at_creation: false,
    });
    queue.write_buffer(&buffer, 0, bytes);
    buffer
}

fn shadow_map(device: &TrackedDevice) -> TrackedBuffer {
    device.create_buffer(&wgpu::BufferDescriptor {
        label: Some("shadows"),
        size: 4 << 20,
        usage: wgpu::BufferUsages::STORAGE,
        mapped_at_creation: false,
    })
}

fn open_gpu() -> Result<(wgpu::Device, wgpu::Queue), wgpu::RequestDeviceError> {
    let instance = wgpu::Instance::default();
    let descriptor = wgpu::DeviceDescriptor::default();
    match pollster::block_on(instance.request_adapter(&Default::default())) {
        Ok(adapter) => {
            println!("using {}", adapter.get_info().name);
            pollster::block_on(adapter.request_device(&descriptor))
        }
        Err(_) => {
            println!("no GPU adapter was found: using wgpu's noop backend, which draws nothing");
            Ok(wgpu::Device::noop(&descriptor))
        }
    }
}
