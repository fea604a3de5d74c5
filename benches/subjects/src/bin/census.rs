//! Counts a workload's blocks without memprof: the divisors of "per allocation" and "per block".

use std::alloc::System;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use tracking_allocator::{
    AllocationGroupId as Group, AllocationRegistry, AllocationTracker, Allocator,
};

#[global_allocator]
static ALLOC: Allocator<System> = Allocator::system();

static ALLOCATIONS: AtomicU64 = AtomicU64::new(0);
static LIVE_BLOCKS: AtomicU64 = AtomicU64::new(0);
static PEAK_BLOCKS: AtomicU64 = AtomicU64::new(0);

struct Census;

impl AllocationTracker for Census {
    fn allocated(&self, _: usize, _: usize, _: usize, _: Group) {
        ALLOCATIONS.fetch_add(1, Relaxed);
        PEAK_BLOCKS.fetch_max(LIVE_BLOCKS.fetch_add(1, Relaxed) + 1, Relaxed);
    }

    fn deallocated(&self, _: usize, _: usize, _: usize, _: Group, _: Group) {
        LIVE_BLOCKS.fetch_sub(1, Relaxed);
    }
}

fn main() {
    AllocationRegistry::set_global_tracker(Census).expect("there is no other tracker");
    AllocationRegistry::enable_tracking();
    subjects::main();
    subjects::figure("allocations", ALLOCATIONS.load(Relaxed));
    subjects::figure("peak_blocks", PEAK_BLOCKS.load(Relaxed));
}
