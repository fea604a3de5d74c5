//! How the runtime's types are stored. This file alone decides it: the order of a struct's fields
//! is the order here, and a list that is out of step with the runtime does not compile.
//!
//! A new field goes last in its list, with `#[serde(default)]`. A type that derives serde's traits
//! takes a field of the runtime's with `#[serde(with = "Stored")]`.

use std::cell::Cell;

use memprof_runtime::{Tables, raw};
use serde::ser::{SerializeSeq, SerializeTuple};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

snapshot! {
    mode, sample_bytes, since_ns, taken_ns, domains, modules, frames, stacks, threads,
    scopes, scope_paths, tallies, sites, blocks, timeline, history, own_memory, limits,
    #[serde(default)] scans
}
structs! {
    Domain: name, allocations, allocated_bytes, live_bytes, peak_bytes, peak_ns, peak_error_bytes,
        frees_unseen, #[serde(default)] interposed;
    Module: path, build_id, bias, start, end;
    Frame: module, offset;
    StackNode: parent, frame;
    ScopePath: parent, scope;
    Scope: name, calls, call_peak_bytes, durations, bytes_per_call,
        #[serde(default)] cancelled_calls, #[serde(default)] all_threads_calls,
        #[serde(default)] shared_calls, #[serde(default)] unscoped_bytes,
        #[serde(default)] freed_elsewhere_bytes, #[serde(default)] cpu_events;
    CpuEventCount: event, count, uncounted;
    Distribution: min, max, sum, histogram;
    Tally: path, thread, allocations, allocated_bytes;
    Place: domain, stack, path, thread, mark;
    Site: place, allocations, allocated_bytes, live_blocks, live_bytes, blocks_at_peak,
        bytes_at_peak, sizes, lifetimes, live_ages, reallocs, padding_bytes,
        #[serde(default)] allocating_ns;
    Reallocs: count, grown, outgrown_bytes, chain_lengths, final_sizes;
    Block: site, bytes, first_bytes, resizes, made_ns, resized_ns, freed_ns, untouched_bytes;
    Timeline: times_ns, series;
    Series: domain, gauge, values;
    HistoryPoint: time_ns, checkpoint, live_bytes, unlisted_at_most, #[serde(default)] smaller,
        #[serde(default)] smaller_threshold, #[serde(default)] domain_bytes, #[serde(default)] work;
    Work: active_ns, cpu_ns, allocations, allocated_bytes;
    OwnMemory: table_bytes, heap_bytes, tag_bytes;
    LimitPassed: kind, message;
    Scan: time_ns, at_exit, pause_ns, duration_ns, scratch_bytes, partial, roots, nodes,
        earlier_scans_ns;
    Root: kind, module, offset, site;
    HeldBlocks: root, parent, site, blocks, bytes, elements, spare_bytes, ring_spare_bytes,
        unsliced_bytes, pinned_bytes, blocks_in_cycles;
}
enums! {
    RootKind: Unreachable, Unknown, Static, ThreadLocal, Frame, Register, Others;
    Mode: Exact, Sampled, Counters, Off;
    Interposed: Malloc, Mmap;
    CpuEvent: CacheMisses, TlbMisses, PageFaults;
    Uncounted: Unsupported, Refused, NoCounter, NoDescriptor, Lost;
    Gauge: Live, High, Resident, Allocated, Reserved, DriverUsage, DriverBudget, Staging, Retained, Threads;
}
ids!(DomainId ModuleId FrameId StackId ThreadNameId ScopeId ScopePathId SiteId MarkId);
plain!(bool u8 u16 u32 u64 i64 String);

/// serde's two traits, for types that are another crate's.
pub(crate) trait Stored: Sized {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error>;
    fn deserialize<'de, D: Deserializer<'de>>(input: D) -> Result<Self, D::Error>;
}

/// A value on its way to the file.
pub(crate) struct Out<'a, T>(pub &'a T);

impl<T: Stored> Serialize for Out<'_, T> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        Stored::serialize(self.0, out)
    }
}

/// A snapshot on its way to the file. With tables it is an outline, and they have its stacks and sites.
pub(super) struct Recording<'a>(pub &'a raw::Snapshot, pub Option<&'a Tables>);

