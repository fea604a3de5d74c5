//! The arguments that several subcommands share.

use std::io;
use std::path::{Path, PathBuf};

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use memprof::{By, Fold, Metric, Profile, View};

use crate::output::Output;
use crate::progress;

#[derive(Args)]
pub struct Input {
    /// A profile, a run's folder (its newest profile), or the folder of runs (its latest run)
    pub path: PathBuf,
}

impl Input {
    pub fn open(&self, output: &Output) -> io::Result<Profile> {
        open(&self.path, output)
    }
}

/// Refuses a profile that `output` would overwrite.
pub fn open(path: &Path, output: &Output) -> io::Result<Profile> {
    let profile = read(path)?;
    output.refuse_to_overwrite(&memprof::__locate(path)?)?;
    Ok(profile)
}

pub fn read(path: &Path) -> io::Result<Profile> {
    progress::step("reading the profile");
    let profile = Profile::open(path)?;
    progress::step("naming and adding up stacks");
    Ok(profile)
}

#[derive(Args)]
#[command(next_help_heading = "View")]
pub struct ViewOptions {
    /// The figure to show [default: peak; for a histogram, allocations; for a table, all]
    #[arg(long, value_parser = one_of(&Metric::NAMED))]
    metric: Option<Metric>,
    /// One kind of memory, such as host or gpu:0 [default: all; for a histogram, pprof and DHAT, host]
    #[arg(long, value_name = "NAME")]
    domain: Option<String>,
    /// What the frames are
    #[arg(long, value_parser = one_of(&By::NAMED), default_value = "stack")]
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
    /// Show each call into std, or into any code that is not yours, as one frame [default: deps; for exports, none]
    #[arg(long, value_parser = one_of(&Fold::NAMED))]
    fold: Option<Fold>,
    #[command(flatten)]
    pub wrappers: Wrappers,
}

#[derive(Args)]
pub struct Wrappers {
    /// A helper of yours, by a part of its name or file; its callers become the sites (repeatable)
    #[arg(long, value_name = "TEXT")]
    wrapper: Vec<String>,
}

impl Wrappers {
    /// Fails for a wrapper that is in none of the profiles.
    pub fn apply<const N: usize>(&self, mut profiles: [Profile; N]) -> io::Result<[Profile; N]> {
        for text in &self.wrapper {
            let outcomes = profiles.iter_mut().map(|it| it.add_wrapper(text));
            outcomes.reduce(Result::or).transpose()?;
        }
        Ok(profiles)
    }
}

/// Reads one of the library's enums by the names of its variants.
pub fn one_of<T>(named: &'static [(T, &'static str)]) -> impl TypedValueParser<Value = T>
where
    T: Copy + Send + Sync + 'static,
{
    let find = |name: String| named.iter().find(|it| it.1 == name).map(|it| it.0);
    PossibleValuesParser::new(named.iter().map(|it| it.1))
        .try_map(move |name| find(name).ok_or("it is none of the possible values"))
}

impl ViewOptions {
    pub fn view(&self) -> View {
        let mut view = View::new().inverted(self.inverted).by(self.by);
        view = self.metric.into_iter().fold(view, View::metric);
        view = self.fold.into_iter().fold(view, View::fold);
        view = self.domain.iter().fold(view, View::domain);
        view = self.only.iter().fold(view, View::only);
        self.without.iter().fold(view, View::without)
    }
}
