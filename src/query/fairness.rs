//! Why two profiles cannot fairly be compared.

use crate::base::units;
use crate::profile::names::Origin;
use crate::profile::{Profile, Reason};

/// One line for each difference between the runs that can pass for a change in the program.
/// Function names are looked at only if the comparison is `by_name`.
pub(crate) fn warnings(old: &Profile, new: &Profile, by_name: bool) -> Vec<String> {
    let mut warnings = Vec::new();
    let mut compare = |what: &str, describe: &dyn Fn(&Profile) -> String| {
        let (old, new) = (describe(old), describe(new));
        if old != new {
            warnings.push(format!("warning: the profiles {what}: {old}, then {new}"));
        }
    };
    compare("are of programs with different names", &|it| {
        without_hash(&it.process.program).into()
    });
    compare("were recorded in different modes", &|it| {
        let mode = it.recording.mode.name();
        let distance = it.recording.sample_bytes.map(units::bytes);
        distance.map_or(mode.into(), |distance| format!("{mode} every {distance}"))
    });
    compare("were taken at different points of a run", &|it| {
        String::from(match it.process.reason {
            Reason::Exit => "at exit",
            Reason::Snapshot | Reason::Dump(_) => "while it ran",
            Reason::Signal(_) => "at a signal",
            Reason::Failure(_) => "at a failure",
        })
    });
    compare("count allocations from different points", &|it| {
        ["the start", "a reset"][usize::from(it.recording.since_ns > 0)].into()
    });
    if by_name && [old, new].iter().all(|it| !it.recording.frames.is_empty()) {
        compare(
            "name their frames differently, so sites may not match",
            &|it| {
                let symbols = it.names().symbols.iter();
                let named =
                    symbols.filter(|it| matches!(it.origin, Origin::Own | Origin::Dependency));
                String::from(match named.map(|it| it.line.is_some()).max() {
                    Some(true) => "with debug info",
                    Some(false) => "without debug info",
                    None => "without names",
                })
            },
        );
    }
    warnings
}

/// Cargo names a test binary `app-0123456789abcdef`, and the hash changes from build to build.
fn without_hash(program: &str) -> &str {
    let program = program.strip_suffix(".exe").unwrap_or(program);
    let is_hash = |text: &str| text.len() == 16 && text.bytes().all(|it| it.is_ascii_hexdigit());
    let split = program.rsplit_once('-').filter(|it| is_hash(it.1));
    split.map_or(program, |(name, _)| name)
}
