//! The suite on wgpu 31.

use memprof::wgpu_31 as tracked;
use wgpu31 as wgpu;

const WGPU_VERSION: u32 = 31;

#[global_allocator]
static ALLOC: memprof::Allocator = memprof::Allocator::system().no_report();

mod suite;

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
        texture_binding_view_dimension: None,
    }
}
