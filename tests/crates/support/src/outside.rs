//! Programs that a test needs and does not build: outside tools, and the `memprof` command.

use std::io::Write;
use std::path::PathBuf;
use std::process::Command;
use std::sync::OnceLock;
use std::{env, thread};

use serde_json::Value;

/// Says that the calling test skipped, or fails it where `TESTS_MUST_RUN` is set, as CI does.
pub fn skip(reason: &str) {
    assert!(
        env::var_os("TESTS_MUST_RUN").is_none(),
        "this test may not skip: {reason}"
    );
    let test = thread::current();
    // The test harness hides `eprintln!`, but not a direct write.
    let _ = writeln!(
        std::io::stderr(),
        "skipped {}: {reason}",
        test.name().unwrap_or("a test")
    );
}

/// Finds a program on `PATH`. Where it is missing, the calling test is reported as skipped.
pub fn require(program: &str) -> Option<PathBuf> {
    let found = env::split_paths(&env::var_os("PATH").unwrap_or_default())
        .map(|folder| folder.join(program))
        .find(|path| path.is_file());
    if found.is_none() {
        skip(&format!("{program} is not installed"));
    }
    found
}

/// The `memprof` command, brought up to date. Cargo tells only the root package's tests where it is.
pub fn memprof() -> PathBuf {
    static BUILT: OnceLock<PathBuf> = OnceLock::new();
    let build = || {
        // These are the packages and features of `.ci/run`, so after it there is nothing to build.
        let built = Command::new(env!("CARGO"))
            .current_dir(env!("CARGO_MANIFEST_DIR"))
            .args(["test", "--no-run", "--workspace", "--all-features"])
            .args(["--test=output", "--message-format=json-render-diagnostics"])
            .output()
            .unwrap();
        let complaints = String::from_utf8_lossy(&built.stderr);
        assert!(built.status.success(), "{complaints}");
        let messages = serde_json::Deserializer::from_slice(&built.stdout).into_iter::<Value>();
        let mut ours = messages
            .flatten()
            .filter(|it| it["target"]["name"] == "memprof");
        ours.find_map(|it| it["executable"].as_str().map(PathBuf::from))
            .expect("cargo names the command")
    };
    BUILT.get_or_init(build).clone()
}
