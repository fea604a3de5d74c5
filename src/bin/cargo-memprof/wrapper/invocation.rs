//! One call of the compiler, as cargo made it.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Library,
    Program,
    /// With or without the standard harness. A benchmark is one too.
    Test,
}

pub struct Invocation {
    words: Vec<String>,
    pub kind: Kind,
    pub crate_name: String,
    /// The crate's root file.
    pub root: PathBuf,
    /// The output's path, without `lib` or an extension.
    out_dir: PathBuf,
    stem: String,
}

impl Invocation {
    /// `None` for what is no part of the profiled program: a query, a build script, a procedural
    /// macro, a dynamic library, or something that a build script compiles.
    pub fn read(words: &[OsString]) -> Option<Self> {
        if env::var_os("CARGO_CFG_TARGET_ARCH").is_some() {
            return None;
        }
        let words = expand(words);
        let first = |name| values(&words, name).next();
        let crate_name = first("--crate-name").filter(|_| first("--print").is_none())?;
        let types: Vec<_> = values(&words, "--crate-type").collect();
        let kind = if types.is_empty() {
            Kind::Test
        } else if types.contains(&"bin") && env::var_os("CARGO_BIN_NAME").is_some() {
            Kind::Program
        } else if types.contains(&"lib") || types.contains(&"rlib") {
            Kind::Library
        } else {
            return None;
        };
        let suffix = values(&words, "-C").find_map(|it| it.strip_prefix("extra-filename="));
        // Cargo puts the root file after the name and the edition.
        let mut after_name = words.iter().skip_while(|it| *it != "--crate-name").skip(2);
        Some(Self {
            kind,
            crate_name: crate_name.into(),
            root: after_name.find(|it| !it.starts_with('-'))?.into(),
            out_dir: first("--out-dir")?.into(),
            stem: format!("{crate_name}{}", suffix.unwrap_or_default()),
            words,
        })
    }

    pub fn values(&self, option: &'static str) -> impl Iterator<Item = &str> {
        values(&self.words, option)
    }

    /// The values of `-C name=VALUE`.
    pub fn codegen(&self, name: &'static str) -> impl Iterator<Item = &str> {
        let options = self.values("-C").chain(self.values("--codegen"));
        options.filter_map(move |option| option.strip_prefix(name)?.strip_prefix('='))
    }

    /// The files of the direct dependencies.
    pub fn externs(&self) -> impl Iterator<Item = &Path> {
        let externs = self.values("--extern");
        externs.filter_map(|value| Some(Path::new(value.split_once('=')?.1)))
    }

    /// The library, or the executable without its extension.
    pub fn output(&self) -> PathBuf {
        match self.kind {
            Kind::Library => self.out_dir.join(format!("lib{}.rlib", self.stem)),
            Kind::Program | Kind::Test => self.out_dir.join(&self.stem),
        }
    }

    /// The file that tells cargo what the output depends on.
    pub fn dep_info(&self) -> PathBuf {
        self.out_dir.join(format!("{}.d", self.stem))
    }
}

/// Cargo moves a long command line to a file, one word a line.
fn expand(words: &[OsString]) -> Vec<String> {
    let words = words.iter().map(|word| word.to_string_lossy());
    words
        .flat_map(
            |word| match word.strip_prefix('@').map(fs::read_to_string) {
                Some(Ok(text)) => text.lines().map(str::to_owned).collect(),
                _ => vec![word.into_owned()],
            },
        )
        .collect()
}

/// Reads `--name value`, `--name=value`, `-N value` and `-Nvalue`.
fn values<'a>(words: &'a [String], option: &'static str) -> impl Iterator<Item = &'a str> {
    words
        .iter()
        .enumerate()
        .filter_map(move |(index, word)| match word.strip_prefix(option)? {
            "" => words.get(index + 1).map(String::as_str),
            joined if option.starts_with("--") => joined.strip_prefix('='),
            joined => Some(joined),
        })
}
