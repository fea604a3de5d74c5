//! Removes a program's oldest run folders, where `MEMPROF_KEEP_RUNS` asks for that.

use std::fs;
use std::path::Path;

use crate::base::order::Order;
use crate::profile::run_of;

/// Leaves the newest `keep` runs of `program` in `out`, one of which is `own`, and any whose
/// process is still running.
pub(super) fn remove(out: &Path, program: &str, own: &str, keep: usize) {
    let entries = fs::read_dir(out).into_iter().flatten().flatten();
    let folders = entries.filter(|entry| entry.file_type().is_ok_and(|it| it.is_dir()));
    let runs = folders.filter_map(|folder| {
        let name = folder
            .file_name()
            .into_string()
            .ok()
            .filter(|name| name != own)?;
        let run = run_of(&name).filter(|run| run.program == program)?;
        Some((
            run.time.to_owned(),
            folder.metadata().ok()?.modified().ok(),
            run.pid,
            folder.path(),
        ))
    });
    let mut runs: Vec<_> = runs.collect();
    runs.order_by(Ord::cmp);
    for (_, _, pid, folder) in runs.iter().rev().skip(keep - 1) {
        // In a container, each start can have the same id.
        if *pid == std::process::id() || !Path::new(&format!("/proc/{pid}")).exists() {
            _ = fs::remove_dir_all(folder);
        }
    }
}
