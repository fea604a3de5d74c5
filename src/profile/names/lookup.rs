//! Asks a module's file, or the running process, what is at an address.

use std::cell::{OnceCell, RefCell};
use std::ops::Range;
use std::rc::Rc;

use addr2line::gimli::{self, AttributeValue, UnitOffset, UnitRef};
use rustc_hash::{FxHashMap, FxHashSet};

use super::debug_file::{DebugFile, Reader};
use super::unoptimised;

/// The most functions that one frame stands for. A longer chain of inlining keeps both its ends.
pub(in crate::profile) const INLINE_DEPTH: usize = 128;

/// One function at an address, as the compiler wrote it down.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Found {
    /// Mangled, or bare as line tables and C have it.
    pub name: String,
    /// The bare name with its type arguments, `push<app::Order, alloc::alloc::Global>`. Empty
    /// without debug info.
    pub instance: String,
    /// Whether the debug info says that it is Rust.
    pub rust: bool,
    pub file: Option<String>,
    pub line: Option<u32>,
    pub column: Option<u32>,
}

/// Answers questions about the addresses of one module.
pub(super) struct Lookup<'a> {
    pub file: DebugFile<'a>,
    /// The units that link-time optimisation made other units refer to.
    other_units: RefCell<FxHashMap<usize, Rc<gimli::Unit<Reader<'a>>>>>,
    unit_headers: OnceCell<Vec<gimli::UnitHeader<Reader<'a>>>>,
    unoptimised: OnceCell<Vec<Range<u64>>>,
}

impl<'a> Lookup<'a> {
    pub(super) fn new(file: DebugFile<'a>) -> Self {
        Self {
            file,
            other_units: RefCell::default(),
            unit_headers: OnceCell::new(),
            unoptimised: OnceCell::new(),
        }
    }

    /// The functions that made the call before a return address, outermost first.
    pub(super) fn functions(&self, return_offset: u64) -> Vec<Found> {
        let call = return_offset.saturating_sub(1);
        let mut chain = Vec::new();
        self.each_frame(call, |frame, unit| {
            let (function, location) = (frame.function.as_ref(), frame.location.as_ref());
            let name = function.and_then(|function| function.raw_name().ok());
            // A split unit's language is not passed on.
            let rust = match function.and_then(|it| it.language) {
                Some(language) => language == gimli::DW_LANG_Rust,
                None => location
                    .and_then(|it| it.file)
                    .is_some_and(|it| it.ends_with(".rs")),
            };
            let entry = frame.dw_die_offset.filter(|_| rust);
            chain.push(Found {
                name: name.unwrap_or_default().into_owned(),
                instance: entry
                    .and_then(|entry| self.instance(unit, entry, 0))
                    .unwrap_or_default()
                    .into(),
                rust,
                file: location.and_then(|it| it.file).map(forward_slashes),
                line: location.and_then(|it| it.line),
                column: location.and_then(|it| it.column),
            });
        });
        if chain.is_empty() {
            chain.push(Found::default());
        }
        // Line tables hold bare names, but the symbol table has the physical function's whole path.
        if let Some(physical) = chain.last_mut()
            && !is_mangled(&physical.name)
            && let Some(name) = self.file.functions.at(call).next()
            && (physical.name.is_empty() || is_mangled(name))
        {
            physical.name = name.into();
        }
        outermost_first(chain)
    }

    fn each_frame(
        &self,
        address: u64,
        mut visit: impl FnMut(addr2line::Frame<'_, Reader<'a>>, UnitRef<'_, Reader<'a>>),
    ) {
        if let Some(context) = &self.file.context
            && let Some(unit) = self.file.finish(context.find_dwarf_and_unit(address))
            && let Ok(mut frames) = self.file.finish(context.find_frames(address))
        {
            while let Ok(Some(frame)) = frames.next() {
                visit(frame, unit);
            }
        }
    }

