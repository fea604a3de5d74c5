//! Wrappers around wgpu that feed a domain.

#[cfg(feature = "wgpu-30")]
pub mod wgpu_30 {
    //! Tracking for wgpu 30.
}
#[cfg(feature = "wgpu-31")]
pub mod wgpu_31 {
    //! Tracking for wgpu 31.
}