/// This many rows, which are made as they are written.
struct Rows<'a, T>(usize, Cell<Option<&'a mut dyn Iterator<Item = T>>>);

impl<T: Stored> Serialize for Rows<'_, T> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let mut list = out.serialize_seq(Some(self.0))?;
        for row in self.1.take().into_iter().flatten() {
            list.serialize_element(&Out(&row))?;
        }
        list.end()
    }
}

/// A value that came from the file.
#[derive(Default, Deserialize)]
#[serde(transparent)]
struct In<T: Stored>(#[serde(with = "Stored")] T);

/// Implements [`Stored`] from a way to write `$it` and a way to read it.
macro_rules! stored {
    ([$($generic:ident)*] $type:ty, |$it:pat, $out:ident| $write:expr, |$input:ident| $read:expr) => {
        impl<$($generic: Stored),*> Stored for $type {
            fn serialize<S: Serializer>(&self, $out: S) -> Result<S::Ok, S::Error> {
                let $it = self;
                $write
            }
            fn deserialize<'de, D: Deserializer<'de>>($input: D) -> Result<Self, D::Error> {
                $read
            }
        }
    };
}

stored!([T] Vec<T>, |it, out| out.collect_seq(it.iter().map(Out)),
    |input| Deserialize::deserialize(input).map(|it: Vec<_>| it.into_iter().map(|In(it)| it).collect::<Box<[T]>>().into()));
stored!([T] Option<T>, |it, out| it.as_ref().map(Out).serialize(out),
    |input| Deserialize::deserialize(input).map(|it: Option<_>| it.map(|In(it)| it)));
stored!([T] Box<T>, |it, out| T::serialize(it, out), |input| T::deserialize(input).map(Box::new));
stored!([A B] (A, B), |(a, b), out| (Out(a), Out(b)).serialize(out),
    |input| Deserialize::deserialize(input).map(|(In(a), In(b))| (a, b)));

macro_rules! structs {
    ($($name:ident: $($(#[$attribute:meta])* $field:ident),*;)*) => {$(#[allow(non_camel_case_types)] const _: () = {
        /// Each field has a type parameter of its own name, which the runtime's struct fills in.
        #[derive(Serialize, Deserialize)]
        struct $name<$($field),*> { $($(#[$attribute])* $field: $field),* }

        stored!([] raw::$name, |it, out| $name { $($field: Out(&it.$field)),* }.serialize(out),
            |input| $name::deserialize(input).map(|$name { $($field: In($field)),* }| Self { $($field),* }));
    };)*};
}

macro_rules! snapshot {
    ($($(#[$attribute:meta])* $field:ident),*) => {
        structs! { Snapshot: $($(#[$attribute])* $field),*; }

        impl Serialize for Recording<'_> {
            fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
                let mut fields = out.serialize_tuple([$(stringify!($field)),*].len())?;
                $(match (stringify!($field), self.1) {
                    ("stacks", Some(it)) => fields.serialize_element(&Rows(it.stacks().len(), Cell::new(Some(&mut it.stacks())))),
                    ("sites", Some(it)) => fields.serialize_element(&Rows(it.totals().len(), Cell::new(Some(&mut it.sites())))),
                    _ => fields.serialize_element(&Out(&self.0.$field)),
                }?;)*
                fields.end()
            }
        }
    };
}

/// A variant is stored by its name here. One that the runtime renames takes `#[serde(rename)]`.
macro_rules! enums {
    ($($name:ident: $($(#[$attribute:meta])* $variant:ident),*;)*) => {$(const _: () = {
        type Remote = raw::$name;
        #[derive(Serialize, Deserialize)]
        #[serde(remote = "Remote")]
        enum $name { $($(#[$attribute])* $variant),* }

        stored!([] Remote, |it, out| $name::serialize(it, out), |input| $name::deserialize(input));
    };)*};
}

macro_rules! ids {
    ($($name:ident)*) => {$(
        stored!([] raw::$name, |it, out| out.serialize_u32(it.0), |input| Deserialize::deserialize(input).map(Self));
    )*};
}

macro_rules! plain {
    ($($type:ty)*) => {$(
        stored!([] $type, |it, out| Serialize::serialize(it, out), |input| Deserialize::deserialize(input));
    )*};
}

use {enums, ids, plain, snapshot, stored, structs};
