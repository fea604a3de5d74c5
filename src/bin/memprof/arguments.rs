//! The arguments that several subcommands share.

use std::io;
use std::path::PathBuf;

use clap::{Args, ValueEnum};
use memprof::{Profile, View};

#[derive(Args)]
pub struct Input {
    /// A profile, a run's folder (its newest profile), or the folder of runs (its latest run)
    pub path: PathBuf,
}

impl Input {
    pub fn open(&self) -> io::Result<Profile> {
        Ok(Profile::open(&self.path)?)
    }
}

#[derive(Args)]
#[command(next_help_heading = "View")]
pub struct ViewOptions {
    /// The figure to show [default: peak; for a histogram, allocations]
    #[arg(long, value_enum)]
    metric: Option<Metric>,
    /// One kind of memory, such as host or gpu:0 [default: all; for a histogram, host]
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
enum Metric {
    Peak,
    Live,
    Allocated,
    Allocations,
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
            view = view.metric(match metric {
                Metric::Peak => memprof::Metric::Peak,
                Metric::Live => memprof::Metric::Live,
                Metric::Allocated => memprof::Metric::Allocated,
                Metric::Allocations => memprof::Metric::Allocations,
            });
        }
        view = self.domain.iter().fold(view, View::domain);
        view = self.only.iter().fold(view, View::only);
        self.without.iter().fold(view, View::without)
    }
}
