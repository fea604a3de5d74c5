//! Gets at the backend handles inside wgpu's objects, which are private.
//!
//! wgpu passes an object's handle to whichever backend is asked about it, and wraps whichever
//! handle a backend returns. The extractor is a backend that does nothing but take and give them.

use std::future::ready;
use std::pin::Pin;
use std::sync::{Arc, OnceLock};

use super::wgpu;
use wgpu::custom::*;

#[derive(Clone, Debug, Default)]
struct Extractor(Arc<Handles>);

#[derive(Debug, Default)]
struct Handles {
    adapter: OnceLock<DispatchAdapter>,
    device: OnceLock<DispatchDevice>,
    queue: OnceLock<DispatchQueue>,
    surface: OnceLock<DispatchSurface>,
}

pub(in super::super) fn device_handle(device: &wgpu::Device) -> DispatchDevice {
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
    let extractor = Extractor::default();
    extractor.surface().configure(device, &configuration);
    extracted(&extractor.0.device)
}

pub(super) fn adapter_handle(adapter: &wgpu::Adapter) -> DispatchAdapter {
    let extractor = Extractor::default();
    extractor.surface().get_capabilities(adapter);
    extracted(&extractor.0.adapter)
}

pub(super) fn surface_handle(surface: &wgpu::Surface<'_>) -> DispatchSurface {
    let extractor = Extractor::default();
    wgpu::Adapter::from_custom(extractor.clone()).is_surface_supported(surface);
    extracted(&extractor.0.surface)
}

/// The device that has this handle.
pub(super) async fn device_from(
    device: DispatchDevice,
    queue: DispatchQueue,
) -> Result<wgpu::Device, wgpu::RequestDeviceError> {
    let adapter = wgpu::Adapter::from_custom(Extractor(Arc::new(Handles {
        device: device.into(),
        queue: queue.into(),
        ..Handles::default()
    })));
    let request = adapter.request_device(&wgpu::DeviceDescriptor::default());
    Ok(request.await?.0)
}

fn extracted<T: Clone>(slot: &OnceLock<T>) -> T {
    slot.get().cloned().expect("wgpu passes the handle on")
}

impl Extractor {
    fn surface(&self) -> wgpu::Surface<'static> {
        let target = wgpu::SurfaceTargetUnsafe::RawHandle {
            raw_display_handle: None,
            raw_window_handle: wgpu::rwh::WebWindowHandle::new(1).into(),
        };
        // SAFETY: the target goes to the extractor alone, which ignores it.
        let surface =
            unsafe { wgpu::Instance::from_custom(self.clone()).create_surface_unsafe(target) };
        surface.expect("the extractor makes any surface")
    }
}

impl InstanceInterface for Extractor {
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

impl SurfaceInterface for Extractor {
    fn get_capabilities(&self, adapter: &DispatchAdapter) -> wgpu::SurfaceCapabilities {
        let _ = self.0.adapter.set(adapter.clone());
        wgpu::SurfaceCapabilities::default()
    }

    fn configure(&self, device: &DispatchDevice, _: &wgpu::SurfaceConfiguration) {
        let _ = self.0.device.set(device.clone());
    }

    methods_of_this_version!(ExtractorSurface);
}

/// What a surface's backend returns for a frame.
pub(super) type Frame = (
    Option<DispatchTexture>,
    wgpu::SurfaceStatus,
    DispatchSurfaceOutputDetail,
);

impl AdapterInterface for Extractor {
    fn request_device(&self, _: &wgpu::DeviceDescriptor<'_>) -> Pin<Box<dyn RequestDeviceFuture>> {
        Box::pin(ready(Ok((
            extracted(&self.0.device),
            extracted(&self.0.queue),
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
    methods_of_this_version!(ExtractorAdapter);
}
