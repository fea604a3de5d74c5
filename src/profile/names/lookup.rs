//! Asks a module's file, or the running process, what is at an address.

use std::fs::File;
use std::path::Path;

use addr2line::{Loader, gimli};
use object::{Object, ReadCache};

/// The most functions that one frame stands for. A longer chain of inlining keeps both its ends.
pub(in crate::profile) const INLINE_DEPTH: usize = 128;

/// One function at an address, as the compiler wrote it down.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Found {
    /// Mangled, or bare as line tables and C have it.
    pub name: String,
    /// Whether the debug info says that it is Rust.
    pub rust: bool,
    pub file: Option<String>,
    pub line: Option<u32>,
}

/// The build id of an executable or library, empty if it has none. `None` if it is neither.
pub(super) fn build_id(path: &Path) -> Option<Vec<u8>> {
    // Opening a pipe would block.
    let cache = ReadCache::new(path.is_file().then(|| File::open(path).ok())??);
    let file = object::File::parse(&cache).ok()?;
    Some(file.build_id().ok().flatten().unwrap_or_default().to_vec())
}

/// The functions that made the call before a return address, outermost first.
pub(super) fn in_file(loader: &Loader, return_offset: u64) -> Vec<Found> {
    let call = return_offset.saturating_sub(1);
    let mut chain = Vec::new();
    if let Ok(mut frames) = loader.find_frames(call) {
        while let Ok(Some(frame)) = frames.next() {
            let (function, location) = (frame.function.as_ref(), frame.location.as_ref());
            let name = function.and_then(|function| function.raw_name().ok());
            chain.push(Found {
                name: name.unwrap_or_default().into_owned(),
                rust: function.is_some_and(|it| it.language == Some(gimli::DW_LANG_Rust)),
                file: location.and_then(|it| it.file).map(forward_slashes),
                line: location.and_then(|it| it.line),
            });
        }
    }
    if chain.is_empty() {
        chain.push(Found::default());
    }
    // Line tables hold bare names, but the symbol table has the physical function's whole path.
    // `find_symbol` heeds symbol sizes, so a stripped static function gets no neighbour's name.
    if let Some(physical) = chain.last_mut()
        && !is_mangled(&physical.name)
        && let Some(name) = loader.find_symbol(call)
        && (physical.name.is_empty() || is_mangled(name))
    {
        physical.name = name.into();
    }
    outermost_first(chain)
}

/// The same for an address in this process. It takes `backtrace`'s global lock.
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
    rustc_demangle::try_demangle(name).is_ok()
}

fn forward_slashes(path: &str) -> String {
    path.replace('\\', "/")
}
