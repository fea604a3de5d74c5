//! The few lines that a program prints when it ends.

pub(crate) fn text(profile: &crate::Profile) -> String {
    let line = |domain: &memprof_runtime::raw::Domain| format!("memprof: {domain:?}\n");
    profile.recording.domains.iter().map(line).collect()
}
