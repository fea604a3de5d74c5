//! What a profile knows about GPUs beyond their domains.
//!
//! Times are nanoseconds since recording started.

use memprof_runtime::raw::{DomainId, Histogram, MarkId, SiteId};
use serde::{Deserialize, Serialize};

use super::schema::Stored;

/// The label of the buffers that typed buffers are read through.
pub(crate) const READ_BACK_LABEL: &str = "read-back staging";

/// The GPU part of a profile.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Gpu {
    pub(crate) devices: Vec<Device>,
    /// The names of the families of labels. The first belongs to [`LabelId`] 1.
    #[serde(default)]
    pub(crate) labels: Vec<String>,
}

/// A family of labels that differ only by their numbers. It is the high half of a site's mark, and
/// the low half is the purpose.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct LabelId(pub u16);

impl LabelId {
    pub(crate) const NONE: Self = Self(0);

    pub(crate) fn of(mark: MarkId) -> Self {
        Self((mark.0 >> 16) as u16)
    }

    /// The mark with this label and the purpose of `mark`.
    pub(crate) fn with(self, mark: MarkId) -> MarkId {
        MarkId(u32::from(self.0) << 16 | mark.0 & 0xffff)
    }
}

impl super::Profile {
    /// The family of the labels of a GPU site's resources, such as `shadow map #`.
    pub(crate) fn site_label(&self, site: SiteId) -> Option<&str> {
        let label = LabelId::of(self.recording.sites.get(site.index())?.place.mark);
        Some(self.gpu.labels.get(usize::from(label.0).checked_sub(1)?)?)
    }
}

/// One wgpu device.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Device {
    #[serde(with = "Stored")]
    pub(crate) domain: DomainId,
    pub(crate) adapter: Adapter,
    pub(crate) evidence: Evidence,
    /// Whether the program had dropped the device by the time of the profile.
    pub(crate) dropped: bool,
    /// The resources that are live or retained and those that ended, each up to its limit, in the
    /// order that they were made.
    pub(crate) resources: Vec<Resource>,
    /// All resources, listed or not, by their state now.
    pub(crate) states: States,
    /// What became of the resources of each site that made any.
    pub(crate) makers: Vec<Maker>,
    /// The transfers that each site asked for.
    pub(crate) movers: Vec<Mover>,
    /// Submissions through a tracked queue.
    pub(crate) submissions: u64,
    /// The last reading that was taken while the device existed.
    pub(crate) latest: Option<Reading>,
    /// The reading with the most memory in use.
    pub(crate) fullest: Option<Reading>,
    /// The reading with the most [`Layout::stranded_bytes`], of those that lasted for two readings.
    pub(crate) most_fragmented: Option<Reading>,
    /// The most staging memory that any sweep saw.
    pub(crate) most_staging: Amount,
    pub(crate) sweeps: Sweeps,
    /// The first creations that failed.
    pub(crate) failures: Vec<Failure>,
    /// How many failed in all.
    pub(crate) failed: u64,
    #[serde(default)]
    pub(crate) peak: Option<Peak>,
}

/// The tracked resources at the moment when they were most bytes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Peak {
    pub(crate) time_ns: u64,
    pub(crate) live: Amount,
    pub(crate) retained: Amount,
    /// Most bytes first, up to a limit.
    pub(crate) groups: Vec<Alike>,
}

/// Resources of one site and size that were in one state.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Alike {
    pub(crate) amount: Amount,
    /// One of them, with its state at the peak.
    pub(crate) example: Resource,
}

/// What a device runs on.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Adapter {
    pub(crate) name: String,
    pub(crate) backend: String,
    pub(crate) driver: String,
    /// Whether it is an integrated GPU, whose memory is the host's.
    pub(crate) integrated: bool,
    /// wgpu's major version.
    pub(crate) wgpu: u32,
}

/// How the release of a dropped resource can be confirmed on a device.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Evidence {
    /// Its name leaves wgpu's allocator report.
    AllocatorReport,
    /// wgpu's last reference to it goes.
    References,
    /// wgpu's counters fall during the drop. A later release cannot be seen.
    Counters,
    /// Not at all.
    #[default]
    None,
}

/// A number of things and their size.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Amount {
    pub(crate) count: u64,
    pub(crate) bytes: u64,
}

impl Amount {
    /// Counts one more.
    #[cfg(any(feature = "wgpu-30", feature = "wgpu-31"))]
    pub(crate) fn add(&mut self, bytes: u64) {
        self.merge(Self { count: 1, bytes });
    }

    pub(crate) fn merge(&mut self, other: Self) {
        self.count = self.count.saturating_add(other.count);
        self.bytes = self.bytes.saturating_add(other.bytes);
    }
}

