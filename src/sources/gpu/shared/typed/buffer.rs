//! The typed buffer and the ways to make one.

use std::ops::Deref;

use bytemuck::Pod;

use super::storage::Storage;
use super::view::{GpuView, bytes_of};
use super::{GpuError, TrackedBuffer, TrackedDevice, TrackedQueue, wgpu};
use wgpu::BufferUsages;

/// A tracked buffer of `T`s. It derefs to a [`GpuView`] of all of them, which reads and writes.
///
/// Clones are cheap, share the memory and count once. Any length works, zero included: the
/// memory is rounded up to a multiple of four bytes.
#[derive(Clone, Debug)]
pub struct GpuBuffer<T>(GpuView<T>);

impl<T: Pod> GpuBuffer<T> {
    /// A buffer of `len` zeroed elements. The copy usages that it can have are added to `usage`.
    pub fn zeroed(
        device: &TrackedDevice,
        label: &str,
        len: usize,
        usage: BufferUsages,
    ) -> Result<Self, GpuError> {
        Self::create(device, label, len, usage, &[])
    }

    /// A buffer that holds `data`. The copy usages that it can have are added to `usage`.
    pub fn from_slice(
        device: &TrackedDevice,
        label: &str,
        data: &[T],
        usage: BufferUsages,
    ) -> Result<Self, GpuError> {
        Self::create(device, label, data.len(), usage, bytes_of(data))
    }

    /// A zeroed buffer in memory that the host can map: a target for copies, whose reads need no
    /// staging. It serves one read at a time.
    pub fn host_visible(device: &TrackedDevice, label: &str, len: usize) -> Result<Self, GpuError> {
        Self::zeroed(device, label, len, BufferUsages::MAP_READ)
    }

    /// Takes the first `len` elements of a buffer that was made elsewhere on this device. One
    /// that is tracked already is not counted again.
    pub fn adopt(
        device: &TrackedDevice,
        buffer: wgpu::Buffer,
        len: usize,
    ) -> Result<Self, GpuError> {
        let room = buffer.size().checked_div(size_of::<T>() as u64);
        let room = room
            .and_then(|room| room.try_into().ok())
            .unwrap_or(usize::MAX);
        if len > room {
            return Err(GpuError::OutOfRange {
                start: 0,
                end: len as u128,
                len: room,
            });
        }
        let storage = Storage::new(device, device.adopt_buffer(buffer), "");
        Ok(Self(GpuView::new(storage, 0..len)))
    }

    /// The buffer itself, for wgpu's own calls.
    pub fn buffer(&self) -> &TrackedBuffer {
        &self.0.storage.buffer
    }

    /// A copy on another device, by way of the host. `queue` is that of this buffer's device.
    pub fn copy_to_device(
        &self,
        queue: &TrackedQueue,
        device: &TrackedDevice,
    ) -> Result<Self, GpuError> {
        let storage = &self.0.storage;
        Self::from_slice(
            device,
            &storage.label,
            &self.read(queue)?,
            storage.buffer.usage(),
        )
    }

    fn create(
        device: &TrackedDevice,
        label: &str,
        len: usize,
        usage: BufferUsages,
        contents: &[u8],
    ) -> Result<Self, GpuError> {
        let (bytes, usage) = (size_on::<T>(device, len)?, with_copies(usage));
        let storage = Storage::create(device, label, bytes, usage, contents)?;
        Ok(Self(GpuView::new(storage, 0..len)))
    }
}

/// The bytes of `len` elements, if the device allows them in one buffer.
pub(super) fn size_on<T>(device: &TrackedDevice, len: usize) -> Result<u64, GpuError> {
    let (element_bytes, limit_bytes) = (size_of::<T>(), device.limits().max_buffer_size);
    let bytes = (len as u64).checked_mul(element_bytes as u64);
    let bytes = bytes.filter(|&bytes| bytes <= limit_bytes & !(wgpu::COPY_BUFFER_ALIGNMENT - 1));
    bytes.ok_or(GpuError::TooLarge {
        len,
        element_bytes,
        limit_bytes,
    })
}

/// `usage` and the copy usages that can go with it.
pub(super) fn with_copies(mut usage: BufferUsages) -> BufferUsages {
    if !usage.contains(BufferUsages::MAP_READ) {
        usage |= BufferUsages::COPY_SRC;
    }
    if !usage.contains(BufferUsages::MAP_WRITE) {
        usage |= BufferUsages::COPY_DST;
    }
    usage
}

impl<T> Deref for GpuBuffer<T> {
    type Target = GpuView<T>;

    fn deref(&self) -> &GpuView<T> {
        &self.0
    }
}
