//! What does a pool save on a GPU? Batched convolution, Gaussian blur and Sobel, with and without.
//!
//!     cargo run --release --example gpu_vision --features gpu-examples -- [--no-pool] [--out FOLDER] [PNG...]
//!
//! With `--no-pool` the report advises a pool. With the pool, the same pixels take a few buffers.

mod cpu;
mod gpu;
mod images;
mod operation;

use std::error::Error;
use std::path::PathBuf;
use std::process::ExitCode;

use images::Batch;
use operation::OPERATIONS;

#[global_allocator]
static ALLOC: memprof::Allocator = memprof::Allocator::system();

/// How often the images go through the pipeline, as the frames of a video would.
const ROUNDS: usize = 30;
/// A GPU may fuse a multiplication and an addition, which rounds differently.
const TOLERANCE: f32 = 1e-3;

#[derive(Default)]
struct Options {
    no_pool: bool,
    out: Option<PathBuf>,
    files: Vec<PathBuf>,
}

fn main() -> ExitCode {
    match options().and_then(|options| run(&options)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("gpu_vision: {error}");
            ExitCode::FAILURE
        }
    }
}

fn options() -> Result<Options, Box<dyn Error>> {
    let (mut options, mut arguments) = (Options::default(), std::env::args_os().skip(1));
    while let Some(argument) = arguments.next() {
        match argument.to_str() {
            Some("--no-pool") => options.no_pool = true,
            Some("--out") => {
                options.out = Some(arguments.next().ok_or("--out needs a folder")?.into())
            }
            Some(flag) if flag.starts_with('-') => {
                return Err(format!(
                    "{flag:?} is unknown; give [--no-pool] [--out FOLDER] [PNG...]"
                )
                .into());
            }
            _ => options.files.push(argument.into()),
        }
    }
    Ok(options)
}

fn run(options: &Options) -> Result<(), Box<dyn Error>> {
    let batches = images::load(&options.files)?;
    let mut results: Vec<Batch> = batches.iter().map(cpu::process).collect();
    match gpu::Gpu::open(!options.no_pool)? {
        Some(gpu) => results = on_gpu(gpu, &batches, &results)?,
        None => println!("no GPU adapter was found: the CPU's results are used"),
    }
    println!("checksum of the pixels: {:08x}", images::checksum(&results));
    if let Some(folder) = &options.out {
        images::save(&results, folder)?;
    }
    Ok(())
}

fn on_gpu(
    mut gpu: gpu::Gpu,
    batches: &[Batch],
    expected: &[Batch],
) -> Result<Vec<Batch>, Box<dyn Error>> {
    let mut results = Vec::new();
    for _ in 0..ROUNDS {
        results.clear();
        for (batch, expected) in batches.iter().zip(expected) {
            let result = pollster::block_on(gpu.process(batch))?;
            let mut pairs = result.pixels.iter().zip(&expected.pixels);
            if let Some(at) =
                pairs.position(|(gpu, cpu)| !(0.0..=TOLERANCE).contains(&(gpu - cpu).abs()))
            {
                return Err(format!("pixel {at} is not what the CPU made of it").into());
            }
            results.push(result);
        }
    }
    println!("{ROUNDS} rounds agree with the CPU to within {TOLERANCE}");
    for (operation, time) in OPERATIONS.iter().zip(gpu.times()) {
        match time {
            Some(time) => println!("{}: {time:.2?} on the GPU in all", operation.name),
            None => println!(
                "{}: no GPU time, as the adapter has no timestamp queries",
                operation.name
            ),
        }
    }
    Ok(results)
}
