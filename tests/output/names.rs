//! Names from real executables, under each setting of debug info and mangling.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use memprof::{ErrorKind, Profile, View};
use memprof_runtime::raw::*;
use object::Object;

use crate::made_up::{MadeUp, folded, json};

const SOURCE: &str = include_str!("fixtures/stack_printer.rs");

/// Builds the crate `tool` into a file with another name.
fn build(folder: &Path, name: &str, flags: &str) -> PathBuf {
    build_source(SOURCE, folder, name, &format!("-O {flags}"))
}

pub fn build_source(source: &str, folder: &Path, name: &str, flags: &str) -> PathBuf {
    fs::create_dir_all(folder.join("src")).unwrap();
    fs::write(folder.join("src/main.rs"), source).unwrap();
    fs::write(
        folder.join("src/printer.rs"),
        include_str!("fixtures/printer.rs"),
    )
    .unwrap();
    fs::write(folder.join("Cargo.lock"), "").unwrap();
    let mut rustc = Command::new("rustc");
    rustc
        .current_dir(folder)
        .args(["src/main.rs", "--edition=2021", "--crate-name=tool"]);
    rustc
        .args(["-Clink-arg=-Wl,--build-id", "-o", name])
        .args(flags.split(' '));
    let built = test_support::run(&mut rustc);
    assert!(
        built.status.success(),
        "{}",
        String::from_utf8_lossy(&built.stderr)
    );
    folder.join(name)
}

/// A profile without names, of the allocations that `program` prints.
fn record(program: &Path) -> MadeUp {
    record_and_print(program).0
}

/// The same, and what it printed. Each line of offsets is a site.
pub fn record_and_print(program: &Path) -> (MadeUp, String) {
    let (mut it, bytes) = (MadeUp::new(), fs::read(program).unwrap());
    let build_id = object::File::parse(&*bytes)
        .unwrap()
        .build_id()
        .unwrap()
        .unwrap()
        .to_vec();
    it.recording.modules = vec![Module {
        path: program.to_str().unwrap().into(),
        build_id,
        ..Module::default()
    }];
    let printed = String::from_utf8(test_support::run(&mut Command::new(program)).stdout).unwrap();
    for (number, line) in (0..)
        .zip(printed.lines())
        .filter(|it| !it.1.starts_with('='))
    {
        it.held(&Vec::from_iter(line.split_whitespace().rev()), 32 + number);
    }
    for (frame, (offset, ..)) in it.recording.frames.iter_mut().zip(it.symbols.drain(..)) {
        *frame = Frame {
            module: Some(ModuleId(0)),
            offset: offset.parse().unwrap(),
        };
    }
    (it, printed)
}

fn functions(profile: &Profile) -> Vec<String> {
    let stack: String = folded(profile, View::new()).into_keys().collect();
    stack
        .split(';')
        .map(|frame| frame.split(" (").next().unwrap().into())
        .collect()
}

#[test]
fn every_kind_of_build_reads_well() {
    if test_support::require("rustc").is_none() {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let line = SOURCE
        .lines()
        .position(|line| line.ends_with("// The site."))
        .unwrap()
        + 1;
    let cases = [
        ("-Cstrip=debuginfo", None),
        ("-Cstrip=debuginfo -Csymbol-mangling-version=v0", None),
        ("-Cdebuginfo=line-tables-only", Some("alloc::vec::push")),
        ("-Cdebuginfo=limited", Some("alloc::vec::Vec::push")),
        (
            "-Cdebuginfo=full -Csymbol-mangling-version=v0",
            Some("alloc::vec::Vec::push"),
        ),
    ];
    for (flags, push) in cases {
        let profile = record(&build(folder.path(), "renamed", flags)).profile();
        let (functions, report) = (functions(&profile), json(&profile));
        assert_eq!(functions[..2], ["host", "tool::main"], "{flags}");
        assert!(
            functions[2].ends_with("> as Fill>::fill_up"),
            "{flags}: {functions:?}"
        );
        let site = &report["sites"][0];
        if let Some(push) = push {
            assert_eq!(functions[3..], ["tool::add", push], "{flags}");
            assert_eq!(
                (&site["file"], &site["line"]),
                (&"src/main.rs".into(), &line.into()),
                "{flags}"
            );
            assert_eq!(report["notes"], serde_json::json!([]));
        } else {
            assert_eq!(
                (functions.len(), &site["function"]),
                (3, &functions[2].as_str().into()),
                "{flags}"
            );
            assert!(
                report["notes"][0]
                    .as_str()
                    .unwrap()
                    .contains("debug = \"limited\"")
            );
        }
    }
}

#[test]
fn names_come_from_the_right_build_or_not_at_all() {
    if test_support::require("rustc")
        .and(test_support::require("strip"))
        .is_none()
    {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let (twin, other) = (
        build(folder.path(), "twin", "-g"),
        build(folder.path(), "other", "-Cpanic=abort"),
    );
    let program = folder.path().join("tool");
    test_support::run(Command::new("strip").arg(&twin).arg("-o").arg(&program));
    let mut it = record(&program);
    let is_unnamed = |it: &MadeUp, note: &str| {
        let profile = it.profile();
        functions(&profile)[1..]
            .iter()
            .all(|name| name.starts_with("tool+0x"))
            && profile.report().contains(note)
    };
    assert!(is_unnamed(&it, "tool is stripped"));

    let mut profile = it.profile();
    for wrong in [&other, &program] {
        assert_eq!(
            profile.symbolize(wrong).unwrap_err().kind(),
            ErrorKind::WrongBinary
        );
    }
    profile.symbolize(&twin).unwrap();
    profile.save(folder.path().join("named.memprof")).unwrap();

    it.own_crates = vec!["alloc".into()];
    let mut overridden = it.profile();
    overridden.symbolize(&twin).unwrap();
    assert_eq!(
        json(&overridden)["sites"][0]["function"],
        "alloc::vec::Vec::push"
    );

    fs::rename(&other, &program).unwrap();
    assert!(is_unnamed(&it, "is now another build"));
    fs::remove_file(&program).unwrap();
    assert!(is_unnamed(&it, "cannot be read"));
    fs::remove_file(&twin).unwrap();
    assert_eq!(
        json(&Profile::open(folder.path()).unwrap())["sites"][0]["function"],
        "tool::add"
    );
}

#[test]
fn a_debug_link_is_followed_to_the_right_build_only() {
    if test_support::require("rustc")
        .and(test_support::require("objcopy"))
        .is_none()
    {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let program = build(folder.path(), "tool", "-g");
    for arguments in [
        "--only-keep-debug --compress-debug-sections tool tool.debug",
        "--strip-all --add-gnu-debuglink=tool.debug tool",
    ] {
        let mut objcopy = Command::new("objcopy");
        assert!(
            test_support::run(
                objcopy
                    .args(arguments.split(' '))
                    .current_dir(folder.path())
            )
            .status
            .success()
        );
    }
    let it = record(&program);
    assert_eq!(json(&it.profile())["sites"][0]["function"], "tool::add");
    build(folder.path(), "tool.debug", "-g -Cpanic=abort");
    assert!(it.profile().report().contains("tool is stripped"));
}
