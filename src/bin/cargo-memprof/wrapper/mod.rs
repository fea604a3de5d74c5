//! Stands between cargo and the compiler, and adds memprof to each executable.
//!
//! Stable Rust has no option that links a crate which the source does not name. But every crate
//! loads `std`, and `--extern std=FILE` can name a facade that brings an allocator with it.

mod diagnostics;
mod invocation;
pub mod note;
pub mod shims;
mod sources;

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Write};
use std::process::{Command, ExitStatus, Output, Stdio};
use std::{env, path};

use crate::files;
use crate::library::Library;
use crate::plan::{self, Plan};
use diagnostics::Failure;
use invocation::{Invocation, Kind};
use note::Note;
use shims::{Allocator, Recipe, Shims};

/// `words` are the compiler and its arguments.
pub fn compile(plan: &str, words: &[OsString]) -> io::Result<ExitStatus> {
    let plan: Plan = serde_json::from_str(plan)?;
    let Some(call) = Invocation::read(words) else {
        return run(&mut compiler(&plan, words)?);
    };
    let target = call.values("--target").next();
    let unit = Unit {
        note: Note::inherited(call.externs()),
        target: target.unwrap_or(&plan.toolchain.host),
        plan: &plan,
        call: &call,
        words,
    };
    match (plan.libraries.get(unit.target), call.kind) {
        // It is for the machine that builds, and the program is for another.
        (None, _) => run(&mut unit.plain()?),
        (Some(library), Kind::Library) => unit.compile_library(library),
        (Some(library), Kind::Program | Kind::Test) => unit.compile_executable(library),
    }
}

/// The command that cargo would have run without us.
fn compiler(plan: &Plan, words: &[OsString]) -> io::Result<Command> {
    let wrapper = plan.toolchain.wrapper.iter().map(|it| it.as_os_str());
    let mut words = wrapper.chain(words.iter().map(OsString::as_os_str));
    let program = words.next();
    let mut command = Command::new(program.ok_or(io::Error::other("no compiler was named"))?);
    command.args(words);
    // sccache would take each run's variables for a reason to compile again.
    command.env_remove(plan::VARIABLE);
    command.env_remove(plan::FINGERPRINT);
    command.env_remove(memprof::__command::JOURNAL_VARIABLE);
    Ok(command)
}

fn run(command: &mut Command) -> io::Result<ExitStatus> {
    let status = command.status();
    status.map_err(files::cannot("run", command.get_program()))
}

/// One crate of the program.
struct Unit<'a> {
    plan: &'a Plan,
    call: &'a Invocation,
    words: &'a [OsString],
    target: &'a str,
    note: Note,
}

