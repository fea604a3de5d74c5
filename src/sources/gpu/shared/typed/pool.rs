//! The pool of GPU buffers.
//!
//! wgpu runs a `write_buffer` before the next submission's commands, even those that were recorded
//! earlier. So a buffer that came back while an encoder still had it would be overwritten under
//! that encoder. Hence a pooled buffer is only reached through an encoder, which shares its lease.

use std::fmt;
use std::sync::{Arc, Weak};

use bytemuck::Pod;
use memprof_runtime::{domain, internal};

use super::buffer::{size_on, with_copies};
use super::storage::Storage;
use super::view::GpuView;
use super::{GpuError, TrackedDevice, TrackedQueue, wgpu};
use crate::sources::manage::pool::{GIVE_WAY_AT, Shelf, size_class};
use crate::sources::manage::{PoolStats, Purpose, Shape};
use wgpu::{BufferUsages, COPY_BUFFER_ALIGNMENT as WORD};

const SMALLEST_BYTES: u64 = 256;

/// The size, and the usage with a bit for each flag.
type Class = (u64, u64);

/// GPU buffers, by size class and usage, that come back once the GPU is done with them. Clones
/// share one pool, on any thread.
///
/// A buffer is charged to the line that holds it now. Reusing one is no allocation.
///
/// ```
/// # #[cfg(not(feature = "gpu-examples"))] fn main() {}
/// # #[cfg(feature = "gpu-examples")] fn main() -> Result<(), memprof::wgpu_30::GpuError> {
/// # use wgpu30 as wgpu;
/// # use memprof::wgpu_30::{GpuPool, TrackedDevice};
/// # let (device, queue) = wgpu::Device::noop(&Default::default());
/// # let device = TrackedDevice::new(device);
/// # let queue = device.track_queue(queue);
/// let pool = GpuPool::new(&device, &queue, "frames", 256 << 20);
/// for _ in 0..10 {
///     let pixels = pool.take::<f32>(1024, wgpu::BufferUsages::STORAGE)?;
///     let mut encoder = device.create_command_encoder(&Default::default());
///     encoder.clear_buffer(pixels.buffer(&encoder), 0, None);
///     drop(pixels); // the encoder still has it
///     queue.submit([encoder.finish()]);
/// #   device.poll(wgpu::PollType::wait_indefinitely()).unwrap();
/// }
/// assert_eq!(pool.stats().misses, 1);
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct GpuPool {
    device: TrackedDevice,
    queue: TrackedQueue,
    name: Arc<str>,
    shelf: Arc<Shelf<Class, Arc<Storage>>>,
}

impl GpuPool {
    /// A pool that keeps at most `cap_bytes` idle, and frees its oldest buffers to stay under that.
    /// Its buffers have `name` as their label.
    ///
    /// It empties itself before it makes a buffer while the driver's budget is under high
    /// [`Pressure`](crate::Pressure), and tries again if the device is out of memory.
    pub fn new(device: &TrackedDevice, queue: &TrackedQueue, name: &str, cap_bytes: u64) -> Self {
        let domain = device.link.as_ref().map(|link| link.tracker.domain);
        let shelf = Shelf::new(name, domain, cap_bytes);
        internal(|| Self {
            device: device.clone(),
            queue: queue.clone(),
            name: name.into(),
            shelf: Arc::new(shelf),
        })
    }

    /// A buffer of `len` elements, with whatever an earlier holder left in it. The copy usages that
    /// it can have are added to `usage`.
    pub fn take<T: Pod>(
        &self,
        len: usize,
        usage: BufferUsages,
    ) -> Result<PooledBuffer<T>, GpuError> {
        self.lease(len, with_copies(usage), false)
    }

    /// The same, zeroed. Clearing a used buffer makes a submission.
    pub fn take_zeroed<T: Pod>(
        &self,
        len: usize,
        usage: BufferUsages,
    ) -> Result<PooledBuffer<T>, GpuError> {
        self.lease(len, with_copies(usage), true)
    }

    /// Frees idle buffers, the oldest first, until at most `idle_bytes` are left.
    pub fn trim(&self, idle_bytes: u64) {
        self.shelf.trim(idle_bytes);
    }

    /// Its figures so far. The report has them too.
    pub fn stats(&self) -> PoolStats {
        self.shelf.stats()
    }

    fn lease<T: Pod>(
        &self,
        len: usize,
        usage: BufferUsages,
        zeroed: bool,
    ) -> Result<PooledBuffer<T>, GpuError> {
        if self.queue.device_address != self.device.address {
            return Err(GpuError::WrongDevice);
        }
        let largest = self.device.limits().max_buffer_size / WORD * WORD;
        let bytes = size_class(size_on::<T>(&self.device, len)?.max(SMALLEST_BYTES)).min(largest);
        let class = (bytes, super::resource::usage_bits(usage));
        let can_reuse = !zeroed || usage.contains(BufferUsages::COPY_DST);
        let storage = match can_reuse.then(|| self.reuse(class)).flatten() {
            Some(storage) if zeroed => storage.clear(&self.queue).map(|()| storage)?,
            Some(storage) => storage,
            None => self.create(bytes, usage)?,
        };
        let lease = Lease {
            storage: storage.clone(),
            class,
            home: Arc::downgrade(&self.shelf),
        };
        Ok(PooledBuffer {
            view: GpuView::new(storage, 0..len),
            lease: internal(|| Arc::new(lease)),
        })
    }

