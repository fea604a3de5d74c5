// The module of one version of wgpu, on the backend that needs no GPU. `main.rs` includes it for each.

use std::fmt::Debug;
use std::hash::Hash;
use std::ops::Deref;

use memprof::manage::{Element, PoolStats, Purpose, Shape};
use tracked::{GpuBuffer, GpuError, GpuMemory, GpuPool, GpuView, PooledBuffer};
use tracked::{TrackedBuffer, TrackedDevice, TrackedQueue, TrackedTexture};
use wgpu::BufferUsages;

use crate::finish;
use crate::traits::Usual;

implement! {
    [GpuError]: [Usual + Clone + Eq + std::error::Error];
    [GpuMemory]: [Usual + Copy + Eq + Default];
    [PooledBuffer<u8>]: [Send + Sync + Unpin + Debug];
    [GpuBuffer<u8>, GpuView<u8>, GpuPool]: [Send + Sync + Unpin + Debug + Clone];
    [TrackedDevice, TrackedQueue]: [Send + Sync + Unpin + Debug + Clone];
    [TrackedBuffer, TrackedTexture]: [Send + Sync + Unpin + Debug + Clone + Eq + Hash];
    [TrackedDevice]: [Deref<Target = wgpu::Device> + AsRef<wgpu::Device>];
    [TrackedQueue]: [Deref<Target = wgpu::Queue> + AsRef<wgpu::Queue>];
    [TrackedBuffer]: [Deref<Target = wgpu::Buffer> + AsRef<wgpu::Buffer>];
    [TrackedTexture]: [Deref<Target = wgpu::Texture> + AsRef<wgpu::Texture>];
    [GpuBuffer<u8>]: [Deref<Target = GpuView<u8>>];
}

const COPIES: BufferUsages = BufferUsages::COPY_SRC.union(BufferUsages::COPY_DST);
const BUFFER: wgpu::BufferDescriptor<'_> = wgpu::BufferDescriptor {
    label: Some("buffer"),
    size: 1024,
    usage: COPIES,
    mapped_at_creation: false,
};

pub fn run() {
    let (device, queue) = wgpu::Device::noop(&Default::default());
    tracked::watch(&device);
    let device = TrackedDevice::new(device);
    let queue: TrackedQueue = device.track_queue(queue);
    assert_eq!(device.domain(), Some("gpu:0"));
    resources(&device, &queue);
    typed(&device, &queue).unwrap();
    pool(&device, &queue).unwrap();
    let _: fn(wgpu::Instance) -> wgpu::Instance = tracked::track_instance;
}

fn resources(device: &TrackedDevice, queue: &TrackedQueue) {
    let filled = wgpu::util::BufferInitDescriptor {
        label: None,
        contents: &[1; 1024],
        usage: COPIES,
    };
    let buffers: [TrackedBuffer; 3] = [
        device.create_buffer(&BUFFER),
        device.create_buffer_init(&filled),
        device.adopt_buffer(wgpu::Device::create_buffer(device, &BUFFER)),
    ];
    let plain: wgpu::Device = device.to_plain();
    let _plain_buffer = plain.create_buffer(&BUFFER);

    let size = wgpu::Extent3d {
        width: 16,
        height: 1,
        depth_or_array_layers: 1,
    };
    let image = texture! {
        label: None,
        size,
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format: wgpu::TextureFormat::Rgba8Unorm,
        usage: wgpu::TextureUsages::COPY_SRC
            | wgpu::TextureUsages::COPY_DST
            | wgpu::TextureUsages::TEXTURE_BINDING,
        view_formats: &[],
    };
    let textures: [TrackedTexture; 3] = [
        device.create_texture(&image),
        device.create_texture_with_data(queue, &image, Default::default(), &[1; 64]),
        device.adopt_texture(wgpu::Device::create_texture(device, &image)),
    ];
    let _: wgpu::TextureView = textures[0].create_view(&Default::default());
    buffers[0].tag(Purpose::CACHE, Shape::new([256], Element::F32));
    textures[0].tag(Purpose::CACHE, None);

    let memory: GpuMemory = device.memory().unwrap();
    assert_eq!([memory.live_bytes, memory.retained_bytes], [4 * 1024 + 3 * 64, 0_u64]);
    let unknown_here = [
        memory.allocated_bytes,
        memory.staging_bytes,
        memory.reserved_bytes,
        memory.driver_usage_bytes,
        memory.driver_budget_bytes,
    ];
    assert_eq!(unknown_here, [None::<u64>; 5]);

    let [from, to, _] = textures.each_ref().map(|it| it.as_image_copy());
    let texels = wgpu::TexelCopyBufferInfo {
        buffer: &buffers[0],
        layout: Default::default(),
    };
    queue.write_buffer(&buffers[0], 0, &[1; 4]);
    let staged = queue.write_buffer_with(&buffers[0], 0, wgpu::BufferSize::new(4).unwrap());
    drop::<wgpu::QueueWriteBufferView>(staged.unwrap());
    queue.write_texture(from, &[1; 64], texels.layout, size);
    let mut encoder = device.create_command_encoder(&Default::default());
    queue.copy_buffer_to_buffer(&mut encoder, &buffers[0], 0, &buffers[1], 0, 4);
    queue.copy_buffer_to_buffer(&mut encoder, &buffers[0], 0, &buffers[1], 0, None);
    queue.copy_texture_to_buffer(&mut encoder, from, texels, size);
    queue.copy_buffer_to_texture(&mut encoder, texels, to, size);
    queue.copy_texture_to_texture(&mut encoder, from, to, size);
    let _: Submission = queue.submit([encoder.finish()]);
    let _: wgpu::PollStatus = device.poll(wgpu::PollType::wait_indefinitely()).unwrap();

    let layout = device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
        label: None,
        entries: &[],
    });
    let _: wgpu::BindGroup = device.create_bind_group(&wgpu::BindGroupDescriptor {
        label: None,
        layout: &layout,
        entries: &[],
    });
    buffers[0].destroy();
    textures[0].destroy();
    assert_eq!(device.memory().unwrap().live_bytes, 3 * 1024 + 2 * 64);
}

