//! Joins a real device to its tracker: makes resources, and watches them go.

use std::future::Future;
use std::panic::{self, AssertUnwindSafe};
use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use memprof_runtime::{internal, uncounted};

use super::resource::{self, Resource};
use super::{probe, wgpu};
use crate::sources::gpu::track::devices::{self, Purpose};
use crate::sources::gpu::track::label::Label;
use crate::sources::gpu::track::resource::{Custody, ResourceId, Witness};
use crate::sources::gpu::track::traffic::Route;
use crate::sources::gpu::track::{Arrival, Parting, Tracker};

pub(super) struct Link {
    /// The real device, never one of memprof's plain ones.
    pub(super) device: wgpu::Device,
    pub(super) tracker: &'static Tracker,
    /// Absent for somebody's custom backend.
    backend: Option<wgpu::Backend>,
}

/// A resource that the program asks for.
#[derive(Clone, Copy)]
pub(super) struct Request<'a> {
    pub(super) label: Option<&'a str>,
    pub(super) bytes: u64,
    pub(super) custody: Custody,
}

impl Link {
    /// `None` where nothing is recorded.
    pub(super) fn new(device: &wgpu::Device) -> Option<Arc<Self>> {
        let (tracker, backend) = probe::introduce(device, Purpose::Track)?;
        let device = device.clone();
        Some(internal(|| {
            Arc::new(Self {
                device,
                tracker,
                backend,
            })
        }))
    }

    /// Makes a resource with `make`, which is given its label and may add a witness of its own.
    pub(super) fn create<R: Resource>(
        &self,
        request: Request<'_>,
        make: impl Fn(Option<&str>) -> (R, Witness),
    ) -> (R, Option<ResourceId>) {
        let id = self.tracker.expect(request.bytes);
        let label = self.tracker.label(request.label, id);
        let made = panic::catch_unwind(AssertUnwindSafe(|| {
            self.call(|| make(label.marked().or(request.label)))
        }));
        // wgpu's default is to panic on an error. Unwinding will free what filled the memory.
        let (resource, witness) = made.unwrap_or_else(|panic| {
            let message = panic
                .downcast_ref::<String>()
                .map_or("a panic", String::as_str);
            self.fail(request, message, message.contains("Out of Memory"));
            panic::resume_unwind(panic)
        });
        if !self.has_memory(&resource) {
            let (cause, out_of_memory) = internal(|| self.diagnose(|| make(request.label).0));
            self.fail(request, &cause, out_of_memory);
            return (resource, None);
        }
        let arrival = Arrival {
            witness: match witness {
                Witness::None => resource.witness(),
                witness => witness,
            },
            id,
            identity: resource.identity(),
            label,
            spec: internal(|| resource.spec()),
            custody: request.custody,
            adopted: false,
        };
        (resource, self.tracker.insert(arrival))
    }

    pub(super) fn adopt(&self, resource: &impl Resource) -> Option<ResourceId> {
        if !self.has_memory(resource) {
            return None;
        }
        let (label, spec) = internal(|| {
            (
                Label::new(resource.label().as_deref(), None),
                resource.spec(),
            )
        });
        self.tracker.insert(Arrival {
            id: self.tracker.expect(spec.bytes),
            identity: resource.identity(),
            label,
            spec,
            witness: resource.witness(),
            custody: Custody::Wrapped,
            adopted: true,
        })
    }

    /// Runs `let_go`, and tells the tracker whether wgpu's counters showed that free the resource.
    pub(super) fn part<R: Resource>(
        &self,
        id: ResourceId,
        parting: Parting,
        let_go: impl FnOnce(),
    ) {
        self.tracker.before_fall();
        let census = || R::census(&self.device.get_internal_counters().hal);
        let call = self.tracker.call();
        let before = census();
        let_go();
        let after = census();
        // The counters are the whole device's, so they speak of this resource only if no other
        // thread moved them. Bytes are counted on some backends only.
        let freed =
            before.0 - after.0 == 1 && (before.1 == 0 || before.1 > after.1) && call.is_alone();
        drop(call);
        self.tracker.part(id, parting, freed);
    }

    /// Makes a call into wgpu that can allocate or free GPU memory.
    pub(super) fn call<T>(&self, work: impl FnOnce() -> T) -> T {
        let _call = self.tracker.call();
        // The noop backend keeps its buffers on the heap, where they would count a second time.
        match self.backend {
            Some(wgpu::Backend::Noop) => uncounted(work),
            _ => work(),
        }
    }

    pub(super) fn upload<T>(&self, route: Route, bytes: u64, work: impl FnOnce() -> T) -> T {
        let result = self.call(work);
        self.tracker.transfer(route, bytes);
        result
    }

    /// Makes a submission, which runs the program's own code too.
    pub(super) fn submit<T>(&self, work: impl FnOnce() -> T) -> T {
        self.tracker.before_fall();
        let _call = self.tracker.call();
        let index = work();
        self.tracker.submitted();
        index
    }

    /// Notes that the caller puts these resources in a bind group.
    pub(super) fn note_bind_group(&self, desc: &wgpu::BindGroupDescriptor<'_>) {
        let resources = desc
            .entries
            .iter()
            .flat_map(|entry| resource::bound(&entry.resource));
        self.tracker
            .hold(resources, |holders, site| holders.bind_group = Some(site));
    }

    fn has_memory(&self, resource: &impl Resource) -> bool {
        self.backend
            .is_none_or(|backend| resource.has_memory(backend))
    }

    /// Why a creation fails, and whether for want of memory. The error itself went to the
    /// program's handler and cannot be read on its way, so this tries again where none can see.
    fn diagnose<R: Resource>(&self, make: impl FnOnce() -> R) -> (String, bool) {
        let (resource, error) = catch_errors(&self.device, || self.call(make));
        match error {
            Some(error) => (
                error.to_string(),
                matches!(error, wgpu::Error::OutOfMemory { .. }),
            ),
            None if self.has_memory(&resource) => ("Out of Memory, for a moment".into(), true),
            None => ("the device is lost".into(), false),
        }
    }

    fn fail(&self, request: Request<'_>, cause: &str, out_of_memory: bool) {
        if self
            .tracker
            .fail(request.label, request.bytes, cause, out_of_memory)
        {
            devices::ran_out_of_memory(self.tracker);
        }
    }
}

impl Drop for Link {
    /// This may be the last chance to see what became of the resources.
    fn drop(&mut self) {
        self.tracker.memory();
    }
}

impl std::fmt::Debug for Link {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.tracker.name)
    }
}

/// Runs `work`, and takes the error that it causes from the program's handlers.
pub(super) fn catch_errors<T>(
    device: &wgpu::Device,
    work: impl FnOnce() -> T,
) -> (T, Option<wgpu::Error>) {
    // Named, so that a panic pops them in reverse order, as wgpu demands.
    let internal = device.push_error_scope(wgpu::ErrorFilter::Internal);
    let validation = device.push_error_scope(wgpu::ErrorFilter::Validation);
    let out_of_memory = device.push_error_scope(wgpu::ErrorFilter::OutOfMemory);
    let result = work();
    // Native backends have the answer at once.
    let errors = [out_of_memory, validation, internal].map(|scope| {
        match pin!(scope.pop()).poll(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(error) => error,
            Poll::Pending => None,
        }
    });
    (result, errors.into_iter().flatten().next())
}
