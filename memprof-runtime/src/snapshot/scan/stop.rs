//! Stops the program's threads, and collects their registers.
//!
//! A thread that stands still has a [`Seat`], where its registers are. It takes one in the handler
//! of the stop signal, or by itself before it waits for memprof. It gives the seat up only while
//! no stop is under way:
//!
//! ```text
//! scanner   STOPPING = 1 ── reads the seats, signals who has none ── scans ── STOPPING = 0
//! thread    TAKEN ── SEATED ── waits ── TAKEN ── STOPPING? ── yes: SEATED again; no: FREE
//! ```
//!
//! Each side writes its word before it reads the other's. So a thread that the scanner saw seated
//! sees the stop, and stays.

use super::Gap;
use crate::data::raw::ThreadNameId;
use crate::record::hooks::census;
use crate::record::thread::Local;
use crate::store::{Arena, Scratch, Zeroed};
use crate::sys::inspect::context::Context;
use crate::sys::inspect::resume::{self, Resumption};
use crate::sys::inspect::tasks::{self, TaskId, Waiting};
use crate::sys::inspect::{memory, stop_signal};
use crate::sys::{self, clock};
use std::ffi::{c_int, c_long, c_void};
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicI64, AtomicU32, AtomicUsize};
use std::time::Duration;

/// How long a thread is waited for that sleeps and does not take the signal.
const PATIENCE_ASLEEP_NS: u64 = 5_000_000;
/// The same for one that could run. It may be waiting for a processor.
const PATIENCE_NS: u64 = 500_000_000;

/// More than the stack that the handler uses below its `Thread`.
const HANDLER_BYTES: usize = 3 << 10;

const FREE: u32 = 0;
const TAKEN: u32 = 1;
const SEATED: u32 = 2;
const NO_CALL: c_long = -1;

static STOPPING: AtomicU32 = AtomicU32::new(0);
static SEATS: Arena<Seat> = Arena::new();
/// Where the search for a free seat begins next.
static NEXT_SEAT: AtomicU32 = AtomicU32::new(0);
/// Threads that the last stop gave up on. They are not waited for while they block the signal.
static REFUSED: [AtomicU32; 64] = [const { AtomicU32::new(0) }; 64];

/// Threads that were seen in `sigwait` for the signal. As they wake up, their mask hides that.
static SIGWAITERS: [AtomicU32; 8] = [const { AtomicU32::new(0) }; 8];

/// What a scan knows of a thread. It is all numbers, so that any bytes are valid.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Thread {
    pub(super) context: Context,
    pub(super) task: TaskId,
    pub(super) name: ThreadNameId,
    /// Not zero inside `exit`.
    pub(super) is_exiting: u32,
    is_resizing: u32,
}

impl Thread {
    /// The calling thread.
    pub(super) fn with(context: Context) -> Self {
        Self {
            context,
            task: tasks::current(),
            name: Local::get().name(),
            is_exiting: 0,
            is_resizing: census::is_resizing().into(),
        }
    }
}

struct Seat {
    state: AtomicU32,
    task: AtomicU32,
    /// The address of its `Thread`. A `longjmp` can leave that dangling, so it is only copied.
    thread: AtomicUsize,
    /// The system call that it has resumed, or `NO_CALL`.
    call: AtomicI64,
}

// SAFETY: zero is a number.
unsafe impl Zeroed for Seat {}

impl Seat {
    fn take(thread: &Thread) -> Option<&'static Self> {
        let claim = |seat: &&Self| {
            seat.state
                .compare_exchange(FREE, TAKEN, SeqCst, SeqCst)
                .is_ok()
        };
        // PERF: threads that come together each begin their search at another seat.
        let (seats, first) = (SEATS.len(), NEXT_SEAT.fetch_add(1, Relaxed));
        let existing = (0..seats).filter_map(|at| SEATS.get((first % seats + at) % seats));
        let new = std::iter::from_fn(|| Some(SEATS.push()?.1));
        let seat = existing.chain(new).find(claim)?;
        seat.task.store(thread.task, SeqCst);
        seat.thread
            .store(std::ptr::from_ref(thread).expose_provenance(), SeqCst);
        seat.call.store(NO_CALL, SeqCst);
        seat.state.store(SEATED, SeqCst);
        Some(seat)
    }

    fn leave(&self) {
        loop {
            wait_out_stop();
            self.state.store(TAKEN, SeqCst);
            if STOPPING.load(SeqCst) == 0 {
                return self.state.store(FREE, SeqCst);
            }
            self.state.store(SEATED, SeqCst);
        }
    }

    /// The thread that sits here, if it really stands still.
    fn thread(&self) -> Option<Thread> {
        let (task, call) = (self.task.load(SeqCst), self.call.load(SeqCst));
        // In a resumed call, one of the program's own handlers may be running, or have jumped out.
        let is_resumed = |waiting: Waiting| {
            waiting.number == call
                && self.thread.load(SeqCst).wrapping_sub(waiting.sp) < HANDLER_BYTES
        };
        if call != NO_CALL && !tasks::waiting(task).is_some_and(is_resumed) {
            return None;
        }
        let mut words = [0; size_of::<Thread>() / 8];
        let copied = memory::copy(self.thread.load(SeqCst), &mut words);
        // SAFETY: a `Thread` is that many words of numbers.
        let thread = unsafe { std::mem::transmute::<[usize; _], Thread>(words) };
        (copied == size_of::<Thread>() && thread.task == task).then_some(thread)
    }
}

