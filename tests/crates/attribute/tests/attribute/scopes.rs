//! The figures of scopes on threads: nesting, recursion, panics, odd guards, and handles.

use std::panic::catch_unwind;
use std::thread;

use memprof::{ScopeHandle, scope, track_mem};
use rayon::prelude::*;

use crate::support::{Report, block, churn, expect_scopes, unwind};

#[test]
fn nested_scopes() {
    #[track_mem(name = "nested: child")]
    fn child(bytes: u64) -> Vec<u8> {
        block(bytes)
    }
    #[track_mem(name = "nested: parent")]
    fn parent() -> Vec<u8> {
        churn(1000);
        let _held = child(700);
        child(500)
    }
    #[track_mem(name = "nested: recursive")]
    fn recursive(depth: u32) {
        churn(10);
        let _guard = scope("nested: between");
        (1..depth).take(1).for_each(|_| recursive(depth - 1));
    }
    recursive(3);
    let kept = parent();
    churn(9999);

    let report = Report::full();
    report
        .expect("nested: parent", 1, 2200)
        .expect("nested: child", 2, 1200);
    let (parent, child) = (report.row("nested: parent"), report.row("nested: child"));
    assert_eq!(parent["allocations"], 3);
    assert_eq!(parent["own_allocated_bytes"], 1000);
    assert_eq!(parent["call_peak_bytes"], 1200);
    assert_eq!(child["call_peak_bytes"], 700);
    let per_call = &child["bytes_per_call"];
    assert_eq!([&per_call["min"], &per_call["max"]], [500, 700]);
    let longest = |row: &serde_json::Value| row["duration_ns"]["max"].as_u64().unwrap();
    assert!(longest(parent) >= longest(child));
    // The report, too, counts the bytes of a recursive scope once.
    report.expect("nested: recursive", 3, 30);
    match report.0["mode"].as_str() {
        Some("exact") => assert_eq!(parent["live_bytes"], kept.capacity()),
        _ => assert!(parent["live_bytes"].is_null()),
    }
}

#[test]
fn freeing_an_argument_hides_nothing() {
    #[track_mem(name = "replaces its argument")]
    fn replace(old: Vec<u8>) -> Vec<u8> {
        drop(old);
        block(300)
    }
    replace(block(5000));
    assert_eq!(
        Report::now().row("replaces its argument")["call_peak_bytes"],
        300
    );
}

#[test]
fn recursion_is_counted_once() {
    #[track_mem]
    fn even(depth: u32) {
        let _held = block(10);
        odd(depth);
    }
    #[track_mem]
    fn odd(depth: u32) {
        churn(1);
        if depth > 1 {
            even(depth - 1);
        }
    }
    #[track_mem]
    fn fibonacci(n: u32) -> u32 {
        churn(1);
        if n < 2 {
            n
        } else {
            fibonacci(n - 1) + fibonacci(n - 2)
        }
    }
    even(1000);
    assert_eq!(fibonacci(10), 55);
    expect_scopes! {
        "recursion_is_counted_once::even": 1000, 11_000;
        "recursion_is_counted_once::odd": 1000, 10_990;
        "recursion_is_counted_once::fibonacci": 177, 177;
    }
    let report = Report::now();
    let even = report.row("attribute::scopes::recursion_is_counted_once::even");
    assert_eq!(even["call_peak_bytes"], 10_001);
}

#[test]
fn guards_dropped_out_of_order() {
    let first = scope("order: first");
    churn(1);
    let second = scope("order: second");
    churn(10);
    let third = scope("order: third");
    drop(first);
    churn(100);
    drop(third);
    churn(1000);
    drop(second);
    churn(10_000);
    Report::now()
        .expect("order: first", 1, 11)
        .expect("order: second", 1, 1110)
        .expect("order: third", 1, 100);
}

#[test]
fn a_guard_returned_from_a_tracked_function() {
    #[track_mem(name = "returned: opener")]
    fn open() -> memprof::ScopeGuard {
        scope("returned: opened")
    }
    let guard = open();
    churn(5);
    drop(guard);
    churn(50);
    Report::now()
        .expect("returned: opener", 1, 0)
        .expect("returned: opened", 1, 5);
}

#[test]
fn a_panic_leaves_the_scopes_balanced() {
    #[track_mem(name = "panic: inner")]
    fn inner() {
        let _guard = scope("panic: guard");
        unwind();
    }
    let bytes = |name| Report::now().row(name)["allocated_bytes"].as_u64().unwrap();
    let (_, unwinding) = memprof::measure(|| catch_unwind(|| unwind()).is_err());

    let outer = scope("panic: outer");
    assert!(catch_unwind(inner).is_err());
    churn(1 << 20);
    drop(outer);
    churn(1 << 21);

    assert_eq!(bytes("panic: inner"), unwinding.allocated_bytes);
    assert_eq!(bytes("panic: guard"), unwinding.allocated_bytes);
    assert_eq!(bytes("panic: outer"), unwinding.allocated_bytes + (1 << 20));
}

#[test]
fn a_handle_carries_scopes_into_a_thread() {
    let outer = scope("thread: outer");
    let inner = scope("thread: inner");
    let handle = ScopeHandle::current();
    drop((inner, outer));
    thread::spawn(move || {
        churn(1);
        handle.run(|| churn(10));
        let guard = handle.enter();
        let child = scope("thread: child");
        churn(100);
        drop((child, guard));
        churn(1000);
    })
    .join()
    .unwrap();
    Report::now()
        .expect("thread: outer", 1, 110)
        .expect("thread: inner", 1, 110)
        .expect("thread: child", 1, 100);
}

#[test]
fn a_handle_carries_scopes_into_rayon_jobs() {
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(3)
        .build()
        .unwrap();
    let guard = scope("rayon jobs");
    let handle = ScopeHandle::current();
    drop(guard);
    pool.install(|| {
        (0..1000)
            .into_par_iter()
            .for_each(|_| handle.run(|| churn(64)))
    });
    Report::now().expect("rayon jobs", 1, 64_000);
}

#[test]
fn a_handle_entered_where_it_was_taken_counts_once() {
    let guard = scope("entered twice");
    let (_, usage) = memprof::measure(|| ScopeHandle::current().run(|| churn(8)));
    drop(guard);
    assert_eq!((usage.allocations, usage.peak_bytes), (1, 8));
    let report = Report::now();
    assert_eq!(
        report.expect("entered twice", 1, 8).row("entered twice")["call_peak_bytes"],
        8
    );
}

#[test]
fn a_scope_in_a_thread_local_destructor() {
    struct Last;
    impl Drop for Last {
        #[track_mem(name = "at thread exit")]
        fn drop(&mut self) {
            churn(12);
        }
    }
    thread_local!(static LAST: Last = const { Last });
    thread::spawn(|| LAST.with(|_| churn(1))).join().unwrap();
    Report::now().expect("at thread exit", 1, 12);
}
