//! Heap scans: one look at every live block and the pointers between them.
//!
//! ```text
//! the threads stand still   stop ─► blocks ─► read, roots ─► usage of tables
//! they run again            stacks' frames ─► usage of buffers ─► ownership ─► tree
//! ```
//!
//! While they stand still, any of them may hold any lock. So that part allocates nothing, takes no
//! lock, and has the kernel copy what it reads.

mod blocks;
mod fields;
mod graph;
mod layouts;
mod ownership;
mod read;
mod roots;
mod schedule;
mod stacks;
mod stop;
mod tree;
mod usage;
mod window;

use crate::data::heap::{Root, RootKind, Scan};
use crate::data::limits::{KEPT_SCANS, Limit};
use crate::data::raw::DomainId;
use crate::ledger::{BATCH, LEDGER};
use crate::record::hooks::census;
use crate::record::state;
use crate::record::thread::{self, Local, Owner};
use crate::store::{self, Lock, Scratch};
use crate::sys::inspect::context::{self, Context};
use crate::sys::inspect::{memory, stop_signal, tasks};
use crate::sys::{self, clock, loader};
use crate::unwind;
use layouts::Layouts;
use schedule::{Cause, Schedule};
use std::ffi::c_void;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, OnceLock};
use std::time::Duration;
use stop::{Stop, Thread};

/// A scan has a stack of its own: the thread's may be small, and must not be left with pointers.
const STACK_BYTES: usize = 256 << 10;

/// Set once scans have started.
static LAYOUTS: OnceLock<Layouts> = OnceLock::new();
/// Only held for a moment, and with every signal blocked.
static SCHEDULE: Lock<Schedule> = Lock::resetting(Schedule::new(), Schedule::new);
/// A copy of its `next_high_bytes`.
static NEXT_HIGH_BYTES: AtomicU64 = AtomicU64::new(u64::MAX);
static SPENT_BY_PROGRAM_NS: [AtomicU64; 2] = [const { AtomicU64::new(0) }; 2];
/// How many scans have begun.
static SCANS: AtomicU64 = AtomicU64::new(0);
static IS_SCANNING: AtomicBool = AtomicBool::new(false);

/// What a scan could not see.
#[derive(Clone, Copy)]
enum Gap {
    ThreadNotStopped,
    ThreadsNotListed,
    SignalTaken,
    Resizing,
    OtherStack,
    Unreadable,
    Unlisted,
    Pointers,
    Forked,
}

impl Gap {
    fn describe(self) -> &'static str {
        match self {
            Self::ThreadNotStopped => {
                "a thread blocks SIGURG or did not answer it, and was not stopped"
            }
            Self::ThreadsNotListed => {
                "the threads could not be read from /proc, and were not stopped"
            }
            Self::SignalTaken => {
                "the program handles SIGURG itself, so its threads were not stopped"
            }
            Self::Resizing => "a thread was held in the middle of a realloc",
            Self::OtherStack => "a thread was on a coroutine's or a signal handler's stack",
            Self::Unreadable => "some memory was protected or unmapped, and was not read",
            Self::Unlisted => "some blocks are missing from the list of live blocks",
            Self::Pointers => {
                "there were too many pointers, so only the first to each block was kept"
            }
            Self::Forked => "this process is a fork, which lacks its parent's other threads",
        }
    }
}

/// Why this process cannot be scanned, if so. It does not allocate.
pub fn obstacle() -> Option<&'static str> {
    let (probe, mut copy) = (1_usize, [0]);
    if !loader::own_module_is_executable() {
        Some("a scan needs memprof in the executable, and here it is in a shared library")
    } else if memory::copy((&raw const probe).expose_provenance(), &mut copy) == 0 {
        Some("a scan needs the system call process_vm_readv, which is refused here")
    } else {
        None
    }
}

/// Begins to scan by itself, if the hooks list the live blocks.
pub fn start() {
    if state::is_listing() && LAYOUTS.set(Layouts::learn()).is_ok() {
        sys::in_forked_child(in_forked_child);
        crate::record::malloc::list_every_block();
        census::on_high(at_high);
        with_schedule(|_| {});
    }
}

