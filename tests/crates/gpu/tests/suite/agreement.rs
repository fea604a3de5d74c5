//! A seeded random sequence of operations, held against wgpu's allocator report at every step.

use std::any::Any;

use super::rig::{self, Rig, number};
use crate::tracked::{TrackedBuffer, TrackedTexture};
use crate::wgpu;

/// One of the program's handles.
#[derive(Clone)]
enum Handle {
    Buffer(TrackedBuffer),
    Texture(TrackedTexture),
    /// From the plain device.
    Bare(wgpu::Buffer),
}

impl Handle {
    fn buffer(&self) -> Option<&wgpu::Buffer> {
        match self {
            Self::Buffer(buffer) => Some(buffer),
            Self::Bare(buffer) => Some(buffer),
            Self::Texture(_) => None,
        }
    }
}

struct Program {
    rig: Rig,
    plain: Option<wgpu::Device>,
    random: fastrand::Rng,
    /// The size of each resource that was made. Resource `n` has the label `<n>`.
    sizes: Vec<u64>,
    handles: Vec<(usize, Handle)>,
    /// Handles to resources that were destroyed.
    dead: Vec<Handle>,
    /// Bind groups, views and bare clones.
    holders: Vec<Box<dyn Any>>,
}

impl Program {
    fn create(&mut self) {
        let (label, side) = (format!("<{}>", self.sizes.len()), self.random.u32(1..64));
        // Few sizes, so that no resource can be told by its size.
        let size = 4096 << self.random.u64(..3);
        let (handle, size) = match (self.random.u32(..4), &self.plain) {
            (0, _) => {
                let texture = self.rig.device.create_texture(&rig::square(&label, side));
                (Handle::Texture(texture), u64::from(side * side * 4))
            }
            (1, _) => {
                let buffer =
                    self.rig
                        .device
                        .create_buffer_init(&wgpu::util::BufferInitDescriptor {
                            label: Some(&label),
                            contents: &vec![1; size as usize],
                            usage: rig::storage("", 0).usage,
                        });
                (Handle::Buffer(buffer), size)
            }
            (_, Some(plain)) => (
                Handle::Bare(plain.create_buffer(&rig::storage(&label, size))),
                size,
            ),
            (_, None) => (Handle::Buffer(self.rig.buffer(&label, size)), size),
        };
        self.handles.push((self.sizes.len(), handle));
        self.sizes.push(size);
    }

    fn step(&mut self) {
        if self.handles.is_empty() {
            return self.create();
        }
        let at = self.random.usize(..self.handles.len());
        let (resource, handle) = self.handles[at].clone();
        let Rig { device, queue } = &self.rig;
        match (self.random.u32(..20), &handle, handle.buffer()) {
            (0..=3, ..) => self.create(),
            (4, ..) => self.handles.push((resource, handle)),
            (5, _, Some(buffer)) => self.holders.push(Box::new(buffer.clone())),
            (6, _, Some(buffer)) => self.holders.push(Box::new(self.rig.bind(buffer))),
            (5 | 6, Handle::Texture(texture), _) => self
                .holders
                .push(Box::new(texture.create_view(&Default::default()))),
            (7, _, Some(buffer)) => queue.write_buffer(buffer, 0, &[7; 256]),
            (8, _, Some(buffer)) => {
                let mut encoder = device.create_command_encoder(&Default::default());
                encoder.clear_buffer(buffer, 0, None);
                queue.submit([encoder.finish()]);
            }
            (9, ..) => drop(queue.submit([])),
            (10, ..) => drop(device.poll(wgpu::PollType::wait_indefinitely()).unwrap()),
            (11, ..) => {
                match &handle {
                    Handle::Buffer(buffer) => buffer.destroy(),
                    Handle::Texture(texture) => texture.destroy(),
                    Handle::Bare(buffer) => buffer.destroy(),
                }
                self.handles.retain(|(other, _)| *other != resource);
                self.dead.push(handle);
            }
            (12, ..) => self.dead.clear(),
            (13 | 14, ..) if !self.holders.is_empty() => {
                self.holders
                    .swap_remove(self.random.usize(..self.holders.len()));
            }
            _ => drop(self.handles.swap_remove(at)),
        }
    }

    /// Live and retained bytes, by wgpu's report and the handles that the program has.
    fn truth(&self) -> (u64, u64) {
        let (mut live, mut retained) = (0, 0);
        for allocation in self
            .rig
            .device
            .generate_allocator_report()
            .unwrap()
            .allocations
        {
            let Some((resource, _)) = allocation
                .name
                .strip_prefix('<')
                .and_then(|it| it.split_once('>'))
            else {
                continue;
            };
            let resource: usize = resource.parse().unwrap();
            let has_handle = self.handles.iter().any(|(other, _)| *other == resource);
            *(if has_handle { &mut live } else { &mut retained }) += self.sizes[resource];
        }
        (live, retained)
    }
}

fn run(seed: u64, with_plain_device: bool) {
    let Some(rig) = Rig::vulkan() else { return };
    let mut program = Program {
        plain: with_plain_device.then(|| rig.device.to_plain()),
        rig,
        random: fastrand::Rng::with_seed(seed),
        sizes: Vec::new(),
        handles: Vec::new(),
        dead: Vec::new(),
        holders: Vec::new(),
    };
    let (mut steps_with_retained, mut peak) = (0, 0);
    for step in 0..3000 {
        program.step();
        let (truth, seen) = (program.truth(), program.rig.live_and_retained());
        if with_plain_device {
            // A bare handle's clones cannot be told from its holders.
            assert_eq!(seen.0 + seen.1, truth.0 + truth.1, "step {step}");
        } else {
            assert_eq!(seen, truth, "step {step}");
        }
        steps_with_retained += u32::from(truth.1 > 0);
        peak = peak.max(truth.0 + truth.1);
    }
    assert!(steps_with_retained > 1000, "{steps_with_retained}");

    let (report, truth) = (program.rig.report(), program.truth());
    assert_eq!(
        number(&report.totals["allocations"]),
        program.sizes.len() as u64
    );
    assert_eq!(
        number(&report.totals["allocated_bytes"]),
        program.sizes.iter().sum::<u64>()
    );
    assert_eq!(number(&report.totals["live_bytes"]), truth.0 + truth.1);
    assert_eq!(number(&report.totals["peak_bytes"]), peak);
}

#[test]
fn wrapped_resources_agree_at_every_step() {
    run(1, false);
}

#[test]
fn resources_of_a_plain_device_agree_at_every_step() {
    run(2, true);
}

#[test]
fn drops_on_many_threads_never_pass_a_held_buffer_off_as_released() {
    let Some(rig) = Rig::vulkan() else { return };
    let work = || {
        let mut clones = Vec::new();
        for round in 0..500 {
            let buffer = rig.buffer("same size", 4096);
            clones.extend((round % 5 == 0).then(|| wgpu::Buffer::clone(&buffer)));
        }
        clones
    };
    let clones = std::thread::scope(|scope| {
        [(); 4]
            .map(|()| scope.spawn(work))
            .map(|it| it.join().unwrap())
    });
    assert_eq!(rig.live_and_retained(), (0, 400 * 4096));
    drop(clones);
    assert_eq!(rig.live_and_retained(), (0, 0));
}
