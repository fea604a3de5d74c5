//! The tracked queue: uploads and submissions.

use std::ops::Deref;
use std::sync::Arc;

use super::link::Link;
use super::{plain, resource, texture_size, wgpu};
use crate::sources::gpu::track::traffic::Route;

/// A `wgpu::Queue` that counts transfers for each resource and call site.
///
/// It comes from [`TrackedDevice::track_queue`](super::TrackedDevice::track_queue). It knows
/// nothing of what shaders read or write.
#[derive(Clone, Debug)]
pub struct TrackedQueue {
    queue: wgpu::Queue,
    pub(super) device_address: Option<usize>,
    link: Option<Arc<Link>>,
}

impl TrackedQueue {
    pub(super) fn new(
        queue: wgpu::Queue,
        device_address: Option<usize>,
        link: Option<Arc<Link>>,
    ) -> Self {
        Self {
            queue,
            device_address,
            link,
        }
    }

    /// As wgpu's.
    pub fn write_buffer(&self, buffer: &wgpu::Buffer, offset: wgpu::BufferAddress, data: &[u8]) {
        let route = Route::Upload(resource::buffer_end(buffer, offset));
        self.upload(route, data.len() as u64, || {
            self.queue.write_buffer(buffer, offset, data)
        });
    }

    /// As wgpu's.
    #[must_use]
    pub fn write_buffer_with(
        &self,
        buffer: &wgpu::Buffer,
        offset: wgpu::BufferAddress,
        size: wgpu::BufferSize,
    ) -> Option<wgpu::QueueWriteBufferView> {
        let route = Route::Upload(resource::buffer_end(buffer, offset));
        self.upload(route, size.get(), || {
            self.queue.write_buffer_with(buffer, offset, size)
        })
    }

    /// As wgpu's.
    pub fn write_texture(
        &self,
        texture: wgpu::TexelCopyTextureInfo<'_>,
        data: &[u8],
        data_layout: wgpu::TexelCopyBufferLayout,
        size: wgpu::Extent3d,
    ) {
        let route = Route::Upload(resource::texture_end(texture.texture));
        let bytes = texture_size::of_copy(&texture, size);
        self.upload(route, bytes, || {
            self.queue.write_texture(texture, data, data_layout, size)
        });
    }

    /// As wgpu's.
    pub fn submit<I: IntoIterator<Item = wgpu::CommandBuffer>>(
        &self,
        command_buffers: I,
    ) -> super::version::Submission<wgpu::SubmissionIndex> {
        match self.counting_link() {
            Some(link) => link.submit(|| self.queue.submit(command_buffers)),
            None => self.queue.submit(command_buffers),
        }
    }

    /// Counts a transfer that does not go through the queue.
    pub(super) fn count(&self, route: Route, bytes: u64) {
        if let Some(link) = &self.link {
            link.tracker.transfer(route, bytes);
        }
    }

    fn upload<T>(&self, route: Route, bytes: u64, work: impl FnOnce() -> T) -> T {
        match self.counting_link() {
            Some(link) => link.upload(route, bytes, work),
            None => work(),
        }
    }

    fn counting_link(&self) -> Option<&Link> {
        self.link
            .as_deref()
            .filter(|_| !plain::counts_itself(&self.queue))
    }
}

impl Deref for TrackedQueue {
    type Target = wgpu::Queue;

    fn deref(&self) -> &wgpu::Queue {
        &self.queue
    }
}

impl AsRef<wgpu::Queue> for TrackedQueue {
    fn as_ref(&self) -> &wgpu::Queue {
        self
    }
}