fn typed(device: &TrackedDevice, queue: &TrackedQueue) -> Result<(), GpuError> {
    let numbers = GpuBuffer::from_slice(device, "numbers", &[1_u32, 2, 3], BufferUsages::STORAGE)?;
    let tail: GpuView<u32> = numbers.view(1..)?;
    tail.write(queue, 1, &[7])?;
    assert_eq!((tail.len(), tail.is_empty(), tail.read(queue)?), (2, false, vec![2, 7]));
    let copy: GpuBuffer<u32> = numbers.copy_to_device(queue, device)?;
    assert_eq!(finish(copy.read_async(queue))?, [1, 2, 7]);
    assert!(matches!(numbers.as_binding(), Some(wgpu::BindingResource::Buffer(_))));
    let buffer: &TrackedBuffer = numbers.buffer();
    assert_eq!(buffer.size(), 12);
    assert_eq!(GpuBuffer::<u8>::host_visible(device, "visible", 4)?.len(), 4);
    let bare = wgpu::Device::create_buffer(device, &BUFFER);
    assert_eq!(GpuBuffer::<f32>::adopt(device, bare, 256)?.len(), 256);

    let too_large = GpuBuffer::<u32>::zeroed(device, "huge", usize::MAX, COPIES);
    assert!(matches!(
        too_large,
        Err(GpuError::TooLarge { len: usize::MAX, element_bytes: 4_usize, limit_bytes: 1_u64.., .. })
    ));
    assert!(matches!(
        numbers.view(2..9),
        Err(GpuError::OutOfRange { start: 2_u128, end: 9_u128, len: 3_usize, .. })
    ));
    for error in [
        GpuError::MissingUsage("COPY_SRC"),
        GpuError::WrongDevice,
        GpuError::Busy,
        GpuError::OutOfMemory,
        GpuError::Wgpu(String::from("its words")),
    ] {
        assert!(!error.to_string().is_empty());
    }
    Ok(())
}

fn pool(device: &TrackedDevice, queue: &TrackedQueue) -> Result<(), GpuError> {
    let pool = GpuPool::new(device, queue, "frames", 1 << 20);
    let frame: PooledBuffer<u32> = pool.take(2, BufferUsages::STORAGE)?;
    frame.tag(Purpose::ACTIVATIONS, None);
    frame.write(queue, 0, &[5, 6])?;
    assert_eq!((frame.len(), frame.is_empty(), frame.read(queue)?), (2, false, vec![5, 6]));
    let zeroed = pool.take_zeroed::<u32>(2, BufferUsages::STORAGE)?;
    assert_eq!(finish(zeroed.read_async(queue))?, [0, 0]);
    let encoder = device.create_command_encoder(&Default::default());
    let buffer: &wgpu::Buffer = frame.buffer(&encoder);
    assert!(buffer.size() >= 8 && frame.as_binding(&encoder).is_some());
    pool.trim(0);
    let PoolStats { hits, misses, .. } = pool.stats();
    assert_eq!((hits, misses), (0, 2));
    Ok(())
}
