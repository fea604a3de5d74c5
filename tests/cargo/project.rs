//! A crate in a temporary folder, and the commands to run in it.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Once;

use memprof::Metric;
use tempfile::TempDir;
use test_support::{Program, Report};

const COMMAND: &str = env!("CARGO_BIN_EXE_cargo-memprof");
const CACHE: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/cargo-memprof");

/// A function that makes one block of a known size.
pub const TABLE: &str = "
#[inline(never)]
pub fn table(size: usize) -> Vec<u8> { std::hint::black_box(vec![1; size]) }
";

pub fn manifest(name: &str, rest: &str) -> String {
    format!("[package]\nname = '{name}'\nversion = '0.1.0'\nedition = '2024'\n{rest}")
}

pub struct Project(TempDir);

impl Project {
    pub fn new(files: &[(&str, &str)]) -> Self {
        let project = Self(TempDir::new().unwrap());
        for (path, text) in files {
            project.write(path, text);
        }
        project
    }

    /// The package `app`, whose `main` has this body and can call `table`.
    pub fn with_main(body: &str) -> Self {
        let source = format!("{TABLE} fn main() {{ {body} }}");
        Self::new(&[
            ("Cargo.toml", &manifest("app", "")),
            ("src/main.rs", &source),
        ])
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.0.path().join(path)
    }

    /// A file that starts with `#!` can be run.
    pub fn write(&self, path: &str, text: &str) {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        if text.starts_with("#!/") {
            fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
        }
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).expect(path)
    }

    /// Every file's text, but for what is built and what is recorded.
    pub fn sources(&self) -> BTreeMap<PathBuf, String> {
        let (mut found, mut folders) = (BTreeMap::new(), vec![self.path("")]);
        while let Some(folder) = folders.pop() {
            for path in fs::read_dir(folder).unwrap().map(|it| it.unwrap().path()) {
                if path.is_file() {
                    found.insert(path.clone(), fs::read_to_string(path).unwrap());
                } else if !path.ends_with("target") && !path.ends_with("memprof-out") {
                    folders.push(path);
                }
            }
        }
        found
    }

    /// `cargo LINE`.
    pub fn cargo(&self, line: &str) -> Program {
        self.program(env!("CARGO"), line)
    }

    /// `cargo memprof LINE`.
    pub fn memprof(&self, line: &str) -> Program {
        compile_memprof();
        self.program(COMMAND, &format!("memprof {line}"))
    }

    fn program(&self, program: &str, line: &str) -> Program {
        let program = Program::new(program).args(line.split_whitespace());
        program.with(|it| as_a_user(it, self.0.path()))
    }

    pub fn latest(&self) -> Report {
        Report::open(self.path("memprof-out/latest"))
    }

    /// The bytes that the latest run made with `table`.
    pub fn bytes_in_tables(&self) -> u64 {
        self.latest().sum(Metric::Allocated, &["::table"])
    }
}

fn as_a_user<'a>(command: &'a mut Command, folder: &Path) -> &'a mut Command {
    for name in [
        "CARGO_BUILD_BUILD_DIR",
        "CARGO_TARGET_DIR",
        "MEMPROF_OUT",
        "RUSTC_WRAPPER",
        "RUSTFLAGS",
    ] {
        command.env_remove(name);
    }
    command.env("CARGO_MEMPROF_CACHE", CACHE);
    command.env("CARGO_TERM_COLOR", "never");
    command.current_dir(folder)
}

/// It can take longer than the harness waits for a program.
fn compile_memprof() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        let project = Project::with_main("");
        let mut command = Command::new(COMMAND);
        let output = as_a_user(command.arg("run"), project.0.path()).output();
        let output = output.unwrap();
        let stderr = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "{stderr}");
    });
}

/// The pages that the command named, in order.
pub fn pages(stderr: &str) -> Vec<&str> {
    let lines = stderr.lines();
    lines
        .filter_map(|line| line.strip_prefix("memprof: the report is "))
        .collect()
}
