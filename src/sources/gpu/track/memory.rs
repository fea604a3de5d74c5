//! A device's figures at one moment, for the program itself.

/// A device's memory at one moment, in bytes. A figure that the backend cannot give is `None`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct GpuMemory {
    /// What the program asked for, of the tracked resources that it still has.
    pub live_bytes: u64,
    /// The same, of those that it dropped or destroyed and whose memory is still there.
    pub retained_bytes: u64,
    /// What wgpu's allocator has handed out: to tracked resources, to others and to wgpu itself.
    pub allocated_bytes: Option<u64>,
    /// The part of that which is staging for uploads.
    pub staging_bytes: Option<u64>,
    /// What wgpu's allocator holds from the driver.
    pub reserved_bytes: Option<u64>,
    /// What the driver says that this process uses of the device-local heaps.
    pub driver_usage_bytes: Option<u64>,
    /// What the driver says that this process may use of them.
    pub driver_budget_bytes: Option<u64>,
}
