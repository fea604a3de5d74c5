//! Starts a program that serves on a loopback port of its own, and is its client.
#![cfg(target_os = "linux")]

mod bounds;
mod guards;
mod readers;
mod routes;

use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::Command;
use std::time::{Duration, Instant};
use std::{fs, thread};

use test_support::{HANG, Program, Running, Settings, assert_has, wait_for, wait_until};

const PATHS: [&str; 5] = [
    "/",
    "/metrics",
    "/debug/pprof/heap",
    "/debug/pprof/allocs",
    "/profile.memprof",
];

struct Served {
    program: Running,
}

struct Answer {
    status: u16,
    head: String,
    body: Vec<u8>,
}

/// It listens on a free port, unless the settings say otherwise.
fn serve(settings: Settings) -> Served {
    let program = Program::new(env!("CARGO_BIN_EXE_served")).env("MEMPROF_LISTEN", "127.0.0.1:0");
    let program = program.envs(settings).start().ready();
    let mut served = Served { program };
    // By its first answer, the program has made its buffers for input and output.
    served.tell("totals");
    served
}

impl Served {
    fn tell(&mut self, what: &str) -> String {
        self.program.tell(what);
        self.program.line().trim().into()
    }

    /// Allocations, then allocated, live and peak bytes, as the program reads them itself.
    fn totals(&mut self) -> [u64; 4] {
        let line = self.tell("totals");
        let figures: Vec<_> = line.split(' ').map(|it| it.parse().unwrap()).collect();
        figures.try_into().unwrap()
    }

    fn address(&self) -> String {
        let said = self.program.stderr();
        let rest = said
            .split_once("memprof: serving on http://")
            .expect(&said)
            .1;
        rest.split_once('/').unwrap().0.into()
    }

    /// The links in one of the process's folders under `/proc`.
    fn entries(&self, folder: &str) -> Vec<std::path::PathBuf> {
        let entries = fs::read_dir(format!("/proc/{}/{folder}", self.program.pid())).unwrap();
        entries.flatten().map(|entry| entry.path()).collect()
    }

    fn sockets(&self) -> usize {
        let targets = self.entries("fd").into_iter().flat_map(fs::read_link);
        targets
            .filter(|it| it.to_string_lossy().starts_with("socket:"))
            .count()
    }

    fn send(&self, request: &[u8]) -> TcpStream {
        let mut stream = TcpStream::connect(self.address()).unwrap();
        stream.set_read_timeout(Some(HANG)).unwrap();
        stream.write_all(request).unwrap();
        stream
    }

    /// Tries again while the endpoint is resting, which on a slow machine it may be.
    fn ask(&self, request: &str) -> Answer {
        wait_for("an answer", || {
            Answer::read(self.send(request.as_bytes())).filter(|it| it.status != 503)
        })
    }

    fn get(&self, path: &str) -> Answer {
        self.ask(&request(path))
    }
}

fn request(path: &str) -> String {
    format!("GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n")
}

impl Answer {
    /// `None` if the connection was dropped without one.
    fn read(mut stream: TcpStream) -> Option<Self> {
        let mut bytes = Vec::new();
        stream.read_to_end(&mut bytes).ok()?;
        let body = bytes.split_off(bytes.windows(4).position(|it| it == b"\r\n\r\n")? + 4);
        let head = String::from_utf8(bytes).unwrap();
        let status = head[9..12].parse().unwrap();
        Some(Self { status, head, body })
    }

    #[track_caller]
    fn text(&self, status: u16) -> String {
        let text = String::from_utf8_lossy(&self.body);
        assert_eq!(self.status, status, "{text}");
        text.into()
    }
}

/// What a command prints, with all white space as single spaces.
#[track_caller]
fn words(command: &mut Command) -> String {
    let output = test_support::run(command);
    assert!(output.status.success(), "{output:?}");
    let text = String::from_utf8(output.stdout).unwrap();
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
