//! The table of kinds. A new kind is a file, and a row here.

use std::fmt;

use serde::{Serialize, Serializer};

use super::needs::Need::{self, *};
use super::search::Judge::{self, *};
use super::thresholds::{BYTES, COUNT, LEVEL, SHARE, TIME};
use super::*;
use crate::profile::system::Pressure;

pub(super) struct Row {
    pub kind: FindingKind,
    pub judge: Judge,
    /// Where one is not met, the report says that the kind was not looked for, and why.
    pub needs: &'static [Need],
}

macro_rules! kinds {
    ($(
        $(#[$doc:meta])*
        $kind:ident = $name:literal, $judge:expr, precedence $precedence:literal, needs $needs:tt {
            $($field:ident: $type:ty = $default:expr, $setting:literal in $unit:ident;)*
        }
    )*) => {
        /// What a [`Finding`] is about.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum FindingKind {
            $($(#[$doc])* $kind,)*
        }

        impl FindingKind {
            /// Its name in reports, such as `small-blocks`.
            pub const fn name(self) -> &'static str {
                [$($name),*][self as usize]
            }

            /// Of several findings with one cause, the one with the lowest number explains the
            /// others. Nothing explains one with zero.
            pub(super) const fn precedence(self) -> u8 {
                [$($precedence),*][self as usize]
            }
        }

        pub(super) const KINDS: &[Row] = &[$(
            Row { kind: FindingKind::$kind, judge: $judge, needs: &$needs },
        )*];

        pub(super) const THRESHOLD_NAMES: &[&str] = &["share", $($($setting,)*)*];

        /// `docs/findings.md` says what each one means.
        pub(crate) struct Thresholds {
            pub share: f64,
            $($(pub $field: $type,)*)*
            /// The kinds that are not reported.
            pub off: Vec<FindingKind>,
        }

        impl Default for Thresholds {
            fn default() -> Self {
                Self { share: 0.05, $($($field: $default,)*)* off: Vec::new() }
            }
        }

        impl Thresholds {
            /// On failure, what `name` takes, or nothing if there is no such threshold.
            pub(super) fn set_number(&mut self, name: &str, value: &str) -> Result<(), Option<&'static str>> {
                match name {
                    "share" => self.share = SHARE.0(value).ok_or(SHARE.1)?,
                    $($($setting => self.$field = $unit.0(value).ok_or($unit.1)?,)*)*
                    _ => return Err(None),
                }
                Ok(())
            }
        }
    };
}

