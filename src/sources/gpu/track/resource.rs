//! What is known about one buffer or texture.

use std::any::Any;
use std::sync::Weak;

use memprof_runtime::domain::Held;
use memprof_runtime::raw::SiteId;

use super::traffic::ResourceTraffic;
use crate::profile::gpu::{Holders, Kind, LabelId, Resource, State};

/// A resource's number on its device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct ResourceId(pub(crate) u64);

/// What every clone of a wgpu handle has in common, and no other handle that is in the registry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Identity {
    Buffer(u64),
    Texture(u64),
}

/// What the program asked for.
#[derive(Clone, Debug, Default)]
pub(crate) struct Spec {
    pub(crate) kind: Kind,
    pub(crate) bytes: u64,
    /// wgpu's usage flags. They are put in words only for a profile.
    pub(crate) usage: u64,
    /// Whether it is mappable and can also be bound or drawn from.
    pub(crate) mappable_working: bool,
    pub(crate) shape: Option<String>,
}

/// Puts the usage flags of a kind of resource in words.
pub(crate) type NameUsage = fn(Kind, u64) -> String;

/// A weak reference into wgpu that dies when something about a resource ends.
#[derive(Clone, Debug, Default)]
pub(crate) enum Witness {
    #[default]
    None,
    /// Dies with the program's last handle.
    #[cfg_attr(not(feature = "wgpu-30"), allow(dead_code))]
    Handle(Weak<dyn Any + Send + Sync>),
    /// Dies with wgpu's last reference, which holds the memory unless it was destroyed.
    #[cfg_attr(not(feature = "wgpu-31"), allow(dead_code))]
    Memory(Weak<dyn Any + Send + Sync>),
}

/// Who has a resource's handle, and so whether its drop is announced.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Custody {
    /// One of memprof's wrappers.
    Wrapped,
    /// Code that knows nothing of memprof.
    Bare,
}

/// A resource that has not ended.
pub(super) struct Entry {
    pub(super) id: ResourceId,
    pub(super) identity: Identity,
    pub(super) site: SiteId,
    /// Its bytes in the ledger, which dropping this frees.
    pub(super) held: Option<Held>,
    pub(super) label: String,
    /// Whether its name in the allocator report has its id.
    pub(super) marked: bool,
    pub(super) spec: Spec,
    pub(super) witness: Witness,
    pub(super) custody: Custody,
    /// The wrappers that will announce their drop.
    pub(super) wrappers: u32,
    pub(super) made_ns: u64,
    pub(super) dropped_ns: Option<u64>,
    /// When it was last known to hold memory.
    pub(super) seen_ns: u64,
    /// The number of the last sweep that found it in the allocator report.
    pub(super) seen_in_sweep: u64,
    pub(super) allocated_bytes: Option<u64>,
    pub(super) destroyed: bool,
    pub(super) holders: Holders,
    pub(super) traffic: Option<Box<ResourceTraffic>>,
}

impl Entry {
    /// That of its label, which stays with it from site to site.
    pub(super) fn family(&self) -> LabelId {
        LabelId::of(memprof_runtime::domain::mark_of(self.site))
    }

    pub(super) fn state(&self) -> State {
        match self.dropped_ns {
            Some(_) => State::Retained,
            None => State::Live,
        }
    }

    /// Whether its end can come with no word from a wrapper.
    pub(super) fn is_unsettled(&self) -> bool {
        self.custody == Custody::Bare || self.dropped_ns.is_some()
    }

    /// Whether wgpu still has its memory, as far as the witness can say.
    pub(super) fn witnessed(&self) -> Option<bool> {
        match &self.witness {
            Witness::Memory(memory) if memory.strong_count() == 0 => Some(false),
            Witness::Memory(_) if !self.destroyed => Some(true),
            _ => None,
        }
    }

    /// Its holders, given the number of submissions so far.
    pub(super) fn holders(&self, submissions: u64) -> Holders {
        let traffic = self.traffic.as_ref();
        let upload = traffic.is_some_and(|traffic| traffic.uploaded_in(submissions));
        // A destroyed resource is kept by unfinished work alone.
        let others = Some(self.holders).filter(|_| !self.destroyed);
        Holders {
            upload,
            ..others.unwrap_or_default()
        }
    }

    pub(super) fn describe(&self, name_usage: NameUsage, submissions: u64) -> Resource {
        Resource {
            id: self.id.0,
            site: self.site,
            label: self.label.clone(),
            kind: self.spec.kind,
            usage: name_usage(self.spec.kind, self.spec.usage),
            shape: self.spec.shape.clone(),
            bytes: self.spec.bytes,
            allocated_bytes: self.allocated_bytes,
            state: self.state(),
            made_ns: self.made_ns,
            dropped_ns: self.dropped_ns,
            released_ns: None,
            destroyed: self.destroyed,
            is_plain: self.custody == Custody::Bare,
            holders: self.holders(submissions),
            traffic: self.traffic.as_ref().map(|traffic| Box::new(traffic.sums)),
        }
    }
}
