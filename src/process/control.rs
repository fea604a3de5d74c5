//! Reads and steers the recording from the program.

use super::{background, run};
use crate::profile::{Profile, Reason};

/// The profile of this moment. Other threads run on while it is taken.
///
/// It is empty, and its mode is `off`, unless [`Allocator`](crate::Allocator) is recording.
///
/// ```
/// # #[global_allocator]
/// # static ALLOC: memprof::Allocator = memprof::Allocator::system().no_report();
/// # fn main() -> Result<(), memprof::Error> {
/// # let path = std::env::temp_dir().join(format!("memprof-doc-{}.memprof", std::process::id()));
/// let table = vec![0_u64; 1 << 20];
/// memprof::snapshot().save(&path)?;
/// assert!(memprof::Profile::open(&path)?.report().contains("8.00 MiB"));
/// # drop((table, std::fs::remove_file(path)));
/// # Ok(())
/// # }
/// ```
pub fn snapshot() -> Profile {
    run::profile(Reason::Snapshot)
}

/// Marks this moment on the timeline, and notes what each of the largest sites holds now.
///
/// Put it where the program should be back at the same level, such as the end of each epoch or
/// batch: what rises from one checkpoint to the next is growing. It takes time in proportion to
/// the number of sites, so it does not belong in a hot loop.
///
/// ```
/// memprof::checkpoint("warmed up");
/// ```
pub fn checkpoint(name: impl AsRef<str>) {
    memprof_runtime::history::checkpoint(name.as_ref());
}

/// The totals of the host, or of another domain. See [`totals`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Totals {
    /// Successful allocations, reallocs included.
    pub allocations: u64,
    /// The sum of their sizes.
    pub allocated_bytes: u64,
    /// Allocated and not yet freed.
    pub live_bytes: u64,
    /// The highest live bytes.
    pub peak_bytes: u64,
}

/// The host's totals now, in any mode but `off`. It allocates nothing and looks at no site.
///
/// ```
/// # #[global_allocator]
/// # static ALLOC: memprof::Allocator = memprof::Allocator::system().no_report();
/// # fn main() {
/// let before = memprof::totals().expect("memprof is recording");
/// let table = vec![0_u8; 4096];
/// assert_eq!(memprof::totals().unwrap().live_bytes, before.live_bytes + 4096);
/// # drop(table);
/// # }
/// ```
pub fn totals() -> Option<Totals> {
    domain_totals("host")
}

/// The same for the domain with this name, such as `gpu:0`. `None` if there is no such domain, or
/// if memprof cannot see its frees.
pub fn domain_totals(name: &str) -> Option<Totals> {
    let domain = memprof_runtime::totals().find(|domain| domain.name == name)?;
    Some(Totals {
        allocations: domain.allocations,
        allocated_bytes: domain.allocated_bytes,
        live_bytes: domain.live_bytes?,
        peak_bytes: domain.peak_bytes?,
    })
}

/// Makes what is live now the peak of every domain, so that the next profile shows a later one.
///
/// ```
/// # #[global_allocator]
/// # static ALLOC: memprof::Allocator = memprof::Allocator::system().no_report();
/// # fn main() {
/// drop(vec![1_u8; 1 << 20]);
/// memprof::reset_peak();
/// assert!(memprof::totals().unwrap().peak_bytes < 1 << 20);
/// # }
/// ```
pub fn reset_peak() {
    memprof_runtime::reset_peak();
}

/// Starts the peak and every cumulative figure again: allocations, allocated bytes, histograms and
/// the figures of scopes. What is live stays live. It costs about as much as a snapshot.
pub fn reset() {
    memprof_runtime::reset_all();
}

/// Stops counting new host allocations, on every thread, until [`resume`]. Calls do not nest.
///
/// A block made meanwhile is in no figure, nor is its free. Frees of earlier blocks still count.
/// Pausing leaves things out, and does not make the program faster.
///
/// ```
/// # #[global_allocator]
/// # static ALLOC: memprof::Allocator = memprof::Allocator::system().no_report();
/// # fn main() {
/// let before = memprof::totals();
/// memprof::pause();
/// let fixture = vec![0_u8; 4096];
/// memprof::resume();
/// assert_eq!(memprof::totals(), before);
/// # drop(fixture);
/// # }
/// ```
pub fn pause() {
    memprof_runtime::hooks::set_paused(true);
}

/// Ends a [`pause`].
pub fn resume() {
    memprof_runtime::hooks::set_paused(false);
}

/// Gives a forked child, such as a daemon, its own timeline, dumps and report at a signal.
///
/// `fork` leaves memprof's background thread behind, and memprof does not start another by itself,
/// since a child may need to have one thread only. Call this once the child may start threads.
/// Anywhere else it does nothing.
pub fn restart_after_fork() {
    if run::current().is_some() {
        memprof_runtime::internal(background::start);
    }
}
