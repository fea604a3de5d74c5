//! Gets at the backend handles inside wgpu's objects, which are private.
//!
//! wgpu passes an object's handle to whichever backend is asked about it, and wraps whichever
//! handle a backend returns. The courier is a backend that does nothing but take and give them.

use std::future::ready;
use std::pin::Pin;
use std::sync::{Arc, OnceLock};

use super::wgpu;
use wgpu::custom::*;

#[derive(Clone, Debug, Default)]
struct Courier(Arc<Parcel>);

#[derive(Debug, Default)]
struct Parcel {
    adapter: OnceLock<DispatchAdapter>,
    device: OnceLock<DispatchDevice>,
    queue: OnceLock<DispatchQueue>,
    surface: OnceLock<DispatchSurface>,
}

pub(super) fn device_handle(device: &wgpu::Device) -> DispatchDevice {
    let configuration = wgpu::SurfaceConfiguration {
        usage: wgpu::TextureUsages::RENDER_ATTACHMENT,
        format: wgpu::TextureFormat::Rgba8Unorm,
        color_space: wgpu::SurfaceColorSpace::Auto,
        width: 1,
        height: 1,
        present_mode: wgpu::PresentMode::Fifo,
        desired_maximum_frame_latency: 1,
        alpha_mode: wgpu::CompositeAlphaMode::Auto,
        view_formats: Vec::new(),
    };
    let courier = Courier::default();
    courier.surface().configure(device, &configuration);
    delivered(&courier.0.device)
}

pub(super) fn adapter_handle(adapter: &wgpu::Adapter) -> DispatchAdapter {
    let courier = Courier::default();
    courier.surface().get_capabilities(adapter);
    delivered(&courier.0.adapter)
}

pub(super) fn surface_handle(surface: &wgpu::Surface<'_>) -> DispatchSurface {
    let courier = Courier::default();
    wgpu::Adapter::from_custom(courier.clone()).is_surface_supported(surface);
    delivered(&courier.0.surface)
}

/// The device that has this handle.
pub(super) async fn device_from(
    device: DispatchDevice,
    queue: DispatchQueue,
) -> Result<wgpu::Device, wgpu::RequestDeviceError> {
    let adapter = wgpu::Adapter::from_custom(Courier(Arc::new(Parcel {
        device: device.into(),
        queue: queue.into(),
        ..Parcel::default()
    })));
    let request = adapter.request_device(&wgpu::DeviceDescriptor::default());
    Ok(request.await?.0)
}

fn delivered<T: Clone>(slot: &OnceLock<T>) -> T {
    slot.get().cloned().expect("wgpu passes the handle on")
}

impl Courier {
    fn surface(&self) -> wgpu::Surface<'static> {
        let target = wgpu::SurfaceTargetUnsafe::RawHandle {
            raw_display_handle: None,
            raw_window_handle: wgpu::rwh::WebWindowHandle::new(1).into(),
        };
        // SAFETY: the target goes to the courier alone, which ignores it.
        let surface =
            unsafe { wgpu::Instance::from_custom(self.clone()).create_surface_unsafe(target) };
        surface.expect("the courier makes any surface")
    }
}

impl InstanceInterface for Courier {
    fn new(_: wgpu::InstanceDescriptor) -> Self {
        Self::default()
    }

    unsafe fn create_surface(
        &self,
        _: wgpu::SurfaceTargetUnsafe,
    ) -> Result<DispatchSurface, wgpu::CreateSurfaceError> {
        Ok(DispatchSurface::custom(self.clone()))
    }

    never_called! {
        fn request_adapter(&wgpu::RequestAdapterOptions<'_, '_>) -> Pin<Box<dyn RequestAdapterFuture>>;
        fn poll_all_devices(bool) -> bool;
        fn wgsl_language_features() -> wgpu::WgslLanguageFeatures;
        fn enumerate_adapters(wgpu::Backends) -> Pin<Box<dyn EnumerateAdapterFuture>>;
    }
}

impl SurfaceInterface for Courier {
    fn get_capabilities(&self, adapter: &DispatchAdapter) -> wgpu::SurfaceCapabilities {
        let _ = self.0.adapter.set(adapter.clone());
        wgpu::SurfaceCapabilities::default()
    }

    fn configure(&self, device: &DispatchDevice, _: &wgpu::SurfaceConfiguration) {
        let _ = self.0.device.set(device.clone());
    }

    only_30! { never_called! { fn get_current_texture() -> Frame; } }
    only_31! { never_called! { fn get_current_texture(Option<wgpu::TextureDescriptor<'static>>) -> Frame; } }
}

/// What a surface's backend returns for a frame.
pub(super) type Frame = (
    Option<DispatchTexture>,
    wgpu::SurfaceStatus,
    DispatchSurfaceOutputDetail,
);

impl AdapterInterface for Courier {
    fn request_device(&self, _: &wgpu::DeviceDescriptor<'_>) -> Pin<Box<dyn RequestDeviceFuture>> {
        Box::pin(ready(Ok((
            delivered(&self.0.device),
            delivered(&self.0.queue),
        ))))
    }

    fn is_surface_supported(&self, surface: &DispatchSurface) -> bool {
        self.0.surface.set(surface.clone()).is_ok()
    }

    never_called! {
        fn features() -> wgpu::Features;
        fn limits() -> wgpu::Limits;
        fn downlevel_capabilities() -> wgpu::DownlevelCapabilities;
        fn get_info() -> wgpu::AdapterInfo;
        fn get_texture_format_features(wgpu::TextureFormat) -> wgpu::TextureFormatFeatures;
        fn get_presentation_timestamp() -> wgpu::PresentationTimestamp;
        fn cooperative_matrix_properties() -> Vec<wgpu::wgt::CooperativeMatrixProperties>;
    }
    only_31! {
        never_called! {
            fn ray_tracing_invocation_reorder_mode() -> wgpu::wgt::RayTracingInvocationReorderMode;
        }
    }
}
