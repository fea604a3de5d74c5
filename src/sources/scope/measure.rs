//! Exact figures for one piece of work: a closure or a future, alone or with the whole process.

use std::fmt;
use std::pin::Pin;
use std::task::{self, Poll};

use memprof_runtime::scope::{Measurement, Task};
use pin_project_lite::pin_project;

use super::future::Scoped;
use super::usage::Usage;
use crate::profile::{Error, ErrorKind};

/// Runs `work` and returns what it allocated: on this thread, and wherever a
/// [`ScopeHandle`](crate::ScopeHandle) taken inside carries it. Other threads, such as those of
/// other tests, are in none of the figures. Measurements nest.
///
/// ```
/// #[global_allocator]
/// static ALLOC: memprof::Allocator = memprof::Allocator::system().no_report();
///
/// fn main() {
///     let (samples, usage) = memprof::measure(|| vec![0_u32; 1000]);
///     assert_eq!(usage.allocations, 1);
///     assert_eq!(usage.peak_bytes, 4000);
/// }
/// ```
///
/// # Panics
///
/// If [`Allocator`](crate::Allocator) is not installed or is off, before `work` runs.
#[track_caller]
pub fn measure<T>(work: impl FnOnce() -> T) -> (T, Usage) {
    let measurement = measurement("measure");
    let entered = measurement.enter();
    let value = work();
    drop(entered);
    (value, Usage::read(&measurement))
}

/// [`measure`], for code that also runs without memprof. Where [`Allocator`](crate::Allocator) is
/// not installed or is off, `work` does not run, and the error says what to do.
///
/// ```standalone_crate
/// let error = memprof::try_measure(|| vec![0_u8; 512]).unwrap_err();
/// assert_eq!(error.kind(), memprof::ErrorKind::NotRecording);
/// ```
pub fn try_measure<T>(work: impl FnOnce() -> T) -> Result<(T, Usage), Error> {
    let on_one_line = |why: &str| Error::new(ErrorKind::NotRecording, why.replace("\n   ", ""));
    try_probe().map_err(on_one_line)?;
    Ok(measure(work))
}

/// [`measure`] for a future: what it allocates on whichever threads poll it, and nothing that other
/// tasks do in between.
///
/// ```
/// # async fn example() {
/// let (_, usage) = memprof::measure_async(async { vec![0_u8; 512] }).await;
/// assert_eq!(usage.allocated_bytes, 512);
/// # }
/// ```
///
/// # Panics
///
/// If [`Allocator`](crate::Allocator) is not installed or is off.
#[track_caller]
pub fn measure_async<F: IntoFuture>(work: F) -> Measured<F::IntoFuture> {
    let measurement = measurement("measure_async");
    Measured {
        future: Scoped::new(work.into_future(), Task::measured(measurement.clone())),
        measurement,
    }
}

/// Runs `work` and returns what every thread of the process allocated meanwhile, for work that
/// fans out to rayon or tokio. Tests that run beside it are counted too.
///
/// ```
/// # #[global_allocator]
/// # static ALLOC: memprof::Allocator = memprof::Allocator::system().no_report();
/// # fn main() {
/// let (_, usage) = memprof::measure_process(|| std::thread::spawn(|| vec![0_u8; 1 << 20]).join());
/// assert!(usage.allocated_bytes >= 1 << 20);
/// # }
/// ```
///
/// # Panics
///
/// If [`Allocator`](crate::Allocator) is not installed or is off, before `work` runs.
#[track_caller]
pub fn measure_process<T>(work: impl FnOnce() -> T) -> (T, Usage) {
    let measurement = measurement("measure_process");
    let entered = measurement.enter_process();
    let value = work();
    drop(entered);
    (value, Usage::read(&measurement))
}

/// [`measure_process`] for a future: every thread, from its first poll to its end.
///
/// # Panics
///
/// If [`Allocator`](crate::Allocator) is not installed or is off.
#[track_caller]
pub fn measure_process_async<F: IntoFuture>(work: F) -> impl Future<Output = (F::Output, Usage)> {
    let measurement = measurement("measure_process_async");
    let work = work.into_future();
    async move {
        let entered = measurement.enter_process();
        let value = work.await;
        drop(entered);
        (value, Usage::read(&measurement))
    }
}

pin_project! {
    /// The future of [`measure_async`].
    #[must_use = "futures do nothing unless you `.await` or poll them"]
    pub struct Measured<F> {
        #[pin]
        future: Scoped<F>,
        measurement: Measurement,
    }
}

impl<F: Future> Future for Measured<F> {
    type Output = (F::Output, Usage);

    fn poll(self: Pin<&mut Self>, context: &mut task::Context<'_>) -> Poll<Self::Output> {
        let this = self.project();
        this.future
            .poll(context)
            .map(|value| (value, Usage::read(this.measurement)))
    }
}

impl<F: fmt::Debug> fmt::Debug for Measured<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Measured")
            .field("future", &self.future)
            .finish_non_exhaustive()
    }
}

#[track_caller]
fn measurement(function: &str) -> Measurement {
    match try_probe() {
        Ok(measurement) => measurement,
        Err(why) => panic!("memprof::{function} has nothing to measure: {why}"),
    }
}

/// A new measurement, or why there can be none and what to do about it.
pub(crate) fn try_probe() -> Result<Measurement, &'static str> {
    Measurement::new().ok_or_else(|| match memprof_runtime::mode() {
        None => {
            "memprof::Allocator is not the global allocator. Add this to the program, or to each \
             test binary:\n    #[global_allocator]\n    \
             static ALLOC: memprof::Allocator = memprof::Allocator::system().no_report();"
        }
        Some(_) => {
            "memprof::Allocator is off. Run with MEMPROF_MODE=exact or MEMPROF_MODE=counters"
        }
    })
}
