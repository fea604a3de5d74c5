//! What a reader should know about the names in a profile, and how to get better ones.

use crate::profile::Profile;
use crate::profile::names::{Origin, Reading, file_name};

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
