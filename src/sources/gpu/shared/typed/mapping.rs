//! Maps a buffer for reading, and waits for that with or without blocking.

use std::future::poll_fn;
use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::task::{Poll, Waker};
use std::thread;

use super::{GpuError, TrackedBuffer, TrackedDevice, wgpu};

/// A mapping that was asked for. Dropping it unmaps the buffer, or cancels the request.
pub(super) struct Mapping {
    buffer: TrackedBuffer,
    range: Range<u64>,
    waiter: Waiter,
}

#[derive(Clone)]
struct Waiter {
    device: TrackedDevice,
    submission: Option<wgpu::SubmissionIndex>,
    signal: Arc<(Mutex<Outcome>, Condvar)>,
}

#[derive(Default)]
struct Outcome {
    result: Option<Result<(), GpuError>>,
    /// Whether the submission has ended too.
    is_waited_for: bool,
    waker: Option<Waker>,
}

impl Mapping {
    /// Asks for `range`, which `submission` is the last to write.
    pub(super) fn request(
        device: &TrackedDevice,
        buffer: TrackedBuffer,
        range: Range<u64>,
        submission: impl Into<Option<wgpu::SubmissionIndex>>,
    ) -> Self {
        let waiter = Waiter {
            device: device.clone(),
            submission: submission.into(),
            signal: Arc::default(),
        };
        let signal = waiter.signal.clone();
        buffer.map_async(wgpu::MapMode::Read, range.clone(), move |result| {
            finish(
                &signal,
                result.map_err(|error| GpuError::Wgpu(error.to_string())),
            );
        });
        Self {
            buffer,
            range,
            waiter,
        }
    }

    pub(super) fn wait(&self) -> Result<(), GpuError> {
        self.waiter.wait()
    }

    /// Only a poll of the device completes a mapping, so a short-lived thread does the waiting.
    ///
    /// The mapping alone is not enough. After a request was cancelled, wgpu serves the next one
    /// as soon as the cancelled one's submission has ended.
    pub(super) async fn ready(&self) -> Result<(), GpuError> {
        let waiter = self.waiter.clone();
        let wait = move || {
            _ = waiter.wait();
            let mut outcome = lock(&waiter.signal);
            outcome.is_waited_for = true;
            let waker = outcome.waker.take();
            drop(outcome);
            waker.into_iter().for_each(Waker::wake);
        };
        let thread = thread::Builder::new().name("gpu-read-back".into());
        if thread.spawn(wait).is_err() {
            return self.wait();
        }
        poll_fn(|context| {
            let mut outcome = lock(&self.waiter.signal);
            outcome.waker = Some(context.waker().clone());
            let result = outcome.result.clone().filter(|_| outcome.is_waited_for);
            result.map_or(Poll::Pending, Poll::Ready)
        })
        .await
    }

    /// Fills `out` from `skip` bytes into the mapped range.
    pub(super) fn copy_to(&self, skip: usize, out: &mut [u8]) -> Result<(), GpuError> {
        let mapped = self.buffer.get_mapped_range(self.range.clone());
        let mapped = mapped.map_err(|error| GpuError::Wgpu(error.to_string()))?;
        out.copy_from_slice(&mapped[skip..skip + out.len()]);
        Ok(())
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // Unmapping after a failed request is an error of no interest.
        super::link::catch_errors(&self.waiter.device, || self.buffer.unmap());
    }
}

impl Waiter {
    fn wait(&self) -> Result<(), GpuError> {
        let mut submission_index = self.submission.clone();
        loop {
            self.poll(wgpu::PollType::Wait {
                submission_index: submission_index.take(),
                timeout: None,
            });
            // Another thread's poll may have taken the callback, and not have run it yet.
            let pause = std::time::Duration::from_millis(1);
            let waited = self
                .signal
                .1
                .wait_timeout_while(lock(&self.signal), pause, |it| it.result.is_none());
            if let Some(result) = &waited.unwrap_or_else(PoisonError::into_inner).0.result {
                return result.clone();
            }
        }
    }

    /// wgpu panics if the device is lost during a poll. Whoever waits must hear of that.
    fn poll(&self, poll_type: wgpu::PollType) {
        let failure = match panic::catch_unwind(AssertUnwindSafe(|| self.device.poll(poll_type))) {
            Ok(Ok(_)) => return,
            Ok(Err(error)) => error.to_string(),
            Err(_) => "polling the device panicked".into(),
        };
        finish(&self.signal, Err(GpuError::Wgpu(failure)));
    }
}

fn finish(signal: &(Mutex<Outcome>, Condvar), result: Result<(), GpuError>) {
    lock(signal).result.get_or_insert(result);
    signal.1.notify_all();
}

fn lock(signal: &(Mutex<Outcome>, Condvar)) -> MutexGuard<'_, Outcome> {
    crate::base::locks::lock(&signal.0)
}
