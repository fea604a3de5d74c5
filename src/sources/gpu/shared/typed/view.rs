//! A range of a typed buffer's elements.

use std::marker::PhantomData;
use std::ops::{Bound, Range, RangeBounds};
use std::sync::Arc;

use bytemuck::Pod;

use super::storage::{Read, Storage};
use super::{GpuError, TrackedQueue, wgpu};

/// A range of a [`GpuBuffer`](super::GpuBuffer). It keeps the buffer alive and copies nothing.
#[derive(Clone, Debug)]
pub struct GpuView<T> {
    pub(super) storage: Arc<Storage>,
    elements: Range<usize>,
    element: PhantomData<T>,
}

impl<T: Pod> GpuView<T> {
    /// The storage must have room for the elements.
    pub(super) fn new(storage: Arc<Storage>, elements: Range<usize>) -> Self {
        Self {
            storage,
            elements,
            element: PhantomData,
        }
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.elements.len()
    }

    /// Whether it has no elements.
    pub fn is_empty(&self) -> bool {
        self.elements.is_empty()
    }

    /// A part of this view, counted from its first element.
    pub fn view(&self, range: impl RangeBounds<usize>) -> Result<Self, GpuError> {
        let start = match range.start_bound() {
            Bound::Included(&start) => start as u128,
            Bound::Excluded(&start) => start as u128 + 1,
            Bound::Unbounded => 0,
        };
        let end = match range.end_bound() {
            Bound::Included(&end) => end as u128 + 1,
            Bound::Excluded(&end) => end as u128,
            Bound::Unbounded => self.len() as u128,
        };
        self.part(start, end)
    }

    /// For a bind group. `None` if it is empty, as wgpu cannot bind nothing. wgpu checks that the
    /// offset and size are aligned.
    pub fn as_binding(&self) -> Option<wgpu::BindingResource<'_>> {
        let bytes = self.bytes();
        Some(wgpu::BindingResource::Buffer(wgpu::BufferBinding {
            buffer: &self.storage.buffer,
            offset: bytes.start,
            size: Some((bytes.end - bytes.start).try_into().ok()?),
        }))
    }

    /// Submits, waits for the GPU, and returns these elements. Only they are transferred.
    pub fn read(&self, queue: &TrackedQueue) -> Result<Vec<T>, GpuError> {
        let read = self.begin_read(queue)?;
        if let Some(read) = &read {
            read.mapping.wait()?;
        }
        self.finish_read(read)
    }

    /// As [`read`](Self::read), on any executor. Nothing else needs to poll the device.
    pub async fn read_async(&self, queue: &TrackedQueue) -> Result<Vec<T>, GpuError> {
        let read = self.begin_read(queue)?;
        if let Some(read) = &read {
            read.mapping.ready().await?;
        }
        self.finish_read(read)
    }

    /// Writes `data` from element `offset` on, with the next submission.
    ///
    /// wgpu writes whole words of four bytes. A word that `data` covers only in part is read back
    /// first, which waits for the GPU.
    pub fn write(&self, queue: &TrackedQueue, offset: usize, data: &[T]) -> Result<(), GpuError> {
        self.storage.check_queue(queue)?;
        let bytes = self
            .part(offset as u128, offset as u128 + data.len() as u128)?
            .bytes();
        if bytes.is_empty() {
            return Ok(());
        }
        self.storage.write(queue, bytes.start, bytes_of(data))
    }

    fn part(&self, start: u128, end: u128) -> Result<Self, GpuError> {
        let (first, len) = (self.elements.start, self.len());
        if start > end || end > len as u128 {
            return Err(GpuError::OutOfRange { start, end, len });
        }
        Ok(Self::new(
            self.storage.clone(),
            first + start as usize..first + end as usize,
        ))
    }

    fn bytes(&self) -> Range<u64> {
        let size = size_of::<T>() as u64;
        self.elements.start as u64 * size..self.elements.end as u64 * size
    }

    /// `None` if there are no bytes to read.
    fn begin_read(&self, queue: &TrackedQueue) -> Result<Option<Read>, GpuError> {
        self.storage.check_queue(queue)?;
        let bytes = Some(self.bytes()).filter(|bytes| !bytes.is_empty());
        bytes
            .map(|bytes| self.storage.begin_read(queue, bytes))
            .transpose()
    }

    fn finish_read(&self, read: Option<Read>) -> Result<Vec<T>, GpuError> {
        let mut elements = vec![T::zeroed(); self.len()];
        if let Some(read) = read {
            read.mapping
                .copy_to(read.skip, bytemuck::cast_slice_mut(&mut elements))?;
        }
        Ok(elements)
    }
}

/// Elements of no size have no bytes.
pub(super) fn bytes_of<T: Pod>(elements: &[T]) -> &[u8] {
    bytemuck::try_cast_slice(elements).unwrap_or_default()
}
