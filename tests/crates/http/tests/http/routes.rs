//! What each route holds, in each mode.

use memprof::Profile;

use super::*;

#[test]
fn serving_and_making_bodies_change_no_figure_and_start_no_thread() {
    let mut served = serve(&[]);
    let before = served.totals();
    for path in PATHS {
        let answer = served.get(path);
        answer.text(200);
        assert_has(
            &answer.head,
            &[&format!("Content-Length: {}\r\n", answer.body.len())],
        );
    }
    served.tell("bodies");
    assert_eq!(served.totals(), before);

    let threads = served.entries("task");
    assert_eq!(threads.len(), 2);
    let status = fs::read_to_string(threads[1].join("status")).unwrap();
    let mask = status
        .lines()
        .find_map(|it| it.strip_prefix("SigBlk:\t"))
        .unwrap();
    let mask = u64::from_str_radix(mask, 16).unwrap();
    for signal in (1..32).filter(|it| ![libc::SIGKILL, libc::SIGSTOP].contains(it)) {
        assert_eq!(
            mask >> (signal - 1) & 1,
            1,
            "signal {signal} is not blocked"
        );
    }
}

#[test]
fn the_page_and_the_profile_are_of_now_with_names_or_without() {
    for names in ["on", "off"] {
        let mut served = serve(&[("MEMPROF_LISTEN_NAMES", names)]);
        assert!(!served.get("/").text(200).contains("leak_later"));
        served.tell("leak");
        let page = served.get("/").text(200);
        assert_eq!(page.contains("served::leak_later"), names == "on");
        assert_eq!(page.contains("MEMPROF_LISTEN_NAMES is off"), names == "off");

        let file = served.program.path("now.memprof");
        fs::write(&file, served.get("/profile.memprof").body).unwrap();
        assert_has(
            &Profile::open(file).unwrap().report(),
            &["7.00 MiB", "served::leak_later"],
        );
    }
}

#[test]
fn a_figure_that_is_estimated_or_absent_is_not_served_as_exact() {
    let sampled = serve(&[("MEMPROF_MODE", "sampled")])
        .get("/metrics")
        .text(200);
    let exact = "memprof_scope_allocated_bytes_total{scope=\"churn\",domain=\"host\"} 5000000\n";
    assert_has(
        &sampled,
        &[
            exact,
            "scope_live_estimate_bytes{",
            "sample_interval_bytes 524288\n",
        ],
    );
    assert!(!sampled.contains("scope_live_bytes"), "{sampled}");

    for names in ["on", "off"] {
        let served = serve(&[
            ("MEMPROF_MODE", "counters"),
            ("MEMPROF_LISTEN_NAMES", names),
        ]);
        let counters = served.get("/metrics").text(200);
        assert!(
            counters.contains(exact) && !counters.contains("scope_live"),
            "{counters}"
        );
        assert_has(
            &served.get("/debug/pprof/heap").text(404),
            &["MEMPROF_MODE=exact or sampled"],
        );
    }
    let said = serve(&[("MEMPROF_MODE", "off")]).tell("bodies");
    assert_eq!(said.matches("nothing is recorded").count(), 5, "{said}");
}

#[test]
fn the_number_of_series_is_bounded() {
    let mut served = serve(&[]);
    served.tell("scopes");
    let metrics = served.get("/metrics").text(200);
    assert_eq!(metrics.matches("memprof_scope_calls_total{").count(), 100);
    assert_has(
        &metrics,
        &["memprof_scopes_omitted 52\n", "{scope=\"churn\"} 100\n"],
    );
}

#[test]
fn each_mistake_has_its_status() {
    let served = serve(&[]);
    assert_has(&served.get("/debug/pprof/profile").text(404), &PATHS);
    assert_has(
        &served.get("/debug/pprof/allocs?seconds=14").text(400),
        &["-diff_base"],
    );
    served.get("/debug/pprof/heap?gc=1&debug=0").text(200);
    served
        .ask("POST /metrics HTTP/1.1\r\nHost: localhost\r\nContent-Length: 2\r\n\r\nhi")
        .text(405);
    assert_has(&served.ask("\x16\x03\x01").text(400), &["not HTTP"]);
    let head = served.ask("HEAD /metrics HTTP/1.1\r\nHost: localhost\r\n\r\n");
    assert!(head.text(200).is_empty() && !head.head.contains("Content-Length: 0"));
}
