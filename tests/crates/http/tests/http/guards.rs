//! When there is an endpoint, and whom it serves.

use std::net::TcpListener;

use super::*;

#[test]
fn there_is_no_socket_unless_it_is_asked_for_and_allowed() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let taken = taken.local_addr().unwrap().to_string();
    for (setting, warning) in [
        (("MEMPROF_LISTEN", ""), ""),
        (("MEMPROF_MODE", "off"), ""),
        (("MEMPROF_LISTEN", "0.0.0.0:0"), "needs MEMPROF_TOKEN"),
        (("MEMPROF_LISTEN", &taken), "in use"),
    ] {
        let served = serve(&[setting]);
        let said = served.program.stderr();
        assert_eq!(
            said.lines().count(),
            usize::from(!warning.is_empty()),
            "{said}"
        );
        assert_has(&said, &[warning]);
        assert_eq!(served.sockets(), 0, "{setting:?}");
    }
}

#[test]
fn every_path_needs_the_token_whatever_the_host() {
    let served = serve(&[("MEMPROF_TOKEN", "sesame"), ("MEMPROF_MODE", "counters")]);
    let ask = |path, host, token| {
        served.ask(&format!(
            "GET {path} HTTP/1.1\r\nHost: {host}\r\nAuthorization: Bearer {token}\r\n\r\n"
        ))
    };
    for path in PATHS {
        assert_has(&served.get(path).text(401), &["MEMPROF_TOKEN"]);
        ask(path, "localhost", "sesam").text(401);
        ask(path, "app.example", "sesam").text(401);
    }
    ask("/metrics", "localhost", "sesame").text(200);
    ask("/metrics", "app.example", "sesame").text(200);
    assert!(!served.program.stderr().contains("sesame"));
}

#[test]
fn a_forked_child_neither_serves_nor_holds_the_port() {
    let mut served = serve(&[]);
    served.get("/metrics").text(200);
    served.tell("daemon");
    let status = wait_for("the parent to end", || served.program.status());
    assert!(status.success());
    let address = served.address();
    wait_for("the port to be free", || TcpListener::bind(&address).ok());
    assert!(served.totals()[2] >= 3 << 20, "the child lives on");
    assert_eq!(served.program.stderr().lines().count(), 1);
}

#[test]
fn a_socket_that_took_the_descriptors_number_is_left_alone() {
    let mut served = serve(&[]);
    let said = served.tell("replace");
    let sockets = served.sockets();
    wait_until("the warning", || {
        served.program.stderr().contains("no longer serving")
    });
    assert_eq!(served.sockets(), sockets);
    TcpStream::connect(said.split(' ').next().unwrap()).unwrap();
}
