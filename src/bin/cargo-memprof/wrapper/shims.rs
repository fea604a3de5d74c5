//! Compiles the small crates in `injected/`, once for each way that a project needs them.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, io};

use crate::library::Library;
use crate::plan::Plan;
use crate::{cargo, files};

const ALLOCATOR: &str = include_str!("../injected/allocator.rs");
const FACADE: &str = include_str!("../injected/facade.rs");
const NO_OWN_ALLOCATOR: &str = include_str!("../injected/no_own_allocator.rs");

/// All that the shims are made from.
#[derive(Hash)]
pub struct Recipe<'a> {
    pub library: &'a Library,
    pub target: &'a str,
    /// The user's choice of `crt-static` decides whether `malloc` can be replaced.
    pub target_features: Vec<&'a str>,
    /// `None` for a library, which only needs the facades.
    pub allocator: Option<Allocator<'a>>,
}

#[derive(Hash)]
pub struct Allocator<'a> {
    /// The program's own memprof, so that its scopes and the allocator share one record.
    pub own_memprof: Option<&'a Path>,
    /// The folders of that memprof's dependencies, as values of `-L`.
    pub search: Vec<&'a str>,
    pub malloc: bool,
}

pub struct Shims {
    pub folder: PathBuf,
}

/// Changes when a shim's text does.
pub fn digest() -> String {
    files::digest([ALLOCATOR, FACADE, NO_OWN_ALLOCATOR])
}

impl Shims {
    /// The options that put a facade in the place of `std` or `core`.
    pub fn in_place_of(&self, name: &str) -> [OsString; 2] {
        extern_crate(name, &self.rlib(&format!("memprof_{name}")))
    }

    pub fn no_own_allocator(&self) -> OsString {
        joined("-Clink-arg=", &self.rlib("memprof_no_own_allocator"))
    }

    fn rlib(&self, name: &str) -> PathBuf {
        self.folder.join(format!("lib{name}.rlib"))
    }
}

impl Recipe<'_> {
    pub fn build(&self, plan: &Plan) -> io::Result<Shims> {
        // A program's own memprof is rebuilt under the same name.
        let own_memprof = self.allocator.as_ref().and_then(|it| it.own_memprof);
        let built = own_memprof.and_then(|path| fs::metadata(path).ok()?.modified().ok());
        let name = files::digest((self, built, digest()));
        let shims = Shims {
            folder: plan.shims.join(&name),
        };
        let _lock = files::lock(&shims.folder, || ())?;
        let done = shims.folder.join("done");
        if done.exists() {
            return Ok(shims);
        }
        let compile = |crate_name: &str, source: &str, options: &[OsString]| {
            let file = shims.folder.join(crate_name).with_extension("rs");
            files::write(&file, source)?;
            let mut rustc = self.rustc(plan, &shims);
            rustc.arg(format!("-Cmetadata={name}")).arg(file);
            cargo::output(rustc.args(options), "memprof's part does not compile").map(drop)
        };

        let mut facade = extern_crate("memprof_attribute", &self.library.attribute).to_vec();
        if let Some(allocator) = &self.allocator {
            let memprof = allocator.own_memprof.unwrap_or(&self.library.memprof);
            let mut options = extern_crate("memprof", memprof).to_vec();
            options.extend(own_memprof.map(|_| "--cfg=own_memprof".into()));
            options.extend(allocator.malloc.then(|| "--cfg=malloc".into()));
            compile("memprof_allocator", ALLOCATOR, &options)?;
            let no_bitcode = ["-Cembed-bitcode=no".into()];
            compile("memprof_no_own_allocator", NO_OWN_ALLOCATOR, &no_bitcode)?;
            let allocator = shims.rlib("memprof_allocator");
            facade.extend(extern_crate("memprof_allocator", &allocator));
            facade.push("--cfg=executable".into());
        }
        compile("memprof_core", FACADE, &facade)?;
        facade.push("--cfg=of_std".into());
        compile("memprof_std", FACADE, &facade)?;
        files::write(&done, "")?;
        Ok(shims)
    }

    fn rustc(&self, plan: &Plan, shims: &Shims) -> Command {
        let mut rustc = Command::new(&plan.toolchain.rustc);
        rustc.args(["--edition=2024", "--crate-type=rlib", "--cap-lints=allow"]);
        rustc.args([
            "-Copt-level=3",
            "-Ccodegen-units=1",
            "--target",
            self.target,
        ]);
        rustc.arg("--out-dir").arg(&shims.folder);
        for features in &self.target_features {
            rustc.arg(format!("-Ctarget-feature={features}"));
        }
        rustc.args([search(&self.library.folder), search(&shims.folder)]);
        for folder in self.allocator.iter().flat_map(|it| &it.search) {
            rustc.args(["-L", folder]);
        }
        rustc
    }
}

/// The option that lets the compiler find indirect dependencies in a folder.
pub fn search(folder: &Path) -> OsString {
    joined("-Ldependency=", folder)
}

fn extern_crate(name: &str, file: &Path) -> [OsString; 2] {
    ["--extern".into(), joined(&format!("{name}="), file)]
}

fn joined(start: &str, path: &Path) -> OsString {
    [start.as_ref(), path.as_os_str()].into_iter().collect()
}
