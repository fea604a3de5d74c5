//! A number of bytes that threads and tasks reserve from, first come first served.

use std::collections::BTreeMap;
use std::fmt;
use std::pin::{Pin, pin};
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};

use memprof_runtime::internal;

use super::Error;
use crate::base::locks;

/// Bytes that producers reserve before they allocate, so that they wait instead of running out of
/// memory. Clones share one budget. It counts what is reserved, not what is allocated.
///
/// Waiters are served in order, so a large request is not starved by small ones.
///
/// ```
/// let budget = memprof::manage::Budget::new(1 << 20);
/// let (sender, receiver) = std::sync::mpsc::channel();
/// let producer = budget.clone();
/// std::thread::spawn(move || {
///     for _ in 0..100 {
///         let reservation = producer.reserve(256 << 10).unwrap(); // waits for the consumer
///         sender.send((vec![0_u8; 256 << 10], reservation)).unwrap();
///     }
/// });
/// assert_eq!(receiver.iter().count(), 100);
/// assert_eq!(budget.available_bytes(), 1 << 20);
/// ```
#[derive(Clone)]
pub struct Budget(Arc<Shared>);

struct Shared {
    bytes: u64,
    /// No waker is woken or dropped while this is held.
    state: Mutex<State>,
}

struct State {
    available: u64,
    /// By ticket, and so in order of arrival. A waiter that is no longer here has its bytes.
    waiting: BTreeMap<u64, (u64, Waker)>,
    tickets: u64,
}

impl State {
    fn try_take(&mut self, bytes: u64) -> bool {
        let can = bytes == 0 || self.waiting.is_empty() && bytes <= self.available;
        self.available -= if can { bytes } else { 0 };
        can
    }

    /// Gives the first waiter its bytes, if they are there.
    fn serve_first(&mut self) -> Option<Waker> {
        let first = self.waiting.first_entry()?;
        self.available = self.available.checked_sub(first.get().0)?;
        Some(first.remove().1)
    }
}

impl Budget {
    /// A budget with all of `bytes` available.
    pub fn new(bytes: u64) -> Self {
        let state = State {
            available: bytes,
            waiting: BTreeMap::new(),
            tickets: 0,
        };
        Self(Arc::new(Shared {
            bytes,
            state: Mutex::new(state),
        }))
    }

    /// What is not reserved now.
    pub fn available_bytes(&self) -> u64 {
        locks::lock(&self.0.state).available
    }

    /// Reserves at once, or fails with [`Error::Exhausted`] or [`Error::OverBudget`].
    pub fn try_reserve(&self, bytes: u64) -> Result<Reservation, Error> {
        self.check(bytes)?;
        let mut state = locks::lock(&self.0.state);
        if state.try_take(bytes) {
            Ok(self.reservation(bytes))
        } else {
            Err(Error::Exhausted {
                bytes,
                available_bytes: state.available,
            })
        }
    }

    /// Blocks until the bytes are reserved. More than the whole budget is [`Error::OverBudget`].
    ///
    /// Holders that each wait for more while they hold some can wait for ever, so reserve all that
    /// a piece of work needs at once.
    pub fn reserve(&self, bytes: u64) -> Result<Reservation, Error> {
        struct Unpark(Thread);

        impl Wake for Unpark {
            fn wake(self: Arc<Self>) {
                self.0.unpark();
            }
        }

        match self.try_reserve(bytes) {
            Err(Error::Exhausted { .. }) => {}
            result => return result,
        }
        let waker = internal(|| Arc::new(Unpark(thread::current())).into());
        let mut waiting = pin!(self.reserve_async(bytes));
        loop {
            match waiting.as_mut().poll(&mut Context::from_waker(&waker)) {
                Poll::Ready(result) => return result,
                Poll::Pending => thread::park(),
            }
        }
    }

    /// As [`reserve`](Self::reserve), on any executor. Dropping the future gives up its turn.
    pub async fn reserve_async(&self, bytes: u64) -> Result<Reservation, Error> {
        self.check(bytes)?;
        Ok(Turn {
            budget: self,
            bytes,
            ticket: None,
        }
        .await)
    }

    fn check(&self, bytes: u64) -> Result<(), Error> {
        let budget_bytes = self.0.bytes;
        (bytes <= budget_bytes)
            .then_some(())
            .ok_or(Error::OverBudget {
                bytes,
                budget_bytes,
            })
    }

    fn reservation(&self, bytes: u64) -> Reservation {
        Reservation {
            budget: self.clone(),
            bytes,
        }
    }

    /// Makes `bytes` available, and serves those who can now be served.
    fn release(&self, bytes: u64) {
        let mut state = locks::lock(&self.0.state);
        state.available += bytes;
        let served: Vec<_> = internal(|| std::iter::from_fn(|| state.serve_first()).collect());
        drop(state);
        served.into_iter().for_each(Waker::wake);
    }
}

impl fmt::Debug for Budget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Budget")
            .field("bytes", &self.0.bytes)
            .field("available_bytes", &self.available_bytes())
            .finish()
    }
}

/// A place in the queue.
struct Turn<'a> {
    budget: &'a Budget,
    bytes: u64,
    /// From joining the queue until the reservation is handed out.
    ticket: Option<u64>,
}

impl Future for Turn<'_> {
    type Output = Reservation;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Reservation> {
        // Before the lock, so that the waker which it replaces drops after it.
        let mut waker = context.waker().clone();
        let (budget, bytes) = (self.budget, self.bytes);
        let mut state = locks::lock(&budget.0.state);
        if let Some(ticket) = self.ticket {
            if let Some((_, known)) = state.waiting.get_mut(&ticket) {
                std::mem::swap(known, &mut waker);
                return Poll::Pending;
            }
        } else if !state.try_take(bytes) {
            state.tickets += 1;
            let ticket = *self.ticket.insert(state.tickets);
            internal(|| state.waiting.insert(ticket, (bytes, waker)));
            return Poll::Pending;
        }
        self.ticket = None;
        Poll::Ready(budget.reservation(bytes))
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        if let Some(ticket) = self.ticket {
            let unserved = locks::lock(&self.budget.0.state).waiting.remove(&ticket);
            // Even with nothing to give back, those behind it may now have their turn.
            self.budget
                .release(if unserved.is_some() { 0 } else { self.bytes });
        }
    }
}

/// Bytes of a [`Budget`]. They go back when this is dropped, on any thread.
#[derive(Debug)]
#[must_use = "the bytes go back when the reservation drops"]
pub struct Reservation {
    budget: Budget,
    bytes: u64,
}

impl Reservation {
    /// What it holds.
    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    /// Gives back all but `bytes`, once the real size is known. It never grows.
    pub fn shrink_to(&mut self, bytes: u64) {
        let spare = self.bytes.saturating_sub(bytes);
        self.bytes -= spare;
        self.budget.release(spare);
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.budget.release(self.bytes);
    }
}
