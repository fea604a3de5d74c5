//! Runs one measured program once, and collects its figures.

use crate::build::Programs;
use crate::contestant::Contestant;
use anyhow::{Context, Result, bail, ensure};
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;
use serde_json::Value;
use std::collections::HashMap;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::UNIX_EPOCH;
use std::{env, fs};

/// The `figure NAME INTEGER` lines that a program printed.
pub struct Figures(HashMap<String, u64>);

impl Figures {
    fn parse(text: &str) -> Self {
        let figures = text.lines().filter_map(|line| {
            let (name, value) = line.strip_prefix("figure ")?.split_once(' ')?;
            Some((name.to_owned(), value.parse().ok()?))
        });
        Self(figures.collect())
    }

    pub fn get(&self, name: &str) -> Result<u64> {
        self.0
            .get(name)
            .copied()
            .with_context(|| format!("the program did not print {name}"))
    }
}

/// What one run of a workload cost.
#[derive(Default)]
pub struct Sample {
    pub checksum: u64,
    /// CPU nanoseconds, or instructions, from the start of the process to the end of the work.
    pub cost: f64,
    /// Wall-clock time from the end of the work until the process is gone.
    pub exit_seconds: Option<f64>,
    pub peak_resident_bytes: Option<f64>,
    pub file_bytes: Option<f64>,
    /// The profile, until the contestant's next run on this workload.
    pub file: Option<PathBuf>,
}

/// Starts programs at one scale.
pub struct Runner<'a> {
    pub programs: &'a Programs,
    pub scale: u32,
}

