//! Which compiler, wrapper and targets cargo will use here.
//!
//! They come from toolchain files, configuration files, variables and options. Cargo tells a build
//! script the outcome, so an empty crate is checked in the user's place to ask.

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;
use std::process::Command;

use serde::{Deserialize, Serialize};

use crate::arguments::Arguments;
use crate::cargo::{self, Workspace};
use crate::files;

const PROBE_MANIFEST: &str = "\
[package]
name = 'memprof-probe'
version = '0.0.0'
edition = '2021'

[lib]
path = 'lib.rs'

[workspace]
";

#[derive(Deserialize, Serialize)]
pub struct Toolchain {
    pub rustc: PathBuf,
    /// The user's own `RUSTC_WRAPPER`, such as sccache.
    pub wrapper: Option<PathBuf>,
    /// What rustup chose for the user's folder.
    rustup_name: Option<String>,
    /// The output of `rustc -vV`.
    pub version: String,
    pub host: String,
    pub targets: Vec<String>,
}

#[derive(Deserialize)]
struct BuildScriptRun {
    env: Vec<(String, String)>,
}

impl Toolchain {
    pub fn ask_cargo(arguments: &Arguments, workspace: &Workspace) -> io::Result<Self> {
        let answers = probe(arguments, workspace)?;
        let first = |name: &str| {
            let value = answers.first()?.get(name)?;
            (!value.is_empty()).then(|| value.clone())
        };
        let silent = || io::Error::other("cargo did not say which compiler it uses");
        let mut toolchain = Self {
            rustc: first("RUSTC").ok_or_else(silent)?.into(),
            wrapper: first("RUSTC_WRAPPER").map(PathBuf::from),
            rustup_name: first("RUSTUP_TOOLCHAIN"),
            version: String::new(),
            host: first("HOST").ok_or_else(silent)?,
            targets: (answers.iter())
                .filter_map(|answer| answer.get("TARGET").cloned())
                .collect(),
        };
        let mut rustc = Command::new(&toolchain.rustc);
        toolchain.hand_to(&mut rustc);
        let version = cargo::output(rustc.arg("-vV"), "the compiler does not give its version")?;
        toolchain.version = String::from_utf8_lossy(&version).into_owned();
        check_release(toolchain.release(), arguments.verb.name())?;
        Ok(toolchain)
    }

    /// `1.95.0`
    pub fn release(&self) -> &str {
        let mut lines = self.version.lines();
        (lines.find_map(|line| line.strip_prefix("release: "))).unwrap_or_default()
    }

    /// Makes a command use this toolchain in any folder.
    pub fn hand_to(&self, command: &mut Command) {
        command.env("RUSTC", &self.rustc);
        command.env("RUSTC_WRAPPER", self.wrapper.clone().unwrap_or_default());
        if let Some(name) = &self.rustup_name {
            command.env("RUSTUP_TOOLCHAIN", name);
        }
    }
}

/// The variables that a build script gets, for each target.
fn probe(
    arguments: &Arguments,
    workspace: &Workspace,
) -> io::Result<Vec<BTreeMap<String, String>>> {
    let folder = workspace.target_dir.join("probe");
    let _lock = files::lock(&folder, || ())?;
    let manifest = folder.join("Cargo.toml");
    files::write(&manifest, PROBE_MANIFEST)?;
    files::write(&folder.join("lib.rs"), "//! Empty.\n#![no_std]\n")?;
    files::write(&folder.join("build.rs"), include_str!("injected/probe.rs"))?;

    let mut check = cargo::command("check");
    check.args(["--quiet", "--message-format=json-render-diagnostics"]);
    check.arg("--manifest-path").arg(manifest);
    cargo::build_in(&mut check, &folder.join("target"))?;
    check.args(arguments.among(&["--config", "--offline", "--target", "-Z"]));
    let output = cargo::output(&mut check, "cargo cannot build an empty crate here")?;
    let runs = cargo::messages::<BuildScriptRun>(&output);
    Ok(runs.map(|run| run.env.into_iter().collect()).collect())
}

fn check_release(release: &str, verb: &str) -> io::Result<()> {
    const OLDEST: &str = env!("CARGO_PKG_RUST_VERSION");
    let numbers = |version: &str| -> Vec<u32> {
        let parts = version.split('.').take(2);
        parts.filter_map(|part| part.parse().ok()).collect()
    };
    if numbers(release) >= numbers(OLDEST) {
        return Ok(());
    }
    Err(io::Error::other(format!(
        "memprof needs Rust {OLDEST} or later, and this crate is built with {release}; \
         choose a newer one, as in `cargo +stable memprof {verb}`"
    )))
}

#[cfg(test)]
mod tests {
    use super::check_release;

    #[test]
    fn an_old_toolchain_is_refused_with_the_remedy() {
        let error = check_release("1.80.1", "test").unwrap_err().to_string();
        assert!(error.contains("1.80.1") && error.contains("+stable memprof test"));
        assert!(check_release(env!("CARGO_PKG_RUST_VERSION"), "run").is_ok());
        assert!(check_release("1.100.0-nightly", "run").is_ok());
    }
}
