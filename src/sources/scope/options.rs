//! The options `all_threads` and `hardware_counters` of a tracked function.

use std::pin::Pin;
use std::task::{self, Poll};

use memprof_runtime::raw::ScopeId;
use memprof_runtime::scope::{AllThreads, CpuEvents, Resumed};
use pin_project_lite::pin_project;

use super::call::{Call, Limited, LimitedCall};
use super::future::Scoped;

/// What a call counts besides its own thread's memory.
#[derive(Clone, Copy)]
pub struct Options {
    /// `all_threads`.
    pub all_threads: bool,
    /// `hardware_counters`.
    pub hardware_counters: bool,
}

/// Keeps them in force. It must drop before the call's scope closes.
#[derive(Default)]
pub struct InForce {
    pub(super) cpu_events: Option<CpuEvents>,
    pub(super) all_threads: Option<AllThreads>,
}

impl Options {
    /// Applies them to the call that `guard` keeps open.
    pub fn guard<G>(self, guard: G) -> (InForce, G) {
        let in_force = InForce {
            all_threads: self.all_threads.then(AllThreads::for_open_scopes),
            cpu_events: self.hardware_counters.then(CpuEvents::for_innermost_scope),
        };
        (in_force, guard)
    }

    /// Applies them to a call that goes on in a future.
    pub fn call<C>(self, call: C) -> CallWith<C> {
        CallWith(call, self)
    }

    fn future<F>(self, future: F) -> FutureWith<F> {
        FutureWith {
            future,
            options: self,
            scope: None,
            all_threads: None,
        }
    }
}

/// A [`Call`] or a [`LimitedCall`] with options.
pub struct CallWith<C>(C, Options);

impl CallWith<Call> {
    /// As [`Call::resume`].
    pub fn resume(&mut self) -> (InForce, Resumed<'_>) {
        self.1.guard(self.0.resume())
    }

    /// As [`Call::wrap`].
    pub fn wrap<F>(self, future: F) -> Scoped<FutureWith<F>> {
        self.0.wrap(self.1.future(future))
    }
}

impl CallWith<LimitedCall> {
    /// As [`Call::resume`].
    pub fn resume(&mut self) -> (InForce, (Resumed<'_>, Option<Resumed<'_>>)) {
        self.1.guard(self.0.resume())
    }

    /// As [`Call::wrap`].
    pub fn wrap<F>(self, future: F) -> Limited<FutureWith<F>> {
        self.0.wrap(self.1.future(future))
    }
}

pin_project! {
    /// A future that is polled inside its call's scope. Other threads count from its first poll to
    /// its end, and the processor's events during each poll.
    pub struct FutureWith<F> {
        #[pin]
        future: F,
        options: Options,
        scope: Option<ScopeId>,
        all_threads: Option<AllThreads>,
    }
}

impl<F: Future> Future for FutureWith<F> {
    type Output = F::Output;

    fn poll(self: Pin<&mut Self>, context: &mut task::Context<'_>) -> Poll<F::Output> {
        let this = self.project();
        if this.options.all_threads {
            this.all_threads
                .get_or_insert_with(AllThreads::for_open_scopes);
        }
        // At a later poll, a guard that the future holds may be the innermost scope.
        let count = || CpuEvents::for_remembered_scope(this.scope);
        let _counting = this.options.hardware_counters.then(count);
        this.future.poll(context)
    }
}