fn wait_out_stop() {
    while STOPPING.load(SeqCst) != 0 {
        stop_signal::sleep_while(&STOPPING, 1);
    }
}

/// Runs `wait`, which touches none of the program's memory, with the thread seated.
pub(super) fn seated<R>(thread: &Thread, wait: impl FnOnce() -> R) -> R {
    let seat = Seat::take(thread);
    let result = wait();
    seat.inspect(|seat| seat.leave());
    result
}

/// The threads that were stopped or seated did not come along.
pub(super) fn in_forked_child() {
    STOPPING.store(0, SeqCst);
    SEATS.iter().for_each(|seat| seat.state.store(FREE, SeqCst));
}

extern "C-unwind" fn on_signal(_: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    // In the middle of a realloc a block is in no list, and what it holds would seem lost.
    if census::stop_after_resizing() {
        return;
    }
    // SAFETY: the handler is installed with `SA_SIGINFO`, and neither value outlives it.
    let (interrupted, resumption) =
        unsafe { (Context::interrupted(context), Resumption::of(info, context)) };
    let thread = Thread::with(interrupted);
    let Some(seat) = Seat::take(&thread) else {
        return;
    };
    // It stays seated for the rest of its wait, so later scans need not interrupt it again.
    if let Some(resumption) = resumption {
        wait_out_stop();
        seat.call.store(resumption.number, SeqCst);
        resumption.finish();
        seat.call.store(NO_CALL, SeqCst);
    }
    seat.leave();
}

#[derive(Clone, Copy, PartialEq)]
enum Progress {
    Unasked,
    Signalled,
    /// Seated, ended, foreign or given up on.
    Settled,
}

/// The program stands still while this exists. Nothing may allocate or take a lock meanwhile.
pub(super) struct Stop {
    /// In the order of their ids.
    tasks: Scratch<(TaskId, Progress)>,
    pub(super) threads: Scratch<Thread>,
    pub(super) gap: Option<Gap>,
    refused: usize,
    began_ns: u64,
}

impl Stop {
    /// `own` is the calling thread, if it is one of the program's.
    pub(super) fn begin(own: Option<Thread>) -> Option<Self> {
        let mut stop = Self {
            tasks: Scratch::filled(1, (tasks::current(), Progress::Settled))?,
            threads: Scratch::default(),
            gap: None,
            refused: 0,
            began_ns: clock::now_ns(),
        };
        STOPPING.store(1, SeqCst);
        own.map_or(Some(()), |own| stop.add(own))?;
        // A thread can start another until it is stopped, so the last listing must find no more.
        while stop.list_new_tasks() {
            let mut nap = Duration::from_micros(20);
            while !stop.settle_tasks()? {
                clock::nap(nap);
                nap = (nap * 2).min(Duration::from_millis(1));
            }
            if stop.waited_ns() > 2 * PATIENCE_NS {
                stop.gap = Some(Gap::ThreadNotStopped);
                break;
            }
        }
        REFUSED[stop.refused.min(REFUSED.len())..]
            .iter()
            .for_each(|task| task.store(0, Relaxed));
        Some(stop)
    }

    fn waited_ns(&self) -> u64 {
        clock::now_ns().saturating_sub(self.began_ns)
    }

    fn add(&mut self, thread: Thread) -> Option<()> {
        if thread.is_resizing != 0 {
            self.gap = Some(Gap::Resizing);
        }
        self.threads.push(thread)
    }

