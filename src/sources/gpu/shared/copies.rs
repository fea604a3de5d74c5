//! The tracked queue's copy helpers: each records one command in an encoder, and counts it.

use super::queue::TrackedQueue;
use super::resource::{buffer_end, texture_end};
use super::{texture_size, wgpu};
use crate::sources::gpu::track::traffic::{End, Route};

impl TrackedQueue {
    /// As the encoder's. A copy to a `MAP_READ` buffer counts as a read-back of the source.
    pub fn copy_buffer_to_buffer(
        &self,
        encoder: &mut wgpu::CommandEncoder,
        source: &wgpu::Buffer,
        source_offset: wgpu::BufferAddress,
        destination: &wgpu::Buffer,
        destination_offset: wgpu::BufferAddress,
        copy_size: impl Into<Option<wgpu::BufferAddress>>,
    ) {
        let size = copy_size.into();
        encoder.copy_buffer_to_buffer(source, source_offset, destination, destination_offset, size);
        let route = into_buffer(
            buffer_end(source, source_offset),
            destination,
            destination_offset,
        );
        self.count(
            route,
            size.unwrap_or(source.size().saturating_sub(source_offset)),
        );
    }

    /// As the encoder's. A copy to a `MAP_READ` buffer counts as a read-back of the source.
    pub fn copy_texture_to_buffer(
        &self,
        encoder: &mut wgpu::CommandEncoder,
        source: wgpu::TexelCopyTextureInfo<'_>,
        destination: wgpu::TexelCopyBufferInfo<'_>,
        copy_size: wgpu::Extent3d,
    ) {
        let route = into_buffer(
            texture_end(source.texture),
            destination.buffer,
            destination.layout.offset,
        );
        self.count(route, texture_size::of_copy(&source, copy_size));
        encoder.copy_texture_to_buffer(source, destination, copy_size);
    }

    /// As the encoder's.
    pub fn copy_buffer_to_texture(
        &self,
        encoder: &mut wgpu::CommandEncoder,
        source: wgpu::TexelCopyBufferInfo<'_>,
        destination: wgpu::TexelCopyTextureInfo<'_>,
        copy_size: wgpu::Extent3d,
    ) {
        let (from, to) = (
            buffer_end(source.buffer, source.layout.offset),
            texture_end(destination.texture),
        );
        self.count(
            Route::Copy { from, to },
            texture_size::of_copy(&destination, copy_size),
        );
        encoder.copy_buffer_to_texture(source, destination, copy_size);
    }

    /// As the encoder's.
    pub fn copy_texture_to_texture(
        &self,
        encoder: &mut wgpu::CommandEncoder,
        source: wgpu::TexelCopyTextureInfo<'_>,
        destination: wgpu::TexelCopyTextureInfo<'_>,
        copy_size: wgpu::Extent3d,
    ) {
        let (from, to) = (
            texture_end(source.texture),
            texture_end(destination.texture),
        );
        self.count(
            Route::Copy { from, to },
            texture_size::of_copy(&source, copy_size),
        );
        encoder.copy_texture_to_texture(source, destination, copy_size);
    }
}

fn into_buffer(from: End, destination: &wgpu::Buffer, offset: u64) -> Route {
    let to = buffer_end(destination, offset);
    if destination.usage().contains(wgpu::BufferUsages::MAP_READ) {
        let through = Some(to);
        Route::ReadBack { from, through }
    } else {
        Route::Copy { from, to }
    }
}
