//! The pool of host buffers.

use std::fmt;
use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Mutex, Weak};

use memprof_runtime::raw::DomainId;
use memprof_runtime::{domain, hooks, internal, is_recording, uncounted};

use super::{GIVE_WAY_AT, PoolStats, Shelf, size_class};
use crate::base::locks;
use crate::profile::system::Pressure;
use crate::sources::manage::{Purpose, Shape};

/// Host buffers that come back when they are dropped. Clones share one pool, on any thread.
///
/// A buffer is charged to the line that holds it now, so one that never comes back is still named
/// as a leak. Reusing one is no allocation.
///
/// ```
/// let pool = memprof::manage::Pool::<f32>::new("tiles", 64 << 20);
/// for _ in 0..10 {
///     let mut tile = pool.take_zeroed(1000);
///     tile[0] += 1.0;
///     assert_eq!(tile[0], 1.0);
/// }
/// assert_eq!((pool.stats().misses, pool.stats().hits), (1, 9));
/// ```
pub struct Pool<T>(Arc<Shelf<usize, Buffer<T>>>);

struct Buffer<T> {
    /// They are in no figure, since `block` stands for them.
    elements: Box<[T]>,
    block: Option<hooks::Pooled>,
}

impl<T: Copy + Default + Send + 'static> Pool<T> {
    /// A pool that keeps at most `cap_bytes` idle, and frees its oldest buffers to stay under that.
    /// To limit what is in use, add a [`Budget`](crate::manage::Budget).
    ///
    /// While memprof is recording, the pool is emptied whenever [`Pressure`] is high.
    pub fn new(name: impl AsRef<str>, cap_bytes: u64) -> Self {
        let domain = is_recording().then_some(DomainId::HOST);
        let shelf = Shelf::new(name.as_ref(), domain, cap_bytes);
        internal(|| {
            let shelf = Arc::new(shelf);
            if let Some(mut pools) = domain.and_then(|_| locks::lock_unless_stuck(&POOLS)) {
                pools.retain(|pool| pool.strong_count() > 0);
                pools.push(Arc::<Shelf<_, _>>::downgrade(&shelf));
            }
            Self(shelf)
        })
    }

    /// A buffer of `len` elements, with whatever an earlier holder left in it.
    ///
    /// # Panics
    ///
    /// As `vec![T::default(); len]` does, if that is more than `isize::MAX` bytes.
    pub fn take(&self, len: usize) -> Pooled<T> {
        self.take_new_or_used(len).0
    }

    /// The same, with every element `T::default()`: zero, for numbers.
    pub fn take_zeroed(&self, len: usize) -> Pooled<T> {
        let (mut buffer, is_used) = self.take_new_or_used(len);
        if is_used {
            buffer.fill(T::default());
        }
        buffer
    }

    fn take_new_or_used(&self, len: usize) -> (Pooled<T>, bool) {
        let class = size_class(len as u64).try_into().unwrap_or(len);
        let mut used = self.0.take(class);
        let is_used = used.is_some();
        if let Some(block) = used.as_mut().and_then(|buffer| buffer.block.as_mut()) {
            block.move_to(|| domain::site_here(DomainId::HOST));
        }
        let buffer = used.unwrap_or_else(|| {
            self.0.count_miss();
            let elements = uncounted(|| vec![T::default(); class].into_boxed_slice());
            let bytes = Some(size_of_val(&*elements) as u64).filter(|&bytes| bytes > 0);
            let block = bytes.and_then(hooks::Pooled::record);
            Buffer { elements, block }
        });
        let home = Arc::downgrade(&self.0);
        (Pooled { buffer, len, home }, is_used)
    }

    /// Frees idle buffers, the oldest first, until at most `idle_bytes` are left.
    pub fn trim(&self, idle_bytes: u64) {
        self.0.trim(idle_bytes);
    }

    /// Its figures so far. The report has them too.
    pub fn stats(&self) -> PoolStats {
        self.0.stats()
    }
}

impl<T> Clone for Pool<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T> fmt::Debug for Pool<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Pool").field(&self.0.stats()).finish()
    }
}

/// A buffer from a [`Pool`]. It derefs to a slice, and goes back when it is dropped.
pub struct Pooled<T> {
    buffer: Buffer<T>,
    len: usize,
    home: Weak<Shelf<usize, Buffer<T>>>,
}

impl<T> Pooled<T> {
    /// Says what it is for until it goes back, and optionally what it holds.
    pub fn tag(&mut self, purpose: Purpose, shape: impl Into<Option<Shape>>) {
        if let Some(block) = &mut self.buffer.block {
            block.mark(purpose.mark(shape.into().as_ref()));
        }
    }
}

impl<T> Deref for Pooled<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.buffer.elements[..self.len]
    }
}

impl<T> DerefMut for Pooled<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.buffer.elements[..self.len]
    }
}

impl<T> Drop for Pooled<T> {
    fn drop(&mut self) {
        let (class, bytes) = (
            self.buffer.elements.len(),
            size_of_val(&*self.buffer.elements),
        );
        if let Some(home) = self.home.upgrade().filter(|_| bytes > 0) {
            let buffer = Buffer {
                elements: std::mem::take(&mut self.buffer.elements),
                block: self.buffer.block.take(),
            };
            home.give_back(class, bytes as u64, buffer, |buffer| {
                buffer
                    .block
                    .iter_mut()
                    .for_each(|block| block.move_to(|| home.idle_site));
            });
        }
    }
}

impl<T> fmt::Debug for Pooled<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pooled")
            .field("len", &self.len)
            .finish_non_exhaustive()
    }
}

/// A pool of any element type.
trait AnyPool: Send + Sync {
    fn empty(&self);
}

impl<T: Send> AnyPool for Shelf<usize, Buffer<T>> {
    fn empty(&self) {
        self.trim(0);
    }
}

static POOLS: Mutex<Vec<Weak<dyn AnyPool>>> = Mutex::new(Vec::new());

/// Empties every pool if memory is short. A forked child leaves them alone: a thread that did not
/// come along may hold one's lock.
pub(crate) fn give_way_to(pressure: Pressure) {
    if pressure >= GIVE_WAY_AT && !memprof_runtime::is_forked() {
        let pools = locks::lock(&POOLS).clone();
        pools
            .iter()
            .filter_map(Weak::upgrade)
            .for_each(|pool| pool.empty());
    }
}