    fn list_new_tasks(&mut self) -> bool {
        let (known, own, mut is_ours) = (self.tasks.len(), tasks::current(), false);
        let listed = tasks::each(|task| {
            is_ours |= task == own;
            match self.tasks[..known].binary_search_by_key(&task, |&(id, _)| id) {
                Ok(_) => Some(()),
                Err(_) => self.tasks.push((task, Progress::Unasked)),
            }
        });
        // The `/proc` of another namespace has other ids.
        if listed.is_none() || !is_ours {
            self.gap = Some(Gap::ThreadsNotListed);
            return false;
        }
        self.tasks.sort_unstable_by_key(|&(id, _)| id);
        self.tasks.len() > known
    }

    /// Takes each thread a step further. Returns whether all are settled.
    fn settle_tasks(&mut self) -> Option<bool> {
        for seat in SEATS
            .iter()
            .filter(|seat| seat.state.load(SeqCst) == SEATED)
        {
            let task = seat.task.load(SeqCst);
            if let Ok(at) = self.tasks.binary_search_by_key(&task, |&(id, _)| id)
                && self.tasks[at].1 != Progress::Settled
                && let Some(thread) = seat.thread()
            {
                self.tasks[at].1 = Progress::Settled;
                self.add(thread)?;
            }
        }
        let mut all = true;
        for at in 0..self.tasks.len() {
            if let (task, progress @ (Progress::Unasked | Progress::Signalled)) = self.tasks[at] {
                self.tasks[at].1 = self.ask(task, progress)?;
                all &= self.tasks[at].1 == Progress::Settled;
            }
        }
        Some(all)
    }

    fn ask(&mut self, task: TaskId, progress: Progress) -> Option<Progress> {
        let waited_ns = self.waited_ns();
        let Some(status) = tasks::status(task) else {
            return match stop_signal::exists(task) {
                true if waited_ns < PATIENCE_ASLEEP_NS => Some(progress),
                true => self.give_up(task, Gap::ThreadsNotListed),
                false => Some(Progress::Settled),
            };
        };
        if status.has_ended || status.is_foreign {
            return Some(Progress::Settled);
        }
        // A thread that sat down a moment ago is asleep too, with every signal blocked.
        if status.is_asleep && is_about_to_be_found(task) && waited_ns < PATIENCE_NS {
            return Some(progress);
        }
        if progress == Progress::Unasked {
            let waiting = tasks::waiting(task);
            if is_sigwaiter(task, waiting.as_ref()) {
                return self.give_up(task, Gap::ThreadNotStopped);
            } else if status.blocked & stop_signal::BIT == 0 {
                if !stop_signal::install(on_signal) {
                    return self.give_up(task, Gap::SignalTaken);
                }
                let sent = stop_signal::send(task, waiting.as_ref().map_or(0, resume::note));
                if sent || waited_ns < PATIENCE_ASLEEP_NS {
                    return Some(if sent { Progress::Signalled } else { progress });
                }
            } else if REFUSED.iter().any(|refused| refused.load(Relaxed) == task) {
                return self.give_up(task, Gap::ThreadNotStopped);
            }
        }
        match if status.is_asleep {
            PATIENCE_ASLEEP_NS
        } else {
            PATIENCE_NS
        } {
            patience_ns if waited_ns < patience_ns => Some(progress),
            _ => self.give_up(task, Gap::ThreadNotStopped),
        }
    }

    /// If the thread waits in the kernel, its stack can still be read.
    fn give_up(&mut self, task: TaskId, gap: Gap) -> Option<Progress> {
        self.gap = Some(gap);
        REFUSED
            .get(self.refused)
            .inspect(|refused| refused.store(task, Relaxed));
        self.refused += 1;
        if let Some(waiting) = tasks::waiting(task) {
            self.threads.push(Thread {
                context: Context::waiting(waiting.ip, waiting.sp),
                task,
                name: ThreadNameId::default(),
                is_exiting: 0,
                is_resizing: 0,
            })?;
        }
        Some(Progress::Settled)
    }
}

/// Whether the thread would take the signal for one of the program's.
fn is_sigwaiter(task: TaskId, waiting: Option<&Waiting>) -> bool {
    let known = &SIGWAITERS[task as usize % SIGWAITERS.len()];
    if waiting.is_some_and(stop_signal::is_awaited) {
        known.store(task, Relaxed);
    }
    known.load(Relaxed) == task
}

fn is_about_to_be_found(task: TaskId) -> bool {
    SEATS.iter().any(|seat| {
        seat.state.load(SeqCst) == SEATED
            && seat.task.load(SeqCst) == task
            && seat.thread().is_some()
    })
}

impl Drop for Stop {
    fn drop(&mut self) {
        STOPPING.store(0, SeqCst);
        sys::wake(&STOPPING);
    }
}
