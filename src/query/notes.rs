//! What a reader should know about the scopes and names in a profile, and how to get better ones.

use memprof_runtime::raw::Scope;

use crate::base::units::bytes;
use crate::profile::Profile;
use crate::profile::names::{Origin, Reading, file_name};

/// One line each.
pub(crate) fn all(profile: &Profile) -> Vec<String> {
    unscoped(profile)
        .into_iter()
        .chain(about_names(profile))
        .collect()
}

/// Names the scope that misses most of the work that was done during one of its calls.
fn unscoped(profile: &Profile) -> Option<String> {
    let least = (profile.recording.domains.first()?.peak_bytes / 20).max(1 << 20);
    let misses = |it: &&Scope| it.unscoped_bytes >= least.max(it.bytes_per_call.max);
    let scopes = profile.recording.scopes.iter().filter(misses);
    let most = scopes.clone().map(|it| it.unscoped_bytes).max()?;
    // The scopes around it miss the same work, and their calls are longer.
    let near = scopes.filter(|it| it.unscoped_bytes >= most / 2);
    let scope = near.min_by_key(|it| it.durations.max.wrapping_sub(1))?;
    Some(format!(
        "other threads allocated {} or more outside any scope during a call of {}; #[track_mem(all_threads)] counts that too, also for limits",
        bytes(scope.unscoped_bytes),
        scope.name
    ))
}

/// What to say of a call peak that frees on other threads may have inflated.
pub(crate) fn inflated(freed_elsewhere_bytes: u64) -> String {
    format!(
        "other threads or tasks freed {} during that call, and its peak does not subtract that; #[track_mem(all_threads)] does",
        bytes(freed_elsewhere_bytes)
    )
}

/// One line each, the most serious first.
pub(crate) fn about_names(profile: &Profile) -> Vec<String> {
    const REMEDY: &str = "memprof symbolize PATH --binary FILE";
    let names = profile.names();
    let mut notes = Vec::new();
    for (position, (module, reading)) in profile
        .recording
        .modules
        .iter()
        .zip(&names.modules)
        .enumerate()
    {
        let (path, name) = (&module.path, file_name(&module.path));
        notes.push(match reading {
            Reading::Missing => format!("{path} cannot be read, so its frames have no names; try {REMEDY}"),
            Reading::OtherBuild => format!("{path} is now another build, so its frames have no names; try {REMEDY}"),
            Reading::Unchecked => format!("{name} has no build id: its names are wrong if it was rebuilt since"),
            Reading::Stripped if position == 0 => {
                format!("{name} is stripped; build with strip = false, or give an unstripped twin to {REMEDY}")
            }
            Reading::Skipped if position == 0 => {
                "MEMPROF_LISTEN_NAMES is off; for names, fetch /profile.memprof and give it to memprof report --html".into()
            }
            _ => continue,
        });
    }
    let is_users = |origin| matches!(origin, Origin::Own | Origin::Dependency);
    let mut symbols = names
        .symbols
        .iter()
        .filter(|symbol| is_users(symbol.origin))
        .peekable();
    if symbols.peek().is_some() && symbols.all(|symbol| symbol.line.is_none()) {
        notes.push(
            "for types, files, lines and inlined functions, set debug = \"limited\" in Cargo.toml's [profile.release]".into(),
        );
    }
    if !profile.wrappers.is_empty() {
        let wrappers = profile.wrappers.join(" or ");
        notes.push(format!("what {wrappers} allocates counts for its callers"));
    }
    notes
}
