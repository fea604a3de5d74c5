//! Each route of the endpoint, and the names and labels of its metrics.

use std::io::{Read, Write};
use std::net::TcpStream;

use test_support::{HANG, Running, assert_has, wait_for};

use crate::client;

/// Serves on a free loopback port.
fn serve(mode: &str) -> Running {
    let settings = [
        ("MEMPROF_LISTEN", "127.0.0.1:0"),
        ("MEMPROF_TOKEN", "sesame"),
    ];
    client("waits")
        .mode(mode)
        .envs(&settings)
        .cgroup(1 << 30, 0)
        .start()
        .ready()
}

/// The whole answer. It asks again while the endpoint rests.
fn get(served: &Running, path: &str, token: &str) -> String {
    let said = served.stderr();
    let address = said
        .split_once("http://")
        .expect(&said)
        .1
        .split('/')
        .next()
        .unwrap();
    wait_for("an answer", || {
        let (mut stream, mut answer) = (TcpStream::connect(address).unwrap(), Vec::new());
        stream.set_read_timeout(Some(HANG)).unwrap();
        let request = format!(
            "GET {path} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {token}\r\n\r\n"
        );
        stream.write_all(request.as_bytes()).ok()?;
        stream.read_to_end(&mut answer).ok()?;
        let answer = String::from_utf8_lossy(&answer).into_owned();
        (answer.get(9..12)? != "503").then_some(answer)
    })
}

#[test]
fn each_route_answers_with_its_format() {
    let served = serve("exact");
    for (path, start) in [
        ("/", "<!doctype html>"),
        ("/metrics", "# HELP "),
        ("/debug/pprof/heap", "\x1f"),
        ("/debug/pprof/allocs", "\x1f"),
        ("/profile.memprof", "MEMPROF\0"),
    ] {
        assert_has(
            &get(&served, path, "sesame"),
            &["HTTP/1.1 200 ", &format!("\r\n\r\n{start}")],
        );
    }
    assert_has(&get(&served, "/metrics", "wrong"), &["HTTP/1.1 401 "]);
    assert_has(&get(&served, "/unknown", "sesame"), &["HTTP/1.1 404 "]);
}

#[test]
fn each_metric_has_its_name_and_labels() {
    let has = |mode, series: &[&str]| {
        let metrics = get(&serve(mode), "/metrics", "sesame");
        for series in series {
            assert_has(&metrics, &[&format!("\nmemprof_{series}")]);
        }
    };
    has(
        "exact",
        &[
            r#"allocations_total{domain="host"} "#,
            r#"allocated_bytes_total{domain="host"} "#,
            r#"live_bytes{domain="host"} "#,
            r#"peak_bytes{domain="host"} "#,
            r#"peak_error_bytes{domain="host"} "#,
            r#"scope_calls_total{scope="table"} 1"#,
            r#"scope_call_peak_bytes{scope="table"} 3145728"#,
            r#"scope_allocations_total{scope="table",domain="host"} 1"#,
            r#"scope_allocated_bytes_total{scope="table",domain="host"} 3145728"#,
            r#"scope_live_bytes{scope="table",domain="host"} 3145728"#,
            "scopes_omitted 0",
            "resident_bytes ",
            "swapped_bytes ",
            "memory_limit_bytes ",
            "memory_used_bytes ",
            "pressure_level ",
            r#"own_bytes{part="tables"} "#,
            r#"own_bytes{part="heap"} "#,
            r#"own_bytes{part="tags"} "#,
            r#"info{program="client",mode="exact",version=""#,
        ],
    );
    has(
        "sampled",
        &[
            r#"scope_live_estimate_bytes{scope="table",domain="host"} "#,
            "sample_interval_bytes 524288",
        ],
    );
}
