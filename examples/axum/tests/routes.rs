//! The example answers on each of its routes.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::Child;

struct Server(Child);

impl Drop for Server {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

#[test]
fn each_route_has_its_body() {
    let out = tempfile::tempdir().unwrap();
    let mut command = test_support::profiled(env!("CARGO_BIN_EXE_example-axum"), out.path());
    let mut server = Server(test_support::spawn(command.arg("127.0.0.1:0")));
    let mut lines = BufReader::new(server.0.stdout.take().unwrap()).lines();
    let url = lines.next().unwrap().unwrap();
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
        let mut stream = TcpStream::connect(url.split('/').nth(2).unwrap()).unwrap();
        write!(stream, "GET {path} HTTP/1.0\r\n\r\n").unwrap();
        let mut answer = Vec::new();
        stream.read_to_end(&mut answer).unwrap();
        let has = |part: &[u8]| answer.windows(part.len()).any(|it| it == part);
        assert!(
            has(b" 200 OK") && has(expected),
            "{path}: {}",
            answer.escape_ascii()
        );
    }
}
