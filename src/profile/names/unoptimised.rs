//! Finds the crates that were compiled without optimisation, in which no functions were merged.
//!
//! DWARF does not say how a crate was compiled. But only such a crate has code of its own for a
//! function that does next to nothing.

use std::ops::Range;

use addr2line::gimli::UnitHeader;
use rustc_hash::FxHashMap;

use super::debug_file::{DebugFile, Reader};
use crate::base::order::Order;

/// The addresses of their code, in order.
pub(super) fn code<'a>(file: &DebugFile<'a>, units: &[UnitHeader<Reader<'a>>]) -> Vec<Range<u64>> {
    let symbols = file.functions.0.iter();
    let trivial = symbols.filter(|symbol| is_trivial(symbol.name));
    let trivial: Vec<u64> = trivial.map(|symbol| symbol.address).collect();
    let mut crates: FxHashMap<_, Vec<Range<u64>>> = FxHashMap::default();
    for header in units.iter().filter(|_| !trivial.is_empty()) {
        if let Ok(unit) = file.dwarf.unit(*header)
            && let Ok(mut ranges) = file.dwarf.unit_ranges(&unit)
        {
            // A unit's name is its crate's root file, `/@/`, and the name of the codegen unit.
            let name = unit.name.map_or(&[][..], |name| name.slice());
            let root = name.split(|&byte| byte == b'@').next();
            let ranges = std::iter::from_fn(|| ranges.next().ok()?);
            let code = ranges.filter(|it| it.begin > 0).map(|it| it.begin..it.end);
            crates
                .entry((unit.comp_dir.map(|it| it.slice()), root))
                .or_default()
                .extend(code);
        }
    }
    let has_trivial = |range: &Range<u64>| {
        let next = trivial.get(trivial.partition_point(|&address| address < range.start));
        next.is_some_and(|address| range.contains(address))
    };
    let unoptimised = crates
        .into_values()
        .filter(|code| code.iter().any(has_trivial));
    let mut code: Vec<_> = unoptimised.flatten().collect();
    code.order_by_key(|range| range.start);
    code
}

/// The `?` of an `Option`, `main`'s `()` as an exit code, or an iterator as an iterator.
fn is_trivial(symbol: &str) -> bool {
    let is_candidate = ["6branch", "6report", "9into_iter"]
        .iter()
        .any(|name| symbol.contains(name));
    is_candidate && {
        let name = format!("{:#}", rustc_demangle::demangle(symbol));
        let owners = [
            "<core::option::Option<",
            "<core::ops::range::Range<",
            "<I as ",
            "<() as ",
        ];
        let methods = [
            "::Try>::branch",
            "::IntoIterator>::into_iter",
            "::Termination>::report",
        ];
        owners.iter().any(|it| name.starts_with(it)) && methods.iter().any(|it| name.ends_with(it))
    }
}
