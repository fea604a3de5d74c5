//! What only wgpu's raw handles can tell: whether a resource has memory, and the driver's budget.
//!
//! The user's own wgpu dependency decides which backends are compiled in, and no `cfg` shows that
//! here. So each backend's name first stands for the noop backend, which is always there, and
//! `use wgpu::hal::api::*` inside a function shadows the names of those that exist.

use std::ffi::{CStr, c_void};
use std::{mem, ptr};

use super::wgpu;
use crate::profile::gpu::Driver;
#[allow(unused_imports)]
use absent::{AbsentVulkan as _, Dx12, Gles, Metal, Vulkan};

/// Makes a function that says whether a resource has memory: one that failed, or was destroyed,
/// has no raw handle.
macro_rules! has_memory {
    ($name:ident, $resource:ty) => {
        pub(super) fn $name(resource: &$resource, backend: wgpu::Backend) -> bool {
            use wgpu::hal::api::*;
            // SAFETY: the raw handle is not used, and its guard is dropped at once.
            unsafe {
                match backend {
                    wgpu::Backend::Vulkan => resource.as_hal::<Vulkan>().is_some(),
                    wgpu::Backend::Metal => resource.as_hal::<Metal>().is_some(),
                    wgpu::Backend::Dx12 => resource.as_hal::<Dx12>().is_some(),
                    wgpu::Backend::Gl => resource.as_hal::<Gles>().is_some(),
                    wgpu::Backend::Noop => resource.as_hal::<Noop>().is_some(),
                    wgpu::Backend::BrowserWebGpu => true,
                }
            }
        }
    };
}
has_memory!(buffer_has_memory, wgpu::Buffer);
has_memory!(texture_has_memory, wgpu::Texture);

/// `vkGetPhysicalDeviceMemoryProperties2`.
type GetProperties = unsafe extern "system" fn(physical_device: usize, *mut Properties);

/// A way to ask a Vulkan driver for its figures, which does not keep the device alive.
#[derive(Clone, Copy)]
pub(super) struct DriverQuery {
    get_properties: GetProperties,
    physical_device: usize,
}

impl DriverQuery {
    pub(super) fn new(device: &wgpu::Device) -> Result<Self, &'static str> {
        #[allow(unused_imports)]
        use wgpu::hal::api::*;
        const VULKAN_1_1: u32 = 1 << 22 | 1 << 12;

        // SAFETY: the raw device is only read from.
        let raw = unsafe { device.as_hal::<Vulkan>() };
        let raw = raw.filter(|_| device.adapter_info().backend == wgpu::Backend::Vulkan);
        let raw = raw.ok_or("the driver's figures are read on Vulkan only")?;
        let instance = raw.shared_instance();
        let has_budget = raw
            .enabled_device_extensions()
            .contains(&c"VK_EXT_memory_budget");
        if !has_budget || instance.instance_api_version() < VULKAN_1_1 {
            return Err("the driver lacks VK_EXT_memory_budget");
        }
        let function = instance
            .raw_instance()
            .fp_v1_1()
            .get_physical_device_memory_properties2;
        // SAFETY: the function has the signature of `GetProperties` in the Vulkan specification,
        // and a physical device is a handle of the size of a pointer.
        Ok(unsafe {
            Self {
                get_properties: mem::transmute_copy(&function),
                physical_device: mem::transmute_copy(&raw.raw_physical_device()),
            }
        })
    }

    /// # Safety
    ///
    /// The device that this was made from must be alive.
    pub(super) unsafe fn read(self) -> Driver {
        const PROPERTIES_2: i32 = 1_000_059_006;
        const BUDGET_PROPERTIES: i32 = 1_000_237_000;
        const DEVICE_LOCAL: u32 = 1;

        let mut budget = Budget {
            structure_type: BUDGET_PROPERTIES,
            next: ptr::null_mut(),
            budgets: [0; 16],
            usages: [0; 16],
        };
        let mut properties = Properties {
            structure_type: PROPERTIES_2,
            next: (&raw mut budget).cast(),
            type_count: 0,
            types: [[0; 2]; 32],
            heap_count: 0,
            heaps: [Heap { size: 0, flags: 0 }; 16],
        };
        // SAFETY: the device keeps its instance alive, and the structures are laid out as Vulkan's.
        unsafe { (self.get_properties)(self.physical_device, &raw mut properties) };
        let heaps = properties.heaps.iter().take(properties.heap_count as usize);
        let mut driver = Driver::default();
        for (at, _) in heaps
            .enumerate()
            .filter(|(_, heap)| heap.flags & DEVICE_LOCAL != 0)
        {
            driver.usage_bytes += budget.usages[at];
            driver.budget_bytes += budget.budgets[at];
        }
        driver
    }
}

/// `VkPhysicalDeviceMemoryProperties2`.
#[repr(C)]
struct Properties {
    structure_type: i32,
    next: *mut c_void,
    type_count: u32,
    types: [[u32; 2]; 32],
    heap_count: u32,
    heaps: [Heap; 16],
}

/// `VkMemoryHeap`.
#[derive(Clone, Copy)]
#[repr(C)]
struct Heap {
    size: u64,
    flags: u32,
}

/// `VkPhysicalDeviceMemoryBudgetPropertiesEXT`.
#[repr(C)]
struct Budget {
    structure_type: i32,
    next: *mut c_void,
    budgets: [u64; 16],
    usages: [u64; 16],
}

/// What lets the code above compile without a backend. None of it runs: such a build has no
/// device of that backend.
#[allow(dead_code, unused_imports)]
mod absent {
    pub(super) use super::wgpu::hal::api::{
        Noop as Dx12, Noop as Gles, Noop as Metal, Noop as Vulkan,
    };
    use super::{CStr, GetProperties, wgpu};

    pub(super) struct Functions {
        pub(super) get_physical_device_memory_properties2: GetProperties,
    }

    pub(super) trait AbsentVulkan {
        never_called! {
            fn shared_instance() -> &Self;
            fn raw_instance() -> &Self;
            fn instance_api_version() -> u32;
            fn fp_v1_1() -> &Functions;
            fn enabled_device_extensions() -> &[&CStr];
            fn raw_physical_device() -> usize;
        }
    }

    impl AbsentVulkan for wgpu::hal::noop::Context {}
}
