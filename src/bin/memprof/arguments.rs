//! The arguments that several subcommands share.

use std::io;
use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};
use memprof::{Profile, View};

use crate::progress;

#[derive(Args)]
pub struct Input {
    /// A profile, a run's folder (its newest profile), or the folder of runs (its latest run)
    pub path: PathBuf,
}

impl Input {
    pub fn open(&self) -> io::Result<Profile> {
        open(&self.path)
    }
}

pub fn open(path: &Path) -> io::Result<Profile> {
    progress::step("reading the profile");
    let profile = Profile::open(path)?;
    progress::step("naming and adding up stacks");
    Ok(profile)
}

#[derive(Args)]
#[command(next_help_heading = "View")]
pub struct ViewOptions {
    /// The figure to show [default: peak; for a histogram, allocations; for a table, all]
    #[arg(long, value_enum)]
    metric: Option<Metric>,
    /// One kind of memory, such as host or gpu:0 [default: all; for a histogram, pprof and DHAT, host]
    #[arg(long, value_name = "NAME")]
    domain: Option<String>,
    /// What the frames are
    #[arg(long, value_enum, default_value = "stack")]
    by: By,
    /// Keep only what passes through a frame whose name or file contains TEXT (repeatable)
    #[arg(long, value_name = "TEXT")]
    only: Vec<String>,
    /// Leave out what passes through such a frame (repeatable)
    #[arg(long, value_name = "TEXT")]
    without: Vec<String>,
    /// Put the innermost frames at the root, with their callers below them
    #[arg(long)]
    inverted: bool,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Metric {
    Peak,
    Live,
    Allocated,
    Allocations,
}

impl From<Metric> for memprof::Metric {
    fn from(metric: Metric) -> Self {
        match metric {
            Metric::Peak => Self::Peak,
            Metric::Live => Self::Live,
            Metric::Allocated => Self::Allocated,
            Metric::Allocations => Self::Allocations,
        }
    }
}

#[derive(Clone, Copy, ValueEnum)]
enum By {
    Stack,
    Scope,
    Thread,
}

impl ViewOptions {
    pub fn view(&self) -> View {
        let mut view = View::new().inverted(self.inverted).by(match self.by {
            By::Stack => memprof::By::Stack,
            By::Scope => memprof::By::Scope,
            By::Thread => memprof::By::Thread,
        });
        if let Some(metric) = self.metric {
            view = view.metric(metric.into());
        }
        view = self.domain.iter().fold(view, View::domain);
        view = self.only.iter().fold(view, View::only);
        self.without.iter().fold(view, View::without)
    }
}
