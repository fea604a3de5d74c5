//! A future that is in its scope during each poll and while it drops.

use std::fmt;
use std::pin::Pin;
use std::task::{self, Poll};

use memprof_runtime::scope::{self as runtime, Context, Task};
use pin_project_lite::pin_project;

/// Scopes for any future.
///
/// ```
/// use memprof::FutureExt as _;
///
/// # async fn fetch(_: &str) {}
/// # async fn example() {
/// fetch("weights.bin").track_mem("download").await;
/// # }
/// ```
pub trait FutureExt: Future + Sized {
    /// Makes this future one call of the scope `name`, on whichever threads poll it.
    fn track_mem(self, name: impl AsRef<str>) -> Scoped<Self> {
        Scoped::new(self, Task::call(runtime::named(name.as_ref())))
    }

    /// Keeps this future in the scopes, measurements and limits that are open here, although it
    /// runs elsewhere: `tokio::spawn(work().in_current_scope())`.
    fn in_current_scope(self) -> Scoped<Self> {
        Scoped::new(self, Task::carried(Context::current()))
    }
}

impl<F: Future> FutureExt for F {}

pin_project! {
    /// A future whose allocations belong to a scope. See [`FutureExt`].
    #[must_use = "futures do nothing unless you `.await` or poll them"]
    pub struct Scoped<F> {
        // An option, so that it can be dropped in place while the scope is open.
        #[pin]
        future: Option<F>,
        task: Task,
        polled: bool,
    }

    impl<F> PinnedDrop for Scoped<F> {
        fn drop(this: Pin<&mut Self>) {
            let mut this = this.project();
            // Resuming a future that never ran would count a call.
            if *this.polled && this.future.is_some() {
                let _resumed = this.task.resume_to_cancel();
                this.future.set(None);
            }
        }
    }
}

impl<F> Scoped<F> {
    #[inline]
    pub(super) fn new(future: F, task: Task) -> Self {
        Self {
            future: Some(future),
            task,
            polled: false,
        }
    }
}

impl<F: Future> Future for Scoped<F> {
    type Output = F::Output;

    #[inline]
    fn poll(self: Pin<&mut Self>, context: &mut task::Context<'_>) -> Poll<F::Output> {
        let mut this = self.project();
        let future = this.future.as_mut().as_pin_mut();
        let future = future.expect("a future was polled after it completed");
        *this.polled = true;
        let resumed = this.task.resume();
        let output = task::ready!(future.poll(context));
        this.future.set(None);
        drop(resumed);
        this.task.finish();
        Poll::Ready(output)
    }
}

impl<F: fmt::Debug> fmt::Debug for Scoped<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scoped")
            .field("future", &self.future)
            .finish_non_exhaustive()
    }
}