    fn reuse(&self, class: Class) -> Option<Arc<Storage>> {
        let storage = self.shelf.take(class).or_else(|| {
            // Work that is done gives its buffers back during a poll.
            self.device.poll(wgpu::PollType::Poll).ok()?;
            self.shelf.take(class)
        })?;
        let domain = self.device.link.as_ref().map(|link| link.tracker.domain);
        storage.buffer.hand_over(|| domain::site_here(domain?));
        storage.make_ready().then_some(storage)
    }

    fn create(&self, bytes: u64, usage: BufferUsages) -> Result<Arc<Storage>, GpuError> {
        self.shelf.count_miss();
        let link = self.device.link.as_ref();
        if link.and_then(|link| link.tracker.pressure()) >= Some(GIVE_WAY_AT) {
            self.trim(0);
        }
        let create = || Storage::create(&self.device, &self.name, bytes, usage, &[]);
        create().or_else(|error| {
            if error != GpuError::OutOfMemory || self.stats().idle_bytes == 0 {
                return Err(error);
            }
            self.trim(0);
            create()
        })
    }
}

impl fmt::Debug for GpuPool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("GpuPool")
            .field(&self.name)
            .field(&self.stats())
            .finish()
    }
}

/// The right to a buffer, which its holder shares with each encoder that uses it.
struct Lease {
    storage: Arc<Storage>,
    class: Class,
    home: Weak<Shelf<Class, Arc<Storage>>>,
}

impl Drop for Lease {
    fn drop(&mut self) {
        if let Some(home) = self.home.upgrade() {
            home.give_back(self.class, self.class.0, self.storage.clone(), |storage| {
                storage.buffer.hand_over(|| home.idle_site);
            });
        }
    }
}

/// A buffer from a [`GpuPool`]. It goes back once it is dropped, and every encoder that it was used
/// with has been dropped or has run to its end.
///
/// Call [`buffer`](Self::buffer) or [`as_binding`](Self::as_binding) for each encoder, even if you
/// keep a bind group. Do not keep a clone of the `wgpu::Buffer` past the drop, or destroy it.
pub struct PooledBuffer<T> {
    /// Before the lease, so that it is not the last to hold a buffer that the pool lets go.
    view: GpuView<T>,
    lease: Arc<Lease>,
}

impl<T: Pod> PooledBuffer<T> {
    /// The number of elements.
    pub fn len(&self) -> usize {
        self.view.len()
    }

    /// Whether it has no elements.
    pub fn is_empty(&self) -> bool {
        self.view.is_empty()
    }

    /// The buffer, for commands in `encoder`. It can be up to a quarter longer than its elements.
    pub fn buffer(&self, encoder: &wgpu::CommandEncoder) -> &wgpu::Buffer {
        self.share_with(encoder);
        &self.lease.storage.buffer
    }

    /// Its elements, for a bind group that `encoder` uses. `None` if it is empty.
    pub fn as_binding(&self, encoder: &wgpu::CommandEncoder) -> Option<wgpu::BindingResource<'_>> {
        self.share_with(encoder);
        self.view.as_binding()
    }

    /// As [`GpuView::write`].
    pub fn write(&self, queue: &TrackedQueue, offset: usize, data: &[T]) -> Result<(), GpuError> {
        self.view.write(queue, offset, data)
    }

    /// As [`GpuView::read`]. With the usage `MAP_READ` it needs no staging buffer.
    pub fn read(&self, queue: &TrackedQueue) -> Result<Vec<T>, GpuError> {
        self.view.read(queue)
    }

    /// As [`GpuView::read_async`].
    pub async fn read_async(&self, queue: &TrackedQueue) -> Result<Vec<T>, GpuError> {
        self.view.read_async(queue).await
    }

    /// Says what it is for until it goes back, and optionally what it holds.
    pub fn tag(&self, purpose: Purpose, shape: impl Into<Option<Shape>>) {
        self.lease.storage.buffer.tag(purpose, shape);
    }

    fn share_with(&self, encoder: &wgpu::CommandEncoder) {
        let lease = self.lease.clone();
        internal(|| encoder.on_submitted_work_done(move || drop(lease)));
    }
}

impl<T> fmt::Debug for PooledBuffer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("PooledBuffer")
            .field(&self.lease.storage.buffer)
            .finish()
    }
}
