//! The families of labels: those that differ only by their numbers are one.

use std::collections::BTreeMap;
use std::sync::Mutex;

use memprof_runtime::raw::{LimitPassed, Snapshot};

use super::label::kept;
use super::limits::LABEL_FAMILIES;
use crate::base::locks::{self, PATIENCE};
use crate::profile::gpu::LabelId;

/// Stands for a number that varies within a family.
const ANY_NUMBER: &str = "#";
const OTHERS: &str = "[other labels]";

static FAMILIES: Mutex<Families> = Mutex::new(Families::new());

struct Families {
    /// The position of each family, by the texts between its numbers.
    positions: BTreeMap<Vec<String>, usize>,
    /// Each family's name in pieces: a text, a number, a text, and so on.
    names: Vec<Vec<String>>,
    is_full: bool,
}

/// The family of a label. An empty one has none.
pub(super) fn of(label: &str) -> LabelId {
    let families = (!label.is_empty()).then(|| locks::lock_unless_stuck(&FAMILIES));
    (families.flatten()).map_or(LabelId::NONE, |mut it| it.add(kept(label)))
}

/// The names of the families, in the order of their ids.
pub(super) fn describe(recording: &mut Snapshot) -> Vec<String> {
    let Some(families) = locks::try_lock(&FAMILIES, PATIENCE) else {
        return Vec::new();
    };
    recording.limits.extend(families.is_full.then(|| LimitPassed {
        kind: "gpu-labels".into(),
        message: format!(
            "GPU resources had over {LABEL_FAMILIES} labels that differ by more than a number; the later ones count as {OTHERS}"
        ),
    }));
    families.names()
}

impl Families {
    const fn new() -> Self {
        Self {
            positions: BTreeMap::new(),
            names: Vec::new(),
            is_full: false,
        }
    }

    fn add(&mut self, label: &str) -> LabelId {
        let pieces = pieces(label);
        let texts = Vec::from_iter(pieces.iter().step_by(2).cloned());
        let at = self
            .positions
            .get(&texts)
            .copied()
            .unwrap_or(self.names.len());
        if let Some(name) = self.names.get_mut(at) {
            let varied = name
                .iter_mut()
                .zip(pieces)
                .filter(|(known, new)| *known != new);
            varied.for_each(|(known, _)| ANY_NUMBER.clone_into(known));
        } else if at < LABEL_FAMILIES {
            self.positions.insert(texts, at);
            self.names.push(pieces);
        } else {
            self.is_full = true;
        }
        LabelId(at as u16 + 1)
    }

    fn names(&self) -> Vec<String> {
        let names = self.names.iter().map(|pieces| pieces.concat());
        names.chain(self.is_full.then(|| OTHERS.into())).collect()
    }
}

/// Cuts a label at its numbers, decimal or after `0x`. It begins and ends with a text, maybe empty.
fn pieces(mut label: &str) -> Vec<String> {
    let mut pieces = Vec::new();
    while let Some(start) = label.find(|it: char| it.is_ascii_digit()) {
        let (text, number) = label.split_at(start);
        label = match number.strip_prefix("0x") {
            Some(digits) => digits.trim_start_matches(|it: char| it.is_ascii_hexdigit()),
            None => number.trim_start_matches(|it: char| it.is_ascii_digit()),
        };
        pieces.extend([text, &number[..number.len() - label.len()]].map(String::from));
    }
    pieces.push(label.into());
    pieces
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_numbers_that_vary_are_replaced() {
        let mut families = Families::new();
        let labels = [
            "layer 9 conv2d",
            "rgba8",
            "layer 10 conv2d",
            "0x7fa0 网",
            "0xb1 网",
            "rgba",
        ];
        assert_eq!(labels.map(|it| families.add(it).0), [1, 2, 1, 3, 3, 4]);
        assert_eq!(
            families.names(),
            ["layer # conv2d", "rgba8", "# 网", "rgba"]
        );
    }

    #[test]
    fn past_the_limit_new_labels_share_a_family() {
        let mut families = Families::new();
        let ids = (1..LABEL_FAMILIES + 3).map(|length| families.add(&"a".repeat(length)).0);
        assert_eq!(usize::from(ids.max().unwrap()), LABEL_FAMILIES + 1);
        assert_eq!(families.add("a"), LabelId(1));
        assert_eq!(families.names()[LABEL_FAMILIES], OTHERS);
    }
}
