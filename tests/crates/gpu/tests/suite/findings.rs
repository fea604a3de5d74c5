//! Each GPU finding has a program that shows it at the right site, and a mended twin.

use std::time::Duration;

use super::rig::{self, MIB, Rig, function};
use crate::wgpu::{self, BufferUsages};

/// Runs a program in both forms. What it returns is alive at the snapshot.
fn check<T>(kind: &str, site: &str, features: wgpu::Features, program: fn(&Rig, bool) -> T) {
    for mended in [false, true] {
        let instance = rig::instance(wgpu::InstanceFlags::empty());
        let Some(rig) = rig::open(&instance, features).map(Rig::new) else {
            return;
        };
        let _kept = program(&rig, mended);
        // On a loaded machine any loop that keeps what it makes can last long enough for growth.
        let mut findings = rig.report().findings;
        findings.retain(|it| it["kind"] != "growth");
        if mended {
            assert!(findings.is_empty(), "{findings:#?}");
        } else {
            assert_eq!(findings.len(), 1, "{findings:#?}");
            assert_eq!(findings[0]["kind"], kind);
            assert!(function(&findings[0]).ends_with(site), "{findings:#?}");
        }
    }
}

const NONE: wgpu::Features = wgpu::Features::empty();

#[test]
fn retained_after_drop() {
    fn load_level(rig: &Rig, mended: bool) -> Option<wgpu::BindGroup> {
        let terrain = rig.device.create_buffer(&rig::storage("terrain", 16 * MIB));
        let bind_group = Some(rig.bind(&terrain)).filter(|_| !mended);
        drop(terrain);
        std::thread::sleep(Duration::from_millis(600));
        bind_group
    }
    check("gpu-retained", "load_level", NONE, load_level);
}

#[test]
fn staging_piling_up() {
    fn stream(rig: &Rig, mended: bool) {
        let (buffer, data) = (rig.buffer("target", MIB), vec![1; MIB as usize]);
        for chunk in 0..100 {
            rig.queue.write_buffer(&buffer, 0, &data);
            if mended && chunk % 8 == 7 {
                rig.finish();
            }
        }
        rig.finish();
    }
    check("gpu-staging", "stream", NONE, stream);
}

#[test]
fn fragmentation() {
    fn interleave(rig: &Rig, mended: bool) -> impl Sized + use<> {
        let (mut lasting, mut brief) = (Vec::new(), Vec::new());
        for at in 0..1000 {
            let lasts = if mended { at < 500 } else { at % 2 == 0 };
            let buffer = rig.device.create_buffer(&rig::storage("tile", MIB));
            (if lasts { &mut lasting } else { &mut brief }).push(buffer);
        }
        lasting
    }
    check("gpu-fragmentation", "interleave", NONE, interleave);
}

#[test]
fn buffers_made_anew_each_frame() {
    fn render(rig: &Rig, mended: bool) {
        let mut instances = None;
        for _ in 0..200 {
            if instances.is_none() || !mended {
                instances = Some(rig.device.create_buffer(&rig::storage("instances", MIB)));
            }
            rig.queue
                .write_buffer(instances.as_ref().unwrap(), 0, &[1; 256]);
            rig.finish();
        }
    }
    check("gpu-recreated", "render", NONE, render);
}

#[test]
fn many_small_writes() {
    fn update(rig: &Rig, mended: bool) {
        let (buffer, transforms) = (rig.buffer("transforms", 64 * 300), [1; 64 * 300]);
        for _ in 0..5 {
            let step = if mended { transforms.len() } else { 64 };
            for (at, part) in transforms.chunks(step).enumerate() {
                rig.queue.write_buffer(&buffer, (at * step) as u64, part);
            }
            rig.finish();
        }
    }
    check("gpu-small-writes", "update", NONE, update);
}

#[test]
fn a_mappable_buffer_as_working_memory() {
    fn simulate(rig: &Rig, mended: bool) {
        let extra = if mended {
            BufferUsages::COPY_SRC
        } else {
            BufferUsages::MAP_READ
        };
        let particles = rig.device.create_buffer(&wgpu::BufferDescriptor {
            usage: BufferUsages::STORAGE | extra,
            ..rig::storage("particles", 16 * MIB)
        });
        drop(rig.bind(&particles));
    }
    check(
        "gpu-mappable",
        "simulate",
        wgpu::Features::MAPPABLE_PRIMARY_BUFFERS,
        simulate,
    );
}
