//! The backend behind a plain device.

use std::cell::OnceCell;
use std::pin::Pin;
use std::sync::Arc;

use memprof_runtime::internal;

use super::super::link::{Link, Request};
use super::super::{handle_extraction, texture_size};
use super::wgpu;
use crate::sources::gpu::track::resource::{Custody, Witness};
use wgpu::custom::*;

#[derive(Debug)]
pub(super) struct PlainDevice {
    pub(super) inner: DispatchDevice,
    role: Role,
}

#[derive(Debug)]
enum Role {
    Records(Arc<Link>),
    /// Answers a creation with this, so that wgpu wraps the handle in an object that can be
    /// examined like any other.
    HandsOutBuffer(DispatchBuffer),
    HandsOutTexture(DispatchTexture),
}

pub(in super::super) fn device(link: Arc<Link>) -> wgpu::Device {
    internal(|| {
        wgpu::Device::from_custom(PlainDevice::new(
            handle_extraction::device_handle(&link.device),
            link,
        ))
    })
}

/// The link of a device that is one of these.
pub(in super::super) fn link_of(device: &wgpu::Device) -> Option<Arc<Link>> {
    match &device.as_custom::<PlainDevice>()?.role {
        Role::Records(link) => Some(link.clone()),
        _ => None,
    }
}

impl PlainDevice {
    pub(super) fn new(inner: DispatchDevice, link: Arc<Link>) -> Self {
        let role = Role::Records(link);
        Self { inner, role }
    }

    fn in_role(&self, role: Role) -> wgpu::Device {
        let inner = self.inner.clone();
        wgpu::Device::from_custom(Self { inner, role })
    }
}

/// Makes a resource on the real device, records it, and gives its handle.
macro_rules! create {
    ($self:ident.$method:ident($desc:ident), $descriptor:ident, $dispatch:ident, $role:ident, $bytes:expr) => {{
        let link = match &$self.role {
            Role::Records(link) => link,
            Role::$role(handle) => return handle.clone(),
            _ => return $self.inner.$method($desc),
        };
        let request = Request {
            label: $desc.label,
            bytes: $bytes,
            custody: Custody::Bare,
        };
        let first = OnceCell::new();
        link.create(request, |label| {
            let handle = $self.inner.$method(&wgpu::$descriptor { label, ..*$desc });
            let witness = handle_witness!($dispatch, &handle);
            first.get_or_init(|| handle.clone());
            (
                internal(|| $self.in_role(Role::$role(handle)).$method($desc)),
                witness,
            )
        });
        first.into_inner().expect("the resource was made")
    }};
}

impl DeviceInterface for PlainDevice {
    fn create_buffer(&self, desc: &wgpu::BufferDescriptor<'_>) -> DispatchBuffer {
        create!(
            self.create_buffer(desc),
            BufferDescriptor,
            DispatchBuffer,
            HandsOutBuffer,
            desc.size
        )
    }

    fn create_texture(&self, desc: &wgpu::TextureDescriptor<'_>) -> DispatchTexture {
        let bytes = texture_size::of_descriptor(desc);
        create!(
            self.create_texture(desc),
            TextureDescriptor,
            DispatchTexture,
            HandsOutTexture,
            bytes
        )
    }

    fn create_bind_group(&self, desc: &wgpu::BindGroupDescriptor<'_>) -> DispatchBindGroup {
        if let Role::Records(link) = &self.role {
            link.note_bind_group(desc);
        }
        self.inner.create_bind_group(desc)
    }

    forward! {
        fn features() -> wgpu::Features;
        fn limits() -> wgpu::Limits;
        fn adapter_info() -> wgpu::AdapterInfo;
        fn create_shader_module(desc: wgpu::ShaderModuleDescriptor<'_>, checks: wgpu::ShaderRuntimeChecks) -> DispatchShaderModule;
        fn create_bind_group_layout(desc: &wgpu::BindGroupLayoutDescriptor<'_>) -> DispatchBindGroupLayout;
        fn create_pipeline_layout(desc: &wgpu::PipelineLayoutDescriptor<'_>) -> DispatchPipelineLayout;
        fn create_render_pipeline(desc: &wgpu::RenderPipelineDescriptor<'_>) -> DispatchRenderPipeline;
        fn create_mesh_pipeline(desc: &wgpu::MeshPipelineDescriptor<'_>) -> DispatchRenderPipeline;
        fn create_compute_pipeline(desc: &wgpu::ComputePipelineDescriptor<'_>) -> DispatchComputePipeline;
        fn create_external_texture(desc: &wgpu::ExternalTextureDescriptor<'_>, planes: &[&wgpu::TextureView]) -> DispatchExternalTexture;
        fn create_blas(desc: &wgpu::CreateBlasDescriptor<'_>, sizes: wgpu::BlasGeometrySizeDescriptors) -> (Option<u64>, DispatchBlas);
        fn create_tlas(desc: &wgpu::CreateTlasDescriptor<'_>) -> DispatchTlas;
        fn create_sampler(desc: &wgpu::SamplerDescriptor<'_>) -> DispatchSampler;
        fn create_query_set(desc: &wgpu::QuerySetDescriptor<'_>) -> DispatchQuerySet;
        fn create_command_encoder(desc: &wgpu::CommandEncoderDescriptor<'_>) -> DispatchCommandEncoder;
        fn create_render_bundle_encoder(desc: &wgpu::RenderBundleEncoderDescriptor<'_>) -> DispatchRenderBundleEncoder;
        fn set_device_lost_callback(callback: BoxDeviceLostCallback);
        fn on_uncaptured_error(handler: Arc<dyn wgpu::UncapturedErrorHandler>);
        fn push_error_scope(filter: wgpu::ErrorFilter) -> u32;
        fn pop_error_scope(index: u32) -> Pin<Box<dyn PopErrorScopeFuture>>;
        fn poll(poll_type: wgpu::wgt::PollType<u64>) -> Result<wgpu::PollStatus, wgpu::PollError>;
        fn get_internal_counters() -> wgpu::InternalCounters;
        fn generate_allocator_report() -> Option<wgpu::AllocatorReport>;
        fn destroy();
    }
    forward! {
        unsafe fn create_shader_module_passthrough(desc: &wgpu::ShaderModuleDescriptorPassthrough<'_>) -> DispatchShaderModule;
        unsafe fn create_pipeline_cache(desc: &wgpu::PipelineCacheDescriptor<'_>) -> DispatchPipelineCache;
        unsafe fn start_graphics_debugger_capture();
        unsafe fn stop_graphics_debugger_capture();
    }
    methods_of_this_version!(PlainDevice);
}
