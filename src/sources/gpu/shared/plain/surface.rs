//! What a plain surface holds. Adapters and devices both need to look inside it.

use super::wgpu;
use wgpu::custom::DispatchSurface;

#[derive(Debug)]
pub(super) struct PlainSurface {
    pub(super) inner: DispatchSurface,
    pub(super) real: wgpu::Surface<'static>,
}

pub(super) fn real(surface: &DispatchSurface) -> &DispatchSurface {
    surface
        .as_custom::<PlainSurface>()
        .map_or(surface, |plain| &plain.inner)
}
