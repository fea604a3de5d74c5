//! Interned names, kept for good.

use super::{Arena, Index, Lock, Zeroed, mix, zeroed_slice};
use crate::data::limits::{Limit, NAME_BYTES};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicUsize};

/// The unused end of the newest chunk of text.
static SPARE: Lock<&'static mut [u8]> = Lock::resetting(&mut [], || &mut []);

/// Copies `bytes` into memory that is never freed.
pub(crate) fn keep_bytes(bytes: &[u8]) -> Option<&'static [u8]> {
    let mut spare = SPARE.lock();
    if spare.len() < bytes.len() {
        *spare = zeroed_slice(bytes.len().max(64 << 10))?;
    }
    let kept = spare.split_off_mut(..bytes.len())?;
    kept.copy_from_slice(bytes);
    Some(kept)
}

struct Entry {
    start: AtomicPtr<u8>,
    len: AtomicUsize,
}

// SAFETY: a null pointer and a zero are valid.
unsafe impl Zeroed for Entry {}

/// Gives each distinct name an id, counting up.
pub(crate) struct Names {
    /// The names of the first ids, which need no memory.
    fixed: &'static [&'static str],
    entries: Arena<Entry>,
    ids: Index,
}

impl Names {
    pub(crate) const fn new(fixed: &'static [&'static str]) -> Self {
        Self {
            fixed,
            entries: Arena::starting_at(fixed.len() as u32),
            ids: Index::new(),
        }
    }

    /// The id of `name`. A new name is added only if `admit` agrees.
    pub(crate) fn intern(&self, name: &str, admit: impl Fn() -> bool) -> Option<u32> {
        if name.len() > NAME_BYTES {
            Limit::NameBytes.pass();
        }
        let name = &name[..name.floor_char_boundary(NAME_BYTES)];
        let hash = hash(name.as_bytes());
        if let Some(id) = self.ids.id(hash) {
            return Some(id);
        }
        self.ids.id_or_add(hash, || {
            if let Some(id) = self.fixed.iter().position(|&fixed| fixed == name) {
                return Some(id as u32);
            }
            let text = keep_bytes(admit().then_some(name)?.as_bytes())?;
            let (id, entry) = self.entries.push()?;
            entry.len.store(text.len(), Relaxed);
            entry.start.store(text.as_ptr().cast_mut(), Release);
            Some(id)
        })
    }

    pub(crate) fn len(&self) -> u32 {
        self.entries.len()
    }

    /// The name of `id`. Empty for one that another thread is still adding.
    pub(crate) fn get(&self, id: u32) -> &'static str {
        let added = || {
            let entry = self.entries.get(id)?;
            let start = std::ptr::NonNull::new(entry.start.load(Acquire))?;
            // SAFETY: `intern` stored the length and then the start of text that is kept for good.
            let text =
                unsafe { std::slice::from_raw_parts(start.as_ptr(), entry.len.load(Relaxed)) };
            std::str::from_utf8(text).ok()
        };
        self.fixed
            .get(id as usize)
            .copied()
            .or_else(added)
            .unwrap_or_default()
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
