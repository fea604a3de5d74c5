//! After the program has ended: draws each profile, and says what was found and where the page is.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::ExitStatus;
use std::{env, io};

use memprof::{__command, Profile};

use crate::arguments::{Arguments, Verb};
use crate::journal::Run;
use crate::say;
use crate::wrapper::note::Note;

/// The processes that cargo started, and those that they started in turn.
pub fn split(verb: Verb, runs: &[Run]) -> (Vec<&Run>, Vec<&Run>) {
    let (mut main, mut children) = (Vec::<&Run>::new(), Vec::new());
    for run in runs {
        let is_main = match verb {
            Verb::Run => main.is_empty(),
            Verb::Test | Verb::Bench => {
                main.iter()
                    .all(|earlier| earlier.executable != run.executable)
                    && Note::beside(&run.executable).test.is_some()
            }
        };
        if is_main { &mut main } else { &mut children }.push(run);
    }
    (main, children)
}

/// A profile, with the words that say whose it is.
struct Shown<'a> {
    title: String,
    folder: &'a Path,
    profile: Profile,
}

/// A failure here is told, and leaves the program's exit status as it is.
pub fn report(arguments: &Arguments, runs: &[Run], status: ExitStatus) {
    let (main, children) = split(arguments.verb, runs);
    let mut shown = Vec::new();
    for run in main {
        let title = Note::beside(&run.executable).test;
        let title = title.unwrap_or_else(|| name(run));
        match &run.profile {
            Some(file) => shown.extend(open(title, file)),
            None => say(&format!("memprof: {title} {}", why_no_profile(status))),
        }
    }
    shown.extend(fullest_children(&children));
    let was_to_record = !arguments.has("--no-run") && arguments.mode() != "off";
    if runs.is_empty() && status.success() && was_to_record {
        say(NOTHING_RECORDED);
    }

    // The highest peak comes last, where the user's eye is.
    shown.sort_by_key(|it| __command::peak_bytes(&it.profile));
    let fullest = shown.last();
    let is_alone = shown.len() == 1 && arguments.verb == Verb::Run;
    for it in &shown {
        say("");
        if !is_alone {
            say(&format!("memprof: {}", __command::printable(&it.title)));
        }
        let in_full = fullest.is_some_and(|fullest| fullest.folder == it.folder);
        say(__command::ending(&it.profile, in_full).trim_end());
        let page = it.folder.join("report.html");
        match __command::write_views(&it.profile, it.folder) {
            Ok(()) => say(&format!("memprof: the report is {}", from_here(&page))),
            Err(error) => say(&format!(
                "memprof: cannot write {}: {error}",
                from_here(&page)
            )),
        }
    }
    if let Some(fullest) = fullest.filter(|_| arguments.options.open)
        && let Err(error) = browse(&fullest.folder.join("report.html"))
    {
        say(&format!("memprof: cannot open the report: {error}"));
    }
}

const NOTHING_RECORDED: &str = "\
memprof: no run reported to cargo memprof. If there is no summary above, nothing was recorded:
  the mode or the report is off, a runner dropped the MEMPROF_* variables, or the program depends
  on memprof and has an allocator type of its own. Put memprof around that one:
    #[global_allocator]
    static ALLOC: memprof::Allocator<Yours> = memprof::Allocator::new(Yours);";

fn why_no_profile(status: ExitStatus) -> String {
    format!(
        "left no profile of its end ({status}). That happens after a crash, SIGKILL, _exit or exec; \
         MEMPROF_DUMP_EVERY=10s keeps profiles while it runs"
    )
}

/// Tests can start a program hundreds of times, so only each program's highest peak is shown.
fn fullest_children<'a>(children: &[&'a Run]) -> Vec<Shown<'a>> {
    let mut by_program = BTreeMap::<_, Vec<&Path>>::new();
    for run in children {
        let files = by_program.entry(name(run)).or_default();
        files.extend(run.profile.as_deref());
    }
    let fullest = |(name, files): (String, Vec<&'a Path>)| {
        let title = match files.len() {
            1 => format!("{name}, a child process"),
            count => format!("{name}, the highest peak of {count} child processes"),
        };
        let profiles = files.into_iter().filter_map(|it| open(title.clone(), it));
        profiles.max_by_key(|it| __command::peak_bytes(&it.profile))
    };
    by_program.into_iter().filter_map(fullest).collect()
}

fn open(title: String, file: &Path) -> Option<Shown<'_>> {
    let profile = Profile::open(file).inspect_err(|error| say(&format!("memprof: {error}")));
    Some(Shown {
        title,
        folder: file.parent()?,
        profile: profile.ok()?,
    })
}

fn name(run: &Run) -> String {
    let name = run.executable.file_stem().unwrap_or_default();
    __command::printable(&name.to_string_lossy())
}

/// The path as the user would type it.
fn from_here(path: &Path) -> String {
    let here = env::current_dir().unwrap_or_default();
    __command::printable(&path.strip_prefix(here).unwrap_or(path).to_string_lossy())
}

fn browse(page: &Path) -> io::Result<()> {
    opener::open_browser(page).map_err(|error| {
        io::Error::other(format!("{error}; the variable BROWSER names the program"))
    })
}
