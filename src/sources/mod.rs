//! What feeds the runtime: the allocator, scopes, managed memory and the GPU.

pub(crate) mod allocator;
pub(crate) mod gpu;
pub mod manage;
pub(crate) mod scope;
