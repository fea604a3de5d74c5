//! The registry on made-up events.

use std::any::Any;
use std::sync::{Arc, Weak};

use super::*;
use crate::profile::gpu::Owner;
use crate::sources::gpu::track::layout::{Allocation, Report};

const FIRST: ResourceId = ResourceId(1);

fn arrival(id: u64, bytes: u64, marked: bool) -> Arrival {
    Arrival {
        id: ResourceId(id),
        identity: Identity::Buffer(id),
        label: Label::new(Some("mesh"), marked.then_some(ResourceId(id))),
        spec: Spec {
            bytes,
            ..Spec::default()
        },
        witness: Witness::None,
        custody: Custody::Wrapped,
        adopted: false,
    }
}

fn holding(arrivals: impl IntoIterator<Item = Arrival>) -> Registry {
    let mut registry = Registry::new(|_, _| String::new());
    for arrival in arrivals {
        registry.insert(arrival, SiteId(9), None, 0);
    }
    registry
}

fn report(allocations: &[(&str, u64)]) -> Report {
    let allocation = |&(name, bytes): &(&str, u64)| Allocation {
        name: name.into(),
        offset: 0,
        bytes,
    };
    Report {
        allocations: allocations.iter().map(allocation).collect(),
        blocks: Vec::new(),
    }
}

fn weak(strong: &Arc<()>) -> Weak<dyn Any + Send + Sync> {
    Arc::<()>::downgrade(strong)
}

fn first(registry: &Registry) -> Resource {
    registry.describe().resources.remove(0)
}

#[test]
fn a_marked_resource_is_retained_until_it_leaves_the_report() {
    let mut registry = holding([arrival(1, 100, true)]);
    registry.part(FIRST, Parting::Drop, false, 10);
    registry.sweep(Some(&report(&[("mesh [memprof 1]", 128)])), 50);
    assert_eq!(first(&registry).state, State::Retained);
    assert_eq!(registry.requested_bytes(), 100);

    registry.sweep(Some(&report(&[])), 80);
    let (resource, device) = (first(&registry), registry.describe());
    assert_eq!(
        (resource.dropped_ns, resource.released_ns),
        (Some(10), Some(80))
    );
    assert_eq!(resource.allocated_bytes, Some(128));
    assert_eq!(device.sweeps.longest_lag_ns, 30);
    assert_eq!(device.makers[0].retained_for, [(32, 100)]);
    assert!(!registry.has_unsettled());
}

#[test]
fn without_evidence_a_drop_is_only_a_dropped_handle() {
    let mut registry = holding([arrival(1, 100, false), arrival(2, 7, false)]);
    registry.part(FIRST, Parting::Drop, false, 10);
    registry.part(ResourceId(2), Parting::Drop, true, 10);
    assert_eq!(first(&registry).state, State::HandleDropped);
    assert_eq!(first(&registry).released_ns, None);
    assert_eq!(registry.states().released.bytes, 7);
}

#[test]
fn a_living_reference_outweighs_counters_that_another_thread_moved() {
    let memory = Arc::new(());
    let mut registry = holding([Arrival {
        witness: Witness::Memory(weak(&memory)),
        ..arrival(1, 100, false)
    }]);
    registry.part(FIRST, Parting::Drop, true, 10);
    assert_eq!(first(&registry).state, State::Retained);
    drop(memory);
    registry.sweep(None, 20);
    assert_eq!(first(&registry).state, State::Released);
}

#[test]
fn a_bare_handle_is_followed_by_its_witness_or_not_at_all() {
    let handle = Arc::new(());
    let bare = |id, witness| Arrival {
        witness,
        custody: Custody::Bare,
        ..arrival(id, 100, false)
    };
    let mut registry = holding([bare(1, Witness::Handle(weak(&handle)))]);
    assert_eq!(registry.adopt(Identity::Buffer(1)), Some(FIRST));
    registry.part(FIRST, Parting::Drop, false, 5);
    registry.sweep(None, 10);
    assert_eq!(first(&registry).state, State::Live);
    drop(handle);
    registry.sweep(None, 20);
    assert_eq!(first(&registry).state, State::HandleDropped);

    assert!(!registry.insert(bare(2, Witness::None), SiteId(9), None, 30));
    assert_eq!(registry.states().unobserved.count, 1);
    assert_eq!(registry.requested_bytes(), 0);
}

#[test]
fn an_adopted_resource_claims_one_allocation_that_fits() {
    let registry = holding([arrival(1, 1000, false)]);
    let report = report(&[
        ("a", 512),
        ("(wgpu internal) Staging", 1000),
        ("b", 1024),
        ("mesh", 1024),
    ]);
    let owners: Vec<_> = registry
        .claims(&report)
        .iter()
        .map(|claim| claim.owner)
        .collect();
    assert_eq!(
        owners,
        [
            Owner::Untracked,
            Owner::Staging,
            Owner::Untracked,
            Owner::Live
        ]
    );
}

#[test]
fn past_the_limit_the_largest_ended_resources_stay_listed_and_totals_stay_whole() {
    let count = LISTED_ENDED as u64 + 50;
    let mut registry = holding((1..=count).map(|id| arrival(id, id, true)));
    registry.sweep(Some(&report(&[])), 1);
    let device = registry.describe();
    assert_eq!(
        (device.resources.len(), device.resources[0].bytes),
        (LISTED_ENDED, 51)
    );
    assert_eq!(device.states.released.bytes, count * (count + 1) / 2);
}

#[test]
fn the_peak_has_what_a_copy_at_each_high_would_have() {
    for seed in 0..50 {
        let (mut random, mut registry) = (fastrand::Rng::with_seed(seed), holding([]));
        let (mut held, mut at_peak) = (BTreeMap::new(), Vec::new());
        let bytes = |all: &[(u64, State)]| all.iter().map(|it| it.0).sum::<u64>();
        for now in 1..200 {
            match random
                .choice(held.keys().copied())
                .filter(|_| random.bool())
            {
                None => {
                    let size = random.u64(1..5);
                    registry.insert(arrival(now, size, true), SiteId(9), None, now);
                    held.insert(now, (size, State::Live));
                }
                Some(id) if random.bool() => {
                    registry.part(ResourceId(id), Parting::Destroy, false, now);
                    held.entry(id).and_modify(|it| it.1 = State::Retained);
                }
                Some(id) => {
                    registry.part(ResourceId(id), Parting::Drop, true, now);
                    held.remove(&id);
                }
            }
            let copy = Vec::from_iter(held.values().copied());
            if bytes(&copy) > bytes(&at_peak) {
                at_peak = copy;
            }
        }
        let groups = registry.describe().peak.unwrap().groups;
        let each = groups
            .iter()
            .flat_map(|it| vec![(it.example.bytes, it.example.state); it.amount.count as usize]);
        let mut each = Vec::from_iter(each);
        each.sort();
        at_peak.sort();
        assert_eq!(each, at_peak, "seed {seed}");
    }
}
