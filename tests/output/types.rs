//! Types from real executables, under each setting of debug info, optimisation and mangling.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::names::{build_source, record_and_print};

const SOURCE: &str = include_str!("fixtures/typed.rs");

/// For each case: what it expects, and the types of its allocations with whether they are ambiguous.
fn cases(flags: &str) -> Vec<(String, BTreeSet<(String, bool)>)> {
    let folder = tempfile::tempdir().unwrap();
    let (recorded, printed) = record_and_print(&build_source(SOURCE, folder.path(), "tool", flags));
    let mut file = Vec::new();
    recorded.profile().write(&mut file).unwrap();
    let parts: Value =
        rmp_serde::from_read(flate2::read::DeflateDecoder::new(&file[32..])).unwrap();
    let types = &parts[3][3];
    let mut sites = types[1].as_array().unwrap().iter().map(|position| {
        let found = position
            .as_u64()
            .map_or(&Value::Null, |at| &types[0][at as usize]);
        (found[0].as_str().unwrap_or("none").into(), found[1] == true)
    });
    let cases = printed.split("= ").skip(1).map(|case| {
        let (expected, stacks) = case.split_once('\n').unwrap();
        (
            expected.into(),
            sites.by_ref().take(stacks.lines().count()).collect(),
        )
    });
    cases.collect()
}

/// Every type that is called certain is right, and at most `doubts` cases are ambiguous.
fn check(flags: &str, doubts: usize) {
    if test_support::require("rustc").is_none() {
        return;
    }
    let (mut wrong, mut ambiguous) = (Vec::new(), Vec::new());
    for (expected, found) in cases(flags) {
        // Line tables do not say whose method an inlined function is.
        if expected.starts_with('?') && flags.contains("line-tables") {
            continue;
        }
        let expected: BTreeSet<_> = expected.trim_start_matches("? ").split(" | ").collect();
        let certain = found.iter().filter(|it| !it.1).map(|it| it.0.as_str());
        let (certain, case) = (
            BTreeSet::from_iter(certain),
            format!("{expected:?}: {found:?}"),
        );
        if found.iter().any(|it| it.1) && certain.is_subset(&expected) {
            ambiguous.push(case);
        } else if certain != expected {
            wrong.push(case);
        }
    }
    assert!(
        wrong.is_empty() && ambiguous.len() <= doubts,
        "wrong: {wrong:#?}\nambiguous: {ambiguous:#?}"
    );
}

#[test]
fn a_dev_build_has_no_twins() {
    check("-Cdebuginfo=full -Csplit-debuginfo=unpacked", 0);
    check(
        "-Cdebuginfo=line-tables-only -Csymbol-mangling-version=v0",
        0,
    );
}

#[test]
fn a_release_build_never_shows_a_twin_as_certain() {
    check("-O -Cdebuginfo=line-tables-only", 0);
}

#[test]
fn link_time_optimisation_and_v0_names_change_nothing() {
    check(
        "-O -Cdebuginfo=limited -Csymbol-mangling-version=v0 -Clto=thin",
        0,
    );
}
