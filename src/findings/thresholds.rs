//! The `name=value` text that sets thresholds. Each is declared in the row of its kind.

use super::kinds::{FindingKind, KINDS, THRESHOLD_NAMES, Thresholds};
use crate::base::quantity;
use crate::profile::system::Pressure;

/// A kind of value: how to read it, and what to say when that fails.
pub(super) struct Unit<T>(pub fn(&str) -> Option<T>, pub &'static str);

pub(super) const BYTES: Unit<u64> = Unit(quantity::bytes, "a size such as 512k or 1.5 GiB");
pub(super) const COUNT: Unit<u64> = Unit(
    |text| text.replace('_', "").parse().ok(),
    "a whole number such as 10000",
);
pub(super) const TIME: Unit<u64> = Unit(
    |text| quantity::duration(text)?.as_nanos().try_into().ok(),
    "a time such as 10ms or 30s",
);
pub(super) const SHARE: Unit<f64> = Unit(
    |text| {
        let percent: f64 = text.strip_suffix('%')?.trim().parse().ok()?;
        (0.0..=100.0).contains(&percent).then_some(percent / 100.0)
    },
    "a percentage such as 5%",
);
pub(super) const LEVEL: Unit<Pressure> = Unit(Pressure::named, Pressure::NAMES);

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
        let result = match KINDS.iter().find(|row| row.kind.name() == name) {
            Some(row) => self.switch(row.kind, value),
            None => self.set_number(&name, value),
        };
        result.map_err(|valid| match valid {
            Some(valid) => format!("the threshold {name} cannot be `{value}`; it takes {valid}"),
            None => format!(
                "there is no threshold `{name}`; there are {}, and KIND=off",
                THRESHOLD_NAMES.join(", ")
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
