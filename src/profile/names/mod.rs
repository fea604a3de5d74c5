//! The names of a profile's frames: functions, files, lines, and whose code each is.

mod debug_file;
mod lookup;
mod ownership;
mod resolve;
mod rust_name;
mod source_path;
mod statics;
mod unoptimised;

use std::fmt;

use serde::{Deserialize, Serialize};

pub(super) use lookup::INLINE_DEPTH;
pub(super) use resolve::{Files, resolve, with_binary};
pub(super) use rust_name::{arguments_at_start, self_type, split};
pub(super) use source_path::crate_and_modules;
pub(crate) use statics::StaticAddress;

/// A position in [`Names::symbols`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct SymbolId(pub u32);

impl SymbolId {
    pub(crate) const fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Names {
    pub symbols: Vec<Symbol>,
    /// For each frame: its function, then those inlined into it, outermost first.
    pub frames: Vec<Vec<SymbolId>>,
    /// For each module: what came of reading it.
    pub modules: Vec<Reading>,
    #[serde(default)]
    pub types: super::types::Types,
    /// The statics and thread-locals that have names, in order.
    #[serde(default)]
    pub statics: Vec<(StaticAddress, String)>,
}

/// One line of one function.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct Symbol {
    /// The same under either mangling scheme. `module+0xoffset` where no name is known.
    pub function: String,
    /// Relative to the workspace, or starting with a package's folder, where those are known.
    pub file: Option<String>,
    pub line: Option<u32>,
    pub origin: Origin,
}

/// Whose code a frame is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Origin {
    Own,
    Dependency,
    Std,
    /// Not Rust, or without a name.
    Native,
    /// Not code: a remark that stands in for frames, such as `[no stack]`.
    Marker,
}

/// What came of reading a module's file.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Reading {
    /// No frame is in it.
    Unused,
    Read,
    /// It was read later, and has no build id to show that it is the same file.
    Unchecked,
    /// It names none of its frames.
    Stripped,
    Missing,
    OtherBuild,
    /// The program asked that no file be read.
    Skipped,
}

impl Symbol {
    pub(crate) fn marker(text: &str) -> Self {
        Self {
            function: text.into(),
            file: None,
            line: None,
            origin: Origin::Marker,
        }
    }

    /// Whether `text` is in its name or position, as they are shown.
    pub(crate) fn contains(&self, text: &str) -> bool {
        self.to_string().contains(text)
    }

    /// `src/main.rs:12`.
    pub(crate) fn position(&self) -> Option<String> {
        let file = self.file.as_ref()?;
        Some(
            self.line
                .map_or_else(|| file.clone(), |line| format!("{file}:{line}")),
        )
    }
}

/// `app::load (src/main.rs:12)`.
impl fmt::Display for Symbol {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.function)?;
        self.position()
            .map_or(Ok(()), |position| write!(formatter, " ({position})"))
    }
}

/// The last part of a path from any platform.
pub(crate) fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}
