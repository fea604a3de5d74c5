//! Scopes that count every thread. Each test has a process to itself.

use std::sync::Barrier;
use std::thread;

use memprof::{ScopeHandle, track_mem};

use crate::support::{MIB, Report, alone, block, churn, finish, panic_message, pause};

fn elsewhere<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    thread::scope(|threads| threads.spawn(work).join().unwrap())
}

/// Whole MiB, since starting a thread allocates a little.
#[track_caller]
fn expect(report: &Report, name: &str, allocated: u64, call_peak: u64) {
    let figure = |field: &str| report.row(name)[field].as_u64().unwrap() / MIB;
    assert_eq!(
        (figure("allocated_bytes"), figure("call_peak_bytes")),
        (allocated, call_peak),
        "{name}"
    );
}

fn in_each_mode(test: &str, body: fn()) {
    for mode in ["exact", "sampled", "counters"] {
        if alone(&format!("all_threads::{test}"), mode, body).is_none() {
            return;
        }
    }
}

#[test]
fn each_byte_counts_once_for_the_call_and_its_callers() {
    #[track_mem(name = "inner")]
    fn inner() -> Vec<u8> {
        block(2 * MIB)
    }
    #[track_mem(name = "fans", all_threads)]
    fn fans(depth: u32) {
        let handle = ScopeHandle::current();
        let _kept = [
            block(MIB),
            elsewhere(inner),
            elsewhere(|| handle.run(|| block(4 * MIB))),
        ];
        if depth > 0 {
            fans(depth - 1);
        }
    }

    in_each_mode("each_byte_counts_once_for_the_call_and_its_callers", || {
        let outer = memprof::scope("outer");
        let ((), usage) = memprof::measure(|| fans(1));
        elsewhere(|| churn(64 * MIB));
        drop(outer);
        assert_eq!(
            (usage.allocated_bytes / MIB, usage.peak_bytes / MIB),
            (14, 14)
        );
        let report = Report::full();
        expect(&report, "outer", 14, 14);
        expect(&report, "fans", 14, 14);
        expect(&report, "inner", 4, 2);
        let fans = report.row("fans");
        assert!(fans["all_threads"] == true && fans["calls"] == 2 && fans["shared_calls"] == 0);
    });
}

#[test]
fn calls_that_overlap_both_count_everything_and_say_so() {
    in_each_mode(
        "calls_that_overlap_both_count_everything_and_say_so",
        || {
            let both = Barrier::new(2);
            let call = |name: &str, bytes: u64| {
                let _guard = memprof::scope(name).all_threads();
                both.wait();
                let _kept = block(bytes);
                both.wait();
            };
            thread::scope(|threads| {
                threads.spawn(|| call("left", MIB));
                call("right", 2 * MIB);
            });
            drop(memprof::scope("left").all_threads());
            let report = Report::full();
            for name in ["left", "right"] {
                expect(&report, name, 3, 3);
                assert_eq!(report.row(name)["shared_calls"], 1);
            }
            test_support::assert_has(
                &memprof::snapshot().report(),
                &["1 of 2 calls of left overlapped"],
            );
        },
    );
}

#[test]
fn a_future_counts_from_its_first_poll_to_its_end() {
    #[track_mem(name = "waits", all_threads, max_peak_bytes = "3 MiB")]
    async fn waits(bytes: u64) {
        pause().await;
        elsewhere(|| churn(bytes));
    }
    #[track_mem(name = "returns", all_threads)]
    fn returns() -> impl Future<Output = ()> + Send {
        elsewhere(|| churn(MIB));
        async { elsewhere(|| churn(2 * MIB)) }
    }

    in_each_mode("a_future_counts_from_its_first_poll_to_its_end", || {
        let (first, second) = (waits(2 * MIB), returns());
        elsewhere(|| churn(8 * MIB));
        finish(first);
        finish(second);
        let mut cancelled = Box::pin(waits(0));
        assert!(crate::support::poll(cancelled.as_mut()).is_pending());
        drop(cancelled);
        elsewhere(|| churn(8 * MIB));
        let report = Report::full();
        expect(&report, "waits", 2, 2);
        expect(&report, "returns", 3, 2);
        assert!(panic_message(|| finish(waits(4 * MIB))).contains("waits broke max_peak_bytes"));
    });
}

#[test]
fn a_limit_that_frees_elsewhere_broke_says_so() {
    #[track_mem(name = "hands over", max_peak_bytes = "2 MiB")]
    fn hands_over() {
        for _ in 0..4 {
            let input = block(MIB);
            elsewhere(move || drop(input));
        }
    }

    in_each_mode("a_limit_that_frees_elsewhere_broke_says_so", || {
        let text = panic_message(hands_over);
        test_support::assert_has(&text, &["other threads or tasks freed 4.0", "all_threads"]);
    });
}

#[test]
fn a_caller_that_ends_first_counts_no_more_and_deep_recursion_works() {
    #[track_mem(name = "deep", all_threads)]
    fn deep(depth: u32) {
        match depth {
            0 => elsewhere(|| churn(MIB)),
            _ => deep(depth - 1),
        }
    }

    in_each_mode(
        "a_caller_that_ends_first_counts_no_more_and_deep_recursion_works",
        || {
            let (outer, inner) = (
                memprof::scope("outer"),
                memprof::scope("inner").all_threads(),
            );
            elsewhere(|| churn(MIB));
            drop(outer);
            elsewhere(|| churn(2 * MIB));
            drop(inner);
            deep(1000);
            let report = Report::full();
            expect(&report, "outer", 1, 1);
            expect(&report, "inner", 3, 2);
            expect(&report, "deep", 1, 1);
        },
    );
}
