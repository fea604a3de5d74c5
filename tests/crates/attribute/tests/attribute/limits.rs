//! Limits: when they break, what they say, and when they must not panic.

use std::hint::black_box;
use std::pin::pin;

use memprof::{ScopeHandle, track_mem};

use crate::support::{Report, alone, block, churn, finish, panic_message, pause, poll};

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in:\n{text}");
    }
}

#[test]
fn each_limit_allows_its_figure_and_not_one_more() {
    #[track_mem(max_allocations = 2)]
    fn count(times: u32) {
        (0..times).for_each(|_| churn(1));
    }
    #[track_mem(max_allocated_bytes = "64 KiB")]
    fn total(extra: u64) {
        churn(32 << 10);
        churn((32 << 10) + extra);
    }
    #[track_mem(max_peak_bytes = "1 MiB")]
    fn peak(extra: u64) {
        churn(1 << 20);
        churn((1 << 20) + extra);
    }
    for _ in 0..2 {
        count(2);
        total(0);
        peak(0);
    }
    let text = panic_message(|| count(3));
    assert_has(
        &text,
        &["::count broke max_allocations = 2 with 3 allocations\n"],
    );
    let text = panic_message(|| total(1));
    assert_has(
        &text,
        &[
            "::total broke max_allocated_bytes = 65,536 bytes (",
            "with 65,537 bytes",
        ],
    );
    let text = panic_message(|| peak(1));
    assert_has(
        &text,
        &[
            "::peak broke max_peak_bytes = 1,048,576 bytes (",
            "with 1,048,577 bytes",
        ],
    );
}

#[test]
fn the_message_blames_call_sites() {
    const LINE: u32 = line!();
    #[track_mem(name = "blamed", max_allocations = 0, max_peak_bytes = 100)]
    fn blamed() {
        black_box(Box::new([0_u8; 500]));
        for _ in 0..3 {
            black_box(Box::new(0_u8));
        }
    }
    let text = panic_message(blamed);
    let lines: Vec<_> = text.lines().collect();
    assert_eq!(lines.len(), 3, "{text}");
    assert_eq!(
        lines[0],
        "memprof: blamed broke max_allocations = 0 with 4 allocations, \
         and max_peak_bytes = 100 bytes with 500 bytes"
    );
    assert_has(
        lines[1],
        &[&format!("limits.rs:{}): 3 allocations, 3 bytes", LINE + 5)],
    );
    assert_has(
        lines[2],
        &[&format!("limits.rs:{}): 1 allocation, 500 bytes", LINE + 3)],
    );
}

#[test]
fn sites_that_are_not_listed_are_summed() {
    #[track_mem(max_allocated_bytes = "0.5k")]
    fn scattered() {
        black_box(Box::new([0_u8; 1]));
        black_box(Box::new([0_u8; 2]));
        black_box(Box::new([0_u8; 101]));
        black_box(Box::new([0_u8; 102]));
        black_box(Box::new([0_u8; 103]));
        black_box(Box::new([0_u8; 104]));
        black_box(Box::new([0_u8; 105]));
    }
    let text = panic_message(scattered);
    assert_has(&text, &["= 512 bytes with 518 bytes\n"]);
    assert!(
        text.ends_with("101 bytes\n  elsewhere: 2 allocations, 3 bytes"),
        "{text}"
    );
}

#[test]
fn the_function_runs_to_its_end_and_its_scope_closes() {
    #[track_mem(name = "runs to its end", max_allocations = 0)]
    fn work(ended: &mut bool) {
        churn(9);
        *ended = true;
    }
    let mut ended = false;
    panic_message(|| work(&mut ended));
    assert!(ended);
    Report::now().expect("runs to its end", 1, 9);
}

#[test]
fn limits_can_be_constants() {
    const ROWS: usize = 4;
    #[track_mem(max_allocations = N, max_allocated_bytes = ROWS * size_of::<u32>())]
    fn rows<const N: usize>() {
        churn(16);
    }
    rows::<1>();
    assert_has(&panic_message(rows::<0>), &["max_allocations = 0"]);
}

