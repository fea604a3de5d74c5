//! What the operating system and the allocator said of the process. What they did not say is absent.

use std::fmt;

use serde::{Deserialize, Serialize};

/// How close memory use is to its limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Pressure {
    /// Under 50% of the limit.
    Low,
    /// From 50%.
    Moderate,
    /// From 70%.
    Elevated,
    /// From 85%.
    High,
    /// From 95%.
    Critical,
}

impl Pressure {
    /// Each level, its name, and the percentage of the limit at which it begins.
    const LEVELS: [(Self, &str, u8); 5] = [
        (Self::Low, "low", 0),
        (Self::Moderate, "moderate", 50),
        (Self::Elevated, "elevated", 70),
        (Self::High, "high", 85),
        (Self::Critical, "critical", 95),
    ];
    pub(crate) const NAMES: &str = "low, moderate, elevated, high or critical";

    pub(crate) fn of(used_bytes: u64, limit_bytes: u64) -> Self {
        let reached =
            |percent| u128::from(used_bytes) * 100 >= u128::from(limit_bytes) * u128::from(percent);
        let level = Self::LEVELS.iter().rfind(|level| reached(level.2));
        level.map_or(Self::Low, |level| level.0)
    }

    /// The level of this name, in any letter case.
    pub(crate) fn named(name: &str) -> Option<Self> {
        let mut levels = Self::LEVELS.iter();
        Some(levels.find(|level| level.1.eq_ignore_ascii_case(name))?.0)
    }
}

/// `low`, `moderate`, `elevated`, `high` or `critical`.
impl fmt::Display for Pressure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(Self::LEVELS[*self as usize].1)
    }
}

/// The figures of the process, just before the snapshot.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct System {
    pub resident_bytes: Option<u64>,
    /// The part of that which is pages of files: code, and mapped data.
    pub resident_file_bytes: Option<u64>,
    pub peak_resident_bytes: Option<u64>,
    pub swapped_bytes: Option<u64>,
    pub minor_faults: Option<u64>,
    pub major_faults: Option<u64>,
    /// What glibc's `malloc` has handed out, to Rust and to C, with headers and rounding.
    pub malloc_used_bytes: Option<u64>,
    pub malloc_free_bytes: Option<u64>,
    /// What the program's own allocator holds free, if the program gave a way to ask.
    pub allocator_free_bytes: Option<u64>,
    pub load: Option<Load>,
    /// The fullest that any look found, this one included.
    pub highest_load: Option<Load>,
}

/// Use against the limit that is nearest to being reached.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Load {
    pub time_ns: u64,
    pub limit: Limit,
    pub limit_bytes: u64,
    /// By every process under the limit, less the file cache that the kernel can drop.
    pub used_bytes: u64,
    /// This process's resident set at that time.
    pub resident_bytes: Option<u64>,
}

impl Load {
    pub(crate) fn pressure(&self) -> Pressure {
        Pressure::of(self.used_bytes, self.limit_bytes)
    }

    /// The one that is nearer to its limit, or on a tie `other`.
    pub(crate) fn fuller(self, other: Self) -> Self {
        let scaled = |a: Self, b: Self| u128::from(a.used_bytes) * u128::from(b.limit_bytes);
        if scaled(self, other) > scaled(other, self) {
            self
        } else {
            other
        }
    }
}

/// Where a limit comes from.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Limit {
    CgroupV1,
    CgroupV2,
    Physical,
}

impl fmt::Display for Limit {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::CgroupV1 => "the cgroup's limit (v1)",
            Self::CgroupV2 => "the cgroup's limit (v2)",
            Self::Physical => "physical memory",
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_level_begins_at_its_percentage() {
        let levels = [499, 500, 699, 700, 849, 850, 949, 950, u64::MAX];
        assert_eq!(
            levels.map(|used| Pressure::of(used, 1000) as u8),
            [0, 1, 1, 2, 2, 3, 3, 4, 4]
        );
        assert_eq!(Pressure::named("HIGH"), Some(Pressure::High));
    }
}
