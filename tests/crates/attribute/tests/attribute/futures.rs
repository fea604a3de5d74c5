//! A future's allocations are its own, wherever it is polled and however it ends.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::pin;
use std::thread;

use memprof::{FutureExt as _, ScopeHandle, scope, track_mem};

use crate::support::{MIB, Report, block, churn, finish, pause, poll, unwind};

thread_local!(static PLACE: u8 = const { 0 });

/// Tells threads apart without allocating.
fn this_thread() -> usize {
    PLACE.with(|place| std::ptr::from_ref(place).addr())
}

/// Allocates `bytes` in 256 steps, holds them to the end, and returns how often it changed threads.
async fn fill(bytes: u64) -> usize {
    let mut blocks = [const { Vec::new() }; 256];
    let (mut place, mut moved) = (this_thread(), 0);
    for (step, slot) in blocks.iter_mut().enumerate() {
        *slot = block(bytes / 256);
        // Every 64 steps, wait until the scheduler really has moved the task.
        loop {
            pause().await;
            if std::mem::replace(&mut place, this_thread()) != place {
                moved += 1;
                break;
            }
            if step % 64 != 0 {
                break;
            }
        }
    }
    moved
}

#[test]
fn tasks_that_migrate_between_tokio_workers() {
    #[track_mem(name = "migrating: small")]
    async fn small() -> usize {
        fill(MIB).await
    }
    #[track_mem(name = "migrating: large")]
    async fn large() -> usize {
        fill(3 * MIB).await
    }
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(3)
        .build()
        .unwrap();
    // Untracked tasks allocate on the same workers, and hold them up so that tasks are stolen.
    for _ in 0..4 {
        runtime.spawn(async {
            loop {
                churn(4096);
                tokio::task::block_in_place(thread::yield_now);
                tokio::task::yield_now().await;
            }
        });
    }
    let small = runtime.spawn(memprof::measure_async(small()));
    let large = runtime.spawn(memprof::measure_async(large()));

    for (task, name, bytes) in [
        (small, "migrating: small", MIB),
        (large, "migrating: large", 3 * MIB),
    ] {
        let (moved, usage) = runtime.block_on(task).unwrap();
        assert!(moved >= 4);
        assert_eq!(
            (usage.allocations, usage.allocated_bytes),
            (256, bytes),
            "{usage}"
        );
        assert_eq!(usage.peak_bytes, bytes);
        let report = Report::now();
        assert_eq!(
            report.expect(name, 1, bytes).row(name)["call_peak_bytes"],
            bytes
        );
    }
}

#[test]
fn each_poll_on_a_new_thread() {
    let mut future = Box::pin(
        async {
            let _first = block(100);
            pause().await;
            let _second = block(20);
            pause().await;
            churn(3);
        }
        .track_mem("new threads"),
    );
    for last in [false, false, true] {
        thread::scope(|threads| {
            threads.spawn(|| {
                assert_eq!(poll(future.as_mut()).is_ready(), last);
                churn(5000);
            });
        });
    }
    let report = Report::now();
    assert_eq!(
        report.expect("new threads", 1, 123).row("new threads")["call_peak_bytes"],
        123
    );
}

#[test]
fn joined_futures_keep_apart_under_their_parent() {
    async fn steps(bytes: u64) {
        for _ in 0..3 {
            churn(bytes);
            pause().await;
        }
    }
    #[track_mem(name = "join: parent")]
    async fn parent() {
        tokio::join!(
            steps(1).track_mem("join: left"),
            steps(10).track_mem("join: right"),
            steps(100)
        );
    }
    finish(parent());
    Report::now()
        .expect("join: parent", 1, 333)
        .expect("join: left", 1, 3)
        .expect("join: right", 1, 30);
}

#[test]
fn a_cancelled_future() {
    struct Cleanup;
    impl Drop for Cleanup {
        fn drop(&mut self) {
            churn(20);
        }
    }
    #[track_mem(name = "cancel: inner")]
    async fn inner() {
        let _held = (block(1), Cleanup);
        std::future::pending::<()>().await;
    }
    let mut future = Box::pin(inner().track_mem("cancel: outer"));
    assert!(poll(future.as_mut()).is_pending());
    thread::spawn(move || {
        drop(future);
        churn(300);
    })
    .join()
    .unwrap();
    churn(4000);
    Report::now()
        .expect("cancel: inner", 1, 21)
        .expect("cancel: outer", 1, 21);
}

#[test]
fn a_future_that_never_ran_is_no_call() {
    drop(pause().track_mem("never polled"));
    finish(pause().track_mem("never polled"));
    Report::now().expect("never polled", 1, 0);
}

#[test]
fn a_future_that_panics() {
    #[track_mem(name = "panicking future")]
    async fn fails() {
        churn(10);
        pause().await;
        unwind();
    }
    let (_, unwinding) = memprof::measure(|| catch_unwind(|| unwind()).is_err());
    let mut future = pin!(fails());
    assert!(poll(future.as_mut()).is_pending());
    assert!(catch_unwind(AssertUnwindSafe(|| poll(future.as_mut()))).is_err());
    churn(MIB);
    Report::now().expect("panicking future", 1, 10 + unwinding.allocated_bytes);
}

#[test]
fn a_guard_held_across_an_await_stays_with_its_task() {
    #[track_mem(name = "held: task")]
    async fn task() {
        let guard = scope("held: guard");
        churn(1);
        pause().await;
        churn(10);
        drop(guard);
        pause().await;
        churn(100);
    }
    finish(task());
    let mut cancelled = Box::pin(task());
    assert!(poll(cancelled.as_mut()).is_pending());
    churn(1000);
    drop(cancelled);
    churn(10_000);
    Report::now()
        .expect("held: task", 2, 112)
        .expect("held: guard", 2, 12);
}

#[test]
fn a_guard_opened_before_a_returned_future() {
    #[track_mem(name = "before: function")]
    fn prepare() -> impl Future<Output = ()> {
        let _guard = scope("before: guard");
        churn(1);
        async { churn(10) }
    }
    let future = prepare();
    churn(100);
    finish(future);
    Report::now()
        .expect("before: function", 1, 11)
        .expect("before: guard", 1, 1);
}

#[test]
fn a_spawned_task_joins_a_scope_only_when_carried() {
    async fn work(bytes: u64) {
        pause().await;
        churn(bytes);
    }
    let guard = scope("spawner");
    let (carried, wrapped) = (
        work(1).in_current_scope(),
        ScopeHandle::current().wrap(work(10)),
    );
    let left = work(100);
    drop(guard);

    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(2)
        .build()
        .unwrap();
    for task in [
        runtime.spawn(carried),
        runtime.spawn(wrapped),
        runtime.spawn(left),
    ] {
        runtime.block_on(task).unwrap();
    }
    Report::now().expect("spawner", 1, 11);
}
