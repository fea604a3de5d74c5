//! The list of tracked devices, and what each does when the process calls.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, OnceLock};
use std::time::Duration;

use memprof_runtime::raw::{LimitPassed, Snapshot};
use memprof_runtime::{domain, internal};

use super::exit::{self, Visit};
use super::limits::{LISTED_ENDED, LISTED_HELD};
use super::sweeper::Occasion;
use super::tracker::{NewDevice, Tracker};
use crate::base::locks::{self, PATIENCE};
use crate::process::{dump, source::Event};
use crate::profile::gpu::{Device, Gpu};

struct Slot {
    /// The address of wgpu's device, which the tracker's probe keeps from being used again.
    key: Option<usize>,
    process: u32,
    /// Whether nothing but `watch` has been given the device.
    only_watched: AtomicBool,
    tracker: Tracker,
}

/// Filled from the start and never emptied, so that readers need no lock. The ledger runs out of
/// domains before this runs out of slots.
static SLOTS: [OnceLock<Box<Slot>>; 64] = [const { OnceLock::new() }; 64];
/// Held while a slot is found or filled.
static ADDING: Mutex<()> = Mutex::new(());

/// What a device is given to memprof for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    Watch,
    Track,
}

/// The tracker of a device, new if the key is. `None` where nothing is recorded.
pub(crate) fn tracker(
    key: Option<usize>,
    purpose: Purpose,
    describe: impl FnOnce() -> NewDevice,
) -> Option<&'static Tracker> {
    internal(|| {
        let _adding = locks::lock(&ADDING);
        let slot = match slots().find(|slot| key.is_some() && slot.key == key) {
            Some(slot) => slot,
            None => add(key, describe)?,
        };
        slot.only_watched
            .fetch_and(purpose == Purpose::Watch, Ordering::Relaxed);
        Some(&slot.tracker)
    })
}

fn add(key: Option<usize>, describe: impl FnOnce() -> NewDevice) -> Option<&'static Slot> {
    let number = slots().count();
    let name = format!("gpu:{number}");
    let domain = domain::declare(&name)?;
    exit::watch_for_exit();
    let slot = SLOTS.get(number)?.get_or_init(|| {
        Box::new(Slot {
            key,
            process: std::process::id(),
            only_watched: AtomicBool::new(true),
            tracker: Tracker::new(name, domain, describe()),
        })
    });
    slot.tracker.memory();
    Some(slot)
}

fn slots() -> impl Iterator<Item = &'static Slot> {
    SLOTS.iter().map_while(|slot| slot.get().map(Box::as_ref))
}

/// A forked child leaves its parent's devices alone: their locks may be held for ever.
fn own_slots() -> impl Iterator<Item = &'static Slot> {
    slots().filter(|slot| slot.process == std::process::id())
}

pub(crate) fn on_event(event: &mut Event<'_>) {
    let sweep = |occasion, patience| {
        own_slots().for_each(|slot| slot.tracker.sweep_from_outside(occasion, patience));
    };
    match (event, Visit::begin()) {
        (Event::Tick, Some(_visit)) => sweep(Occasion::Tick, Duration::ZERO),
        (Event::BeforeSnapshot, _visit) => sweep(Occasion::Asked, PATIENCE),
        (Event::Describe(profile), _) => profile.gpu = describe(&mut profile.recording),
        _ => {}
    }
}

pub(crate) fn ran_out_of_memory(tracker: &Tracker) {
    internal(|| dump::write_now(&format!("{} ran out of memory", tracker.name)));
}

/// The GPU part of a profile. What it has to say of domains and limits goes into `recording`.
fn describe(recording: &mut Snapshot) -> Gpu {
    let mut devices = Vec::new();
    for slot in slots() {
        let name = &slot.tracker.name;
        let Some(domain) = recording.domains.get_mut(slot.tracker.domain.index()) else {
            continue;
        };
        if slot.only_watched.load(Ordering::Relaxed) {
            let why = "the device is only watched, so its memory is known by label alone";
            domain.frees_unseen = Some(why.into());
        }
        let Some(device) = slot.tracker.describe(PATIENCE) else {
            recording.limits.push(LimitPassed {
                kind: "gpu-busy".into(),
                message: format!(
                    "{name} stayed locked for {PATIENCE:?}, so only its totals are here"
                ),
            });
            continue;
        };
        recording.limits.extend(unlisted(name, &device));
        devices.push(device);
    }
    let labels = super::families::describe(recording);
    Gpu { devices, labels }
}

fn unlisted(name: &str, device: &Device) -> Option<LimitPassed> {
    let (listed, all) = (device.resources.len() as u64, device.states.all().count);
    (listed < all).then(|| LimitPassed {
        kind: "gpu-resources".into(),
        message: format!(
            "{name} lists {listed} of its {all} resources one by one: the largest {LISTED_HELD} \
             that hold memory and {LISTED_ENDED} that ended; totals and sites count them all"
        ),
    })
}
