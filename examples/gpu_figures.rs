//! Why does `nvidia-smi` show more than my buffers? Prints each layer's figure, state by state.
//!
//!     cargo run --example gpu_figures --features gpu-examples

use std::error::Error;
use std::process::Command;

use memprof::wgpu_30::TrackedDevice;
use wgpu::BufferUsages;
use wgpu30 as wgpu;

#[global_allocator]
static ALLOC: memprof::Allocator = memprof::Allocator::system();

const MIB: u64 = 1 << 20;

fn main() -> Result<(), Box<dyn Error>> {
    let before = nvidia_smi_mib();
    let options = wgpu::RequestAdapterOptions {
        power_preference: wgpu::PowerPreference::HighPerformance,
        ..Default::default()
    };
    let adapter = pollster::block_on(wgpu::Instance::default().request_adapter(&options))?;
    let (device, queue) = pollster::block_on(adapter.request_device(&Default::default()))?;
    let device = TrackedDevice::new(device);
    let queue = device.track_queue(queue);
    let buffers = |count, usage| -> Vec<_> {
        let descriptor = wgpu::BufferDescriptor {
            label: Some("tile"),
            size: MIB,
            usage: usage | BufferUsages::COPY_DST,
            mapped_at_creation: false,
        };
        (0..count)
            .map(|_| device.create_buffer(&descriptor))
            .collect()
    };

    println!("{}, in MiB\n", adapter.get_info().name);
    println!("| State | Requested | Allocated | Reserved | Driver's usage | `nvidia-smi` |");
    println!("|---|--:|--:|--:|--:|--:|");
    let row = |state: &str| print_row(state, &device, before);
    row("idle");
    let tiles = buffers(1000, BufferUsages::STORAGE);
    row("1,000 buffers of 1 MiB");
    let tiles: Vec<_> = tiles.into_iter().step_by(2).collect();
    row("every other one dropped");
    for tile in &tiles[..100] {
        queue.write_buffer(tile, 0, &vec![1; MIB as usize]);
    }
    row("100 writes of 1 MiB, not submitted");
    queue.submit([]);
    device.poll(wgpu::PollType::wait_indefinitely())?;
    row("submitted and polled");
    let mappable = buffers(300, BufferUsages::MAP_READ);
    row("300 MiB of `MAP_READ` more");
    drop((tiles, mappable));
    row("all dropped");
    Ok(())
}

fn print_row(state: &str, device: &TrackedDevice, before: Option<u64>) {
    let Some(memory) = device.memory() else {
        return;
    };
    let rise = nvidia_smi_mib()
        .zip(before)
        .map(|(now, before)| now.saturating_sub(before) * MIB);
    let figures = [
        Some(memory.live_bytes + memory.retained_bytes),
        memory.allocated_bytes,
        memory.reserved_bytes,
        memory.driver_usage_bytes,
        rise,
    ];
    let cell = |bytes: Option<u64>| {
        bytes.map_or("-".into(), |it| format!("{:.1}", it as f64 / MIB as f64))
    };
    println!("| {state} | {} |", figures.map(cell).join(" | "));
}

/// What all processes use of the first NVIDIA GPU.
fn nvidia_smi_mib() -> Option<u64> {
    let query = ["--query-gpu=memory.used", "--format=csv,noheader,nounits"];
    let output = Command::new("nvidia-smi").args(query).output().ok()?;
    String::from_utf8(output.stdout)
        .ok()?
        .lines()
        .next()?
        .trim()
        .parse()
        .ok()
}
