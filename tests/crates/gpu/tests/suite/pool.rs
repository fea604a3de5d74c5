//! The pool of GPU buffers, and tags.

use super::rig::{MIB, Rig, find, number, rows};
use crate::tracked::{GpuError, GpuPool, PooledBuffer};
use crate::wgpu::{self, BufferUsages};
use memprof::manage::{Element, Planner, Purpose, Shape};
use serde_json::Value;

const STORAGE: BufferUsages = BufferUsages::STORAGE;

fn pool(rig: &Rig, cap_bytes: u64) -> GpuPool {
    GpuPool::new(&rig.device, &rig.queue, "pooled", cap_bytes)
}

/// Records a copy of `values`, by way of a pooled buffer that is dropped before it is submitted.
fn copy(rig: &Rig, pool: &GpuPool, values: &[u32]) -> (wgpu::CommandBuffer, PooledBuffer<u32>) {
    let source = pool.take(values.len(), STORAGE).unwrap();
    let target = pool.take(values.len(), BufferUsages::MAP_READ).unwrap();
    source.write(&rig.queue, 0, values).unwrap();
    let mut encoder = rig.device.create_command_encoder(&Default::default());
    let (from, to) = (source.buffer(&encoder), target.buffer(&encoder));
    encoder.copy_buffer_to_buffer(from, 0, to, 0, size_of_val(values) as u64);
    (encoder.finish(), target)
}

#[test]
fn a_buffer_that_an_encoder_still_has_is_not_handed_out() {
    let Some(rig) = Rig::vulkan() else { return };
    let pool = pool(&rig, MIB);
    let (early, early_result) = copy(&rig, &pool, &[1; 64]);
    // Other work runs to its end in between.
    rig.finish();
    let (late, late_result) = copy(&rig, &pool, &[2; 64]);
    rig.queue.submit([late, early]);
    assert_eq!(early_result.read(&rig.queue).unwrap(), [1; 64]);
    assert_eq!(late_result.read(&rig.queue).unwrap(), [2; 64]);
    assert_eq!(pool.stats().hits, 0);

    rig.finish();
    assert_eq!(
        pool.take_zeroed::<u32>(60, STORAGE)
            .unwrap()
            .read(&rig.queue)
            .unwrap(),
        [0; 60]
    );
    assert_eq!(pool.stats().hits, 1);
    // An encoder that is never submitted lets go too.
    drop(copy(&rig, &pool, &[3; 64]));
    assert_eq!(pool.stats().idle_bytes, 3 * 256);
}

#[test]
fn a_cancelled_read_does_not_end_the_next_holders_early() {
    const LEN: usize = 1 << 20;
    let Some(rig) = Rig::vulkan() else { return };
    let pool = pool(&rig, 64 * MIB);
    for round in 1..10 {
        let cancelled = pool
            .take_zeroed::<u32>(LEN, BufferUsages::MAP_READ)
            .unwrap();
        let mut context = std::task::Context::from_waker(std::task::Waker::noop());
        _ = std::pin::pin!(cancelled.read_async(&rig.queue)).poll(&mut context);
        drop(cancelled);
        let (commands, result) = copy(&rig, &pool, &vec![round; LEN]);
        rig.queue.submit([commands]);
        let values = pollster::block_on(result.read_async(&rig.queue)).unwrap();
        assert!(values.iter().all(|&value| value == round));
    }
}

#[test]
fn threads_get_their_own_data_back_and_never_pass_the_cap() {
    const CAP: u64 = 4096;
    let Some(rig) = Rig::vulkan() else { return };
    let (rig, pool) = (&rig, &pool(&rig, CAP));
    let work = |seed: u64| {
        let (mut random, mut recorded) = (fastrand::Rng::with_seed(seed), Vec::new());
        for _ in 0..150 {
            let values = vec![random.u32(..); random.usize(1..160)];
            recorded.push((copy(rig, pool, &values), values));
            while !recorded.is_empty() && random.u8(..5) < 3 {
                let ((commands, result), values) =
                    recorded.swap_remove(random.usize(..recorded.len()));
                rig.queue.submit([commands]);
                assert_eq!(result.read(&rig.queue).unwrap(), values);
            }
        }
    };
    std::thread::scope(|threads| (0..3).for_each(|seed| _ = threads.spawn(move || work(seed))));
    rig.finish();
    let stats = pool.stats();
    assert!(
        stats.hits > 100 && stats.most_idle_bytes <= CAP,
        "{stats:?}"
    );
    assert_eq!(rig.live_and_retained(), (stats.idle_bytes, 0));
    pool.trim(0);
    assert_eq!(rig.live_and_retained(), (0, 0));
}

