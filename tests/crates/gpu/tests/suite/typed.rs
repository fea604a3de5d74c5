//! `GpuBuffer<T>`.

use std::future::Future;
use std::task::{Context, Waker};

use super::rig::{self, Rig, number};
use crate::tracked::{GpuBuffer, GpuError};
use crate::wgpu::{self, BufferUsages};

const STORAGE: BufferUsages = BufferUsages::STORAGE;

#[test]
fn reads_and_writes_of_any_range_agree_with_a_vec() {
    let Some(Rig { device, queue }) = Rig::vulkan() else {
        return;
    };
    let mut random = fastrand::Rng::with_seed(3);
    let element = |random: &mut fastrand::Rng| [(); 3].map(|()| random.u8(..));
    for len in [0, 1, 2, 3, 5, 41] {
        let mut model: Vec<[u8; 3]> = (0..len).map(|_| element(&mut random)).collect();
        let buffer = GpuBuffer::from_slice(&device, "pixels", &model, STORAGE).unwrap();
        for step in 0..30 {
            let start = random.usize(..=len);
            let range = start..random.usize(start..=len);
            let view = buffer.view(start..).unwrap().view(..range.len()).unwrap();
            match step % 3 {
                0 => assert_eq!(view.read(&queue).unwrap(), model[range]),
                1 => assert_eq!(
                    pollster::block_on(view.read_async(&queue)).unwrap(),
                    model[range]
                ),
                _ => {
                    model[range.clone()].fill_with(|| element(&mut random));
                    buffer.write(&queue, start, &model[range]).unwrap();
                }
            }
        }
        assert_eq!(buffer.read(&queue).unwrap(), model);
    }
    let nothings = GpuBuffer::from_slice(&device, "nothings", &[(); 7], STORAGE).unwrap();
    assert_eq!(nothings.read(&queue).unwrap().len(), 7);
}

#[test]
fn clones_count_once_and_a_view_moves_only_its_range() {
    let Some(rig) = Rig::vulkan() else { return };
    let buffer = GpuBuffer::<f32>::zeroed(&rig.device, "field", 1 << 18, STORAGE).unwrap();
    let view = buffer.clone().view(1000..1010).unwrap();
    drop(buffer);
    assert_eq!(view.read(&rig.queue).unwrap(), [0.0; 10]);
    let report = rig.report();
    assert_eq!(number(&report.totals["peak_bytes"]), (1 << 20) + 40);
    assert_eq!(
        number(&report.resource("field")["traffic"]["read_back"]["bytes"]),
        40
    );
    assert_eq!(report.resource("read-back staging")["state"], "released");
    assert!(view.as_binding().is_some() && view.view(..0).unwrap().as_binding().is_none());
}

#[test]
fn a_host_visible_buffer_is_read_without_staging_even_after_a_cancelled_read() {
    let Some(rig) = Rig::vulkan() else { return };
    let buffer = GpuBuffer::<u16>::host_visible(&rig.device, "results", 9).unwrap();
    buffer.write(&rig.queue, 3, &[3, 4, 5, 6]).unwrap();
    fn sendable(future: impl Future + Send) -> impl Future {
        future
    }
    let _ = Box::pin(sendable(buffer.read_async(&rig.queue)))
        .as_mut()
        .poll(&mut Context::from_waker(Waker::noop()));
    assert_eq!(
        buffer.view(5..).unwrap().read(&rig.queue).unwrap(),
        [5, 6, 0, 0]
    );
    assert_eq!(number(&rig.report().totals["allocations"]), 1);
}

#[test]
fn a_copy_goes_to_another_device_and_its_domain() {
    let (Some(here), there) = (Rig::vulkan(), Rig::noop()) else {
        return;
    };
    let buffer = GpuBuffer::from_slice(&here.device, "weights", &[1u8, 2, 3], STORAGE).unwrap();
    let copy = buffer.copy_to_device(&here.queue, &there.device).unwrap();
    assert_eq!(copy.read(&there.queue).unwrap(), [1, 2, 3]);
    assert_eq!(copy.read(&here.queue), Err(GpuError::WrongDevice));
    assert_eq!(there.memory().live_bytes, 4);
}

#[test]
fn misuse_is_an_error() {
    let Rig { device, queue } = Rig::noop();
    for len in [usize::MAX, usize::MAX / 8, 1 << 40] {
        let error = GpuBuffer::<u64>::zeroed(&device, "huge", len, STORAGE).unwrap_err();
        assert!(matches!(error, GpuError::TooLarge { .. }), "{error}");
    }
    let buffer = GpuBuffer::<u32>::zeroed(&device, "small", 4, STORAGE).unwrap();
    let (three, two) = (3, 2);
    let out_of_range = [
        buffer.view(..5).err(),
        buffer.view(three..two).err(),
        buffer.view(..=usize::MAX).err(),
        buffer.write(&queue, usize::MAX, &[1]).err(),
        GpuBuffer::<u64>::adopt(&device, wgpu::Buffer::clone(buffer.buffer()), 3).err(),
    ];
    assert!(
        out_of_range
            .iter()
            .all(|error| matches!(error, Some(GpuError::OutOfRange { .. })))
    );
    let mixed = GpuBuffer::from_slice(&device, "mixed", &[1u32], STORAGE | BufferUsages::MAP_READ);
    assert!(matches!(mixed, Err(GpuError::Wgpu(_))));

    let closed = wgpu::BufferDescriptor {
        usage: STORAGE,
        ..rig::storage("closed", 8)
    };
    let closed =
        GpuBuffer::<u32>::adopt(&device, wgpu::Device::create_buffer(&device, &closed), 2).unwrap();
    assert_eq!(closed.read(&queue), Err(GpuError::MissingUsage("COPY_SRC")));
    buffer.buffer().destroy();
    assert!(matches!(buffer.read(&queue), Err(GpuError::Wgpu(_))));
    let orphan = GpuBuffer::<u32>::zeroed(&device, "orphan", 4, STORAGE).unwrap();
    device.destroy();
    assert!(orphan.read(&queue).is_err());
    assert!(GpuBuffer::from_slice(&device, "late", &[1u32], STORAGE).is_err());
}
