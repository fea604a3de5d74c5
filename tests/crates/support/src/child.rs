//! Runs any command, and waits for anything, under a time limit.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::time::{Duration, Instant};
use std::{env, thread};

/// What takes longer than this has hung, however loaded the machine is.
pub const HANG: Duration = Duration::from_secs(240);

/// A command that inherits no `MEMPROF_*` setting and writes its runs under `out`.
///
/// Where the program is built for another processor, `TESTS_RUNNER` names the emulator.
pub fn profiled(program: impl AsRef<Path>, out: &Path) -> Command {
    let runner = env::var_os("TESTS_RUNNER").map(PathBuf::from);
    let mut command = Command::new(runner.as_deref().unwrap_or(program.as_ref()));
    command.args(runner.is_some().then_some(program.as_ref()));
    for (name, _) in env::vars_os() {
        if name.to_string_lossy().starts_with("MEMPROF_") {
            command.env_remove(name);
        }
    }
    command.env("MEMPROF_OUT", out);
    command
}

/// Runs a command to its end. Kills it and fails the test if it hangs.
pub fn run(command: &mut Command) -> Output {
    wait(spawn(command))
}

/// Starts a command with its output piped, for [`wait`].
pub fn spawn(command: &mut Command) -> Child {
    command
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap_or_else(|error| panic!("cannot start {command:?}: {error}"))
}

/// Collects a child's output. Kills it and fails the test if it hangs.
pub fn wait(mut child: Child) -> Output {
    let (stdout, stderr) = (drain(child.stdout.take()), drain(child.stderr.take()));
    let start = Instant::now();
    let status = loop {
        if let Some(status) = child.try_wait().expect("the child is ours") {
            break status;
        }
        if start.elapsed() > HANG {
            child.kill().expect("the child is ours");
            child.wait().expect("the child is ours");
            // A process that it started may still hold the pipe.
            thread::sleep(Duration::from_millis(100));
            let said = stderr.is_finished().then(|| stderr.join().ok()).flatten();
            let said = String::from_utf8_lossy(said.as_deref().unwrap_or_default());
            panic!("the program still ran after {HANG:?}:\n{said}");
        }
        thread::sleep(Duration::from_millis(5));
    };
    Output {
        status,
        stdout: stdout.join().expect("reading does not panic"),
        stderr: stderr.join().expect("reading does not panic"),
    }
}

fn drain(pipe: Option<impl Read + Send + 'static>) -> thread::JoinHandle<Vec<u8>> {
    thread::spawn(move || {
        let mut bytes = Vec::new();
        if let Some(mut pipe) = pipe {
            pipe.read_to_end(&mut bytes).expect("a pipe can be read");
        }
        bytes
    })
}

/// Asks `find` until it has an answer. Fails the test if that takes [`HANG`].
#[track_caller]
pub fn wait_for<T>(what: &str, mut find: impl FnMut() -> Option<T>) -> T {
    let began = Instant::now();
    loop {
        if let Some(found) = find() {
            return found;
        }
        assert!(began.elapsed() < HANG, "waited in vain for {what}");
        let pause = began.elapsed() / 20;
        thread::sleep(pause.clamp(Duration::from_millis(2), Duration::from_millis(50)));
    }
}

/// [`wait_for`] a condition.
#[track_caller]
pub fn wait_until(what: &str, mut is_so: impl FnMut() -> bool) {
    wait_for(what, || is_so().then_some(()));
}