extern "C" fn in_forked_child() {
    IS_SCANNING.store(false, Relaxed);
    stop::in_forked_child();
}

/// A handler that ran while the lock is held could wait for a report that needs it.
fn with_schedule<R>(work: impl FnOnce(&mut Schedule) -> R) -> R {
    let mask = stop_signal::set_mask(u64::MAX);
    let mut schedule = SCHEDULE.lock();
    let result = thread::internal(|| work(&mut schedule));
    let bytes = schedule.next_high_bytes();
    NEXT_HIGH_BYTES.store(bytes, Relaxed);
    // In a small heap, what is not published yet makes a difference.
    census::set_high_bytes(bytes as i64 - if bytes < 1 << 20 { BATCH } else { 0 });
    drop(schedule);
    stop_signal::set_mask(mask);
    result
}

fn live_bytes() -> u64 {
    let published = LEDGER.published_bytes(DomainId::HOST);
    LEDGER.live_bytes(DomainId::HOST).max(published).max(0) as u64
}

#[inline(never)]
fn at_high(block: usize) {
    if live_bytes() >= NEXT_HIGH_BYTES.load(Relaxed) && Local::get().owner() != Owner::Memprof {
        sys::keeping_errno(|| scan_if_due(Cause::High, false, block));
    }
}

/// Scans if it is time to. Returns the nanoseconds until it may be again.
pub fn by_clock() -> u64 {
    if LAYOUTS.get().is_none() {
        return u64::MAX;
    }
    scan_if_due(Cause::Clock, false, 0);
    with_schedule(|schedule| schedule.wait_by_clock_ns(clock::now_ns()))
}

/// Scans now, unless scans are off or the last one took more than `longest`.
pub fn now(at_exit: bool, longest: Duration) {
    if LAYOUTS.get().is_some()
        && u128::from(with_schedule(|schedule| schedule.last_duration_ns)) <= longest.as_nanos()
    {
        scan_if_due(Cause::Request, at_exit, 0);
    }
}

/// A number that changes with each scan. `None` during one, when its memory is resident too.
pub fn quiet_since() -> Option<u64> {
    (!IS_SCANNING.load(Acquire)).then(|| SCANS.load(Relaxed))
}

/// The time and the processor time that the program's threads have spent on scans.
pub(crate) fn spent_by_program_ns() -> [u64; 2] {
    SPENT_BY_PROGRAM_NS.each_ref().map(|it| it.load(Relaxed))
}

/// The scans that are kept, oldest first.
pub(crate) fn kept() -> Vec<Scan> {
    if LAYOUTS.get().is_none() {
        return Vec::new();
    }
    // Nothing is allocated under the lock, which a thread that frees a block may need.
    let mut scans = Vec::with_capacity(KEPT_SCANS);
    with_schedule(|schedule| scans.extend_from_slice(&schedule.scans));
    scans.into_iter().map(Arc::unwrap_or_clone).collect()
}

pub(crate) fn forget() {
    LAYOUTS.get().inspect(|_| with_schedule(Schedule::forget));
}

/// Runs `wait`, in which a thread inside `exit` waits for the report.
#[inline(never)]
pub fn while_exiting<R>(wait: impl FnOnce() -> R) -> R {
    if LAYOUTS.get().is_none() {
        return wait();
    }
    let mut thread = Thread::with(Context::here());
    thread.is_exiting = 1;
    stop::seated(&thread, wait)
}

/// Runs `wait`, in which the handler of a signal waits for the report.
///
/// # Safety
///
/// `context` is null, or that of a running handler that was installed with `SA_SIGINFO`.
pub(crate) unsafe fn while_interrupted<R>(context: *const c_void, wait: impl FnOnce() -> R) -> R {
    if LAYOUTS.get().is_none() {
        return wait();
    }
    let context = match context.is_null() {
        true => Context::here(),
        // SAFETY: the caller vouches for it.
        false => unsafe { Context::interrupted(context) },
    };
    stop::seated(&Thread::with(context), wait)
}

