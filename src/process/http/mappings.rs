//! Which parts of which files this process runs code from.

use crate::render::export::addresses::Mapped;

/// In order of address. Empty where the system does not say.
pub(super) fn of_code() -> Vec<Mapped> {
    let maps = std::fs::read("/proc/self/maps").unwrap_or_default();
    let maps = String::from_utf8_lossy(&maps);
    maps.lines().filter_map(code).collect()
}

/// Reads `55d0c0a1b000-55d0c0b00000 r-xp 0001a000 ...`.
fn code(line: &str) -> Option<Mapped> {
    let hex = |text| u64::from_str_radix(text, 16).ok();
    let mut fields = line.split(' ');
    let (start, end) = fields.next()?.split_once('-')?;
    fields.next().filter(|access| access.contains('x'))?;
    Some(Mapped {
        start: hex(start)?,
        end: hex(end)?,
        file_offset: hex(fields.next()?)?,
    })
}
