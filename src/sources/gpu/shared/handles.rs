//! Buffers and textures that announce their drop.

use std::ops::Deref;
use std::sync::Arc;
use std::{fmt, iter};

use memprof_runtime::internal;
use memprof_runtime::raw::SiteId;

use super::link::Link;
use super::resource::Resource;
use super::wgpu;
use crate::sources::gpu::track::Parting;
use crate::sources::gpu::track::resource::ResourceId;
use crate::sources::manage::{Purpose, Shape};

/// What the clones of a wrapper share.
struct Handle<R: Resource> {
    /// Taken by the drop alone.
    resource: Option<R>,
    /// Absent where nothing is recorded, and for a creation that failed.
    tracked: Option<(Arc<Link>, ResourceId)>,
}

impl<R: Resource> Handle<R> {
    fn get(&self) -> &R {
        self.resource.as_ref().expect("it is there until the drop")
    }

    fn tag(&self, purpose: Purpose, shape: Option<Shape>) {
        if let Some((link, id)) = &self.tracked {
            let mark = purpose.mark(shape.as_ref());
            let shape = internal(|| shape.as_ref().map(Shape::to_string));
            link.tracker.mark(*id, mark, shape);
        }
    }

    fn destroy(&self, destroy: fn(&R)) {
        match &self.tracked {
            Some((link, id)) => link.part::<R>(*id, Parting::Destroy, || destroy(self.get())),
            None => destroy(self.get()),
        }
    }
}

impl<R: Resource> Drop for Handle<R> {
    fn drop(&mut self) {
        if let Some((link, id)) = &self.tracked {
            link.part::<R>(*id, Parting::Drop, || self.resource = None);
        }
    }
}

macro_rules! wrapper {
    ($(#[$doc:meta])* $name:ident($resource:ty)) => {
        $(#[$doc])*
        ///
        /// Clones are cheap and count once. When the last one drops, the resource is *released* if
        /// wgpu frees it, and *retained* for as long as something else holds it.
        #[derive(Clone)]
        pub struct $name(Arc<Handle<$resource>>);

        impl $name {
            pub(super) fn new(resource: $resource, tracked: Option<(Arc<Link>, ResourceId)>) -> Self {
                let resource = Some(resource);
                Self(internal(|| Arc::new(Handle { resource, tracked })))
            }

            /// Says what it is for, and optionally what it holds. A later call replaces this one.
            pub fn tag(&self, purpose: Purpose, shape: impl Into<Option<Shape>>) {
                self.0.tag(purpose, shape.into());
            }

            /// Frees the memory now, or once the GPU is done with it, whatever else holds it.
            pub fn destroy(&self) {
                self.0.destroy(<$resource>::destroy);
            }
        }

        impl Deref for $name {
            type Target = $resource;

            fn deref(&self) -> &$resource {
                self.0.get()
            }
        }

        impl AsRef<$resource> for $name {
            fn as_ref(&self) -> &$resource {
                self
            }
        }

        impl PartialEq for $name {
            fn eq(&self, other: &Self) -> bool {
                **self == **other
            }
        }

        impl Eq for $name {}

        impl std::hash::Hash for $name {
            fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
                (**self).hash(state);
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_tuple(stringify!($name)).field(&**self).finish()
            }
        }
    };
}

wrapper! {
    /// A `wgpu::Buffer` that memprof follows, from a [`TrackedDevice`](super::TrackedDevice).
    TrackedBuffer(wgpu::Buffer)
}
wrapper! {
    /// A `wgpu::Texture` that memprof follows, from a [`TrackedDevice`](super::TrackedDevice).
    TrackedTexture(wgpu::Texture)
}

impl TrackedBuffer {
    /// Charges its bytes to the site that `find` gives.
    pub(super) fn hand_over(&self, find: impl FnOnce() -> Option<SiteId>) {
        if let Some((link, id)) = &self.0.tracked
            && let Some(site) = find()
        {
            link.tracker.hand_over(*id, site);
        }
    }
}

impl TrackedTexture {
    /// As wgpu's. If the texture is later retained, the report names this call.
    #[must_use]
    pub fn create_view(&self, desc: &wgpu::TextureViewDescriptor<'_>) -> wgpu::TextureView {
        if let Some((link, _)) = &self.0.tracked {
            let texture = iter::once(self.identity());
            link.tracker
                .hold(texture, |holders, site| holders.view = Some(site));
        }
        self.0.get().create_view(desc)
    }
}
