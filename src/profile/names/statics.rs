//! Names the statics and thread-locals that a profile refers to.

use std::cell::LazyCell;

use memprof_runtime::raw::{ModuleId, Root, RootKind};
use object::SymbolKind;
use serde::{Deserialize, Serialize};

use super::debug_file::DebugFile;
use super::{file_name, lookup, rust_name};
use crate::base::order::Order;
use crate::profile::{Profile, schema::Stored};

/// A place inside a static or a thread-local.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct StaticAddress {
    #[serde(with = "Stored")]
    pub module: ModuleId,
    /// The address as the module's file gives it, or the offset in its block of thread-locals.
    pub offset: u64,
    pub thread_local: bool,
}

impl StaticAddress {
    pub(crate) fn of(root: &Root) -> Option<Self> {
        let thread_local = root.kind == RootKind::ThreadLocal;
        (thread_local || root.kind == RootKind::Static).then_some(Self {
            module: root.module?,
            offset: root.offset,
            thread_local,
        })
    }
}

impl Profile {
    /// The places whose names are looked up and stored, in order.
    pub(crate) fn static_addresses(&self) -> Vec<StaticAddress> {
        let roots = self.recording.scans.iter().flat_map(|scan| &scan.roots);
        let mut addresses: Vec<_> = roots.filter_map(StaticAddress::of).collect();
        addresses.order_by(Ord::cmp);
        addresses.dedup();
        addresses
    }

    /// `static app::SENT` or `thread-local app::CACHE`. Without a symbol: `static app+0x4a10`.
    pub(crate) fn static_name(&self, address: StaticAddress) -> String {
        let kind = if address.thread_local {
            "thread-local"
        } else {
            "static"
        };
        let statics = &self.names().statics;
        if let Ok(found) = statics.binary_search_by_key(&address, |(address, _)| *address) {
            return format!("{kind} {}", statics[found].1);
        }
        let module = self.recording.modules.get(address.module.index());
        format!(
            "{kind} {}+{:#x}",
            module.map_or("", |it| file_name(&it.path)),
            address.offset
        )
    }
}

/// The names that `file` has for these places in it.
pub(super) fn name_all(
    file: &DebugFile<'_>,
    addresses: &[StaticAddress],
) -> Vec<(StaticAddress, String)> {
    let statics = LazyCell::new(|| file.variables(SymbolKind::Data));
    let thread_locals = LazyCell::new(|| file.variables(SymbolKind::Tls));
    let named = addresses.iter().filter_map(|&address| {
        let table = if address.thread_local {
            &*thread_locals
        } else {
            &*statics
        };
        Some((address, table.at(address.offset).find_map(users_name)?))
    });
    named.collect()
}

/// The name that the user wrote, without what a macro put round it.
fn users_name(symbol: &str) -> Option<String> {
    // LLVM packs small statics into one, whose symbol tells nothing.
    if symbol.contains("_MergedGlobals") || symbol.starts_with(".L") {
        return None;
    }
    let Some(name) = rust_name::parse(symbol) else {
        return Some(lookup::demangle_cpp(symbol));
    };
    let path = name.function;
    // `lazy_static!` keeps the value in a static inside `deref`.
    if let Some((owner, _)) = path.split_once(" as Deref>::deref::__stability") {
        return Some(owner.trim_start_matches('<').into());
    }
    // `thread_local!` keeps it in a static inside the constant that the user declared.
    let is_inner = |part: &&str| part.starts_with('{') || part.starts_with("__") || *part == "VAL";
    let mut parts: Vec<&str> = path.split("::").collect();
    let outer = parts.len() - parts.iter().rev().take_while(|part| is_inner(part)).count();
    if parts[..outer]
        .last()
        .is_some_and(|name| !name.contains(char::is_lowercase))
    {
        parts.truncate(outer);
    }
    parts.retain(|part| !part.starts_with('{'));
    Some(parts.join("::"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wrappers_are_reduced_to_the_users_name() {
        for (symbol, name) in [
            ("_ZN3app4SENT17h0123456789abcdefE", Some("app::SENT")),
            ("_ZN3app4SENT17h0123456789abcdefE.1", Some("app::SENT")),
            (
                "_ZN3app4SENT17h0123456789abcdefE.llvm.77",
                Some("app::SENT"),
            ),
            (
                "<app::TABLE as core::ops::deref::Deref>::deref::__stability::LAZY",
                Some("app::TABLE"),
            ),
            (
                "app::CACHE::{{constant}}::{{closure}}::__RUST_STD_INTERNAL_VAL",
                Some("app::CACHE"),
            ),
            ("app::CACHE::{K#0}::{closure#1}::VAL", Some("app::CACHE")),
            ("app::config::{{closure}}::VAL", Some("app::config::VAL")),
            ("_ZN2db8registryB5cxx11E", Some("db::registry[abi:cxx11]")),
            ("sqlite3Config", Some("sqlite3Config")),
            (".L_MergedGlobals.3", None),
        ] {
            assert_eq!(users_name(symbol).as_deref(), name, "{symbol}");
        }
    }

    #[cfg(target_os = "linux")]
    #[test]
    fn this_programs_statics_are_found_from_any_byte_in_them() {
        use std::{hint::black_box, path::Path, sync::LazyLock};

        static TABLE: LazyLock<[u64; 9]> = LazyLock::new(|| [1; 9]);
        thread_local!(static CACHE: Vec<u8> = vec![1]);
        black_box((&*TABLE, CACHE.with(Vec::len)));

        let (storage, path) = (
            super::super::debug_file::Storage::default(),
            Path::new("/proc/self/exe"),
        );
        let file = DebugFile::new(&storage, storage.object(path).unwrap(), path).unwrap();
        for (kind, name) in [(SymbolKind::Data, "TABLE"), (SymbolKind::Tls, "CACHE")] {
            let mut symbols = file.variables(kind).0.into_iter();
            let symbol = symbols.find(|it| it.name.contains("any_byte") && it.name.contains(name));
            let (offset, thread_local) = (symbol.unwrap().address + 17, kind == SymbolKind::Tls);
            let named = name_all(
                &file,
                &[StaticAddress {
                    module: ModuleId(0),
                    offset,
                    thread_local,
                }],
            );
            assert!(
                named[0].1.ends_with(&format!("in_them::{name}")),
                "{named:?}"
            );
        }
    }
}
