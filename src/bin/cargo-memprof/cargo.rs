//! The user's workspace, and the cargo command that builds and runs it.

use std::path::{self, Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, io};

use serde::Deserialize;
use serde_json::json;

use crate::arguments::{Arguments, Verb};
use crate::{files, setting};

/// The options that say which workspace is meant, and how cargo is set up.
pub const GENERAL: &[&str] = &[
    "--color",
    "--config",
    "--frozen",
    "--locked",
    "--manifest-path",
    "--offline",
    "-Z",
];
const TARGET_SELECTION: &[&str] = &[
    "--all-targets",
    "--bench",
    "--benches",
    "--bin",
    "--bins",
    "--example",
    "--examples",
    "--lib",
    "--test",
    "--tests",
];

const CACHE_TAG: &str = "Signature: 8a477f597d28d172789f06886806bc55\n";

/// A command of the cargo that started this program.
pub fn command(subcommand: &str) -> Command {
    let mut command = Command::new(setting("CARGO").unwrap_or("cargo".into()));
    command.arg(subcommand);
    command
}

/// The command's standard output. If it fails, the error is `what`, and any captured complaint.
pub fn output(command: &mut Command, what: &str) -> io::Result<Vec<u8>> {
    let output = command.stdin(Stdio::null()).output();
    let output = output.map_err(files::cannot("run", command.get_program()))?;
    if output.status.success() {
        return Ok(output.stdout);
    }
    let complaint = String::from_utf8_lossy(&output.stderr);
    Err(io::Error::other(format!("{what}\n{complaint}").trim_end()))
}

/// Cargo's JSON messages of one kind.
pub fn messages<T: for<'a> Deserialize<'a>>(output: &[u8]) -> impl Iterator<Item = T> {
    let lines = output.split(|&byte| byte == b'\n');
    lines.filter_map(|line| serde_json::from_slice(line).ok())
}

/// Options that send all of a build's files to `folder`.
pub fn build_in(command: &mut Command, folder: &Path) -> io::Result<()> {
    command.arg("--target-dir").arg(folder);
    configure(command, "build.build-dir", folder)
}

/// Unlike a variable, `--config` does not reach a cargo that the program or a test starts.
fn configure(command: &mut Command, key: &str, value: impl serde::Serialize) -> io::Result<()> {
    // A JSON string or boolean is also TOML.
    let value = serde_json::to_string(&value)?;
    command.arg("--config").arg(format!("{key}={value}"));
    Ok(())
}

pub struct Workspace {
    pub root: PathBuf,
    /// Ours, inside the user's, so that neither build makes the other start over.
    pub target_dir: PathBuf,
    with_build_script: Vec<PathBuf>,
}

#[derive(Deserialize)]
struct Metadata {
    workspace_root: PathBuf,
    target_directory: PathBuf,
    packages: Vec<Package>,
}

#[derive(Deserialize)]
struct Package {
    manifest_path: PathBuf,
    targets: Vec<Target>,
}

#[derive(Deserialize)]
pub struct Target {
    pub name: String,
    pub kind: Vec<String>,
}

impl Workspace {
    pub fn find(arguments: &Arguments) -> io::Result<Self> {
        let mut metadata = command("metadata");
        metadata.args(["--no-deps", "--format-version=1"]);
        metadata.args(arguments.among(GENERAL));
        let metadata = output(&mut metadata, "cargo cannot read the workspace")?;
        let metadata: Metadata = serde_json::from_slice(&metadata)?;
        let target_dir = match arguments.value("--target-dir") {
            Some(folder) => path::absolute(folder)?,
            None => metadata.target_directory,
        };
        // Cargo tells backup tools to skip the folder only if it makes that itself.
        if !target_dir.exists() {
            files::write(&target_dir.join("CACHEDIR.TAG"), CACHE_TAG)?;
        }
        let has_build_script = |package: &&Package| {
            let mut targets = package.targets.iter();
            targets.any(|target| target.kind == ["custom-build"])
        };
        Ok(Self {
            root: metadata.workspace_root,
            target_dir: target_dir.join("memprof"),
            with_build_script: (metadata.packages.iter().filter(has_build_script))
                .filter_map(|package| package.manifest_path.parent().map(Path::to_owned))
                .collect(),
        })
    }

    /// Outside git, cargo reruns a build script that names no inputs whenever a file appears in its
    /// package. It does not look into a folder that has a manifest.
    pub fn hide_from_build_scripts(&self, folder: &Path) {
        let mut packages = self.with_build_script.iter();
        if folder.is_dir() && packages.any(|package| folder.starts_with(package)) {
            let manifest =
                "# Keeps new profiles from making cargo rerun the build script.\n[workspace]\n";
            let _ = files::write(&folder.join("Cargo.toml"), manifest);
        }
    }
}

/// The user's command, with this program around the compiler and with debug info.
pub fn build_and_run(arguments: &Arguments, workspace: &Workspace) -> io::Result<Command> {
    let mut command = command(arguments.verb.name());
    build_in(&mut command, &workspace.target_dir)?;
    // The wrapper calls the one that this variable names, which would win over ours.
    command.env_remove("RUSTC_WRAPPER");

    let profile = arguments.profile();
    if arguments.verb == Verb::Run && !arguments.has("--profile") && !arguments.has("--release") {
        command.arg("--release");
    }
    // LTO would optimise all of memprof again at each link.
    for (key, value) in [("debug", json!("limited")), ("lto", json!(false))] {
        let variable = format!("CARGO_PROFILE_{profile}_{key}").replace('-', "_");
        if setting(&variable.to_uppercase()).is_none() {
            configure(&mut command, &format!("profile.{profile}.{key}"), value)?;
        }
    }
    // Doctests are left out: rustdoc builds them without the wrapper.
    if arguments.verb == Verb::Test && !TARGET_SELECTION.iter().any(|it| arguments.has(it)) {
        command.arg("--tests");
    }
    // The last `--config` wins: the user's over those settings, and ours for the wrapper.
    let (cargos, programs) = arguments.passed_on.split_at(arguments.for_cargo);
    command.args(cargos);
    configure(&mut command, "build.rustc-wrapper", env::current_exe()?)?;
    command.args(programs);
    Ok(command)
}
