//! Slow, huge and many requests.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::*;

#[test]
fn a_huge_request_is_refused_without_being_read() {
    let served = serve(&[]);
    let many = format!("GET / HTTP/1.1\r\n{}\r\n", "A: b\r\n".repeat(65));
    for request in [request(&"/a".repeat(9000)), many] {
        assert_has(&served.ask(&request).text(431), &["16 KiB and 64 headers"]);
    }
    let mut endless = served.send(b"GET /");
    let sent = (0..1024).take_while(|_| endless.write_all(&[b'a'; 1 << 20]).is_ok());
    assert!(sent.count() < 256, "it is cut off");
    served.get("/metrics").text(200);
}

#[test]
fn clients_that_ask_together_all_get_an_answer() {
    let served = serve(&[("MEMPROF_LISTEN_NAMES", "off")]);
    let before = served.get("/metrics").text(200);
    let live = before
        .lines()
        .find(|it| it.starts_with("memprof_live_bytes"))
        .unwrap();
    thread::scope(|scope| {
        for path in PATHS.repeat(8) {
            let served = &served;
            scope.spawn(move || {
                let answer = served.get(path);
                let text = answer.text(200);
                assert_has(
                    &answer.head,
                    &[&format!("Content-Length: {}\r\n", answer.body.len())],
                );
                assert_eq!(text.contains(live), path == "/metrics");
            });
        }
    });
}

#[test]
fn dumps_and_metrics_go_on_among_silent_and_greedy_clients() {
    let mut served = serve(&[("MEMPROF_DUMP_EVERY", "20ms"), ("MEMPROF_DUMP_KEEP", "2")]);
    let before = served.totals();
    let newest_dump = || {
        served
            .program
            .files()
            .iter()
            .filter_map(|it| it.strip_prefix("dump-")?[..6].parse().ok())
            .max()
            .unwrap_or(0)
    };
    // Some say nothing, some stop halfway, and some never read their page.
    let page = request("/");
    let starts = ["", "GET / HT", &page].repeat(20);
    let _clients: Vec<_> = starts.iter().map(|it| served.send(it.as_bytes())).collect();
    let is_done = AtomicBool::new(false);
    let began = Instant::now();
    thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                while !is_done.load(Relaxed) && began.elapsed() < HANG {
                    Answer::read(served.send(request("/").as_bytes()));
                }
            });
        }
        let first = newest_dump();
        wait_for("20 more dumps", || {
            assert!(
                served.sockets() <= 1 + 16 + 1,
                "the listener, the clients, and one being let in"
            );
            (newest_dump() >= first + 20).then_some(())
        });
        served.get("/metrics").text(200);
        is_done.store(true, Relaxed);
    });
    assert_eq!(served.totals(), before);
}
