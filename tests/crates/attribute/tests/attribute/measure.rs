//! `measure` and its forms give exact figures for their own work.

use std::sync::Barrier;
use std::thread;

use memprof::{FutureExt as _, ScopeHandle, Usage, measure, measure_async, measure_process};
use memprof_runtime::domain;
use rayon::prelude::*;

use crate::support::{MIB, alone, block, churn, finish, pause};

fn figures(usage: &Usage) -> (u64, u64, u64, i64) {
    (
        usage.allocations,
        usage.allocated_bytes,
        usage.peak_bytes,
        usage.net_bytes,
    )
}

#[test]
fn known_sizes() {
    let (kept, usage) = measure(|| {
        churn(500);
        let _held = block(300);
        block(400)
    });
    assert_eq!(figures(&usage), (3, 1200, 700, 400));
    assert_eq!(figures(&measure(|| drop(kept)).1), (0, 0, 0, -400));
    assert_eq!(figures(&measure(|| ()).1), (0, 0, 0, 0));
}

#[test]
fn a_realloc_is_one_allocation_of_its_new_size() {
    let mut buffer = block(100);
    let (_, usage) = measure(|| buffer.reserve_exact(250));
    assert_eq!(figures(&usage), (1, 250, 150, 150));
}

#[test]
fn the_peak_rises_from_the_lowest_point() {
    let old = block(1000);
    let (_new, usage) = measure(|| {
        drop(old);
        block(600)
    });
    assert_eq!(figures(&usage), (1, 600, 600, -400));
}

#[test]
fn measurements_nest_and_do_not_see_each_other() {
    let (inner, outer) = measure(|| {
        let _held = block(10);
        let _guard = memprof::scope("a name seen first inside a measurement");
        let (_, inner) = measure(|| churn(200));
        churn(30);
        inner
    });
    assert_eq!(figures(&inner), (1, 200, 200, 0));
    assert_eq!(figures(&outer), (3, 240, 210, 0));
}

#[test]
fn parallel_measurements_are_each_exact() {
    let barrier = Barrier::new(8);
    thread::scope(|threads| {
        for bytes in 1..=8 {
            let barrier = &barrier;
            threads.spawn(move || {
                let (_, usage) = measure(|| {
                    barrier.wait();
                    (0..2000).for_each(|_| churn(bytes));
                    barrier.wait();
                });
                assert_eq!(figures(&usage), (2000, 2000 * bytes, bytes, 0));
            });
        }
    });
}

#[test]
fn a_handle_carries_a_measurement() {
    let (slot, barrier) = (std::sync::OnceLock::<ScopeHandle>::new(), Barrier::new(2));
    thread::scope(|threads| {
        threads.spawn(|| {
            barrier.wait();
            churn(MIB);
            slot.get().unwrap().run(|| churn(20));
            barrier.wait();
        });
        let (_, usage) = measure(|| {
            let _held = block(1);
            slot.set(ScopeHandle::current()).unwrap();
            barrier.wait();
            barrier.wait();
        });
        assert_eq!(figures(&usage), (2, 21, 21, 0));
    });
}

#[test]
fn futures() {
    let ((_, inner), outer) = finish(measure_async(async {
        let _held = block(5);
        pause().await;
        measure_async(async {
            pause().await;
            churn(60);
        })
        .await
    }));
    assert_eq!(figures(&inner), (1, 60, 60, 0));
    assert_eq!(figures(&outer), (2, 65, 65, 0));
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_carried_task_is_measured_and_another_is_not() {
    let (_, usage) = measure_async(async {
        tokio::spawn(async { churn(MIB) }.in_current_scope())
            .await
            .unwrap();
        tokio::spawn(async { churn(4 * MIB) }).await.unwrap();
    })
    .await;
    // The rest is the two tasks themselves.
    assert!(
        (MIB..MIB + 4096).contains(&usage.allocated_bytes),
        "{usage}"
    );
}

#[test]
fn the_whole_process() {
    alone("measure::the_whole_process", "exact", || {
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(3)
            .build()
            .unwrap();
        let fan_out = || pool.install(|| (0..64).into_par_iter().map(|_| block(MIB)).collect());
        let ((_held, this_thread), process) = measure_process(|| measure::<Vec<_>>(fan_out));
        assert!(this_thread.allocated_bytes < MIB, "{this_thread}");
        assert_eq!(
            [process.allocated_bytes / MIB, process.peak_bytes / MIB],
            [64; 2]
        );

        let runtime = tokio::runtime::Runtime::new().unwrap();
        let spawning = async { tokio::spawn(async { churn(MIB) }).await };
        let task = runtime.spawn(memprof::measure_process_async(spawning));
        assert_eq!(runtime.block_on(task).unwrap().1.allocated_bytes / MIB, 1);
    });
}

#[test]
fn domains() {
    let (_, usage) = measure(|| churn(64));
    assert_eq!(usage.domain("host").map(|host| host.peak_bytes), Some(64));
    assert_eq!(usage.domain("gpu:O"), None);

    let device = domain::declare("device").unwrap();
    let (_held, usage) = measure(|| {
        drop(domain::record(device, 500));
        domain::record(device, 200)
    });
    let used = usage.domain("device").unwrap();
    assert_eq!((used.allocations, used.allocated_bytes), (2, 700));
    assert_eq!((used.peak_bytes, used.net_bytes), (500, 200));
    assert_eq!(figures(&usage), (0, 0, 0, 0));
    assert!(
        usage
            .to_string()
            .ends_with("; device: 2 allocations, 700 bytes allocated, peak 500 bytes")
    );
    assert_eq!(
        measure(|| ())
            .1
            .domain("device")
            .map(|idle| idle.allocations),
        Some(0)
    );
}

#[test]
fn usage_displays_its_sites() {
    let (line, (_, usage)) = (line!(), measure(|| Box::new([0_u8; 2048])));
    let text = usage.to_string();
    assert!(
        text.starts_with("1 allocation, 2,048 bytes (2.00 KiB) allocated, peak 2,048"),
        "{text}"
    );
    assert!(text.contains(&format!("measure.rs:{line}")), "{text}");
}
