//! What is fixed when recording starts, and the profiles that are made with it.

use std::path::Path;
use std::sync::OnceLock;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use memprof_runtime::{Tables, internal, os, scan};

use super::journal::Journal;
use super::settings::Settings;
use super::source::{self, Event};
use super::{mappings, system};
use crate::profile::{Process, Profile, Reason};

pub(super) struct Run {
    pub(super) settings: Settings,
    pub(super) program: String,
    pub(super) started: SystemTime,
    /// The process that started recording. A forked child has another id.
    pub(super) first_pid: u32,
    /// Why the heap is not scanned, although that was asked for.
    no_scans: Option<&'static str>,
    /// Read at the start: once the file is replaced, the system no longer gives its plain path.
    executable: String,
    pub(super) journal: Option<Journal>,
}

static RUN: OnceLock<Run> = OnceLock::new();

pub(super) fn begin(settings: Settings, no_scans: Option<&'static str>) -> &'static Run {
    // Without `/proc` there is only the path that it was started by. Its build id checks that.
    let started_by = || std::path::absolute(std::env::args_os().next()?).ok();
    let executable = std::env::current_exe()
        .ok()
        .or_else(started_by)
        .unwrap_or_default();
    RUN.get_or_init(|| Run {
        journal: (settings.report.then(|| Journal::begin(&executable))).flatten(),
        settings,
        no_scans,
        program: program_name(&executable),
        started: SystemTime::now(),
        first_pid: std::process::id(),
        executable: executable.to_string_lossy().into_owned(),
    })
}

fn program_name(executable: &Path) -> String {
    let name = executable
        .file_name()
        .unwrap_or("program".as_ref())
        .to_string_lossy();
    name.strip_suffix(std::env::consts::EXE_SUFFIX)
        .unwrap_or(&name)
        .to_owned()
}

/// `None` unless memprof is recording.
pub(super) fn current() -> Option<&'static Run> {
    RUN.get()
}

/// Other profiles have the scans that were made by themselves.
fn scan_for(reason: &Reason) {
    /// Whoever ends the process by a signal will not wait for long.
    const LONGEST_AT_A_SIGNAL: Duration = Duration::from_secs(2);
    match reason {
        Reason::Exit => scan::now(true, Duration::MAX),
        Reason::Snapshot => scan::now(false, Duration::MAX),
        Reason::Signal(_) => scan::now(false, LONGEST_AT_A_SIGNAL),
        Reason::Dump(_) | Reason::Failure(_) => {}
    }
}

pub(super) fn profile(reason: Reason) -> Profile {
    let (mut profile, tables) = outline(reason);
    internal(|| tables.copy_into(&mut profile.recording));
    profile
}

/// A profile whose stacks and sites are still to be copied.
pub(super) fn outline(reason: Reason) -> (Profile, Tables) {
    internal(|| {
        source::notify(Event::BeforeSnapshot);
        let (system, resident) = system::read_with_parts(&reason);
        scan_for(&reason);
        let (mut recording, tables) = memprof_runtime::outline();
        let mut process = Process {
            pid: if os::SUPPORTED { std::process::id() } else { 0 },
            memprof_version: env!("CARGO_PKG_VERSION").into(),
            reason,
            system,
            ..Process::default()
        };
        if let Some(run) = current() {
            process.program.clone_from(&run.program);
            process.no_scans = run.no_scans.map(String::from);
            process.own_crates.clone_from(&run.settings.own_crates);
            process.thresholds.clone_from(&run.settings.thresholds);
            process.started_unix_ms = run
                .started
                .duration_since(UNIX_EPOCH)
                .map_or(0, |since| since.as_millis() as u64);
            if let Some(executable) = recording.modules.first_mut() {
                executable.path.clone_from(&run.executable);
            }
        }
        mappings::make_paths_absolute(&mut recording.modules);
        let mut profile = Profile::new(recording, process);
        profile.resident = resident;
        source::notify(Event::Describe(&mut profile));
        (profile, tables)
    })
}