#[inline(never)]
fn second_holder(pool: &GpuPool) -> PooledBuffer<f32> {
    let buffer = pool.take(1 << 18, STORAGE).unwrap();
    buffer.tag(Purpose::ACTIVATIONS, Shape::new([512, 512], Element::F32));
    buffer
}

#[test]
fn a_pooled_buffer_is_charged_to_its_holder_and_its_purpose() {
    let rig = Rig::noop();
    let pool = pool(&rig, 8 * MIB);
    drop([(); 3].map(|()| pool.take::<u8>(1 << 20, STORAGE).unwrap()));
    let _held = second_holder(&pool);
    let report: Value = serde_json::from_str(&memprof::snapshot().report_json().unwrap()).unwrap();
    let ours = |table: &str| {
        let rows = rows(&report[table]).iter();
        rows.filter(|row| row["domain"] == rig.device.domain().unwrap())
            .cloned()
            .collect::<Value>()
    };
    let sites = ours("sites");
    let holder = rows(&sites)
        .iter()
        .find(|it| it["function"].as_str().unwrap().ends_with("second_holder"));
    assert_eq!(
        [
            &holder.unwrap()["live_bytes"],
            &holder.unwrap()["allocations"]
        ],
        [MIB, 0]
    );
    assert_eq!(
        find(&ours("purposes"), "purpose", "activations")["live_bytes"],
        MIB
    );
    assert_eq!(
        find(&ours("purposes"), "purpose", "pool")["live_bytes"],
        2 * MIB
    );
    assert_eq!(number(&ours("pools")[0]["idle_bytes"]), 2 * MIB);
}

#[test]
fn odd_requests_are_errors_or_work() {
    let Some(rig) = Rig::vulkan() else { return };
    let pool = pool(&rig, MIB);
    assert!(matches!(
        pool.take::<u64>(usize::MAX, STORAGE),
        Err(GpuError::TooLarge { .. })
    ));
    assert!(matches!(
        pool.take::<u8>(4, STORAGE | BufferUsages::MAP_READ),
        Err(GpuError::Wgpu(_))
    ));
    assert!(
        pool.take::<u8>(0, STORAGE)
            .unwrap()
            .read(&rig.queue)
            .unwrap()
            .is_empty()
    );
    let crossed = GpuPool::new(&rig.device, &Rig::noop().queue, "crossed", MIB);
    assert_eq!(
        crossed.take::<u8>(4, STORAGE).unwrap_err(),
        GpuError::WrongDevice
    );

    // A buffer that was left mapped serves the next holder.
    let readable = pool.take::<u8>(8, BufferUsages::MAP_READ).unwrap();
    let encoder = rig.device.create_command_encoder(&Default::default());
    readable
        .buffer(&encoder)
        .map_async(wgpu::MapMode::Read, .., |_| {});
    rig.finish();
    drop((readable, encoder));
    assert_eq!(
        pool.take::<u8>(8, BufferUsages::MAP_READ)
            .unwrap()
            .read(&rig.queue)
            .unwrap(),
        [0; 8]
    );
    assert_eq!(pool.stats().hits, 1);
}

#[test]
fn a_batch_is_planned_for_the_gpu() {
    let Some(rig) = Rig::vulkan() else { return };
    let batch = |size: usize| {
        let buffer = rig.buffer("batch", size as u64 * MIB);
        // Its release is only seen by a sweep.
        let group = rig.bind(&buffer);
        drop((buffer, group));
    };
    let plan = Planner::new(rig.device.domain().unwrap(), 50 * MIB).plan(100, batch);
    assert_eq!(plan.unwrap().size(), 45);
}
