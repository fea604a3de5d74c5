//! The suite on wgpu 30.

use memprof::wgpu_30 as tracked;
use wgpu30 as wgpu;

const WGPU_VERSION: u32 = 30;

#[global_allocator]
static ALLOC: memprof::Allocator = memprof::Allocator::system().no_report();

mod suite;
#[path = "suite/egui.rs"]
mod with_egui;

fn texture_descriptor(
    label: &str,
    size: wgpu::Extent3d,
    usage: wgpu::TextureUsages,
) -> wgpu::TextureDescriptor<'_> {
    wgpu::TextureDescriptor {
        label: Some(label),
        size,
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format: wgpu::TextureFormat::Rgba8Unorm,
        usage,
        view_formats: &[],
    }
}
