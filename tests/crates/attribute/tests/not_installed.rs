//! A program without memprof's allocator: scopes do nothing, and assertions refuse to pass.

use memprof::{FutureExt as _, ScopeHandle, track_mem};

#[tokio::test]
async fn scopes_are_harmless() {
    #[track_mem]
    fn double(number: u32) -> u32 {
        let _guard = memprof::scope("inner");
        ScopeHandle::current().run(|| number * 2)
    }
    #[track_mem]
    async fn later(number: u32) -> u32 {
        tokio::task::yield_now().await;
        double(number)
    }
    let task = tokio::spawn(later(21).track_mem("task").in_current_scope());
    assert_eq!(task.await.unwrap(), 42);
}

#[test]
#[should_panic(expected = "measure has nothing to measure: memprof::Allocator is not the global")]
fn measure_fails() {
    memprof::measure::<()>(|| unreachable!("the work must not run"));
}

#[test]
#[should_panic(expected = "measure_async has nothing to measure: memprof::Allocator is not")]
fn measure_async_fails() {
    drop(memprof::measure_async(async {}));
}

#[test]
#[should_panic(expected = "measure_process has nothing to measure: memprof::Allocator is not")]
fn measure_process_fails() {
    memprof::measure_process(|| ());
}

#[test]
#[should_panic(expected = "measure_process_async has nothing to measure: memprof::Allocator is")]
fn measure_process_async_fails() {
    drop(memprof::measure_process_async(async {}));
}

#[test]
#[should_panic(expected = "not_installed::a_limit_fails cannot be checked: memprof::Allocator is")]
#[track_mem(max_allocations = 0)]
fn a_limit_fails() {}

#[tokio::test]
#[should_panic(expected = "cannot be checked: memprof::Allocator is not the global allocator")]
async fn a_limit_on_a_future_fails() {
    #[track_mem(max_peak_bytes = "1 MiB")]
    async fn limited() {}
    limited().await;
}

#[tokio::test]
async fn a_reporting_limit_lets_the_function_run() {
    #[track_mem(max_allocations = 0, on_limit = "report")]
    async fn limited() -> Vec<u8> {
        vec![7]
    }
    assert_eq!(limited().await, [7]);
}
