//! The pipeline on the GPU.

use std::error::Error;
use std::time::Duration;

use memprof::manage::Purpose;
use memprof::wgpu_30::{GpuBuffer, GpuError, GpuPool, PooledBuffer, TrackedDevice, TrackedQueue};
use wgpu::BufferUsages;
use wgpu30 as wgpu;

use crate::images::Batch;
use crate::operation::{OPERATIONS, Operation};

/// One before and one after each operation.
const TIMESTAMPS: usize = 2 * OPERATIONS.len();

pub struct Gpu {
    device: TrackedDevice,
    queue: TrackedQueue,
    pool: GpuPool,
    size: GpuBuffer<u32>,
    stages: Vec<(wgpu::ComputePipeline, GpuBuffer<f32>)>,
    clock: Option<Clock>,
}

struct Clock {
    queries: wgpu::QuerySet,
    resolved: GpuBuffer<u64>,
    readable: GpuBuffer<u64>,
    ticks: [u64; OPERATIONS.len()],
}

impl Gpu {
    /// `None` if there is no adapter.
    pub fn open(with_pool: bool) -> Result<Option<Self>, Box<dyn Error>> {
        let options = wgpu::RequestAdapterOptions {
            power_preference: wgpu::PowerPreference::HighPerformance,
            ..Default::default()
        };
        let Ok(adapter) = pollster::block_on(wgpu::Instance::default().request_adapter(&options))
        else {
            return Ok(None);
        };
        println!("using {}", adapter.get_info().name);
        let (device, queue) =
            pollster::block_on(adapter.request_device(&wgpu::DeviceDescriptor {
                required_features: adapter.features() & wgpu::Features::TIMESTAMP_QUERY,
                ..Default::default()
            }))?;
        let device = TrackedDevice::new(device);
        let queue = device.track_queue(queue);
        let shader = device.create_shader_module(wgpu::include_wgsl!("filters.wgsl"));
        let has_clock = device.features().contains(wgpu::Features::TIMESTAMP_QUERY);
        Ok(Some(Self {
            // A pool that may keep nothing makes every buffer anew.
            pool: GpuPool::new(
                &device,
                &queue,
                "pixels",
                if with_pool { 1 << 30 } else { 0 },
            ),
            size: GpuBuffer::zeroed(&device, "size", 2, BufferUsages::STORAGE)?,
            stages: OPERATIONS
                .iter()
                .map(|it| stage(&device, &shader, it))
                .collect::<Result<_, _>>()?,
            clock: has_clock.then(|| Clock::new(&device)).transpose()?,
            device,
            queue,
        }))
    }

    pub async fn process(&mut self, batch: &Batch) -> Result<Batch, GpuError> {
        let mut encoder = self.device.create_command_encoder(&Default::default());
        self.size
            .write(&self.queue, 0, &[batch.width as u32, batch.height as u32])?;
        let mut pixels = self.pool.take(batch.pixels.len(), BufferUsages::STORAGE)?;
        pixels.tag(Purpose::new("input"), batch.shape());
        pixels.write(&self.queue, 0, &batch.pixels)?;
        for step in 0..OPERATIONS.len() {
            pixels = self.apply(step, &mut encoder, &pixels, batch)?;
        }

        let readable = self
            .pool
            .take::<f32>(pixels.len(), BufferUsages::MAP_READ)?;
        readable.tag(Purpose::SCRATCH, batch.shape());
        let (from, to) = (pixels.buffer(&encoder), readable.buffer(&encoder));
        self.queue.copy_buffer_to_buffer(
            &mut encoder,
            from,
            0,
            to,
            0,
            size_of_val(&*batch.pixels) as u64,
        );
        if let Some(Clock {
            queries,
            resolved,
            readable,
            ..
        }) = &self.clock
        {
            encoder.resolve_query_set(queries, 0..TIMESTAMPS as u32, resolved.buffer(), 0);
            encoder.copy_buffer_to_buffer(resolved.buffer(), 0, readable.buffer(), 0, None);
        }
        self.queue.submit([encoder.finish()]);

        let pixels = readable.read_async(&self.queue).await?;
        if let Some(clock) = &mut self.clock {
            let stamps = clock.readable.read_async(&self.queue).await?;
            for (ticks, pair) in clock.ticks.iter_mut().zip(stamps.chunks(2)) {
                *ticks += pair[1].saturating_sub(pair[0]);
            }
        }
        Ok(Batch { pixels, ..*batch })
    }

