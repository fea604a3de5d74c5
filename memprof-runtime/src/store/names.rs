//! Interned names, kept for good.

use super::{Index, Lock, Table, mix, zeroed_slice};
use crate::data::limits::{Limit, NAME_BYTES};

/// The unused end of the newest chunk of text.
static SPARE: Lock<&'static mut [u8]> = Lock::resetting(&mut [], || &mut []);

/// Copies `bytes` into memory that is never freed.
pub(crate) fn keep_bytes(bytes: &[u8]) -> Option<&'static [u8]> {
    let mut spare = SPARE.lock();
    if spare.len() < bytes.len() {
        *spare = zeroed_slice(bytes.len().max(64 << 10))?;
    }
    super::budget::charge(bytes.len());
    let kept = spare.split_off_mut(..bytes.len())?;
    kept.copy_from_slice(bytes);
    Some(kept)
}

/// Gives each distinct name an id, counting up.
pub(crate) struct Names {
    /// The names of the first ids, which need no memory.
    fixed: &'static [&'static str],
    added: Table<&'static str>,
    ids: Index,
}

impl Names {
    pub(crate) const fn new(fixed: &'static [&'static str]) -> Self {
        Self {
            fixed,
            added: Table::new(),
            ids: Index::new(),
        }
    }

    /// The id of `name`. A new name is added only if `admit` agrees.
    pub(crate) fn intern(&self, name: &str, admit: impl Fn() -> bool) -> Option<u32> {
        if name.len() > NAME_BYTES {
            Limit::NameBytes.pass();
        }
        let name = &name[..name.floor_char_boundary(NAME_BYTES)];
        self.ids.id_or_add(hash(name.as_bytes()), || {
            if let Some(id) = self.fixed.iter().position(|&fixed| fixed == name) {
                return Some(id as u32);
            }
            let text = keep_bytes(admit().then_some(name)?.as_bytes())?;
            Some(self.fixed.len() as u32 + self.added.push(str::from_utf8(text).ok()?)?)
        })
    }

    pub(crate) fn len(&self) -> u32 {
        self.fixed.len() as u32 + self.added.len()
    }

    /// The name of `id`, or nothing.
    pub(crate) fn get(&self, id: u32) -> &'static str {
        let added = || self.added.get(id - self.fixed.len() as u32);
        self.fixed.get(id as usize).or_else(added).unwrap_or(&"")
    }

    pub(crate) fn all(&self) -> Vec<String> {
        (0..self.len()).map(|id| self.get(id).to_owned()).collect()
    }
}

fn hash(bytes: &[u8]) -> u64 {
    let (words, rest) = bytes.as_chunks();
    let last = rest
        .iter()
        .fold(0, |word, &byte| word << 8 | u64::from(byte));
    let words = words.iter().map(|&word| u64::from_le_bytes(word));
    words.chain([last]).fold(mix(0, bytes.len() as u64), mix)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn known_names_are_found_when_new_ones_are_refused() {
        let names = Names::new(&["fixed"]);
        assert_eq!(names.intern("größe", || true), Some(1));
        assert_eq!(names.intern("größe", || false), Some(1));
        assert_eq!(names.intern("fixed", || false), Some(0));
        assert_eq!(names.intern("other", || false), None);
        assert_eq!(names.intern("", || true), Some(2));
        assert_eq!(names.all(), ["fixed", "größe", ""]);
    }
}
