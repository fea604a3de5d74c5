//! The example answers on each of its routes.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::Child;

use memprof::{Fold, Metric, Profile, View};

struct Server {
    child: Child,
    url: String,
    _out: tempfile::TempDir,
}

impl Server {
    fn start() -> Self {
        let out = tempfile::tempdir().unwrap();
        let mut command = test_support::profiled(env!("CARGO_BIN_EXE_example-axum"), out.path());
        let mut child = test_support::spawn(command.arg("127.0.0.1:0"));
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
        let url = lines.next().unwrap().unwrap();
        Self {
            child,
            url,
            _out: out,
        }
    }

    fn get(&self, path: &str) -> Vec<u8> {
        let mut stream = TcpStream::connect(self.url.split('/').nth(2).unwrap()).unwrap();
        write!(stream, "GET {path} HTTP/1.0\r\n\r\n").unwrap();
        let mut answer = Vec::new();
        stream.read_to_end(&mut answer).unwrap();
        answer
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

#[test]
fn each_route_has_its_body() {
    let server = Server::start();
    let routes: [(_, &[u8]); _] = [
        ("/", b"hello"),
        (
            "/metrics",
            b"memprof_scope_calls_total{scope=\"example_axum::greet\"} 1\n",
        ),
        ("/debug/pprof/heap", b"\r\n\r\n\x1f\x8b"),
        ("/debug/pprof/allocs", b"\r\n\r\n\x1f\x8b"),
        ("/profile.memprof", b"\r\n\r\nMEMPROF\0"),
        ("/memprof", b"content-type: text/html"),
    ];
    for (path, expected) in routes {
        let answer = server.get(path);
        let has = |part: &[u8]| answer.windows(part.len()).any(|it| it == part);
        assert!(
            has(b" 200 OK") && has(expected),
            "{path}: {}",
            answer.escape_ascii()
        );
    }
}

#[test]
fn folded_the_handlers_are_within_four_rows_of_the_root() {
    let server = Server::start();
    for path in ["/", "/metrics"] {
        server.get(path);
    }
    let answer = server.get("/profile.memprof");
    let start = answer.windows(8).position(|it| it == b"MEMPROF\0").unwrap();
    let profile = Profile::read(&answer[start..]).unwrap();
    let deepest = |fold, handler: &str| {
        let (view, mut text) = (View::new().metric(Metric::Allocated).fold(fold), Vec::new());
        profile.write_folded(&view, &mut text).unwrap();
        let text = String::from_utf8(text).unwrap();
        let row = |stack: &str| {
            stack
                .split(';')
                .position(|frame| frame.starts_with(handler))
        };
        text.lines().filter_map(row).max().expect(handler)
    };
    for handler in ["example_axum::greet", "example_axum::respond"] {
        assert!(deepest(Fold::None, handler) > 20);
        assert!(deepest(Fold::Deps, handler) <= 4);
    }
}
