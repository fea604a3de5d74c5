//! Creations that fail.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::Command;

use super::rig::{self, MIB, Report, Rig, number, rows};
use crate::wgpu;

#[test]
fn a_failed_creation_is_no_allocation_and_its_error_reaches_the_program() {
    let Some(rig) = Rig::vulkan() else { return };
    let plain = rig.device.to_plain();
    let huge_texture = wgpu::TextureDescriptor {
        mip_level_count: u32::MAX,
        ..rig::square("huge texture", u32::MAX)
    };
    let attempts: [&dyn Fn(); 4] = [
        &|| drop(rig.buffer("huge", 1 << 60)),
        &|| drop(plain.create_buffer(&rig::storage("huge", 1 << 60))),
        &|| drop(rig.device.create_texture(&huge_texture)),
        &|| drop(plain.create_texture(&huge_texture)),
    ];
    for attempt in attempts {
        let scope = rig.device.push_error_scope(wgpu::ErrorFilter::Validation);
        attempt();
        assert!(pollster::block_on(scope.pop()).is_some());
    }
    assert!(catch_unwind(AssertUnwindSafe(attempts[0])).is_err());
    let _empty = rig.buffer("empty", 0);

    let report = rig.report();
    assert_eq!(
        (
            number(&report.totals["allocations"]),
            number(&report.totals["peak_bytes"])
        ),
        (1, 0)
    );
    assert_eq!(number(&report.gpu["failed"]), 5);
    assert!(
        rows(&report.gpu["failures"])
            .iter()
            .all(|failure| failure["out_of_memory"] == false)
    );
    assert!(
        report.gpu["failures"][0]["cause"]
            .as_str()
            .unwrap()
            .contains("maximum buffer size")
    );
}

/// Run by the test below, in a process of its own.
#[test]
#[ignore = "a child process"]
fn run_out_of_memory() {
    let limits = wgpu::Limits {
        max_buffer_size: 1 << 62,
        ..Default::default()
    };
    let mut descriptor = wgpu::InstanceDescriptor::new_without_display_handle();
    descriptor.backends = wgpu::Backends::NOOP;
    // Validating indirect calls would cap the size of a buffer.
    descriptor.flags = wgpu::InstanceFlags::empty();
    descriptor.backend_options.noop.enable = true;
    descriptor.backend_options.noop.limits = Some(limits.clone());
    let adapter =
        pollster::block_on(wgpu::Instance::new(descriptor).request_adapter(&Default::default()));
    let descriptor = wgpu::DeviceDescriptor {
        required_limits: limits,
        ..Default::default()
    };
    let rig = Rig::new(pollster::block_on(adapter.unwrap().request_device(&descriptor)).unwrap());
    let _hog = rig.buffer("hog", 3 * MIB);
    let _scope = std::env::var_os("IN_ERROR_SCOPE")
        .map(|_| rig.device.push_error_scope(wgpu::ErrorFilter::OutOfMemory));
    drop(rig.buffer("too much", 1 << 61));
}

/// Needs a driver with `VK_EXT_memory_budget`, which lavapipe lacks.
#[test]
#[ignore = "needs a real GPU"]
fn filling_the_budget_is_noted_as_out_of_memory() {
    let mut descriptor = wgpu::InstanceDescriptor::new_without_display_handle();
    descriptor.memory_budget_thresholds.for_resource_creation = Some(5);
    let Some(rig) =
        rig::open(&wgpu::Instance::new(descriptor), wgpu::Features::empty()).map(Rig::new)
    else {
        return;
    };
    let budget = rig
        .memory()
        .driver_budget_bytes
        .expect("the driver's budget");
    let scope = rig.device.push_error_scope(wgpu::ErrorFilter::OutOfMemory);
    let buffers: Vec<_> = (0..budget / 10 / (128 * MIB) + 2)
        .map(|_| rig.buffer("hog", 128 * MIB))
        .collect();
    assert!(pollster::block_on(scope.pop()).is_some());

    let report = rig.report();
    let made = buffers.len() as u64 - number(&report.gpu["failed"]);
    assert_eq!(report.gpu["failures"][0]["out_of_memory"], true);
    assert_eq!(number(&report.totals["live_bytes"]), made * 128 * MIB);
    assert!(number(&report.gpu["latest"]["driver_usage_bytes"]) >= made * 128 * MIB);
}

#[test]
fn running_out_of_memory_leaves_a_profile_of_what_held_it() {
    for in_error_scope in [false, true] {
        let out = tempfile::tempdir().unwrap();
        let mut child: Command =
            test_support::profiled(std::env::current_exe().unwrap(), out.path());
        child
            .args(["--ignored", "run_out_of_memory"])
            .envs(in_error_scope.then_some(("IN_ERROR_SCOPE", "1")));
        let output = test_support::run(&mut child);
        assert_eq!(output.status.success(), in_error_scope, "{output:?}");

        let entries = std::fs::read_dir(out.path()).unwrap();
        let run = entries
            .map(|entry| entry.unwrap().path())
            .find(|path| path.is_dir());
        let profile = memprof::Profile::open(run.expect("a run's folder"))
            .unwrap_or_else(|error| panic!("{error}: {output:?}"));
        assert!(
            profile.report().contains("gpu:0 ran out of memory"),
            "{}",
            profile.report()
        );
        let report = Report::from_profile(profile, |_| true);
        assert_eq!(report.resource("hog")["state"], "live");
        assert_eq!(number(&report.totals["live_bytes"]), 3 * MIB);
        assert_eq!(report.gpu["failures"][0]["out_of_memory"], true);
    }
}
