//! Compiles the measured programs, and keeps copies that no other build overwrites.

use crate::contestant::Contestant;
use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use serde_json::Value;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

#[derive(Clone, Copy, ValueEnum)]
pub enum Build {
    /// Cargo's release profile: no frame pointers, no debug info
    Release,
    /// The dev profile, with nothing optimised
    Debug,
    /// The dev profile, with `opt-level = 2` for memprof-runtime
    DebugTuned,
}

impl Build {
    pub fn name(self) -> String {
        let value = self.to_possible_value().expect("none is skipped");
        value.get_name().to_owned()
    }

    fn arguments(self) -> &'static [&'static str] {
        match self {
            Self::Release => &["--release"],
            Self::Debug => &[
                "--config",
                "profile.dev.package.memprof-runtime.opt-level=0",
            ],
            Self::DebugTuned => &[
                "--config",
                "profile.dev.package.memprof-runtime.opt-level=2",
            ],
        }
    }
}

/// The folder `target/overhead/<build>`: the programs, and what their last runs wrote.
pub struct Programs {
    build: Build,
    target: PathBuf,
    folder: PathBuf,
}

impl Programs {
    pub fn locate(build: Build) -> Result<Self> {
        let harness = env::current_exe()?;
        let target = harness
            .ancestors()
            .nth(2)
            .context("the harness is not in a target folder")?;
        Ok(Self {
            build,
            folder: target.join("overhead").join(build.name()),
            target: target.to_owned(),
        })
    }

    pub fn path(&self, program: &str) -> Result<PathBuf> {
        let path = self.folder.join(program);
        ensure!(
            path.is_file(),
            "{} is not built: run without --no-build",
            path.display()
        );
        Ok(path)
    }

    /// An empty working directory for one run.
    pub fn fresh_folder(&self, name: &str) -> Result<PathBuf> {
        let folder = self.folder.join("runs").join(name);
        if folder.exists() {
            fs::remove_dir_all(&folder)?;
        }
        fs::create_dir_all(&folder)?;
        Ok(folder)
    }

    pub fn build(&self, contestants: &[Contestant]) -> Result<()> {
        let benches = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
        self.cargo_build(&benches.join("subjects"), &self.target, &[])?;

        let features: Vec<_> = contestants
            .iter()
            .filter_map(|c| c.peer_feature())
            .collect();
        if !features.is_empty() {
            let peers = benches.join("subjects/peers");
            fs::copy(benches.join("../Cargo.lock"), peers.join("Cargo.lock"))?;
            self.cargo_build(&peers, &self.target, &["--features", &features.join(",")])?;
        }
        if contestants.contains(&Contestant::Heapscope) {
            let (package, target) = (
                benches.join("subjects/heapscope"),
                self.target.join("heapscope"),
            );
            fs::copy(benches.join("../Cargo.lock"), package.join("Cargo.lock"))?;
            self.cargo_build(&package, &target, &["--ignore-rust-version"])?;
        }
        Ok(())
    }

    fn cargo_build(&self, package: &Path, target: &Path, arguments: &[&str]) -> Result<()> {
        let output = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()))
            .current_dir(package)
            .args([
                "build",
                "--bins",
                "--message-format=json-render-diagnostics",
                "--target-dir",
            ])
            .arg(target)
            .args(self.build.arguments())
            .args(arguments)
            .stderr(Stdio::inherit())
            .output()
            .context("cannot start cargo")?;
        ensure!(output.status.success(), "the programs did not build");

        fs::create_dir_all(&self.folder)?;
        for message in serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Value>() {
            let message = message?;
            if let (Some(path), Some(name)) = (
                message["executable"].as_str(),
                message["target"]["name"].as_str(),
            ) {
                fs::copy(path, self.folder.join(name))
                    .with_context(|| format!("cannot copy {path}"))?;
            }
        }
        Ok(())
    }
}