    /// The `DW_AT_name` of a function, which its declaration may have.
    fn instance(
        &self,
        unit: UnitRef<'_, Reader<'a>>,
        entry: UnitOffset,
        hops: u32,
    ) -> Option<&'a str> {
        let entry = unit.entry(entry).ok().filter(|_| hops < 8)?;
        if let Some(name) = entry.attr_value(gimli::DW_AT_name) {
            return str::from_utf8(unit.attr_string(name).ok()?.slice()).ok();
        }
        let links = [gimli::DW_AT_abstract_origin, gimli::DW_AT_specification];
        match links.into_iter().find_map(|link| entry.attr_value(link))? {
            AttributeValue::UnitRef(entry) => self.instance(unit, entry, hops + 1),
            AttributeValue::DebugInfoRef(entry) => {
                let other = self.unit_of(entry)?;
                let entry = entry.to_unit_offset(&other.header)?;
                self.instance(other.unit_ref(&self.file.dwarf), entry, hops + 1)
            }
            _ => None,
        }
    }

    fn unit_headers(&self) -> &[gimli::UnitHeader<Reader<'a>>] {
        let mut headers = self.file.dwarf.units();
        self.unit_headers
            .get_or_init(|| std::iter::from_fn(|| headers.next().ok()?).collect())
    }

    fn unit_of(&self, entry: gimli::DebugInfoOffset) -> Option<Rc<gimli::Unit<Reader<'a>>>> {
        let headers = self.unit_headers();
        let position = headers
            .partition_point(|it| it.offset().0 <= entry.0)
            .checked_sub(1)?;
        let mut units = self.other_units.borrow_mut();
        if let std::collections::hash_map::Entry::Vacant(slot) = units.entry(position) {
            slot.insert(self.file.dwarf.unit(headers[position]).ok()?.into());
        }
        units.get(&position).cloned()
    }

    /// The instances that were inlined anywhere in the function around a return address.
    pub(super) fn inlined_around(&self, return_offset: u64) -> FxHashSet<&'a str> {
        let mut physical = None;
        let call = return_offset.saturating_sub(1);
        self.each_frame(call, |frame, _| physical = frame.dw_die_offset);
        let mut instances = FxHashSet::default();
        if let Some(context) = &self.file.context
            && let Some(unit) = self.file.finish(context.find_dwarf_and_unit(call))
            && let Some(Ok(mut entries)) = physical.map(|entry| unit.entries_at_offset(entry))
            && entries.next_dfs().is_ok()
        {
            while let Ok(Some(entry)) = entries.next_dfs()
                && entry.depth() > 0
            {
                if entry.tag() == gimli::DW_TAG_inlined_subroutine {
                    instances.extend(self.instance(unit, entry.offset(), 0));
                }
            }
        }
        instances
    }

    /// Whether the symbol table has several Rust functions at a return address.
    pub(super) fn has_aliases(&self, return_offset: u64) -> bool {
        let names = self.file.functions.at(return_offset.saturating_sub(1));
        let demangled = names.filter_map(|name| rustc_demangle::try_demangle(name).ok());
        let mut paths = demangled.map(|name| format!("{name:#}"));
        paths
            .next()
            .is_some_and(|first| paths.any(|other| other != first))
    }

    /// Whether the code at an address may have been optimised. Nothing else is ever merged.
    pub(super) fn may_be_optimised(&self, address: u64) -> bool {
        let ranges = self
            .unoptimised
            .get_or_init(|| unoptimised::code(&self.file, self.unit_headers()));
        let before = &ranges[..ranges.partition_point(|range| range.start <= address)];
        !before.last().is_some_and(|range| range.contains(&address))
    }
}

/// The functions at an address in this process. It takes `backtrace`'s global lock.
pub(super) fn in_process(return_address: u64) -> Vec<Found> {
    let mut chain = Vec::new();
    backtrace::resolve(
        std::ptr::without_provenance_mut(return_address as usize),
        |symbol| {
            let file = symbol
                .filename()
                .map(|file| forward_slashes(&file.to_string_lossy()));
            let name = symbol
                .name()
                .map(|name| String::from_utf8_lossy(name.as_bytes()));
            chain.push(Found {
                name: name.unwrap_or_default().into_owned(),
                rust: file.as_ref().is_some_and(|file| file.ends_with(".rs")),
                file,
                line: symbol.lineno(),
                ..Found::default()
            });
        },
    );
    outermost_first(chain)
}

fn outermost_first(mut chain: Vec<Found>) -> Vec<Found> {
    chain.retain(|found| !found.name.is_empty());
    chain.reverse();
    if chain.len() > INLINE_DEPTH {
        chain.drain(INLINE_DEPTH / 2..chain.len() - INLINE_DEPTH / 2);
    }
    chain
}

fn is_mangled(name: &str) -> bool {
    rustc_demangle::try_demangle(name).is_ok() || name.starts_with("_Z")
}

fn forward_slashes(path: &str) -> String {
    path.replace('\\', "/")
}

/// A C++ name without its parameters. Any other name stays as it is.
pub(super) fn demangle_cpp(name: &str) -> String {
    let options = cpp_demangle::DemangleOptions::new()
        .no_params()
        .no_return_type();
    let symbol = name
        .starts_with("_Z")
        .then(|| cpp_demangle::Symbol::new(name).ok());
    let demangled = symbol
        .flatten()
        .and_then(|it| it.demangle_with_options(&options).ok());
    demangled.unwrap_or_else(|| name.to_owned())
}

#[cfg(test)]
mod tests {
    use super::demangle_cpp;

    #[test]
    fn cpp_names_lose_their_parameters_and_c_names_stay() {
        assert_eq!(
            demangle_cpp("_ZN7rocksdb5Arena16AllocateNewBlockEm"),
            "rocksdb::Arena::AllocateNewBlock"
        );
        assert_eq!(demangle_cpp("_Znwm"), "operator new");
        assert_eq!(demangle_cpp("f"), "f");
        assert_eq!(demangle_cpp("_Zebra"), "_Zebra");
    }
}
