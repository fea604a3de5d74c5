//! Refuses a file that would take too much memory to open, before that memory is taken.
//!
//! A few bytes can stand for a great many rows, so the sizes in the header do not bound it.

use rmp::Marker;

use super::{Contents, Error, ErrorKind};
use crate::base::units;

/// Numbers, texts and lists. One takes at most 24 bytes once it is decoded.
const VALUES: u64 = 80_000_000;
const TEXTS: u64 = 4_000_000;
/// Of one list.
const ROWS: u64 = 24_000_000;
/// The nodes of the tree of stacks, once inlined functions are unfolded.
const CALLS: u64 = 128_000_000;

/// Counts what is in MessagePack without decoding it. The decoder reports any other fault.
pub(super) fn check_counts(mut bytes: &[u8]) -> Result<(), Error> {
    let (mut values, mut texts) = (0, 0);
    while let Some(&first) = bytes.first() {
        use Marker::*;
        let mut rest = bytes;
        let length = match Marker::from_u8(first) {
            FixArray(_) | Array16 | Array32 => {
                let rows = rmp::decode::read_array_len(&mut rest).unwrap_or(0);
                check("rows in one table", rows.into(), ROWS)?;
                0
            }
            FixStr(_) | Str8 | Str16 | Str32 => {
                texts += 1;
                rmp::decode::read_str_len(&mut rest).unwrap_or(0) as usize
            }
            FixPos(_) | FixNeg(_) | FixMap(_) | Null | True | False => 1,
            U8 | I8 => 2,
            U16 | I16 => 3,
            U32 | I32 | F32 => 5,
            U64 | I64 | F64 => 9,
            _ => {
                return Err(super::file::damaged(
                    "it has a kind of value that memprof never writes",
                ));
            }
        };
        bytes = rest.get(length..).unwrap_or_default();
        values += 1;
        if values > VALUES || texts > TEXTS {
            break;
        }
    }
    check("names", texts, TEXTS)?;
    check("values", values, VALUES)
}

/// The tables for each of whose rows a view does more than a little work.
pub(super) fn check_tables(
    Contents {
        recording, names, ..
    }: &Contents,
) -> Result<(), Error> {
    check("domains", recording.domains.len() as u64, 1024)?;
    check("modules", recording.modules.len() as u64, 100_000)?;
    check("scopes", recording.scopes.len() as u64, 250_000)?;
    check("thread names", recording.threads.len() as u64, 100_000)?;
    let chain = |frame: usize| Some(names.as_ref()?.frames.get(frame)?.len() as u64);
    let calls = recording
        .stacks
        .iter()
        .filter_map(|node| chain(node.frame.index()));
    check("calls in its stacks", calls.sum(), CALLS)
}

fn check(what: &str, count: u64, limit: u64) -> Result<(), Error> {
    if count <= limit {
        return Ok(());
    }
    let message = format!(
        "the profile is too large: it has more than {} {what}",
        units::count(limit)
    );
    Err(Error::new(ErrorKind::TooLarge, message))
}
