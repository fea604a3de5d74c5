//! Works out which crates and files are the user's own, and names each function accordingly.

use std::path::Path;

use rustc_hash::FxHashMap;

use super::lookup::{self, Found};
use super::rust_name::{self, RustName};
use super::source_path::{self, SourcePath};
use super::{Origin, Symbol};
use crate::profile::Process;

const STD_CRATES: [&str; 9] = [
    "std",
    "core",
    "alloc",
    "test",
    "proc_macro",
    "hashbrown",
    "panic_unwind",
    "std_detect",
    "__rustc",
];

/// A function at an address, with its Rust path if it has one.
pub(super) struct Function {
    pub found: Found,
    pub path: Option<RustName>,
}

impl Function {
    /// The likeliest crate to define it.
    fn krate(&self) -> Option<&str> {
        let crates = &self.path.as_ref()?.crates;
        let krate = crates.iter().find(|name| !is_std(name)).or(crates.first());
        krate.map(String::as_str)
    }

    /// The crate outside std that defines it, where there is no doubt.
    fn certain_crate(&self) -> Option<&str> {
        let mut crates = self
            .path
            .as_ref()?
            .crates
            .iter()
            .filter(|name| !is_std(name));
        let first = crates.next()?;
        crates.all(|other| other == first).then_some(first)
    }
}

pub(super) struct Ownership<'a> {
    own_crates: Vec<String>,
    /// The user listed the crates, so paths have no say.
    listed: bool,
    workspace: Option<&'a str>,
    /// The crate of a short path or of a crate's folder, learnt from functions with whole paths.
    crates: FxHashMap<&'a str, &'a str>,
}

impl<'a> Ownership<'a> {
    /// `functions` has callers before their callees.
    pub(super) fn new(functions: &'a [Function], process: &Process) -> Self {
        let binary = binary_crate(functions, &process.program);
        let workspace = functions
            .iter()
            .filter(|function| binary.is_some() && function.krate() == binary)
            .filter_map(|function| function.found.file.as_deref())
            .find(|file| source_path::classify(file, None).origin != Origin::Std)
            .and_then(workspace_of);
        let listed = !process.own_crates.is_empty();
        let mut own_crates: Vec<_> = match listed {
            true => process
                .own_crates
                .iter()
                .map(|name| name.replace('-', "_"))
                .collect(),
            false => binary.into_iter().map(str::to_owned).collect(),
        };
        let mut crates = FxHashMap::default();
        for function in functions {
            if let (Some(krate), Some(file)) = (function.certain_crate(), &function.found.file) {
                let source = source_path::classify(file, workspace);

                if source.origin == Origin::Own
                    && !listed
                    && !own_crates.iter().any(|it| it == krate)
                {
                    own_crates.push(krate.to_owned());
                }
                // A macro of std's can put a line of any crate's function in std's files.
                if source.origin != Origin::Std {
                    crates.entry(source.short).or_insert(krate);
                    crates.insert(source_path::split_at_crate(source.short).0, krate);
                }
            }
        }
        let mut ownership = Self {
            own_crates,
            listed,
            workspace,
            crates,
        };
        ownership.find_memprof(functions);
        ownership
    }

    /// A checkout of memprof can have any name, and its functions may all be inlined and bare.
    fn find_memprof(&mut self, functions: &'a [Function]) {
        let mut seen = rustc_hash::FxHashSet::default();
        for file in functions
            .iter()
            .filter_map(|function| function.found.file.as_deref())
        {
            let short = source_path::classify(file, self.workspace).short;
            let (folder, in_crate) = source_path::split_at_crate(short);
            if seen.insert(folder)
                && let Some(package) = file[..file.len() - in_crate.len()].strip_suffix("src/")
                && Path::new(package).join("memprof-runtime").is_dir()
            {
                self.crates.insert(folder, "memprof");
            }
        }
    }

    pub(super) fn symbol(&self, Function { found, path }: &Function) -> Symbol {
        let source = found
            .file
            .as_ref()
            .map(|file| source_path::classify(file, self.workspace));
        let name = match (path, &source) {
            (Some(path), _) => Some(path.clone()),
            (None, Some(source)) if found.rust => Some(self.qualify(&found.name, source)),
            _ => None,
        };
        Symbol {
            origin: name
                .as_ref()
                .map_or(Origin::Native, |name| self.origin(name, source.as_ref())),
            function: name.map_or_else(|| lookup::demangle_cpp(&found.name), |name| name.function),
            file: source.map(|source| source.short.to_owned()),
            line: found.line,
        }
    }

