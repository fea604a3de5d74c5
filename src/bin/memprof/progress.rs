//! One line on a terminal that says what is taking so long. Quick work shows nothing.

use std::io::{self, IsTerminal, Write};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

const QUIET_FOR: Duration = Duration::from_millis(500);
const TICK: Duration = Duration::from_millis(100);

struct Line {
    /// Absent once the work is done.
    step: Option<&'static str>,
    /// How many columns are drawn.
    width: usize,
}

static LINE: Mutex<Line> = Mutex::new(Line {
    step: None,
    width: 0,
});

fn line() -> MutexGuard<'static, Line> {
    LINE.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn start() {
    if !io::stderr().is_terminal() {
        return;
    }
    let started = Instant::now();
    // Without the thread there is no progress line, and all else works.
    let _ = thread::Builder::new().spawn(move || {
        thread::sleep(QUIET_FOR);
        loop {
            let mut line = line();
            if let Some(step) = line.step {
                let seconds = started.elapsed().as_secs_f64();
                line.draw(&format!("memprof: {step}, {seconds:.1} s"));
            }
            drop(line);
            thread::sleep(TICK);
        }
    });
}

pub fn step(step: &'static str) {
    line().step = Some(step);
}

/// Wipes the line. Call it before anything else is written to the terminal.
pub fn finish() {
    let mut line = line();
    line.step = None;
    if line.width > 0 {
        line.draw("");
    }
}

impl Line {
    /// Overwrites with spaces, which needs no escape codes.
    fn draw(&mut self, text: &str) {
        let width = std::mem::replace(&mut self.width, text.len());
        let _ = io::stderr().write_all(format!("\r{text:width$}\r").as_bytes());
    }
}