// A new row goes last: the order of the variants is public.
kinds! {
    /// A site's live bytes keep rising.
    Growth = "growth", All(growth::find), precedence 1, needs [LongRun, Sites, Frees] {
        growth_bytes: u64 = 64 << 10, "growth-bytes" in BYTES;
        growth_time_ns: u64 = 1_000_000_000, "growth-time" in TIME;
        growth_checkpoints: u64 = 4, "growth-checkpoints" in COUNT;
        growth_age_ns: u64 = 1_000_000_000, "growth-age" in TIME;
    }
    /// A site makes many short-lived blocks.
    Churn = "churn", Askers(churn::judge), precedence 2, needs [Sites, Frees] {
        churn_allocations: u64 = 50_000, "churn-allocations" in COUNT;
        churn_rate: u64 = 1000, "churn-rate" in COUNT;
        churn_bytes: u64 = 256 << 20, "churn-bytes" in BYTES;
        churn_lifetime_ns: u64 = 1_000_000, "churn-lifetime" in TIME;
    }
    /// A site grows its blocks by chains of reallocs.
    Regrowth = "regrowth", Askers(regrowth::judge), precedence 2, needs [Sites, EveryBlock] {
        regrowth_reallocs: u64 = 10_000, "regrowth-reallocs" in COUNT;
        regrowth_bytes: u64 = 16 << 20, "regrowth-bytes" in BYTES;
    }
    /// A site holds very many small blocks.
    SmallBlocks = "small-blocks", Askers(small_blocks::judge), precedence 2, needs [Sites] {
        small_blocks_count: u64 = 100_000, "small-blocks-count" in COUNT;
        small_blocks_size: u64 = 64, "small-blocks-size" in BYTES;
    }
    /// Large blocks have pages that were never touched, or alignment wastes bytes.
    Untouched = "untouched", All(untouched::find), precedence 2, needs [Sites] {
        untouched_bytes: u64 = 16 << 20, "untouched-bytes" in BYTES;
        padding_bytes: u64 = 1 << 20, "padding-bytes" in BYTES;
    }
    /// The resident set is far over the live heap.
    Retention = "retention", Once(retention::judge), precedence 0, needs [ResidentSet] {
        retention_bytes: u64 = 32 << 20, "retention-bytes" in BYTES;
        retention_time_ns: u64 = 200_000_000, "retention-time" in TIME;
    }
    /// Memory use is near its limit.
    Pressure = "pressure", All(pressure::find), precedence 0, needs [MemoryLimit] {
        pressure_level: Pressure = Pressure::High, "pressure-level" in LEVEL;
    }
    /// Memory that is tagged as scratch lives long.
    LongScratch = "long-scratch", All(long_scratch::find), precedence 2, needs [] {
        long_scratch_bytes: u64 = 1 << 20, "long-scratch-bytes" in BYTES;
        long_scratch_time_ns: u64 = 60_000_000_000, "long-scratch-time" in TIME;
    }
    /// Blocks of a declared domain are held long after their last use.
    Unused = "unused", All(unused::find), precedence 2, needs [] {
        unused_bytes: u64 = 1 << 20, "unused-bytes" in BYTES;
        unused_time_ns: u64 = 60_000_000_000, "unused-time" in TIME;
    }
    /// GPU memory is still held after its resources were dropped.
    GpuRetained = "gpu-retained", Makers(gpu::retained::judge), precedence 2, needs [] {
        gpu_retained_bytes: u64 = 1 << 20, "gpu-retained-bytes" in BYTES;
        gpu_retained_time_ns: u64 = 500_000_000, "gpu-retained-time" in TIME;
    }
    /// Staging memory for uploads piles up.
    GpuStaging = "gpu-staging", Devices(gpu::staging::judge), precedence 0, needs [] {
        gpu_staging_bytes: u64 = 64 << 20, "gpu-staging-bytes" in BYTES;
    }
    /// A GPU's allocator holds far more than it has handed out.
    GpuFragmentation = "gpu-fragmentation", Devices(gpu::fragmentation::judge), precedence 0, needs [] {
        gpu_fragmentation_bytes: u64 = 64 << 20, "gpu-fragmentation-bytes" in BYTES;
    }
    /// Buffers or textures are made anew each frame.
    GpuRecreated = "gpu-recreated", Makers(gpu::recreated::judge), precedence 0, needs [] {
        gpu_recreated_count: u64 = 50, "gpu-recreated-count" in COUNT;
    }
    /// Many small writes could be one.
    GpuSmallWrites = "gpu-small-writes", Movers(gpu::small_writes::judge), precedence 0, needs [] {
        gpu_small_writes_count: u64 = 1000, "gpu-small-writes-count" in COUNT;
    }
    /// A mappable buffer is used as working memory.
    GpuMappable = "gpu-mappable", Makers(gpu::mappable::judge), precedence 0, needs [] {
        gpu_mappable_bytes: u64 = 1 << 20, "gpu-mappable-bytes" in BYTES;
    }
    /// No root leads to the blocks, so nothing can free them.
    Unreachable = "unreachable", All(holders::unreachable::find), precedence 0, needs [Scans, WholeScan] {
        unreachable_bytes: u64 = 64 << 10, "unreachable-bytes" in BYTES;
    }
    /// A queue filled, because its producer was faster than its consumer.
    Backlog = "backlog", All(holders::backlog::find), precedence 0, needs [Scans] {
        backlog_bytes: u64 = 1 << 20, "backlog-bytes" in BYTES;
    }
    /// Collections stay mostly empty, or small slices keep large blocks.
    SpareCapacity = "spare-capacity", All(holders::spare_capacity::find), precedence 0, needs [Scans] {
        spare_bytes: u64 = 1 << 20, "spare-capacity-bytes" in BYTES;
    }
    /// The futures of an async function are large, and together they hold much.
    LargeFuture = "large-future", All(large_future::find), precedence 2, needs [Sites, Types] {
        large_future_size: u64 = 8 << 10, "large-future-size" in BYTES;
        large_future_bytes: u64 = 2 << 20, "large-future-bytes" in BYTES;
    }
}

impl fmt::Display for FindingKind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}

impl Serialize for FindingKind {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}
