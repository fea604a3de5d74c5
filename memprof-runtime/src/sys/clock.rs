//! Time: nanoseconds since recording started, and a cheaper tick for timing scopes.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::Instant;

/// The start, on both clocks.
static START: OnceLock<(Instant, u64)> = OnceLock::new();
/// Whether the processor has a counter that runs at one rate in every power state.
static STEADY_COUNTER: AtomicBool = AtomicBool::new(false);

/// The length of a tick in units of 2^-32 ns, once it has been measured.
static TICK: AtomicU64 = AtomicU64::new(0);

pub(crate) fn start() {
    #[cfg(all(target_arch = "x86_64", not(miri)))]
    {
        use std::arch::x86_64::__cpuid;
        const POWER_LEAF: u32 = 0x8000_0007;
        let steady =
            __cpuid(0x8000_0000).eax >= POWER_LEAF && __cpuid(POWER_LEAF).edx & 1 << 8 != 0;
        STEADY_COUNTER.store(steady, Relaxed);
    }
    START.get_or_init(|| (Instant::now(), ticks()));
}

/// Nanoseconds since recording started: the clock of every time in a snapshot.
pub fn now_ns() -> u64 {
    START
        .get()
        .map_or(0, |(start, _)| start.elapsed().as_nanos() as u64)
}

/// Nearly the same, for the times of blocks. PERF: it takes a third as long.
#[inline]
pub(crate) fn fast_ns() -> u64 {
    match (TICK.load(Relaxed), START.get()) {
        (tick @ 1.., Some(&(_, first))) => {
            ((u128::from(ticks().saturating_sub(first)) * u128::from(tick)) >> 32) as u64
        }
        _ => now_ns(),
    }
}

/// Brings [`fast_ns`] back to [`now_ns`]. It does nothing if the thread is interrupted meanwhile.
pub(crate) fn calibrate() {
    const SHORTEST_NS: u64 = 1_000_000;
    if let Some(&(_, first)) = START.get().filter(|_| STEADY_COUNTER.load(Relaxed)) {
        let (before, ticks, after) = (now_ns(), ticks().saturating_sub(first), now_ns());
        if before >= SHORTEST_NS && after - before < 500 && ticks > 0 {
            TICK.store(
                ((u128::from(before) << 32) / u128::from(ticks)) as u64,
                Relaxed,
            );
        }
    }
}

/// PERF: the processor's counter takes well under half the time of `Instant::now`.
#[inline(always)]
pub(crate) fn ticks() -> u64 {
    #[cfg(target_arch = "x86_64")]
    if STEADY_COUNTER.load(Relaxed) {
        // SAFETY: every x86-64 processor has the instruction.
        return unsafe { std::arch::x86_64::_rdtsc() };
    }
    now_ns()
}

/// The length of a tick, measured over the whole run so far.
pub(crate) fn ns_per_tick() -> f64 {
    match START.get() {
        Some((_, first)) if STEADY_COUNTER.load(Relaxed) => {
            now_ns() as f64 / ticks().saturating_sub(*first).max(1) as f64
        }
        _ => 1.0,
    }
}

/// How often [`nap`] was called.
pub(crate) static NAPS: AtomicU64 = AtomicU64::new(0);

/// Sleeps as one step of a wait that has a bound, so that it does not pass for being stuck.
pub fn nap(time: std::time::Duration) {
    NAPS.fetch_add(1, Relaxed);
    sleep(time);
}

/// std's sleep is a point at which `pthread_cancel` acts, and an allocator must have none.
pub(crate) fn sleep(time: std::time::Duration) {
    #[cfg(target_os = "linux")]
    super::wait(&std::sync::atomic::AtomicU32::new(0), 0, time);
    #[cfg(not(target_os = "linux"))]
    std::thread::sleep(time);
}
