//! Where a result goes: to stdout, or to the file that `-o` names.

use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use clap::Args;

use crate::progress;

#[derive(Args)]
pub struct Output {
    /// Write to FILE instead of stdout
    #[arg(short, long = "output", value_name = "FILE")]
    pub output: Option<PathBuf>,
}

/// A reader that has seen enough, as with `| head`, is no failure.
pub fn unless_pipe_closed(outcome: io::Result<()>) -> io::Result<()> {
    match outcome {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        outcome => outcome,
    }
}

impl Output {
    pub fn has_extension(&self, wanted: &str) -> bool {
        let extension = self.output.as_deref().and_then(Path::extension);
        extension.is_some_and(|it| it.eq_ignore_ascii_case(wanted))
    }

    /// Fails if `what`, which is not text, would go to a terminal.
    pub fn refuse_terminal(&self, what: &str) -> io::Result<()> {
        if self.output.is_none() && io::stdout().is_terminal() {
            return Err(io::Error::other(format!(
                "{what} is not text; give -o FILE"
            )));
        }
        Ok(())
    }

    /// Fails if the output is the file `input`, by whatever path or link.
    pub fn refuse_to_overwrite(&self, input: &Path) -> io::Result<()> {
        // Opening a pipe to compare it would block.
        let is_input = |it: &&Path| {
            it.is_file() && input.is_file() && same_file::is_same_file(it, input).unwrap_or(false)
        };
        match self.output.as_deref().filter(is_input) {
            Some(path) => Err(io::Error::other(format!(
                "-o {path:?} would overwrite a file that is being read; name another"
            ))),
            None => Ok(()),
        }
    }

    pub fn write(&self, bytes: impl AsRef<[u8]>) -> io::Result<()> {
        self.stream(|out| out.write_all(bytes.as_ref()))
    }

    /// A file is not touched until there is something to put in it, or `produce` has succeeded.
    pub fn stream(&self, produce: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
        let mut out: Box<dyn Write> = match &self.output {
            Some(path) => Box::new(LateFile { path, file: None }),
            None => Box::new(Stdout(io::stdout().lock())),
        };
        produce(&mut out)?;
        out.flush()
    }
}

/// Takes over from the progress line, as both may end up on one terminal.
struct Stdout(io::StdoutLock<'static>);

impl Write for Stdout {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        progress::finish();
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

/// A file that is created at its first use, and named in its errors.
struct LateFile<'a> {
    path: &'a Path,
    file: Option<File>,
}

impl LateFile<'_> {
    fn with<R>(&mut self, action: impl FnOnce(&mut File) -> io::Result<R>) -> io::Result<R> {
        let file = self.file.take().map_or_else(|| File::create(self.path), Ok);
        file.and_then(|file| action(self.file.insert(file)))
            .map_err(|error| {
                io::Error::new(
                    error.kind(),
                    format!("cannot write {:?}: {error}", self.path),
                )
            })
    }
}

impl Write for LateFile<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.with(|file| file.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.with(File::flush)
    }
}