impl Unit<'_> {
    /// The user's command, which only has to find the facades of its dependencies.
    fn plain(&self) -> io::Result<Command> {
        let mut command = compiler(self.plan, self.words)?;
        command.args(self.note.folders.iter().map(|it| shims::search(it)));
        Ok(command)
    }

    fn with_facades(&self, library: &Library, shims: &Shims) -> io::Result<Command> {
        let mut command = self.plain()?;
        command.args([&library.folder, &shims.folder].map(|it| shims::search(it)));
        command.args(shims.in_place_of("std"));
        if sources::file_mentions(&self.call.root, "no_std") {
            command.args(shims.in_place_of("core"));
        }
        // A facade can set off a lint, such as `unused_crate_dependencies`.
        if self.call.values("--cap-lints").next().is_none() {
            command.arg("--cap-lints=warn");
        }
        Ok(command)
    }

    fn shims(&self, library: &Library, allocator: Option<Allocator<'_>>) -> io::Result<Shims> {
        let recipe = Recipe {
            library,
            target: self.target,
            target_features: self.call.codegen("target-feature").collect(),
            allocator,
        };
        recipe.build(self.plan)
    }

    /// A library is left as it is, unless it may set the global allocator.
    fn compile_library(mut self, library: &Library) -> io::Result<ExitStatus> {
        let name = self.call.crate_name.as_str();
        let root = path::absolute(&self.call.root)?;
        let may_set_allocator = !matches!(name, "memprof" | "memprof_runtime")
            && (root.parent()).is_some_and(|it| sources::folder_mentions(it, "global_allocator"));
        let mut command = self.plain()?;
        if may_set_allocator {
            let shims = self.shims(library, None)?;
            command = self.with_facades(library, &shims)?;
            let folders = [library.folder.clone(), shims.folder];
            self.note.folders.extend(folders);
        }
        match name {
            "memprof" => self.note.memprof = Some(self.call.output()),
            // Unoptimised, recording is several times slower.
            "memprof_runtime" if self.call.codegen("opt-level").next().is_none() => {
                command.arg("-Copt-level=2");
            }
            _ => {}
        }
        // Cargo starts the crates that depend on this one before the compiler has ended.
        self.note.write_beside(&self.call.output())?;
        let status = run(&mut command)?;
        if status.success() && may_set_allocator {
            self.depend_on_the_plan()?;
        }
        Ok(status)
    }

    fn compile_executable(mut self, library: &Library) -> io::Result<ExitStatus> {
        if self.call.kind == Kind::Test {
            let package = env::var("CARGO_PKG_NAME").unwrap_or_default();
            self.note.test = Some(format!("{} of {package}", self.call.root.display()));
            self.note.write_beside(&self.call.output())?;
        }
        let mut outcome = self.attempt(library, self.plan.malloc);
        if self.plan.malloc && outcome.as_ref().is_err_and(Failure::lacks_the_macro) {
            outcome = self.attempt(library, false);
        }
        match outcome {
            Ok(output) => {
                self.depend_on_the_plan()?;
                io::stderr().write_all(&output.stderr)?;
                Ok(output.status)
            }
            Err(failure) => self.blame(&failure),
        }
    }

    /// Holds the compiler's messages back, since they are not for the user if it fails.
    fn attempt(&self, library: &Library, malloc: bool) -> Result<Output, Failure> {
        let own_memprof = self.note.memprof.as_deref();
        let search = self.call.values("-L");
        let search = search.filter(|it| own_memprof.is_some() && it.starts_with("dependency="));
        let allocator = Allocator {
            own_memprof,
            search: search.collect(),
            malloc,
        };
        let output = self.shims(library, Some(allocator)).and_then(|shims| {
            let mut command = self.with_facades(library, &shims)?;
            command.arg(shims.no_own_allocator()).arg("-Cstrip=none");
            // Cargo links a macro's tests to a shared std, parts of which pass the allocator by.
            if self.call.values("--extern").any(|it| it == "proc_macro") {
                command.arg("-Cprefer-dynamic=no");
            }
            command.stdout(Stdio::inherit()).output()
        });
        match output {
            Ok(output) if output.status.success() => Ok(output),
            Ok(output) => Err(Failure::of_compiler(&output.stderr)),
            Err(error) => Err(Failure::of_text(&error.to_string())),
        }
    }

    /// Compiles the crate as it is. If that fails too, the user gets the errors that they know.
    fn blame(&self, failure: &Failure) -> io::Result<ExitStatus> {
        let status = run(&mut self.plain()?)?;
        if !status.success() {
            return Ok(status);
        }
        let log = self.call.output().with_extension("memprof-log");
        files::write(&log, &failure.details)?;
        failure.explain(&self.call.crate_name, &log);
        std::process::exit(1)
    }

    fn depend_on_the_plan(&self) -> io::Result<()> {
        let (path, name) = (self.call.dep_info(), plan::FINGERPRINT);
        let file = File::options().append(true).open(&path);
        file.and_then(|mut file| writeln!(file, "\n# env-dep:{name}={}", self.plan.fingerprint()))
            .map_err(files::cannot("write", &path))
    }
}
