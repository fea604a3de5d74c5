//! memprof, compiled once for each toolchain and target, and kept for every project.
//!
//! It is built without `render`: that takes less time, and keeps serde_json's `impl`s, which break
//! type inference, away from the user's crates. This program draws the pictures afterwards.

mod source;

use std::collections::BTreeMap;
use std::path::{self, Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs, io};

use serde::{Deserialize, Serialize};

use crate::arguments::Arguments;
use crate::toolchain::Toolchain;
use crate::{cargo, files, say, setting};

/// In place of the user's flags. The metadata keeps a crate that the program also uses apart from
/// its copy, and the bitcode lets the program use LTO.
const FLAGS: &str = "-Cmetadata=cargo-memprof\x1f-Cembed-bitcode=yes\x1f--cap-lints=allow";

/// A finished build. Its folder never changes, so it is read without a lock.
#[derive(Deserialize, Hash, Serialize)]
pub struct Library {
    pub folder: PathBuf,
    pub memprof: PathBuf,
    /// The macro that stands in for `#[global_allocator]`.
    pub attribute: PathBuf,
}

#[derive(Deserialize)]
struct Artifact {
    target: cargo::Target,
    filenames: Vec<PathBuf>,
}

pub fn for_each_target(
    toolchain: &Toolchain,
    arguments: &Arguments,
) -> io::Result<BTreeMap<String, Library>> {
    let cache = cache()?;
    let mut libraries = BTreeMap::new();
    for target in &toolchain.targets {
        let name = format!(
            "{}-{}",
            toolchain.release(),
            files::digest(&toolchain.version)
        );
        let build = Build {
            toolchain,
            arguments,
            target,
            http: setting("MEMPROF_LISTEN").is_some(),
            home: cache.join(name),
        };
        libraries.insert(target.clone(), build.cached()?);
    }
    Ok(libraries)
}

fn cache() -> io::Result<PathBuf> {
    let cargo_home = || {
        let set = setting("CARGO_HOME").map(PathBuf::from);
        set.or_else(|| Some(env::home_dir()?.join(".cargo")))
    };
    let chosen = setting("CARGO_MEMPROF_CACHE").map(PathBuf::from);
    let folder = chosen.or_else(|| Some(cargo_home()?.join("memprof")));
    let nowhere = || io::Error::other("there is no home folder; set CARGO_MEMPROF_CACHE");
    path::absolute(folder.ok_or_else(nowhere)?)
}

struct Build<'a> {
    toolchain: &'a Toolchain,
    arguments: &'a Arguments,
    target: &'a str,
    http: bool,
    /// The toolchain's folder in the cache.
    home: PathBuf,
}

