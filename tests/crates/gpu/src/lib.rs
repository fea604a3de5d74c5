//! Tests against real wgpu devices.
