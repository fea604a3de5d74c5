//! The backends behind a plain instance, its adapters and its surfaces.

use std::pin::Pin;

use memprof_runtime::raw::Mode;

use super::super::handle_extraction::{self, Frame};
use super::super::link::Link;
use super::device::PlainDevice;
use super::surface::{self, PlainSurface};
use super::{queue, wgpu};
use wgpu::custom::*;

/// Makes an instance whose every device records what any code makes with it.
///
/// Its adapters, surfaces, devices and queues are wgpu's plain types, so a framework takes them
/// unchanged. They do not mix with those of the instance that was passed in, and `as_hal` gives
/// `None` on them. Where nothing is recorded, the instance comes back as it is.
pub fn track_instance(instance: wgpu::Instance) -> wgpu::Instance {
    let is_recording = memprof_runtime::mode().is_some_and(|mode| mode != Mode::Off);
    if !is_recording || instance.as_custom::<PlainInstance>().is_some() {
        return instance;
    }
    wgpu::Instance::from_custom(PlainInstance { inner: instance })
}

#[derive(Debug)]
struct PlainInstance {
    inner: wgpu::Instance,
}

impl InstanceInterface for PlainInstance {
    fn new(desc: wgpu::InstanceDescriptor) -> Self {
        let inner = wgpu::Instance::new(desc);
        Self { inner }
    }

    unsafe fn create_surface(
        &self,
        target: wgpu::SurfaceTargetUnsafe,
    ) -> Result<DispatchSurface, wgpu::CreateSurfaceError> {
        // SAFETY: the caller keeps the contract of the very method that this calls.
        let real = unsafe { self.inner.create_surface_unsafe(target) }?;
        let inner = handle_extraction::surface_handle(&real);
        Ok(DispatchSurface::custom(PlainSurface { inner, real }))
    }

    fn request_adapter(
        &self,
        options: &wgpu::RequestAdapterOptions<'_, '_>,
    ) -> Pin<Box<dyn RequestAdapterFuture>> {
        let compatible_surface = options.compatible_surface.map(|surface| {
            surface
                .as_custom::<PlainSurface>()
                .map_or(surface, |plain| &plain.real)
        });
        let request = self.inner.request_adapter(&wgpu::RequestAdapterOptions {
            compatible_surface,
            ..*options
        });
        Box::pin(async move { request.await.map(wrap_adapter) })
    }

    fn enumerate_adapters(&self, backends: wgpu::Backends) -> Pin<Box<dyn EnumerateAdapterFuture>> {
        let request = self.inner.enumerate_adapters(backends);
        Box::pin(async move { request.await.into_iter().map(wrap_adapter).collect() })
    }

    fn poll_all_devices(&self, force_wait: bool) -> bool {
        self.inner.poll_all(force_wait)
    }

    forward! { fn wgsl_language_features() -> wgpu::WgslLanguageFeatures; }
}

#[derive(Debug)]
struct PlainAdapter {
    inner: DispatchAdapter,
}

fn wrap_adapter(adapter: wgpu::Adapter) -> DispatchAdapter {
    let inner = handle_extraction::adapter_handle(&adapter);
    DispatchAdapter::custom(PlainAdapter { inner })
}

fn real_adapter(adapter: &DispatchAdapter) -> &DispatchAdapter {
    adapter
        .as_custom::<PlainAdapter>()
        .map_or(adapter, |plain| &plain.inner)
}

impl AdapterInterface for PlainAdapter {
    fn request_device(
        &self,
        desc: &wgpu::DeviceDescriptor<'_>,
    ) -> Pin<Box<dyn RequestDeviceFuture>> {
        let request = self.inner.request_device(desc);
        Box::pin(async move {
            let (device, queue) = request.await?;
            let real = handle_extraction::device_from(device.clone(), queue.clone()).await?;
            Ok(match Link::new(&real) {
                Some(link) => (
                    DispatchDevice::custom(PlainDevice::new(device, link.clone())),
                    queue::wrap(queue, link),
                ),
                None => (device, queue),
            })
        })
    }

    fn is_surface_supported(&self, surface: &DispatchSurface) -> bool {
        self.inner.is_surface_supported(surface::real(surface))
    }

    forward! {
        fn features() -> wgpu::Features;
        fn limits() -> wgpu::Limits;
        fn downlevel_capabilities() -> wgpu::DownlevelCapabilities;
        fn get_info() -> wgpu::AdapterInfo;
        fn get_texture_format_features(format: wgpu::TextureFormat) -> wgpu::TextureFormatFeatures;
        fn get_presentation_timestamp() -> wgpu::PresentationTimestamp;
        fn cooperative_matrix_properties() -> Vec<wgpu::wgt::CooperativeMatrixProperties>;
    }
    methods_of_this_version!(PlainAdapter);
}

impl SurfaceInterface for PlainSurface {
    fn get_capabilities(&self, adapter: &DispatchAdapter) -> wgpu::SurfaceCapabilities {
        self.inner.get_capabilities(real_adapter(adapter))
    }

    fn display_hdr_info(&self, adapter: &DispatchAdapter) -> wgpu::DisplayHdrInfo {
        self.inner.display_hdr_info(real_adapter(adapter))
    }

    fn configure(&self, device: &DispatchDevice, config: &wgpu::SurfaceConfiguration) {
        let real = device
            .as_custom::<PlainDevice>()
            .map_or(device, |plain| &plain.inner);
        self.inner.configure(real, config);
    }

    methods_of_this_version!(PlainSurface);
}
