//! What the tracker needs to know of wgpu's buffers and textures.

use std::hash::{BuildHasher, Hash};
use std::slice;

use rustc_hash::FxBuildHasher;

use super::{raw, texture_size, wgpu};
use crate::profile::gpu::Kind;
use crate::sources::gpu::track::resource::{Identity, Spec, Witness};
use crate::sources::gpu::track::traffic::End;
use wgpu::{BufferUsages, TextureUsages};

pub(super) trait Resource: Sized {
    fn identity(&self) -> Identity;
    fn spec(&self) -> Spec;
    fn has_memory(&self, backend: wgpu::Backend) -> bool;
    /// How many of its sort exist, and their bytes or zero, by wgpu's counters.
    fn census(counters: &wgpu::HalCounters) -> (isize, isize);
    /// A reference that dies with its memory, where wgpu gives one out.
    fn witness(&self) -> Witness {
        Witness::None
    }
    /// Its label, where wgpu gives that out.
    fn label(&self) -> Option<String> {
        None
    }
}

/// A handle hashes as its id on wgpu 30, and on 31 as an address that the witness keeps unique.
/// A backend handle hashes as the object that wraps it.
pub(super) fn hash(handle: &impl Hash) -> u64 {
    FxBuildHasher.hash_one(handle)
}

pub(super) fn buffer_end(buffer: &impl Hash, offset: u64) -> End {
    End {
        resource: Identity::Buffer(hash(buffer)),
        offset: Some(offset),
    }
}

pub(super) fn texture_end(texture: &wgpu::Texture) -> End {
    End {
        resource: texture.identity(),
        offset: None,
    }
}

/// The buffers and textures in one entry of a bind group.
pub(super) fn bound<'a>(binding: &'a wgpu::BindingResource<'a>) -> impl Iterator<Item = Identity> {
    let (buffers, views): (&[_], &[_]) = match binding {
        wgpu::BindingResource::Buffer(buffer) => (slice::from_ref(buffer), &[]),
        wgpu::BindingResource::BufferArray(buffers) => (buffers, &[]),
        wgpu::BindingResource::TextureView(view) => (&[], slice::from_ref(view)),
        wgpu::BindingResource::TextureViewArray(views) => (&[], views),
        _ => (&[], &[]),
    };
    let buffers = buffers.iter().map(|binding| binding.buffer.identity());
    buffers.chain(views.iter().map(|view| view.texture().identity()))
}

/// A bit for each flag, in their order. The two versions of wgpu store them differently.
pub(super) fn usage_bits(usage: BufferUsages) -> u64 {
    let flags = (0..).zip(BufferUsages::all().iter());
    flags
        .map(|(at, flag)| u64::from(usage.contains(flag)) << at)
        .sum()
}

impl Resource for wgpu::Buffer {
    fn identity(&self) -> Identity {
        Identity::Buffer(hash(self))
    }

    fn spec(&self) -> Spec {
        let usage = self.usage();
        let mappable = usage.intersects(BufferUsages::MAP_READ | BufferUsages::MAP_WRITE);
        let working = BufferUsages::STORAGE | BufferUsages::VERTEX | BufferUsages::INDEX;
        Spec {
            kind: match () {
                () if mappable => Kind::Mappable,
                () if usage.contains(BufferUsages::UNIFORM) => Kind::Uniform,
                () => Kind::DeviceLocal,
            },
            bytes: self.size(),
            usage: usage_bits(usage),
            mappable_working: mappable && usage.intersects(working),
            shape: None,
        }
    }

    fn has_memory(&self, backend: wgpu::Backend) -> bool {
        raw::buffer_has_memory(self, backend)
    }

    fn census(counters: &wgpu::HalCounters) -> (isize, isize) {
        (counters.buffers.read(), counters.buffer_memory.read())
    }

    methods_of_this_version!(Buffer);
}

impl Resource for wgpu::Texture {
    fn identity(&self) -> Identity {
        Identity::Texture(hash(self))
    }

    fn spec(&self) -> Spec {
        let (size, format) = (self.size(), self.format());
        let (mips, samples) = (self.mip_level_count(), self.sample_count());
        let mut shape = format!("{}x{}", size.width, size.height);
        match (self.dimension(), size.depth_or_array_layers) {
            (wgpu::TextureDimension::D3, depth) => shape += &format!("x{depth} {format:?}"),
            (_, 1) => shape += &format!(" {format:?}"),
            (_, layers) => shape += &format!(" {format:?}, {layers} layers"),
        }
        for (count, what) in [(mips, "mips"), (samples, "samples")] {
            if count > 1 {
                shape += &format!(", {count} {what}");
            }
        }
        Spec {
            kind: Kind::Texture,
            bytes: texture_size::of_texture(format, self.dimension(), size, mips, samples),
            usage: self.usage().bits().into(),
            mappable_working: false,
            shape: Some(shape),
        }
    }

    fn has_memory(&self, backend: wgpu::Backend) -> bool {
        raw::texture_has_memory(self, backend)
    }

    fn census(counters: &wgpu::HalCounters) -> (isize, isize) {
        (counters.textures.read(), counters.texture_memory.read())
    }

    methods_of_this_version!(Texture);
}

pub(super) fn name_usage(kind: Kind, usage: u64) -> String {
    let names: Vec<_> = if kind == Kind::Texture {
        let usage = TextureUsages::from_bits_truncate(usage as u32);
        usage.iter_names().map(|(name, _)| name).collect()
    } else {
        let flags = (0..).zip(BufferUsages::all().iter_names());
        flags
            .filter(|(at, _)| usage >> at & 1 == 1)
            .map(|(_, (name, _))| name)
            .collect()
    };
    names.join(" | ")
}