/// Adds to a histogram of bytes by nanoseconds, which are rounded down to a power of two.
pub(crate) fn add_duration(histogram: &mut Vec<(u64, u64)>, ns: u64, bytes: u64) {
    let bucket = 1 << ns.max(1).ilog2();
    match histogram.binary_search_by_key(&bucket, |&(bound, _)| bound) {
        Ok(at) => histogram[at].1 = histogram[at].1.saturating_add(bytes),
        Err(at) => histogram.insert(at, (bucket, bytes)),
    }
}

/// Resources by [`State`]. The domain's live bytes are `live` and `retained` together.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct States {
    pub(crate) live: Amount,
    pub(crate) retained: Amount,
    pub(crate) released: Amount,
    pub(crate) handle_dropped: Amount,
    pub(crate) unobserved: Amount,
}

impl States {
    pub(crate) fn of(&self, state: State) -> Amount {
        *{ *self }.of_mut(state)
    }

    pub(crate) fn of_mut(&mut self, state: State) -> &mut Amount {
        match state {
            State::Live => &mut self.live,
            State::Retained => &mut self.retained,
            State::Released => &mut self.released,
            State::HandleDropped => &mut self.handle_dropped,
            State::Unobserved => &mut self.unobserved,
        }
    }

    pub(crate) fn merge(&mut self, other: Self) {
        for state in State::ALL {
            self.of_mut(state).merge(other.of(state));
        }
    }

    /// Every resource that was made.
    pub(crate) fn all(&self) -> Amount {
        let mut all = Amount::default();
        for state in State::ALL {
            all.merge(self.of(state));
        }
        all
    }
}

/// Where a resource stands.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum State {
    #[default]
    Live,
    /// Dropped or destroyed by the program, and its memory is still there.
    Retained,
    Released,
    /// Dropped or destroyed by the program, on a backend that cannot tell what became of it.
    HandleDropped,
    /// Made on a backend where not even its drop can be seen.
    Unobserved,
}

impl State {
    pub(crate) const ALL: [Self; 5] = [
        Self::Live,
        Self::Retained,
        Self::Released,
        Self::HandleDropped,
        Self::Unobserved,
    ];
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Kind {
    #[default]
    DeviceLocal,
    Mappable,
    Uniform,
    Texture,
}

/// One buffer or texture.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Resource {
    /// Its number on its device, as in the `[memprof N]` that ends its wgpu label.
    pub(crate) id: u64,
    /// Where it was made or adopted. The site has its scope and thread.
    #[serde(with = "Stored")]
    pub(crate) site: SiteId,
    pub(crate) label: String,
    pub(crate) kind: Kind,
    /// Such as `COPY_DST | STORAGE`.
    pub(crate) usage: String,
    /// Of a texture: its extent, format, mips and samples.
    pub(crate) shape: Option<String>,
    /// What the program asked for.
    pub(crate) bytes: u64,
    /// What wgpu's allocator gave it, if a sweep saw that.
    pub(crate) allocated_bytes: Option<u64>,
    pub(crate) state: State,
    pub(crate) made_ns: u64,
    /// When the program dropped or destroyed it.
    pub(crate) dropped_ns: Option<u64>,
    /// When its release was seen.
    pub(crate) released_ns: Option<u64>,
    pub(crate) destroyed: bool,
    pub(crate) holders: Holders,
    pub(crate) traffic: Option<Box<Traffic>>,
    /// Whether a plain device made it. It then counts as live while a view of it is.
    #[serde(default)]
    pub(crate) is_plain: bool,
}

/// What is known to have taken hold of a resource. Any of it may have let go since.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Holders {
    /// Where it was last put in a bind group.
    #[serde(with = "Stored")]
    pub(crate) bind_group: Option<SiteId>,
    /// Where a view of it was last made.
    #[serde(with = "Stored")]
    pub(crate) view: Option<SiteId>,
    /// Whether it has an upload that no tracked queue has submitted.
    pub(crate) upload: bool,
}

/// Transfers through a tracked queue. What shaders touch is not known.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Traffic {
    pub(crate) uploaded: Amount,
    pub(crate) read_back: Amount,
    /// Copies on the device. A site counts each once, in `copied_in`.
    pub(crate) copied_in: Amount,
    pub(crate) copied_out: Amount,
    pub(crate) first_ns: u64,
    pub(crate) last_ns: u64,
    pub(crate) steps: Steps,
}

/// Transfers by where each starts, against the one before it in the same buffer and direction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Steps {
    /// Where that one ended.
    pub(crate) sequential: u64,
    /// As far from it as it was from the one before.
    pub(crate) strided: u64,
    /// Where that one started.
    pub(crate) repeated: u64,
    pub(crate) scattered: u64,
}

