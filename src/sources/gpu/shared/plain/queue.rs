//! The backend behind a plain queue.

use std::sync::Arc;

use super::super::link::Link;
use super::super::resource::{buffer_end, texture_end};
use super::super::texture_size;
use super::wgpu;
use crate::sources::gpu::track::traffic::Route;
use wgpu::custom::*;

#[derive(Debug)]
struct PlainQueue {
    inner: DispatchQueue,
    link: Arc<Link>,
}

pub(super) fn wrap(inner: DispatchQueue, link: Arc<Link>) -> DispatchQueue {
    DispatchQueue::custom(PlainQueue { inner, link })
}

/// Whether a queue is one of these, and so must not be counted from outside too.
pub(in super::super) fn counts_itself(queue: &wgpu::Queue) -> bool {
    queue.as_custom::<PlainQueue>().is_some()
}

impl QueueInterface for PlainQueue {
    fn write_buffer(&self, buffer: &DispatchBuffer, offset: u64, data: &[u8]) {
        let route = Route::Upload(buffer_end(buffer, offset));
        self.link.upload(route, data.len() as u64, || {
            self.inner.write_buffer(buffer, offset, data)
        });
    }

    /// The first step of `write_buffer_with`, and the only one that has the whole request.
    fn validate_write_buffer(
        &self,
        buffer: &DispatchBuffer,
        offset: u64,
        size: wgpu::BufferSize,
    ) -> Option<()> {
        self.inner.validate_write_buffer(buffer, offset, size)?;
        self.link
            .tracker
            .transfer(Route::Upload(buffer_end(buffer, offset)), size.get());
        Some(())
    }

    fn create_staging_buffer(&self, size: wgpu::BufferSize) -> Option<DispatchQueueWriteBuffer> {
        self.link.call(|| self.inner.create_staging_buffer(size))
    }

    fn write_texture(
        &self,
        texture: wgpu::TexelCopyTextureInfo<'_>,
        data: &[u8],
        layout: wgpu::TexelCopyBufferLayout,
        size: wgpu::Extent3d,
    ) {
        let route = Route::Upload(texture_end(texture.texture));
        let bytes = texture_size::of_copy(&texture, size);
        self.link.upload(route, bytes, || {
            self.inner.write_texture(texture, data, layout, size)
        });
    }

    fn submit(
        &self,
        command_buffers: &mut dyn Iterator<Item = DispatchCommandBuffer>,
    ) -> super::super::version::Submission<u64> {
        self.link.submit(|| self.inner.submit(command_buffers))
    }

    forward! {
        fn get_timestamp_period() -> f32;
        fn on_submitted_work_done(callback: BoxSubmittedWorkDoneCallback);
        fn compact_blas(blas: &DispatchBlas) -> (Option<u64>, DispatchBlas);
        fn present(detail: &DispatchSurfaceOutputDetail);
    }
    methods_of_this_version!(PlainQueue);
}
