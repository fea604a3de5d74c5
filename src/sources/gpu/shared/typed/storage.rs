//! The bytes behind a typed buffer. wgpu moves whole words of four bytes; this moves any range.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::mapping::Mapping;
use super::{GpuError, TrackedBuffer, TrackedDevice, TrackedQueue, link, resource, wgpu};
use crate::profile::gpu::READ_BACK_LABEL;
use crate::sources::gpu::track::traffic::Route;
use wgpu::{BufferUsages, COPY_BUFFER_ALIGNMENT as WORD};

#[derive(Debug)]
pub(super) struct Storage {
    pub(super) device: TrackedDevice,
    pub(super) buffer: TrackedBuffer,
    pub(super) label: String,
    /// Whether a read has the buffer itself mapped.
    busy: AtomicBool,
}

/// A read that is under way.
pub(super) struct Read {
    pub(super) mapping: Mapping,
    /// The bytes that are mapped before the first that was asked for.
    pub(super) skip: usize,
    /// After `mapping`, so that the buffer is unmapped before it is free for the next read.
    _turn: Option<Turn>,
}

struct Turn(Arc<Storage>);

impl Drop for Turn {
    fn drop(&mut self) {
        self.0.busy.store(false, Ordering::Release);
    }
}

impl Storage {
    pub(super) fn new(device: &TrackedDevice, buffer: TrackedBuffer, label: &str) -> Arc<Self> {
        Arc::new(Self {
            device: device.clone(),
            buffer,
            label: label.to_owned(),
            busy: AtomicBool::new(false),
        })
    }

    /// A buffer of `bytes`, rounded up to whole words, that starts with `contents`.
    pub(super) fn create(
        device: &TrackedDevice,
        label: &str,
        bytes: u64,
        usage: BufferUsages,
        contents: &[u8],
    ) -> Result<Arc<Self>, GpuError> {
        let desc = wgpu::BufferDescriptor {
            label: Some(label),
            size: bytes.next_multiple_of(WORD),
            usage,
            mapped_at_creation: !contents.is_empty(),
        };
        let buffer = checked(device, || device.create_buffer(&desc))?;
        if !contents.is_empty() {
            let mapped = buffer.get_mapped_range_mut(..);
            let mut mapped = mapped.map_err(|error| GpuError::Wgpu(error.to_string()))?;
            mapped.slice(..contents.len()).copy_from_slice(contents);
            drop(mapped);
            checked(device, || buffer.unmap())?;
            device.count_upload(&buffer, contents.len() as u64);
        }
        Ok(Self::new(device, buffer, label))
    }

    /// Starts to read a range that is not empty.
    pub(super) fn begin_read(
        self: &Arc<Self>,
        queue: &TrackedQueue,
        bytes: Range<u64>,
    ) -> Result<Read, GpuError> {
        let in_place = self.buffer.usage().contains(BufferUsages::MAP_READ);
        let start = bytes.start - bytes.start % if in_place { wgpu::MAP_ALIGNMENT } else { WORD };
        let words = start..self.word_end(bytes.end)?;
        let (mapping, turn) = if in_place {
            if self.busy.swap(true, Ordering::Acquire) {
                return Err(GpuError::Busy);
            }
            let turn = Turn(self.clone());
            (self.map_in_place(queue, words)?, Some(turn))
        } else {
            (self.map_a_copy(queue, words)?, None)
        };
        Ok(Read {
            mapping,
            skip: (bytes.start - start) as usize,
            _turn: turn,
        })
    }

    fn map_in_place(&self, queue: &TrackedQueue, words: Range<u64>) -> Result<Mapping, GpuError> {
        let from = resource::buffer_end(&*self.buffer, words.start);
        queue.count(
            Route::ReadBack {
                from,
                through: None,
            },
            words.end - words.start,
        );
        let submission = checked(&self.device, || queue.submit([]))?;
        checked(&self.device, || {
            Mapping::request(&self.device, self.buffer.clone(), words, submission)
        })
    }

