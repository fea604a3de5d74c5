//! The tracked device, and watching a plain one.

use std::ops::Deref;
use std::sync::Arc;

use super::handles::{TrackedBuffer, TrackedTexture};
use super::link::{Link, Request};
use super::queue::TrackedQueue;
use super::resource::{self, Resource};
use super::{GpuMemory, plain, probe, texture_size, wgpu};
use crate::sources::gpu::track::devices::Purpose;
use crate::sources::gpu::track::resource::{Custody, ResourceId, Witness};
use crate::sources::gpu::track::traffic::Route;
use wgpu::util::DeviceExt;

/// Reports a device's memory by label, with its fragmentation, and wraps nothing.
///
/// The device becomes a domain without call stacks. It is not kept alive. This needs wgpu's
/// allocator report, which Vulkan and DX12 have.
pub fn watch(device: &wgpu::Device) {
    if plain::link_of(device).is_none() {
        probe::introduce(device, Purpose::Watch);
    }
}

/// A `wgpu::Device` whose buffers and textures are recorded with their call stacks.
///
/// Each device is a domain: `gpu:0`, `gpu:1` and so on. Wrapping one twice gives the same domain.
/// Where [`Allocator`](crate::Allocator) is not installed or is off, calls only pass through.
#[derive(Clone, Debug)]
pub struct TrackedDevice {
    device: wgpu::Device,
    pub(super) link: Option<Arc<Link>>,
    pub(super) address: Option<usize>,
}

impl TrackedDevice {
    /// Starts tracking a device.
    pub fn new(device: wgpu::Device) -> Self {
        let link = plain::link_of(&device).or_else(|| Link::new(&device));
        let address = probe::address(link.as_ref().map_or(&device, |link| &link.device));
        Self {
            device,
            link,
            address,
        }
    }

    /// Wraps this device's queue, so that transfers are counted.
    pub fn track_queue(&self, queue: wgpu::Queue) -> TrackedQueue {
        TrackedQueue::new(queue, self.address, self.link.clone())
    }

    /// A plain `wgpu::Device` that records what any code makes with it, for libraries.
    ///
    /// Its resources work with the real device and queue. It cannot configure a surface, for which
    /// there is [`track_instance`](super::track_instance), and `as_hal` gives `None` on it.
    pub fn to_plain(&self) -> wgpu::Device {
        match &self.link {
            Some(link) if plain::link_of(&self.device).is_none() => plain::device(link.clone()),
            _ => self.device.clone(),
        }
    }

    /// The name of its domain, such as `gpu:0`. `None` where nothing is recorded.
    pub fn domain(&self) -> Option<&str> {
        Some(&self.link.as_ref()?.tracker.name)
    }

    /// Its memory now. `None` where nothing is recorded.
    ///
    /// This makes a sweep, whose cost grows with the number of resources.
    pub fn memory(&self) -> Option<GpuMemory> {
        Some(self.link.as_ref()?.tracker.memory())
    }

    /// As wgpu's.
    #[must_use]
    pub fn create_buffer(&self, desc: &wgpu::BufferDescriptor<'_>) -> TrackedBuffer {
        let (buffer, tracked) = self.create(desc.label, desc.size, |device, label| {
            device.create_buffer(&wgpu::BufferDescriptor { label, ..*desc })
        });
        TrackedBuffer::new(buffer, tracked)
    }

    /// As that of wgpu's `DeviceExt`. The contents count as an upload.
    #[must_use]
    pub fn create_buffer_init(&self, desc: &wgpu::util::BufferInitDescriptor<'_>) -> TrackedBuffer {
        let bytes = desc.contents.len() as u64;
        let (buffer, tracked) = self.create(desc.label, bytes, |device, label| {
            device.create_buffer_init(&wgpu::util::BufferInitDescriptor { label, ..*desc })
        });
        if tracked.is_some() {
            self.count_upload(&buffer, bytes);
        }
        TrackedBuffer::new(buffer, tracked)
    }