    /// Gives a bare name the path that its file suggests: `push` becomes `alloc::vec::push`.
    fn qualify(&self, name: &str, source: &SourcePath<'_>) -> RustName {
        let (folder, in_crate) = source_path::split_at_crate(source.short);
        let learnt = self.crates.get(source.short).or(self.crates.get(folder));
        let krate = learnt
            .map(|&name| name.to_owned())
            .or_else(|| source_path::package(folder));
        let mut parts: Vec<&str> = krate.as_deref().into_iter().collect();
        let is_crate_root = !folder.ends_with("src/")
            && krate
                .as_ref()
                .is_some_and(|krate| in_crate.replace('-', "_").strip_suffix(".rs") == Some(krate));
        if !is_crate_root {
            parts.extend(source_path::modules(in_crate));
        }
        parts.push(rust_name::bare(name));
        RustName {
            function: parts.join("::"),
            crates: krate.into_iter().collect(),
        }
    }

    fn origin(&self, name: &RustName, source: Option<&SourcePath<'_>>) -> Origin {
        let by_path = source.map(|source| source.origin);
        let all_std = !name.crates.is_empty() && name.crates.iter().all(|name| is_std(name));
        if name
            .crates
            .iter()
            .any(|name| self.own_crates.contains(name))
        {
            return Origin::Own;
        }
        match by_path {
            Some(Origin::Own) if self.listed => Origin::Dependency,
            Some(Origin::Std) | None if all_std => Origin::Std,
            Some(Origin::Std) if name.crates.is_empty() => Origin::Std,
            Some(Origin::Std) | None => Origin::Dependency,
            Some(origin) => origin,
        }
    }
}

fn is_std(krate: &str) -> bool {
    STD_CRATES.contains(&krate)
}

/// The crate of `main`. Where that left no frame, as in a test, the crate named like the
/// executable, or else the first one that std calls and that cargo did not download.
fn binary_crate<'a>(functions: &'a [Function], program: &str) -> Option<&'a str> {
    let is_candidate =
        |name: &&str| !is_std(name) && !matches!(*name, "memprof" | "memprof_runtime");
    let crates = || {
        functions
            .iter()
            .filter_map(Function::krate)
            .filter(is_candidate)
    };
    let of_main = functions.iter().find_map(|function| {
        let (krate, rest) = function.path.as_ref()?.function.split_once("::")?;
        (rest == "main" || rest.starts_with("main::"))
            .then_some(krate)
            .filter(is_candidate)
    });
    let stem = program.trim_end_matches(".exe");
    let is_hash = |text: &str| text.len() == 16 && text.bytes().all(|it| it.is_ascii_hexdigit());
    let unhashed = stem.rsplit_once('-').filter(|(_, hash)| is_hash(hash));
    let stem = unhashed.map_or(stem, |(stem, _)| stem).replace('-', "_");
    let first_from = |origin| {
        let origin_of = |file: &String| source_path::classify(file, None).origin;
        (functions.iter())
            .filter(|function| function.found.file.as_ref().map(origin_of) == origin)
            .filter_map(Function::krate)
            .find(is_candidate)
    };
    of_main
        .or_else(|| crates().find(|name| *name == stem))
        .or_else(|| first_from(Some(Origin::Own)))
        .or_else(|| first_from(None))
}

/// Cargo keeps its lock file at the workspace's root. Away from the sources this is unknown.
fn workspace_of(file: &str) -> Option<&str> {
    let mut folders = Path::new(file).ancestors().skip(1);
    folders
        .find(|it| it.is_absolute() && it.join("Cargo.lock").is_file())?
        .to_str()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A sampled server may have no sample under `main`.
    #[test]
    fn a_downloaded_runtime_is_not_taken_for_the_program() {
        let function = |path: &str, file: &str| Function {
            found: Found {
                file: Some(file.into()),
                ..Found::default()
            },
            path: Some(RustName {
                function: path.into(),
                crates: path.split("::").take(1).map(Into::into).collect(),
            }),
        };
        let functions = [
            function("tokio::run", "/c/registry/src/h/tokio-1.0.0/src/lib.rs"),
            function("store::set", "/ws/src/db.rs"),
        ];
        assert_eq!(binary_crate(&functions, "store-server"), Some("store"));
        assert_eq!(binary_crate(&functions[..1], "store-server"), None);
    }
}