    fn map_a_copy(&self, queue: &TrackedQueue, words: Range<u64>) -> Result<Mapping, GpuError> {
        self.require(BufferUsages::COPY_SRC, "COPY_SRC")?;
        let (device, size) = (&self.device, words.end - words.start);
        let desc = wgpu::BufferDescriptor {
            label: Some(READ_BACK_LABEL),
            size,
            usage: BufferUsages::MAP_READ | BufferUsages::COPY_DST,
            mapped_at_creation: false,
        };
        let staging = checked(device, || device.create_buffer(&desc))?;
        let commands = checked(device, || {
            let mut encoder = device.create_command_encoder(&Default::default());
            queue.copy_buffer_to_buffer(&mut encoder, &self.buffer, words.start, &staging, 0, size);
            encoder.finish()
        })?;
        let submission = checked(device, || queue.submit([commands]))?;
        checked(device, || {
            Mapping::request(device, staging, 0..size, submission)
        })
    }

    /// Writes `data` at `offset`. A word that it covers only in part is read first.
    pub(super) fn write(
        self: &Arc<Self>,
        queue: &TrackedQueue,
        offset: u64,
        data: &[u8],
    ) -> Result<(), GpuError> {
        self.require(BufferUsages::COPY_DST, "COPY_DST")?;
        let end = offset + data.len() as u64;
        let words = offset - offset % WORD..self.word_end(end)?;
        if words == (offset..end) {
            return checked(&self.device, || {
                queue.write_buffer(&self.buffer, offset, data)
            });
        }
        let mut whole = vec![0; (words.end - words.start) as usize];
        let (head, rest) = whole.split_at_mut((offset - words.start) as usize);
        let (middle, tail) = rest.split_at_mut(data.len());
        middle.copy_from_slice(data);
        for (edge, out) in [(words.start..offset, head), (end..words.end, tail)] {
            if !edge.is_empty() {
                let read = self.begin_read(queue, edge)?;
                read.mapping.wait()?;
                read.mapping.copy_to(read.skip, out)?;
            }
        }
        checked(&self.device, || {
            queue.write_buffer(&self.buffer, words.start, &whole)
        })
    }

    /// Readies it for another holder. False if a read that was forgotten still has it.
    pub(super) fn make_ready(&self) -> bool {
        let mappable = BufferUsages::MAP_READ | BufferUsages::MAP_WRITE;
        if self.buffer.usage().intersects(mappable) {
            // That it was not mapped is an error of no interest.
            link::catch_errors(&self.device, || self.buffer.unmap());
        }
        !self.busy.load(Ordering::Acquire)
    }

    /// Submits a command that zeroes it, so that it comes before any later write.
    pub(super) fn clear(&self, queue: &TrackedQueue) -> Result<(), GpuError> {
        let commands = checked(&self.device, || {
            let mut encoder = self.device.create_command_encoder(&Default::default());
            encoder.clear_buffer(&self.buffer, 0, None);
            encoder.finish()
        })?;
        checked(&self.device, || _ = queue.submit([commands]))
    }

    pub(super) fn check_queue(&self, queue: &TrackedQueue) -> Result<(), GpuError> {
        (queue.device_address == self.device.address)
            .then_some(())
            .ok_or(GpuError::WrongDevice)
    }

    fn require(&self, usage: BufferUsages, name: &'static str) -> Result<(), GpuError> {
        self.buffer
            .usage()
            .contains(usage)
            .then_some(())
            .ok_or(GpuError::MissingUsage(name))
    }

    /// Only an adopted buffer can end in the middle of a word.
    fn word_end(&self, end: u64) -> Result<u64, GpuError> {
        let end = Some(end.next_multiple_of(WORD)).filter(|&end| end <= self.buffer.size());
        end.ok_or_else(|| {
            GpuError::Wgpu(
                "it cannot move the last bytes of a buffer whose size is no multiple of 4".into(),
            )
        })
    }
}

fn checked<T>(device: &wgpu::Device, work: impl FnOnce() -> T) -> Result<T, GpuError> {
    match link::catch_errors(device, work) {
        (result, None) => Ok(result),
        (_, Some(wgpu::Error::OutOfMemory { .. })) => Err(GpuError::OutOfMemory),
        (_, Some(error)) => Err(GpuError::Wgpu(error.to_string())),
    }
}
