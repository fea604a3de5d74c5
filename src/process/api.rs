//! What a program can ask of its own profiler.

pub use super::control::{
    Totals, domain_totals, pause, reset, reset_peak, restart_after_fork, resume, totals,
};
pub use super::threshold::{Crossing, Threshold, dump_at};
use crate::Profile;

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
    super::snapshot()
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
