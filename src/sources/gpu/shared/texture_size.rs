//! The bytes that a texture's texels take. Safe on any descriptor, valid or not.

use super::wgpu;

/// All mips, layers and samples.
pub(super) fn of_texture(
    format: wgpu::TextureFormat,
    dimension: wgpu::TextureDimension,
    size: wgpu::Extent3d,
    mips: u32,
    samples: u32,
) -> u64 {
    let mut bytes = 0u64;
    for level in 0..mips.min(u32::BITS) {
        let extent = size.mip_level_size(level, dimension);
        bytes = bytes.saturating_add(of_extent(format, wgpu::TextureAspect::All, extent));
    }
    bytes.saturating_mul(samples.into())
}

pub(super) fn of_descriptor(desc: &wgpu::TextureDescriptor<'_>) -> u64 {
    of_texture(
        desc.format,
        desc.dimension,
        desc.size,
        desc.mip_level_count,
        desc.sample_count,
    )
}

pub(super) fn of_copy(end: &wgpu::TexelCopyTextureInfo<'_>, extent: wgpu::Extent3d) -> u64 {
    of_extent(end.texture.format(), end.aspect, extent)
}

fn of_extent(
    format: wgpu::TextureFormat,
    aspect: wgpu::TextureAspect,
    extent: wgpu::Extent3d,
) -> u64 {
    use wgpu::TextureAspect::{All, Plane0, Plane1, Plane2};

    if let (Some(planes), All) = (format.planes(), aspect) {
        let plane_bytes = |(plane, aspect)| {
            let (across, down) = format.subsampling_factors(Some(plane));
            let extent = wgpu::Extent3d {
                width: extent.width / across,
                height: extent.height / down,
                ..extent
            };
            of_extent(format, aspect, extent)
        };
        let planes = (0..planes).zip([Plane0, Plane1, Plane2]);
        return planes.map(plane_bytes).fold(0, u64::saturating_add);
    }
    let format = format.aspect_specific_format(aspect).unwrap_or(format);
    let (block_width, block_height) = format.block_dimensions();
    let block_bytes = format.theoretical_memory_footprint(wgpu::Extent3d::default());
    let counts = [
        extent.width.div_ceil(block_width),
        extent.height.div_ceil(block_height),
        extent.depth_or_array_layers,
    ];
    counts
        .into_iter()
        .map(u64::from)
        .fold(block_bytes, u64::saturating_mul)
}
