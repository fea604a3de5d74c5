//! Cuts a sequence of items into batches that fit.

use std::{fmt, iter};

use crate::base::units;

/// An item that is larger than a whole batch may be. See [`batches`].
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Oversized<T> {
    /// The item, for you to split or set aside.
    pub item: T,
    /// Its size.
    pub bytes: u64,
    /// What a batch may hold.
    pub max_bytes: u64,
}

/// Cuts `items` into batches of at most `max_bytes`, in order. `size` is called once for each.
///
/// No item is lost: one that alone is too large comes as an error, in its place, and the batches
/// go on. One item is read ahead of the batch.
///
/// ```
/// let texts = ["ab", "cd", "e", "far too long", "fg"];
/// let mut batches = memprof::manage::batches(texts, 4, |text| text.len() as u64);
/// assert_eq!(batches.next(), Some(Ok(vec!["ab", "cd"])));
/// assert_eq!(batches.next(), Some(Ok(vec!["e"])));
/// assert_eq!(batches.next().unwrap().unwrap_err().item, "far too long");
/// assert_eq!(batches.next(), Some(Ok(vec!["fg"])));
/// ```
pub fn batches<T>(
    items: impl IntoIterator<Item = T>,
    max_bytes: u64,
    mut size: impl FnMut(&T) -> u64,
) -> impl Iterator<Item = Result<Vec<T>, Oversized<T>>> {
    let mut items = items
        .into_iter()
        .map(move |item| (size(&item), item))
        .fuse()
        .peekable();
    iter::from_fn(move || {
        let (bytes, item) = items.next()?;
        let Some(mut room) = max_bytes.checked_sub(bytes) else {
            return Some(Err(Oversized {
                item,
                bytes,
                max_bytes,
            }));
        };
        let mut batch = vec![item];
        while let Some((bytes, item)) = items.next_if(|&(bytes, _)| bytes <= room) {
            room -= bytes;
            batch.push(item);
        }
        Some(Ok(batch))
    })
}

impl<T> fmt::Display for Oversized<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [bytes, max] = [self.bytes, self.max_bytes].map(units::count);
        write!(
            f,
            "one item has {bytes} bytes, and a whole batch may have {max}"
        )
    }
}

/// The item is left out: it is large, and need not be `Debug`.
impl<T> fmt::Debug for Oversized<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Oversized")
            .field("bytes", &self.bytes)
            .field("max_bytes", &self.max_bytes)
            .finish_non_exhaustive()
    }
}

impl<T> std::error::Error for Oversized<T> {}
