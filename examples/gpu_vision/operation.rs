//! The steps of the pipeline, for the CPU and the GPU alike.

/// One pass over a batch. Pixels past an image's edge repeat the edge.
pub struct Operation {
    pub name: &'static str,
    /// A square of weights, row by row.
    pub weights: &'static [f32],
    /// Whether the weights are also applied transposed, and the two sums joined to a magnitude.
    pub is_gradient: bool,
}

impl Operation {
    pub fn radius(&self) -> usize {
        self.weights.len().isqrt() / 2
    }
}

const GAUSSIAN: [f32; 25] = {
    let (row, mut weights, mut at) = ([1.0, 4.0, 6.0, 4.0, 1.0], [0.0; 25], 0);
    while at < 25 {
        weights[at] = row[at / 5] * row[at % 5] / 256.0;
        at += 1;
    }
    weights
};

pub const OPERATIONS: [Operation; 3] = [
    Operation {
        name: "convolution",
        weights: &[0.0, -0.5, 0.0, -0.5, 3.0, -0.5, 0.0, -0.5, 0.0],
        is_gradient: false,
    },
    Operation {
        name: "blur",
        weights: &GAUSSIAN,
        is_gradient: false,
    },
    Operation {
        name: "sobel",
        weights: &[-1.0, 0.0, 1.0, -2.0, 0.0, 2.0, -1.0, 0.0, 1.0],
        is_gradient: true,
    },
];
