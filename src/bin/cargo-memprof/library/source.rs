//! memprof's own source, which this program carries so that it needs no checkout or registry entry.

use std::path::Path;
use std::{fs, io};

use include_dir::{Dir, DirEntry, include_dir};

use crate::files;

static MEMPROF: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/src");
const MANIFEST: &str = include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/Cargo.toml"));
pub const LOCK_FILE: &str = include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/Cargo.lock"));

/// The crate that is built. It depends on memprof, whose optional and test dependencies therefore
/// need not exist.
const ROOT_MANIFEST: &str = "\
[package]
name = 'memprof-root'
version = '0.0.0'
edition = '2024'

[lib]
path = 'lib.rs'

[workspace]
exclude = ['memprof']

[features]
http = ['memprof/http']

[dependencies]
memprof = { path = 'memprof', default-features = false }
memprof-attribute.path = 'attribute'

# A published manifest looks for it in the registry.
[patch.crates-io]
memprof-runtime.path = 'memprof/memprof-runtime'

# Every field is set, so that the user's settings for `release` have no say. Below opt-level 2, the
# program would share memprof's copies of generic functions, which have no debug info.
[profile.injected]
inherits = 'release'
opt-level = 2
codegen-units = 1
lto = 'off'
debug = false
debug-assertions = false
overflow-checks = false
incremental = false
panic = 'unwind'

[profile.injected.package]
memprof.codegen-units = 4
memprof-runtime.opt-level = 3

[profile.injected.build-override]
opt-level = 0
codegen-units = 16
";

const ATTRIBUTE_MANIFEST: &str = "\
[package]
name = 'memprof-attribute'
version = '0.0.0'
edition = '2024'

[lib]
path = 'lib.rs'
proc-macro = true
";

/// The files of one folder, which is replaced as a whole when any of them differs.
#[derive(Hash)]
pub struct Part {
    folder: &'static str,
    files: Vec<(&'static Path, &'static [u8])>,
}

pub fn parts() -> [Part; 3] {
    use memprof_runtime::source as runtime;
    let file = |path: &'static str, text: &'static str| (Path::new(path), text.as_bytes());
    let root = vec![
        file("Cargo.toml", ROOT_MANIFEST),
        file("lib.rs", ""),
        file("attribute/Cargo.toml", ATTRIBUTE_MANIFEST),
        file("attribute/lib.rs", include_str!("../injected/attribute.rs")),
        file("memprof/Cargo.toml", MANIFEST),
        file("memprof/memprof-runtime/Cargo.toml", runtime::MANIFEST),
        file("memprof/memprof-runtime/build.rs", runtime::BUILD_SCRIPT),
    ];
    [
        ("", root),
        ("memprof/src", files_in(&MEMPROF)),
        ("memprof/memprof-runtime/src", files_in(&runtime::SRC)),
    ]
    .map(|(folder, files)| Part { folder, files })
}

/// Leaves out the commands, which are no part of the library.
fn files_in(folder: &'static Dir<'static>) -> Vec<(&'static Path, &'static [u8])> {
    let entries = folder.entries().iter();
    entries
        .flat_map(|entry| match entry {
            DirEntry::Dir(inner) if inner.path() == "bin" => Vec::new(),
            DirEntry::Dir(inner) => files_in(inner),
            DirEntry::File(file) => vec![(file.path(), file.contents())],
        })
        .collect()
}

impl Part {
    /// Keeps the times of files that are the same, so that cargo rebuilds only what changed.
    pub fn unpack(&self, root: &Path) -> io::Result<()> {
        let folder = root.join(self.folder);
        let (stamp, digest) = (folder.join(".digest"), files::digest(self));
        if fs::read_to_string(&stamp).is_ok_and(|found| found != digest) && folder != root {
            // Another version's modules could clash with this one's.
            fs::remove_dir_all(&folder).map_err(files::cannot("remove", &folder))?;
        }
        files::write(&stamp, digest)?;
        let mut files = self.files.iter();
        files.try_for_each(|(path, contents)| files::write(&folder.join(path), contents))
    }
}
