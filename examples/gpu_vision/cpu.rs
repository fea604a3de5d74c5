//! The pipeline on the CPU: the check of the GPU's results, and their stand-in.

use crate::images::Batch;
use crate::operation::{OPERATIONS, Operation};

pub fn process(batch: &Batch) -> Batch {
    let mut batch = batch.clone();
    for operation in &OPERATIONS {
        let _scope = memprof::scope(format!("{} on the CPU", operation.name));
        batch.pixels = apply(operation, &batch);
    }
    batch
}

fn apply(operation: &Operation, batch: &Batch) -> Vec<f32> {
    let (width, height, radius) = (batch.width, batch.height, operation.radius());
    let side = 2 * radius + 1;
    let pixel = |at: usize| {
        let image = &batch.pixels[at - at % (width * height)..];
        let (x, y) = (at % width, at / width % height);
        let (mut straight, mut transposed) = (0.0_f32, 0.0);
        for (row, column) in (0..side * side).map(|at| (at / side, at % side)) {
            let x = (x + column).saturating_sub(radius).min(width - 1);
            let y = (y + row).saturating_sub(radius).min(height - 1);
            straight += image[y * width + x] * operation.weights[row * side + column];
            transposed += image[y * width + x] * operation.weights[column * side + row];
        }
        if operation.is_gradient {
            straight.hypot(transposed)
        } else {
            straight
        }
    };
    (0..batch.pixels.len()).map(pixel).collect()
}