    /// As wgpu's.
    #[must_use]
    pub fn create_texture(&self, desc: &wgpu::TextureDescriptor<'_>) -> TrackedTexture {
        let bytes = texture_size::of_descriptor(desc);
        let (texture, tracked) = self.create(desc.label, bytes, |device, label| {
            device.create_texture(&wgpu::TextureDescriptor { label, ..*desc })
        });
        TrackedTexture::new(texture, tracked)
    }

    /// As that of wgpu's `DeviceExt`. The data count as an upload.
    #[must_use]
    pub fn create_texture_with_data(
        &self,
        queue: &wgpu::Queue,
        desc: &wgpu::TextureDescriptor<'_>,
        order: wgpu::util::TextureDataOrder,
        data: &[u8],
    ) -> TrackedTexture {
        let bytes = texture_size::of_descriptor(desc);
        let (texture, tracked) = self.create(desc.label, bytes, |device, label| {
            let desc = wgpu::TextureDescriptor { label, ..*desc };
            device.create_texture_with_data(queue, &desc, order, data)
        });
        if let Some((link, _)) = tracked.as_ref().filter(|_| !plain::counts_itself(queue)) {
            link.tracker
                .transfer(Route::Upload(resource::texture_end(&texture)), bytes);
        }
        TrackedTexture::new(texture, tracked)
    }

    /// Follows a buffer that was made elsewhere on this device, from here on and under the
    /// caller's stack. One that is tracked already keeps its stack and is not counted again.
    pub fn adopt_buffer(&self, buffer: wgpu::Buffer) -> TrackedBuffer {
        let tracked = self.adopt(&buffer);
        TrackedBuffer::new(buffer, tracked)
    }

    /// As [`adopt_buffer`](Self::adopt_buffer), for a texture.
    pub fn adopt_texture(&self, texture: wgpu::Texture) -> TrackedTexture {
        let tracked = self.adopt(&texture);
        TrackedTexture::new(texture, tracked)
    }

    /// As wgpu's. If one of its resources is later retained, the report names this call.
    #[must_use]
    pub fn create_bind_group(&self, desc: &wgpu::BindGroupDescriptor<'_>) -> wgpu::BindGroup {
        let Some(link) = &self.link else {
            return self.device.create_bind_group(desc);
        };
        link.note_bind_group(desc);
        link.device.create_bind_group(desc)
    }

    /// As wgpu's. Polling through here keeps what it frees apart from other threads' drops.
    pub fn poll(&self, poll_type: wgpu::PollType) -> Result<wgpu::PollStatus, wgpu::PollError> {
        let _call = self.link.as_ref().map(|link| link.tracker.call());
        self.device.poll(poll_type)
    }

    pub(super) fn count_upload(&self, buffer: &wgpu::Buffer, bytes: u64) {
        if let Some(link) = self.link.as_ref().filter(|_| bytes > 0) {
            link.tracker
                .transfer(Route::Upload(resource::buffer_end(buffer, 0)), bytes);
        }
    }

    fn create<R: Resource>(
        &self,
        label: Option<&str>,
        bytes: u64,
        make: impl Fn(&wgpu::Device, Option<&str>) -> R,
    ) -> (R, Option<(Arc<Link>, ResourceId)>) {
        let Some(link) = &self.link else {
            return (make(&self.device, label), None);
        };
        let request = Request {
            label,
            bytes,
            custody: Custody::Wrapped,
        };
        let (resource, id) =
            link.create(request, |label| (make(&link.device, label), Witness::None));
        (resource, id.map(|id| (link.clone(), id)))
    }

    fn adopt(&self, resource: &impl Resource) -> Option<(Arc<Link>, ResourceId)> {
        let link = self.link.as_ref()?;
        Some((link.clone(), link.adopt(resource)?))
    }
}

impl Deref for TrackedDevice {
    type Target = wgpu::Device;

    fn deref(&self) -> &wgpu::Device {
        &self.device
    }
}

impl AsRef<wgpu::Device> for TrackedDevice {
    fn as_ref(&self) -> &wgpu::Device {
        self
    }
}