impl Build<'_> {
    fn cached(&self) -> io::Result<Library> {
        let parts = source::parts();
        let digest = files::digest((&parts, source::LOCK_FILE, FLAGS, self.http));
        let folder = self.home.join(format!("{}-{digest}", self.target));
        if let Some(library) = Library::read(&folder) {
            return Ok(library);
        }
        let waiting = || self.progress("waiting for another run, which is compiling memprof");
        let _lock = files::lock(&self.home, waiting).map_err(|error| {
            io::Error::other(format!("{error}; CARGO_MEMPROF_CACHE sets the folder"))
        })?;
        if let Some(library) = Library::read(&folder) {
            return Ok(library);
        }
        self.progress(&format!(
            "compiling memprof for Rust {} on {}; this is done once, for all projects",
            self.toolchain.release(),
            self.target
        ));
        for part in &parts {
            part.unpack(&self.root())?;
        }
        self.fetch()?;
        Library::collect(&self.compile()?, &folder)
    }

    fn root(&self) -> PathBuf {
        self.home.join("source")
    }

    fn progress(&self, text: &str) {
        if !self.arguments.has("--quiet") {
            say(&format!("memprof: {text}"));
        }
    }

    /// It runs away from the project, whose vendored sources and patches are not for memprof.
    fn cargo(&self, subcommand: &str) -> Command {
        let mut command = cargo::command(subcommand);
        self.toolchain.hand_to(&mut command);
        command.current_dir(self.root());
        command.args(["--target", self.target]);
        command.args(self.arguments.among(&["--color", "--quiet"]));
        command.env("CARGO_ENCODED_RUSTFLAGS", FLAGS);
        command.env("RUSTC_WORKSPACE_WRAPPER", "");
        command
    }

    /// Prefers the versions that memprof was tested with. Without a network, those that
    /// `cargo install` downloaded will do.
    fn fetch(&self) -> io::Result<()> {
        let lock_file = self.root().join("Cargo.lock");
        let fetch = |lock: &str, offline: bool| {
            files::write(&lock_file, lock)?;
            // Unlike `cargo fetch`, this leaves out the features that are off.
            let mut fetch = self.cargo("tree");
            fetch.args(self.http.then_some("--features=http"));
            match offline {
                true => fetch.arg("--offline"),
                false => fetch.stderr(Stdio::inherit()),
            };
            cargo::output(&mut fetch, "cannot get the crates that memprof depends on").map(drop)
        };
        let offline = self.arguments.has("--offline") || self.arguments.has("--frozen");
        fetch(source::LOCK_FILE, true)
            .or_else(|error| match offline {
                true => Err(error),
                false => fetch(source::LOCK_FILE, false),
            })
            .or_else(|error| fetch("", true).map_err(|_| error))
    }

    fn compile(&self) -> io::Result<Vec<Artifact>> {
        let mut build = self.cargo("build");
        build.args(["--offline", "--profile=injected"]);
        build.arg("--message-format=json-render-diagnostics");
        build.args(self.http.then_some("--features=http"));
        build.args(self.arguments.among(&["--jobs"]));
        cargo::build_in(&mut build, &self.home.join("build"))?;
        let what = format!("cannot compile memprof for {}", self.target);
        let output = cargo::output(build.stderr(Stdio::inherit()), &what)?;
        let for_target = self.home.join("build").join(self.target);
        let is_needed = |artifact: &Artifact| {
            let mut files = artifact.filenames.iter();
            artifact.target.kind == ["proc-macro"] || files.any(|it| it.starts_with(&for_target))
        };
        Ok(cargo::messages(&output).filter(is_needed).collect())
    }
}

impl Library {
    const INDEX: &str = "library.json";

    /// The index holds bare file names, so that the cache can be moved.
    fn read(folder: &Path) -> Option<Self> {
        let index = fs::read(folder.join(Self::INDEX)).ok()?;
        let [memprof, attribute]: [PathBuf; 2] = serde_json::from_slice(&index).ok()?;
        let library = Self {
            folder: folder.to_owned(),
            memprof: folder.join(memprof),
            attribute: folder.join(attribute),
        };
        (library.memprof.is_file() && library.attribute.is_file()).then_some(library)
    }

    /// Copies the files out of the build folder, where another version of memprof may replace them.
    fn collect(artifacts: &[Artifact], folder: &Path) -> io::Result<Self> {
        fs::create_dir_all(folder).map_err(files::cannot("make", folder))?;
        for file in artifacts.iter().flat_map(|artifact| &artifact.filenames) {
            let copy = folder.join(file.file_name().unwrap_or_default());
            // A macro's debug info can be a folder.
            if file.is_file() {
                fs::copy(file, &copy).map_err(files::cannot("write", &copy))?;
            }
        }
        let index = ["memprof", "memprof_attribute"].map(|name| {
            let artifact = artifacts.iter().find(|it| it.target.name == name)?;
            artifact.filenames.first()?.file_name().map(Path::new)
        });
        files::write(&folder.join(Self::INDEX), serde_json::to_vec(&index)?)?;
        Self::read(folder).ok_or_else(|| io::Error::other("cargo did not say where memprof is"))
    }
}