#[test]
fn a_limit_covers_callees_and_carried_work_but_not_memprof() {
    #[track_mem(max_allocations = 0)]
    fn free_of_charge() {
        #[track_mem(max_allocations = 0)]
        fn first_seen_here() {}
        first_seen_here();
        finish(memprof::measure_async(async {}));
        ScopeHandle::current().run(|| drop(memprof::scope("also first seen here")));
    }
    #[track_mem(max_peak_bytes = "512 KiB")]
    fn delegates() {
        let handle = ScopeHandle::current();
        std::thread::spawn(move || handle.run(|| churn(1 << 20)))
            .join()
            .unwrap();
    }
    free_of_charge();
    assert_has(
        &panic_message(delegates),
        &["delegates broke max_peak_bytes"],
    );
}

#[test]
fn futures_are_judged_over_all_their_polls() {
    #[track_mem(max_allocations = 2)]
    async fn steps(count: u32) {
        for _ in 0..count {
            churn(1);
            pause().await;
        }
    }
    #[track_mem(max_peak_bytes = 100)]
    fn returned(early: u64, late: u64) -> Option<impl Future<Output = ()>> {
        let held = block(early);
        if late == 0 {
            return None;
        }
        Some(async move { drop((held, block(late))) })
    }
    finish(steps(2));
    assert_has(&panic_message(|| finish(steps(3))), &["with 3 allocations"]);
    finish(returned(50, 50).unwrap());
    assert_has(
        &panic_message(|| finish(returned(50, 51).unwrap())),
        &["with 101 bytes"],
    );
    assert_has(&panic_message(|| returned(102, 0)), &["with 102 bytes"]);

    // Cancelled past its limit, it does not panic in whoever drops it.
    let mut cancelled = pin!(steps(9));
    assert!((0..5).all(|_| poll(cancelled.as_mut()).is_pending()));
}

#[test]
fn never_a_second_panic() {
    #[track_mem(max_allocations = 0)]
    fn fails() {
        churn(1);
        panic!("the {} panic", black_box("first"));
    }
    struct Cleanup;
    impl Drop for Cleanup {
        #[track_mem(name = "cleanup", max_allocations = 0)]
        fn drop(&mut self) {
            churn(1);
        }
    }
    let stderr = alone("limits::never_a_second_panic", "exact", || {
        let text = panic_message(|| {
            let _cleanup = Cleanup;
            fails();
        });
        assert_eq!(text, "the first panic");
    });
    if let Some(stderr) = stderr {
        assert_has(&stderr, &["memprof: cleanup broke max_allocations = 0"]);
        assert!(!stderr.contains("fails broke"), "{stderr}");
    }
}

#[test]
fn the_panic_points_at_the_attribute() {
    const LINE: u32 = line!();
    #[track_mem(max_allocations = 0)]
    fn located() {
        churn(1);
    }
    let run = || drop(panic_message(located));
    if let Some(stderr) = alone("limits::the_panic_points_at_the_attribute", "exact", run) {
        assert_has(&stderr, &[&format!("limits.rs:{}:5:\nmemprof: ", LINE + 1)]);
    }
}

#[test]
fn reporting_instead_of_panicking() {
    #[track_mem(name = "hot", max_allocations = 0, on_limit = "report")]
    fn hot() {
        churn(1);
    }
    let stderr = alone("limits::reporting_instead_of_panicking", "exact", || {
        let (_, usage) = memprof::measure(|| (0..150).for_each(|_| hot()));
        assert_eq!(
            usage.allocations, 150,
            "the reports are not the program's allocations"
        );
    });
    if let Some(stderr) = stderr {
        assert_eq!(
            stderr.matches("hot broke max_allocations = 0").count(),
            3,
            "{stderr}"
        );
        assert_has(
            &stderr,
            &[
                "memprof: hot broke",
                "for the 100th time, hot",
                "support.rs:",
            ],
        );
    }
}
