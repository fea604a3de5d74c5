//! On Windows, Ctrl-C goes to every process of the console, and there is nothing to pass on.

use std::io;
use std::process::{Command, ExitStatus};

use crate::arguments::Verb;
use crate::files;
use crate::journal::Journal;

pub struct Relay;

impl Relay {
    pub fn start() -> io::Result<Self> {
        Ok(Self)
    }

    pub fn run(&mut self, cargo: &mut Command, _: Verb, _: &Journal) -> io::Result<ExitStatus> {
        let status = cargo.status();
        status.map_err(files::cannot("run", cargo.get_program()))
    }

    pub fn stop(self) {}
}