/// `block` is one that the thread is about to free, or zero.
#[inline(never)]
fn scan_if_due(cause: Cause, at_exit: bool, block: usize) {
    let mut own = Thread::with(Context::here());
    own.context.registers[15] = block;
    // It takes the loader's lock, whose holder may be waiting for its turn to scan.
    thread::internal(unwind::refresh_modules);
    // Threads wait their turn, so that the heap cannot outgrow the scans. They stay open to the
    // stop signal meanwhile. Whoever has the turn takes no signal, and so is never held with it.
    let mask = loop {
        let mask = stop_signal::set_mask(u64::MAX);
        if !IS_SCANNING.swap(true, Acquire) {
            break mask;
        }
        stop_signal::set_mask(mask);
        // Whoever has the turn may be waiting for the very block that this thread is freeing.
        if state::IS_WAITING_FOR_MEMORY.load(Relaxed) {
            return Limit::Scan.pass();
        }
        stop::seated(&own, || clock::nap(Duration::from_millis(1)));
    };
    let (began_ns, live_bytes) = (clock::now_ns(), live_bytes());
    if with_schedule(|schedule| schedule.is_due(cause, live_bytes, began_ns)) {
        SCANS.fetch_add(1, Relaxed);
        let (mut scan, cpu_before_ns) = (None, tasks::cpu_ns());
        if let Some(mut stack) = Scratch::untouched(STACK_BYTES) {
            let own = Some(own).filter(|_| !Local::get().is_own_thread());
            context::on_stack(&mut stack, &mut || {
                scan = thread::internal(|| take(own, at_exit))
            });
        }
        if scan.is_none() {
            Limit::Scan.pass();
        }
        let (end_ns, cpu_ns) = (
            clock::now_ns(),
            tasks::cpu_ns().saturating_sub(cpu_before_ns),
        );
        if !Local::get().is_own_thread() {
            SPENT_BY_PROGRAM_NS[0].fetch_add(end_ns - began_ns, Relaxed);
            SPENT_BY_PROGRAM_NS[1].fetch_add(cpu_ns, Relaxed);
        }
        with_schedule(|schedule| schedule.add(cause, live_bytes, (began_ns, end_ns), cpu_ns, scan));
    }
    IS_SCANNING.store(false, Release);
    stop_signal::set_mask(mask);
}

/// `None` if there is no memory for it.
fn take(own: Option<Thread>, at_exit: bool) -> Option<Scan> {
    let time_ns = clock::now_ns();
    store::take_most_bytes();
    let mut stop = Stop::begin(own)?;
    let mut reader = read::Reader::of_blocks(*LAYOUTS.get()?)?;
    let mut roots = roots::Roots::read(&mut reader, &mut stop)?;
    let read::Reader {
        mut graph,
        mut window,
        finder,
    } = reader;
    drop(finder);
    let mut usage = usage::Usage::of_tables(&mut graph, &mut window)?;
    let gap = [
        (window.has_failed, Gap::Unreadable),
        (graph.is_cut, Gap::Pointers),
        (census::has_lost_blocks(), Gap::Unlisted),
        (state::is_forked(), Gap::Forked),
    ];
    let gap = stop.gap.or(gap
        .into_iter()
        .find_map(|(is_open, gap)| is_open.then_some(gap)));
    drop((stop, window));
    let pause_ns = clock::now_ns() - time_ns;

    roots.stacks.unwind()?;
    usage.add_buffers(&mut graph, roots.first_on_stack)?;
    let forest = ownership::assign(&mut graph, &usage, |source| roots.ground(source))?;
    roots.join_arrays(&graph);
    let (roots, nodes) = tree::summarise(&mut graph, &forest, &usage, |source| match source {
        ownership::NOBODY => Root {
            kind: gap.map_or(RootKind::Unreachable, |_| RootKind::Unknown),
            ..Root::default()
        },
        _ => roots.describe(source),
    })?;
    Some(Scan {
        time_ns,
        at_exit,
        pause_ns,
        duration_ns: clock::now_ns() - time_ns,
        earlier_scans_ns: 0,
        scratch_bytes: store::take_most_bytes(),
        partial: gap.map(|gap| gap.describe().into()),
        roots,
        nodes,
    })
}
