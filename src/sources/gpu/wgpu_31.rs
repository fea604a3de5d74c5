//! GPU memory for wgpu 31: who made each buffer and texture, and why it is still there.
//!
//! | You have | Use |
//! |---|---|
//! | code of your own | [`TrackedDevice`], [`TrackedQueue`] and [`GpuBuffer`] |
//! | a library that takes a `wgpu::Device` | [`TrackedDevice::to_plain`] |
//! | a window, or a framework that takes an instance or adapter | [`track_instance`] |
//! | a device that something else made and uses | [`watch`] |
//!
//! The items are the same as those of `memprof::wgpu_30`, which has an example.

use wgpu31 as wgpu;

pub use super::track::{GpuError, GpuMemory};
pub use shared::{
    GpuBuffer, GpuPool, GpuView, PooledBuffer, TrackedBuffer, TrackedDevice, TrackedQueue,
    TrackedTexture, track_instance, watch,
};

mod version {
    use super::wgpu;

    pub(super) const NUMBER: u32 = 31;
    pub(super) const WITNESSES_MEMORY: bool = true;
    pub(super) type Submission<Index> = Option<Index>;
    pub(super) type CoreDevice = wgpu::wgc::device::Device;

    pub(super) fn core_device(device: &wgpu::Device) -> Option<std::sync::Arc<CoreDevice>> {
        device.as_core()
    }
}

/// None is needed, since each resource has a witness of its memory.
macro_rules! handle_witness {
    ($dispatch:ident, $handle:expr) => {
        Witness::None
    };
}

macro_rules! methods_of_this_version {
    (ExtractorSurface) => { never_called! { fn get_current_texture(Option<wgpu::TextureDescriptor<'static>>) -> Frame; } };
    (ExtractorAdapter) => { never_called! { fn ray_tracing_invocation_reorder_mode() -> wgpu::wgt::RayTracingInvocationReorderMode; } };
    (PlainSurface) => { forward! { fn get_current_texture(desc: Option<wgpu::TextureDescriptor<'static>>) -> Frame; } };
    (PlainAdapter) => { forward! { fn ray_tracing_invocation_reorder_mode() -> wgpu::wgt::RayTracingInvocationReorderMode; } };
    (PlainQueue) => { forward! {
        fn write_staging_buffer(buffer: &DispatchBuffer, offset: u64, staging: DispatchQueueWriteBuffer);
        fn present_with_damage(detail: &DispatchSurfaceOutputDetail, damage: &[wgpu::wgt::Rect<u32>]);
    } };
    (PlainDevice) => {
        forward! {
            fn create_ray_tracing_pipeline(desc: &wgpu::RayTracingPipelineDescriptor<'_>) -> DispatchRayTracingPipeline;
        }

        fn is_surface_supported(&self, surface: &DispatchSurface) -> bool {
            self.inner.is_surface_supported(super::surface::real(surface))
        }

        fn queue(&self) -> DispatchQueue {
            match &self.role {
                Role::Records(link) => super::queue::wrap(self.inner.queue(), link.clone()),
                _ => self.inner.queue(),
            }
        }
    };
    // SAFETY: the reference is only downgraded, or asked for its label.
    (Buffer) => { methods_of_this_version!(|buffer| unsafe { buffer.as_core() }); };
    (Texture) => { methods_of_this_version!(|texture| texture.as_core()); };
    (|$resource:ident| $core:expr) => {
        fn witness(&self) -> Witness {
            let $resource = self;
            $core.map_or(Witness::None, |core| Witness::Memory(std::sync::Arc::downgrade(&core) as _))
        }

        fn label(&self) -> Option<String> {
            let $resource = self;
            Some(wgpu::wgc::resource::Labeled::label(&*$core?).to_owned())
        }
    };
}

#[allow(clippy::duplicate_mod, reason = "one source serves both versions")]
#[path = "shared/mod.rs"]
mod shared;
