//! How large a batch fits my budget, and what would a narrower cache save?
//!
//!     cargo run --release --example batch_budget -- [BUDGET] [f32|f16|int8]
//!
//! An image pipeline on `ndarray`. Its cache of features takes a known part of the budget, and the
//! batch size is measured to fill the rest.

use std::error::Error;
use std::process::ExitCode;

use memprof::manage::{Allocation, Backing, Domain, Element, Planner, Purpose, Shape};
use ndarray::{Array3, ArrayView3, s};

#[global_allocator]
static ALLOC: memprof::Allocator = memprof::Allocator::system();

const IMAGES: usize = 400;
const SIDE: usize = 66;
/// The side of an image's features: two are lost at the edges, and then it is halved.
const FEATURES: usize = (SIDE - 2) / 2;

fn main() -> ExitCode {
    match run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("batch_budget: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1);
    let budget = arguments.next().unwrap_or("8 MiB".into());
    let budget = parse_size::parse_size(&budget)
        .map_err(|_| format!("{budget:?} is no size, such as 8MiB"))?;
    let mut cache = Cache::new(arguments.next().as_deref().unwrap_or("f32"))?;

    let live_bytes = memprof::totals()
        .ok_or("planning needs memprof to be on")?
        .live_bytes;
    let left = budget
        .checked_sub(live_bytes)
        .ok_or(format!("the cache alone needs {live_bytes} bytes"))?;
    let plan = Planner::new("host", left).plan(IMAGES, |size| drop(features(0, size)))?;

    for first in (0..IMAGES).step_by(plan.size()) {
        cache.store(
            first,
            features(first, plan.size().min(IMAGES - first)).view(),
        );
    }
    let peak = memprof::totals().map_or(0, |totals| totals.peak_bytes);
    println!("batches of {} images", plan.size());
    println!(
        "peak: {peak} of {budget} bytes ({}%), planning included",
        peak * 100 / budget
    );
    println!("mean feature: {:.4}", cache.mean());
    Ok(())
}

/// Edge strengths from 0 to 1, at half the size, for `count` images from number `first` on.
#[memprof::track_mem(purpose = "activations")]
fn features(first: usize, count: usize) -> Array3<f32> {
    let images = load(first, count);
    let across =
        &images.slice(s![.., 1..SIDE - 1, 2..]) - &images.slice(s![.., 1..SIDE - 1, ..SIDE - 2]);
    let down =
        &images.slice(s![.., 2.., 1..SIDE - 1]) - &images.slice(s![.., ..SIDE - 2, 1..SIDE - 1]);
    let edges = (across.abs() + down.abs()) / 2.0;
    let corner = |y: usize, x: usize| edges.slice(s![.., y..;2, x..;2]);
    (&corner(0, 0) + &corner(0, 1) + corner(1, 0) + corner(1, 1)) / 4.0
}

#[memprof::track_mem(purpose = "input")]
fn load(first: usize, count: usize) -> Array3<f32> {
    Array3::from_shape_fn((count, SIDE, SIDE), |(image, y, x)| {
        ((x ^ y) * (first + image + 1) % 256) as f32 / 255.0
    })
}

/// The features of every image.
struct Cache {
    values: Values,
    /// Tells the report its shape and element type. The bytes are the heap's, and count once.
    tensor: Allocation,
}

enum Values {
    F32(Array3<f32>),
    F16(Array3<half::f16>),
    /// In 127ths.
    Int8(Array3<i8>),
}

impl Cache {
    #[memprof::track_mem(purpose = "cache")]
    fn new(precision: &str) -> Result<Self, Box<dyn Error>> {
        let dimensions = [IMAGES, FEATURES, FEATURES];
        let (values, element) = match precision {
            "f32" => (Values::F32(Array3::default(dimensions)), Element::F32),
            "f16" => (Values::F16(Array3::default(dimensions)), Element::F16),
            "int8" => (Values::Int8(Array3::default(dimensions)), Element::I8),
            _ => return Err(format!("{precision:?} is not f32, f16 or int8").into()),
        };
        let shape = Shape::new(dimensions, element);
        let mut tensor = Domain::declare("tensors", Backing::Heap)?.record(shape.bytes()?);
        tensor.tag(Purpose::CACHE, shape);
        Ok(Self { values, tensor })
    }

    fn store(&mut self, first: usize, batch: ArrayView3<'_, f32>) {
        let count = batch.dim().0;
        let rows = s![first..first + count, .., ..];
        match &mut self.values {
            Values::F32(all) => all.slice_mut(rows).assign(&batch),
            Values::F16(all) => all
                .slice_mut(rows)
                .zip_mut_with(&batch, |to, &from| *to = half::f16::from_f32(from)),
            Values::Int8(all) => all
                .slice_mut(rows)
                .zip_mut_with(&batch, |to, &from| *to = (from * 127.0).round() as i8),
        }
        self.tensor
            .note_write(self.tensor.bytes() / IMAGES as u64 * count as u64);
    }

    fn mean(&self) -> f64 {
        self.tensor.note_read(self.tensor.bytes());
        let sum: f64 = match &self.values {
            Values::F32(all) => all.iter().map(|&it| f64::from(it)).sum(),
            Values::F16(all) => all.iter().map(|it| it.to_f64()).sum(),
            Values::Int8(all) => all.iter().map(|&it| f64::from(it) / 127.0).sum(),
        };
        sum / (IMAGES * FEATURES * FEATURES) as f64
    }
}
