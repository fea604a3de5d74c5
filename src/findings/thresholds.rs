//! The thresholds that a finding must pass, and the `name=value` text that sets them.

use super::finding::FindingKind;
use crate::base::quantity;
use crate::profile::system::Pressure;

/// A kind of value: how to read it, and what to say when that fails.
struct Unit<T>(fn(&str) -> Option<T>, &'static str);

const BYTES: Unit<u64> = Unit(quantity::bytes, "a size such as 512k or 1.5 GiB");
const COUNT: Unit<u64> = Unit(
    |text| text.replace('_', "").parse().ok(),
    "a whole number such as 10000",
);
const TIME: Unit<u64> = Unit(
    |text| quantity::duration(text)?.as_nanos().try_into().ok(),
    "a time such as 10ms or 30s",
);
const SHARE: Unit<f64> = Unit(
    |text| {
        let percent: f64 = text.strip_suffix('%')?.trim().parse().ok()?;
        (0.0..=100.0).contains(&percent).then_some(percent / 100.0)
    },
    "a percentage such as 5%",
);
const LEVEL: Unit<Pressure> = Unit(Pressure::named, Pressure::NAMES);

macro_rules! thresholds {
    ($($field:ident: $type:ty = $default:expr, $name:literal in $unit:ident;)*) => {
        /// `docs/findings.md` says what each one means.
        #[derive(Clone, Debug, PartialEq)]
        pub(crate) struct Thresholds {
            $(pub $field: $type,)*
            /// The kinds that are not reported.
            pub off: Vec<FindingKind>,
        }

        impl Default for Thresholds {
            fn default() -> Self {
                Self { $($field: $default,)* off: Vec::new() }
            }
        }

        pub(super) const NAMES: &[&str] = &[$($name),*];

        impl Thresholds {
            /// On failure, what `name` takes, or nothing if there is no such threshold.
            fn set_number(&mut self, name: &str, value: &str) -> Result<(), Option<&'static str>> {
                match name {
                    $($name => self.$field = $unit.0(value).ok_or($unit.1)?,)*
                    _ => return Err(None),
                }
                Ok(())
            }
        }
    };
}

thresholds! {
    share: f64 = 0.05, "share" in SHARE;
    growth_bytes: u64 = 64 << 10, "growth-bytes" in BYTES;
    growth_time_ns: u64 = 1_000_000_000, "growth-time" in TIME;
    growth_checkpoints: u64 = 4, "growth-checkpoints" in COUNT;
    growth_age_ns: u64 = 1_000_000_000, "growth-age" in TIME;
    churn_allocations: u64 = 50_000, "churn-allocations" in COUNT;
    churn_rate: u64 = 1000, "churn-rate" in COUNT;
    churn_bytes: u64 = 256 << 20, "churn-bytes" in BYTES;
    churn_lifetime_ns: u64 = 1_000_000, "churn-lifetime" in TIME;
    regrowth_reallocs: u64 = 10_000, "regrowth-reallocs" in COUNT;
    regrowth_bytes: u64 = 16 << 20, "regrowth-bytes" in BYTES;
    small_blocks_count: u64 = 100_000, "small-blocks-count" in COUNT;
    small_blocks_size: u64 = 64, "small-blocks-size" in BYTES;
    untouched_bytes: u64 = 16 << 20, "untouched-bytes" in BYTES;
    padding_bytes: u64 = 1 << 20, "padding-bytes" in BYTES;
    retention_bytes: u64 = 32 << 20, "retention-bytes" in BYTES;
    retention_time_ns: u64 = 200_000_000, "retention-time" in TIME;
    pressure_level: Pressure = Pressure::High, "pressure-level" in LEVEL;
    long_scratch_bytes: u64 = 1 << 20, "long-scratch-bytes" in BYTES;
    long_scratch_time_ns: u64 = 60_000_000_000, "long-scratch-time" in TIME;
    unused_bytes: u64 = 1 << 20, "unused-bytes" in BYTES;
    unused_time_ns: u64 = 60_000_000_000, "unused-time" in TIME;
    gpu_retained_bytes: u64 = 1 << 20, "gpu-retained-bytes" in BYTES;
    gpu_retained_time_ns: u64 = 500_000_000, "gpu-retained-time" in TIME;
    gpu_staging_bytes: u64 = 64 << 20, "gpu-staging-bytes" in BYTES;
    gpu_fragmentation_bytes: u64 = 64 << 20, "gpu-fragmentation-bytes" in BYTES;
    gpu_recreated_count: u64 = 50, "gpu-recreated-count" in COUNT;
    gpu_small_writes_count: u64 = 1000, "gpu-small-writes-count" in COUNT;
    gpu_mappable_bytes: u64 = 1 << 20, "gpu-mappable-bytes" in BYTES;
}

impl Thresholds {
    /// Applies text such as `growth-bytes=1MiB, churn=off`. The error is one line.
    pub(crate) fn apply(&mut self, text: &str) -> Result<(), String> {
        settings(text).try_for_each(|setting| self.set(setting))
    }

    /// What a profile's text sets. A setting that only a later version knows is passed over.
    pub(crate) fn stored(text: &str) -> Self {
        let mut thresholds = Self::default();
        settings(text).for_each(|setting| _ = thresholds.set(setting));
        thresholds
    }

    fn set(&mut self, setting: &str) -> Result<(), String> {
        let Some((name, value)) = setting.split_once('=') else {
            return Err(format!(
                "`{setting}` is not name=value, such as growth-bytes=1MiB"
            ));
        };
        let (name, value) = (name.trim().to_lowercase().replace('_', "-"), value.trim());
        let result = match FindingKind::ALL.iter().find(|kind| kind.name() == name) {
            Some(&kind) => self.switch(kind, value),
            None => self.set_number(&name, value),
        };
        result.map_err(|valid| match valid {
            Some(valid) => format!("the threshold {name} cannot be `{value}`; it takes {valid}"),
            None => format!(
                "there is no threshold `{name}`; there are {}, and KIND=off",
                NAMES.join(", ")
            ),
        })
    }

    fn switch(&mut self, kind: FindingKind, value: &str) -> Result<(), Option<&'static str>> {
        let on = quantity::switch(value).ok_or("on or off")?;
        self.off.retain(|&other| other != kind);
        self.off.extend((!on).then_some(kind));
        Ok(())
    }
}

fn settings(text: &str) -> impl Iterator<Item = &str> {
    text.split(',').map(str::trim).filter(|it| !it.is_empty())
}
