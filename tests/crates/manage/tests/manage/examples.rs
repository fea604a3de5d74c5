//! The examples `gpu_vision` and `batch_budget`.

use std::fs::File;
use std::io::BufReader;

use test_support::{Program, Report, Run, row, rows};

use crate::MIB;

const GPU_VISION: &str = env!("CARGO_BIN_EXE_gpu-vision");

fn line<'a>(run: &'a Run, start: &str) -> &'a str {
    run.stdout
        .lines()
        .find(|line| line.starts_with(start))
        .expect(&run.stdout)
}

#[test]
fn the_pool_that_the_report_advises_saves_allocations_and_changes_no_pixel() {
    let without = Program::new(GPU_VISION).arg("--no-pool").run().succeeded();
    if without.stdout.contains("no GPU adapter") {
        return test_support::skip("there is no Vulkan adapter, such as lavapipe");
    }
    let with = Program::new(GPU_VISION).run().succeeded();
    let (unpooled, pooled) = (without.report(), with.report());
    let advice = rows(&unpooled["findings"], "kind", "gpu-recreated");
    assert!(advice[0]["advice"].as_str().unwrap().contains("pool"));
    assert!(
        rows(&pooled["findings"], "domain", "gpu:0").is_empty(),
        "{}",
        pooled.text()
    );
    let allocations = |report: &Report| {
        row(&report["domains"], "name", "gpu:0")["allocations"]
            .as_u64()
            .unwrap()
    };
    assert!(
        allocations(&unpooled) >= 10 * allocations(&pooled),
        "{}",
        pooled.text()
    );
    assert_eq!(line(&with, "checksum"), line(&without, "checksum"));
    line(&with, "30 rounds agree with the CPU");
    for operation in ["convolution", "blur", "sobel"] {
        let scope = row(&unpooled["scopes"], "name", operation);
        assert_eq!(
            [&scope["calls"], &scope["domains"][0]["allocations"]],
            [30, 30]
        );
        line(&with, operation);
    }
}

#[test]
fn a_png_file_gets_its_edge_found_with_or_without_an_adapter() {
    let folder = tempfile::tempdir().unwrap();
    let input = folder.path().join("step.png");
    let mut encoder = png::Encoder::new(File::create(&input).unwrap(), 21, 5);
    encoder.set_color(png::ColorType::Rgb);
    let step = [[0; 30], [255; 30]]
        .concat()
        .into_iter()
        .chain([255; 3])
        .collect::<Vec<u8>>();
    encoder
        .write_header()
        .unwrap()
        .write_image_data(&step.repeat(5))
        .unwrap();
    for hides_drivers in [false, true] {
        let program = Program::new(GPU_VISION).with(|it| {
            it.envs(hides_drivers.then_some(("VK_DRIVER_FILES", "none.json")));
            it.arg("--out").arg(folder.path()).args([&input, &input])
        });
        let run = program.run().succeeded();
        assert!(
            !hides_drivers || !cfg!(target_os = "linux") || run.stdout.contains("no GPU adapter")
        );
        let file = BufReader::new(File::open(folder.path().join("edges-2.png")).unwrap());
        let mut edges = [0; 21 * 5];
        png::Decoder::new(file)
            .read_info()
            .unwrap()
            .next_frame(&mut edges)
            .unwrap();
        assert_eq!([edges[0], edges[9], edges[10], edges[20]], [0, 255, 255, 0]);
    }
}

fn batch_budget(budget: u64, precision: &str) -> Report {
    let program =
        Program::new(env!("CARGO_BIN_EXE_batch-budget")).args([&budget.to_string(), precision]);
    program.run().succeeded().report()
}

#[test]
fn the_pipeline_fills_its_budget_and_keeps_to_it() {
    for budget in [3 * MIB, 6 * MIB, 12 * MIB] {
        let peak = batch_budget(budget, "f32").host("peak_bytes");
        assert!(
            budget * 7 / 10 < peak && peak < budget,
            "{peak} of {budget}"
        );
    }
}

#[test]
fn the_estimated_savings_are_those_that_the_heap_shows() {
    // The budget is large enough for one batch of everything, so the cache alone differs.
    let peak = |report: &Report| report.host("peak_bytes") as f64;
    let wide = batch_budget(100 * MIB, "f32");
    let cache = rows(&wide["purposes"], "domain", "tensors")[0];
    for precision in ["f16", "int8"] {
        let estimated = cache[format!("estimated_{precision}_saving_bytes")]
            .as_f64()
            .unwrap();
        let measured = peak(&wide) - peak(&batch_budget(100 * MIB, precision));
        assert!(
            (estimated / measured - 1.0).abs() < 0.05,
            "{estimated} against {measured}"
        );
    }
}
