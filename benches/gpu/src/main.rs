//! Measures what tracking adds to making and dropping a buffer, against plain wgpu.
//!
//!     cargo run --release -p gpu-overhead

use std::hint::black_box;
use std::time::{Duration, Instant};

#[global_allocator]
static ALLOC: memprof::Allocator = memprof::Allocator::system().no_report();

/// How long each row is measured for.
const DURATION: Duration = Duration::from_secs(5);
/// About how long one contestant's turn lasts.
const TURN: Duration = Duration::from_micros(500);

/// Prints the rows of one version of wgpu.
macro_rules! rows {
    ($version:literal, $wgpu:ident, $tracked:ident) => {{
        use memprof::$tracked::TrackedDevice;
        let instance = $wgpu::Instance::default();
        let adapter = pollster::block_on(instance.request_adapter(&Default::default()))?;
        let descriptor = $wgpu::BufferDescriptor {
            label: Some("benchmark"),
            size: 4096,
            usage: $wgpu::BufferUsages::STORAGE,
            mapped_at_creation: false,
        };
        for live in [0, 10_000] {
            // All take turns on one device, so that they meet the same state of wgpu's tables.
            let (device, _queue) = pollster::block_on(adapter.request_device(&Default::default()))?;
            let tracked = TrackedDevice::new(device.clone());
            let plain = tracked.to_plain();
            let held: Vec<_> = (0..live)
                .map(|_| tracked.create_buffer(&descriptor))
                .collect();
            let alone = || drop(black_box(device.create_buffer(&descriptor)));
            let wrapped = compare(&alone, &|| {
                drop(black_box(tracked.create_buffer(&descriptor)))
            });
            // wgpu 31 scans the buffers of the `Device` value that made the one that drops.
            let opted_in = (live == 0 || $version == 30).then(|| {
                compare(&alone, &|| {
                    drop(black_box(plain.create_buffer(&descriptor)))
                })
            });
            let name = adapter.get_info().name;
            let opted_in = opted_in.map_or("-".into(), |it| it.added());
            println!(
                "| {name} | {} | {live} | {:.2} | {} | {opted_in} |",
                $version,
                wrapped.baseline,
                wrapped.added()
            );
            drop(held);
        }
    }};
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("Microseconds to make and drop one buffer: the median of paired, alternating turns,");
    println!("± two standard errors. The allocator is installed for plain wgpu too.\n");
    println!(
        "| adapter | wgpu | live buffers | plain wgpu | `TrackedDevice` adds | `to_plain` adds |"
    );
    println!("|---|--:|--:|--:|--:|--:|");
    rows!(30, wgpu30, wgpu_30);
    rows!(31, wgpu31, wgpu_31);
    Ok(())
}

/// Microseconds for one run.
struct Comparison {
    baseline: f64,
    difference: f64,
    error: f64,
}

impl Comparison {
    fn added(&self) -> String {
        format!("{:.2} ± {:.2}", self.difference, self.error)
    }
}

fn compare(baseline: &dyn Fn(), contestant: &dyn Fn()) -> Comparison {
    time(contestant, 100);
    let runs = (TURN.as_secs_f64() * 1e6 / time(baseline, 100)).ceil() as u32;
    let (mut baselines, mut differences) = (Vec::new(), Vec::new());
    let start = Instant::now();
    while start.elapsed() < DURATION {
        let [a, b, c, d] =
            [baseline, contestant, contestant, baseline].map(|work| time(work, runs));
        baselines.push((a + d) / 2.0);
        differences.push((b + c - a - d) / 2.0);
    }
    baselines.sort_by(f64::total_cmp);
    differences.sort_by(f64::total_cmp);
    // The rank of a median has a standard error of half the root of the count.
    let (middle, reach) = (differences.len() / 2, differences.len().isqrt());
    let (low, high) = (
        middle.saturating_sub(reach),
        (middle + reach).min(differences.len() - 1),
    );
    Comparison {
        baseline: baselines[middle],
        difference: differences[middle],
        error: (differences[high] - differences[low]) / 2.0,
    }
}

fn time(work: &dyn Fn(), runs: u32) -> f64 {
    let start = Instant::now();
    (0..runs).for_each(|_| work());
    start.elapsed().as_secs_f64() * 1e6 / f64::from(runs)
}