    /// Records one operation. Its scope has the buffer that it makes, and the time to record it.
    fn apply(
        &self,
        step: usize,
        encoder: &mut wgpu::CommandEncoder,
        source: &PooledBuffer<f32>,
        batch: &Batch,
    ) -> Result<PooledBuffer<f32>, GpuError> {
        let _scope = memprof::scope(OPERATIONS[step].name);
        let result = self.pool.take(source.len(), BufferUsages::STORAGE)?;
        result.tag(Purpose::INTERMEDIATE, batch.shape());
        let (pipeline, weights) = &self.stages[step];
        let resources = [
            self.size.as_binding(),
            weights.as_binding(),
            source.as_binding(encoder),
            result.as_binding(encoder),
        ];
        let entry = |(binding, resource)| wgpu::BindGroupEntry { binding, resource };
        let bindings = self.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &pipeline.get_bind_group_layout(0),
            entries: &(0..)
                .zip(resources.into_iter().flatten())
                .map(entry)
                .collect::<Vec<_>>(),
        });
        let mut pass = encoder.begin_compute_pass(&wgpu::ComputePassDescriptor {
            label: Some(OPERATIONS[step].name),
            timestamp_writes: self
                .clock
                .as_ref()
                .map(|clock| wgpu::ComputePassTimestampWrites {
                    query_set: &clock.queries,
                    beginning_of_pass_write_index: Some(2 * step as u32),
                    end_of_pass_write_index: Some(2 * step as u32 + 1),
                }),
        });
        pass.set_pipeline(pipeline);
        pass.set_bind_group(0, &bindings, &[]);
        let [x, y] = [batch.width, batch.height].map(|side| side.div_ceil(8) as u32);
        pass.dispatch_workgroups(x, y, batch.count() as u32);
        Ok(result)
    }

    /// The GPU's time in each operation so far, where it has timestamp queries.
    pub fn times(&self) -> [Option<Duration>; OPERATIONS.len()] {
        let seconds_per_tick = f64::from(self.queue.get_timestamp_period()) / 1e9;
        std::array::from_fn(|step| {
            let ticks = self.clock.as_ref()?.ticks[step];
            Some(Duration::from_secs_f64(ticks as f64 * seconds_per_tick))
        })
    }
}

fn stage(
    device: &TrackedDevice,
    shader: &wgpu::ShaderModule,
    operation: &Operation,
) -> Result<(wgpu::ComputePipeline, GpuBuffer<f32>), GpuError> {
    let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label: Some(operation.name),
        layout: None,
        module: shader,
        entry_point: Some(if operation.is_gradient {
            "gradient"
        } else {
            "convolve"
        }),
        compilation_options: wgpu::PipelineCompilationOptions {
            constants: &[("radius", operation.radius() as f64)],
            ..Default::default()
        },
        cache: None,
    });
    let weights = GpuBuffer::from_slice(
        device,
        operation.name,
        operation.weights,
        BufferUsages::STORAGE,
    )?;
    weights.buffer().tag(Purpose::PARAMETERS, None);
    Ok((pipeline, weights))
}

impl Clock {
    fn new(device: &TrackedDevice) -> Result<Self, GpuError> {
        Ok(Self {
            queries: device.create_query_set(&wgpu::QuerySetDescriptor {
                label: None,
                ty: wgpu::QueryType::Timestamp,
                count: TIMESTAMPS as u32,
            }),
            resolved: GpuBuffer::zeroed(
                device,
                "timestamps",
                TIMESTAMPS,
                BufferUsages::QUERY_RESOLVE,
            )?,
            readable: GpuBuffer::host_visible(device, "timestamps", TIMESTAMPS)?,
            ticks: Default::default(),
        })
    }
}
