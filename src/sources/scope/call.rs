//! One call of a `#[track_mem]` function, in the forms that the attribute expands to.

use std::marker::PhantomData;
use std::pin::Pin;
use std::task::{self, Poll};

use memprof_runtime::scope::{Callsite, Context, Guard, Resumed, Task};
use pin_project_lite::pin_project;

use super::future::Scoped;
use super::limits::{Limits, Watch};

/// A call that goes on in a future.
pub struct Call(Task);

impl Call {
    /// It begins at the first resume or poll.
    #[inline]
    pub fn new(callsite: &'static Callsite, name: fn() -> String) -> Self {
        Self(Task::call(callsite.id(name)))
    }

    /// Opens the scope for what runs before the future is made.
    #[inline]
    pub fn resume(&mut self) -> Resumed<'_> {
        self.0.resume()
    }

    /// Hands the call to the future.
    #[inline]
    pub fn wrap<F>(self, future: F) -> Scoped<F> {
        Scoped::new(future, self.0)
    }
}

/// Checks the limits when the function returns, unless a future has taken them over.
struct CheckOnReturn(Option<Watch>);

impl Drop for CheckOnReturn {
    fn drop(&mut self) {
        if let Some(watch) = self.0.take() {
            watch.check();
        }
    }
}

/// A call of a plain function with limits. The fields drop in order, the check last.
pub struct LimitedGuard {
    _measured: Option<Guard>,
    _scope: Guard,
    _check: CheckOnReturn,
}

impl LimitedGuard {
    /// Holds the call that `scope` began to `limits`.
    pub fn new(scope: Guard, limits: &'static Limits) -> Self {
        let watch = Watch::begin(limits);
        Self {
            _measured: watch.as_ref().map(|watch| watch.measurement.enter()),
            _scope: scope,
            _check: CheckOnReturn(watch),
        }
    }
}

/// A [`Call`] with limits.
pub struct LimitedCall {
    measured: Option<Task>,
    call: Call,
    check: CheckOnReturn,
}

impl LimitedCall {
    /// Holds `call` to `limits`.
    pub fn new(call: Call, limits: &'static Limits) -> Self {
        let watch = Watch::begin(limits);
        Self {
            measured: watch
                .as_ref()
                .map(|watch| Task::measured(watch.measurement.clone())),
            call,
            check: CheckOnReturn(watch),
        }
    }

    /// As [`Call::resume`]. The pair drops innermost first.
    pub fn resume(&mut self) -> (Resumed<'_>, Option<Resumed<'_>>) {
        let measured = self.measured.as_mut().map(Task::resume);
        (self.call.resume(), measured)
    }

    /// As [`Call::wrap`].
    pub fn wrap<F>(self, future: F) -> Limited<F> {
        let Self {
            measured,
            call,
            mut check,
        } = self;
        let measured = measured.unwrap_or_else(|| Task::carried(Context::current()));
        Limited {
            future: Scoped::new(call.wrap(future), measured),
            watch: check.0.take(),
        }
    }
}

pin_project! {
    /// A future that is checked when it completes. A cancelled one has no whole call to judge.
    pub struct Limited<F> {
        #[pin]
        future: Scoped<Scoped<F>>,
        watch: Option<Watch>,
    }
}

impl<F: Future> Future for Limited<F> {
    type Output = F::Output;

    fn poll(self: Pin<&mut Self>, context: &mut task::Context<'_>) -> Poll<F::Output> {
        let this = self.project();
        let output = task::ready!(this.future.poll(context));
        if let Some(watch) = this.watch.take() {
            watch.check();
        }
        Poll::Ready(output)
    }
}

/// Carries an `async fn`'s return type into the async block that its body becomes.
pub struct Output<T>(PhantomData<fn() -> T>);

impl<T> Output<T> {
    /// The type is left to inference.
    #[inline(always)]
    #[expect(clippy::new_without_default, reason = "only the attribute makes one")]
    pub fn new() -> Self {
        Self(PhantomData)
    }

    /// Something to `return` that is never there.
    #[inline(always)]
    pub fn none(&self) -> Option<T> {
        None
    }
}