/// The resources that one site made.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Maker {
    #[serde(with = "Stored")]
    pub(crate) site: SiteId,
    /// The label of the first.
    pub(crate) label: String,
    pub(crate) states: States,
    /// The most that were live or retained at once, and the most bytes.
    pub(crate) most_held: Amount,
    /// In how many of the stretches between tracked submissions it made any.
    pub(crate) rounds: u64,
    /// The most bytes that were retained at once.
    pub(crate) most_retained_bytes: u64,
    /// Bytes by how long after their drop a sweep last saw them, rounded down to a power of two.
    pub(crate) retained_for: Histogram,
    /// What had taken hold of the one that was retained longest.
    pub(crate) holders: Holders,
    /// Those that are mappable and can also be bound or drawn from.
    pub(crate) mappable_working: Amount,
}

/// The transfers that one site asked for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Mover {
    #[serde(with = "Stored")]
    pub(crate) site: SiteId,
    pub(crate) traffic: Traffic,
    /// Small uploads that carried on from the one before, with no submission between them.
    pub(crate) mergeable: Amount,
    /// The most that it uploaded between two tracked submissions.
    pub(crate) most_unsubmitted: Amount,
}

/// A device's memory at one moment.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Reading {
    pub(crate) time_ns: u64,
    /// What the program asked for, of the tracked resources that were live or retained.
    pub(crate) requested_bytes: u64,
    pub(crate) retained_bytes: u64,
    /// wgpu's allocator report, or why there is none.
    pub(crate) layout: Result<Layout, String>,
    /// The driver's figures, or why there are none.
    pub(crate) driver: Result<Driver, String>,
}

/// The driver's figures for this process, over the device-local heaps.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Driver {
    pub(crate) usage_bytes: u64,
    pub(crate) budget_bytes: u64,
}

/// What wgpu's allocator holds.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Layout {
    pub(crate) allocated_bytes: u64,
    pub(crate) reserved_bytes: u64,
    /// The allocations of tracked resources. With `others`, they add up to `allocated_bytes`.
    pub(crate) tracked: Amount,
    /// The other allocations by label, largest first. Past a limit, the last row has the rest.
    pub(crate) others: Vec<Row>,
    /// The gaps in all blocks.
    pub(crate) holes: Amount,
    pub(crate) largest_hole_bytes: u64,
    /// Free bytes that one large resource could not use and that wgpu cannot give back.
    pub(crate) stranded_bytes: u64,
    pub(crate) block_count: u64,
    /// The blocks. Past a limit, those with the most free bytes.
    pub(crate) blocks: Vec<Block>,
}

/// Allocations of one label that belong to no tracked resource.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Row {
    pub(crate) label: String,
    pub(crate) owner: Owner,
    pub(crate) amount: Amount,
}

/// Whose an allocation is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Owner {
    Live,
    Retained,
    Staging,
    /// wgpu's own, other than staging.
    Wgpu,
    /// A resource that was made behind memprof's back.
    Untracked,
}

/// One piece of memory that wgpu got from the driver.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Block {
    pub(crate) bytes: u64,
    pub(crate) used: Amount,
    pub(crate) holes: u64,
    pub(crate) largest_hole_bytes: u64,
    /// For drawing, in order. Allocations and gaps too small to see are merged.
    pub(crate) spans: Vec<Span>,
    /// If it is mostly empty and only a few of the program's resources keep it: those.
    pub(crate) pins: Vec<Pin>,
}

/// Neighbouring allocations in a block.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Span {
    pub(crate) offset: u64,
    pub(crate) bytes: u64,
    pub(crate) allocations: u64,
    /// The bytes of the allocations, without the gaps between them.
    pub(crate) used_bytes: u64,
    /// The owner and site of the first.
    pub(crate) owner: Owner,
    #[serde(with = "Stored")]
    pub(crate) site: Option<SiteId>,
}

/// A resource that keeps a mostly empty block from going back to the driver.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Pin {
    pub(crate) label: String,
    pub(crate) bytes: u64,
    #[serde(with = "Stored")]
    pub(crate) site: Option<SiteId>,
}

/// The looks that memprof took for releases.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Sweeps {
    pub(crate) count: u64,
    pub(crate) spent_ns: u64,
    /// Releases that a sweep found, as opposed to the drop itself.
    pub(crate) releases_found: u64,
    /// The longest that any of those can have gone unnoticed.
    pub(crate) longest_lag_ns: u64,
}

/// A creation that failed. It is no allocation.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Failure {
    #[serde(with = "Stored")]
    pub(crate) site: Option<SiteId>,
    pub(crate) label: String,
    pub(crate) bytes: u64,
    pub(crate) time_ns: u64,
    pub(crate) out_of_memory: bool,
    /// wgpu's words.
    pub(crate) cause: String,
}
