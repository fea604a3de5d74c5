//! `memprof symbolize`.

use std::io;
use std::path::PathBuf;

use crate::arguments::{Input, read};
use crate::output::Output;

const EXAMPLES: &str = "\
Examples:
  memprof symbolize memprof-out/latest --binary target/release/app -o named.memprof";

/// Write a copy of a profile with function names from an unstripped build
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Symbolize {
    #[command(flatten)]
    input: Input,
    /// The program, or one of its libraries, with symbols and the same build id
    #[arg(long, value_name = "FILE")]
    binary: PathBuf,
    #[command(flatten)]
    output: Output,
}

impl Symbolize {
    pub fn run(self) -> io::Result<()> {
        self.output.refuse_terminal("a profile")?;
        // The profile itself may be the output: it is replaced in one step, by all that it held.
        let mut profile = read(&self.input.path)?;
        profile.symbolize(&self.binary)?;
        self.output.refuse_to_overwrite(&self.binary)?;
        match &self.output.output {
            Some(path) => Ok(profile.save(path)?),
            None => self.output.stream(|out| Ok(profile.write(out)?)),
        }
    }
}