impl Runner<'_> {
    pub fn time(&self, workload: &str, contestant: Contestant) -> Result<Sample> {
        let wrapper: &[&str] = match contestant {
            Contestant::Heaptrack => &["heaptrack", "--output", "heaptrack"],
            _ => &[],
        };
        let (mut command, folder) = self.workload(wrapper, workload, contestant)?;
        let before = children_cpu_ns()?;
        let figures = Figures::parse(&stdout_of(&mut command)?);
        let gone_unix_ns = UNIX_EPOCH.elapsed()?.as_nanos() as u64;
        let cpu_ns = match contestant {
            // Its helper processes do the recording, and only their whole time can be seen.
            Contestant::Heaptrack => children_cpu_ns()? - before,
            _ => figures.get("cpu_ns")?,
        };
        let exit_ns = gone_unix_ns.checked_sub(figures.get("ended_unix_ns")?);
        let file = contestant
            .output()
            .map(|name| find_output(&folder.join(name)))
            .transpose()?;
        Ok(Sample {
            checksum: figures.get("checksum")?,
            cost: cpu_ns as f64,
            exit_seconds: exit_ns.map(|ns| ns as f64 / 1e9),
            peak_resident_bytes: figures
                .get("peak_resident_bytes")
                .ok()
                .map(|bytes| bytes as f64),
            file_bytes: file
                .as_ref()
                .map(fs::metadata)
                .transpose()?
                .map(|file| file.len() as f64),
            file,
        })
    }

    pub fn count_instructions(&self, workload: &str, contestant: Contestant) -> Result<Sample> {
        let callgrind = [
            "valgrind",
            "--tool=callgrind",
            "--dump-before=subjects::end_of_work",
            "--callgrind-out-file=callgrind.out",
        ];
        let (mut command, folder) = self.workload(&callgrind, workload, contestant)?;
        let log = folder.join("stderr.txt");
        command
            .stdout(Stdio::piped())
            .stderr(fs::File::create(&log)?);
        let mut child = command.spawn().context("cannot start valgrind")?;
        let lines = BufReader::new(child.stdout.take().expect("it is piped")).lines();
        let checksum = lines
            .map_while(Result::ok)
            .find_map(|line| Figures::parse(&line).get("checksum").ok());
        // The counts are written by now, and a report at exit would take minutes under valgrind.
        child.kill()?;
        child.wait()?;
        let checksum =
            checksum.with_context(|| format!("the work did not end: see {}", log.display()))?;

        let dump = fs::read(folder.join("callgrind.out.1"))
            .context("callgrind missed the end of the work")?;
        let dump = String::from_utf8_lossy(&dump);
        let total = dump.lines().find_map(|line| line.strip_prefix("totals: "));
        Ok(Sample {
            checksum,
            cost: total.context("callgrind wrote no total")?.trim().parse()?,
            ..Sample::default()
        })
    }

    /// A workload's `allocations` and `peak_blocks`.
    pub fn census(&self, workload: &str) -> Result<Figures> {
        let mut command = Command::new(self.programs.path("subject-census")?);
        Ok(Figures::parse(&stdout_of(
            command.arg(workload).arg(self.scale.to_string()),
        )?))
    }

    /// The times of calls with and without `#[track_mem]`.
    pub fn calls(&self, contestant: Contestant) -> Result<Figures> {
        let mut command = Command::new(self.programs.path("subject-calls")?);
        self.set_up(&mut command, "calls", contestant)?;
        Ok(Figures::parse(&stdout_of(&mut command)?))
    }

    /// What memprof says in a profile that it held itself.
    pub fn own_bytes(&self, profile: &Path) -> Result<f64> {
        let json = stdout_of(Command::new(self.programs.path("profile-json")?).arg(profile))?;
        let report: Value = serde_json::from_str(&json)?;
        ["table_bytes", "heap_bytes", "tag_bytes"]
            .iter()
            .map(|part| {
                report["own_memory"][part]
                    .as_f64()
                    .with_context(|| format!("the report has no own_memory.{part}"))
            })
            .sum()
    }

    fn workload(
        &self,
        wrapper: &[&str],
        workload: &str,
        contestant: Contestant,
    ) -> Result<(Command, PathBuf)> {
        let program = self.programs.path(contestant.program())?;
        let mut words = wrapper.iter().map(Path::new).chain([program.as_path()]);
        let mut command = Command::new(words.next().expect("there is a program"));
        command
            .args(words)
            .arg(workload)
            .arg(self.scale.to_string());
        let folder = self.set_up(&mut command, workload, contestant)?;
        Ok((command, folder))
    }

    /// Gives a command its contestant's settings, no others, and an empty working directory.
    fn set_up(&self, command: &mut Command, work: &str, contestant: Contestant) -> Result<PathBuf> {
        let folder = self
            .programs
            .fresh_folder(&format!("{work}-{}", contestant.name()))?;
        // With no `DISPLAY`, heaptrack cannot open its viewer and wait for it.
        command
            .current_dir(&folder)
            .stdin(Stdio::null())
            .env_clear();
        command.envs(env::var_os("PATH").map(|path| ("PATH", path)));
        command.envs(contestant.mode().map(|mode| ("MEMPROF_MODE", mode)));
        if work == "sqlite" {
            // As if it were linked. Stacks through a library that can be unloaded cost more.
            command.env("LD_PRELOAD", "libsqlite3.so.0");
        }
        if contestant == Contestant::JemallocSampling {
            command.env(
                "_RJEM_MALLOC_CONF",
                "prof:true,lg_prof_sample:19,prof_final:true",
            );
        }
        Ok(folder)
    }
}

pub fn is_installed(program: &str) -> bool {
    Command::new(program).arg("--version").output().is_ok()
}

fn stdout_of(command: &mut Command) -> Result<String> {
    let output = command
        .output()
        .with_context(|| format!("cannot start {command:?}"))?;
    let stderr = String::from_utf8_lossy(&output.stderr);
    ensure!(
        output.status.success(),
        "{command:?} ended with {}:\n{stderr}",
        output.status
    );
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// The file whose path starts with `stem`. A profiler that wrote none was not really measured.
fn find_output(stem: &Path) -> Result<PathBuf> {
    let start = stem.as_os_str().as_encoded_bytes();
    let folder = stem.parent().and_then(|folder| fs::read_dir(folder).ok());
    for entry in folder.into_iter().flatten() {
        let path = entry?.path();
        if path.as_os_str().as_encoded_bytes().starts_with(start) {
            return Ok(path);
        }
    }
    bail!("the profiler did not write {}", stem.display())
}

fn children_cpu_ns() -> Result<u64> {
    let usage = getrusage(UsageWho::RUSAGE_CHILDREN)?;
    Ok((usage.user_time() + usage.system_time()).num_nanoseconds() as u64)
}
