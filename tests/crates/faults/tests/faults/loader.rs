//! Libraries that come and go, and memprof inside one.

use std::path::Path;
use std::process::Command;

use memprof::Metric::{Allocated, Live};

use crate::rig::{each_attempt, each_run, program, scratch};

/// Builds `source` into `folder`, with the C compiler that Rust links with.
fn compile(source: &str, folder: &Path, name: &str, options: &[&str]) -> String {
    let (sources, built) = (Path::new(env!("CARGO_MANIFEST_DIR")), folder.join(name));
    let mut command = Command::new("cc");
    command.arg(sources.join("c").join(source)).arg("-O1");
    let output = test_support::run(command.args(options).arg("-o").arg(&built));
    assert!(output.status.success(), "{output:?}");
    built.into_os_string().into_string().unwrap()
}

fn plugin(folder: &Path, name: &str, frame_bytes: usize, more: &[&str]) -> String {
    let defined = [
        format!("-DNAME={name}"),
        format!("-DFRAME_BYTES={frame_bytes}"),
    ];
    let options = [&["-shared", "-fPIC", &defined[0], &defined[1]], more].concat();
    compile("plugin.c", folder, &format!("{name}.so"), &options)
}

/// Cargo leaves it beside the test's executable.
fn profiled_library() -> String {
    let test = std::env::current_exe().unwrap();
    let library = test.with_file_name("libprofiled_library.so");
    library.into_os_string().into_string().unwrap()
}

#[test]
fn plugins_that_share_an_address_keep_their_own_stacks() {
    let built = scratch();
    let narrow = plugin(built.path(), "narrow_frame", 200, &[]);
    let wide = plugin(built.path(), "wide_frame", 3000, &[]);
    each_run(&["plugins", &narrow, &wide], 0, |run| {
        let profile = run.profile();
        for name in ["narrow_frame", "wide_frame"] {
            let stack = ["run_plugin", "plugin_run", name, "in_callback"];
            profile.assert_bytes(Allocated, &stack, 2 * 25 * 20_000);
        }
    });
}

#[test]
fn a_plugin_loaded_by_a_relative_path_is_named_from_another_directory() {
    let built = scratch();
    let path = plugin(built.path(), "relative_frame", 200, &[]);
    each_run(&["relative-plugin", &path], 0, |run| {
        let stack = ["plugin_run", "relative_frame", "in_callback"];
        run.profile().assert_bytes(Allocated, &stack, 1_000_000);
    });
}

#[test]
fn a_plugin_exits_while_it_is_being_loaded() {
    let built = scratch();
    let path = plugin(built.path(), "refusing", 200, &["-DEXIT_STATUS=11"]);
    each_run(&["exit-in-loader", &path], 11, |run| {
        run.profile().assert_bytes(Live, &["in_host"], 1 << 20);
    });
}

#[test]
fn memprof_works_inside_a_library_that_c_loads_and_closes() {
    let built = scratch();
    let host = compile("host.c", built.path(), "host", &["-pthread", "-ldl"]);
    each_attempt(|attempt| {
        let run = attempt.run(host.as_ref(), &[&profiled_library()], 0);
        assert_eq!((&*run.stdout, run.folders().len()), ("12000000\n", 1));
        let (profile, stack) = (run.profile(), ["use_library", "in_library"]);
        profile.assert_bytes(Allocated, &stack, 12_000_000);
        profile.assert_bytes(Live, &stack, 6_000_000);
        assert_eq!(profile.host("allocations"), 12_000);
        assert_eq!(profile.host("live_bytes"), 6_000_000);
    });
}

#[test]
fn a_program_and_its_library_each_have_a_memprof() {
    each_attempt(|attempt| {
        let run = attempt.run(&program(), &["second-profiler", &profiled_library()], 0);
        let folders = run.folders().into_iter();
        let mut profiles: Vec<_> = folders.map(|folder| run.open(&folder, &[])).collect();
        profiles.sort_by_key(|profile| profile.host("live_bytes"));
        let [library, program] = &profiles[..] else {
            panic!("{}", run.stderr)
        };
        assert_eq!(library.host("live_bytes"), 500_000);
        library.assert_bytes(Allocated, &["second_profiler", "in_library"], 1_000_000);
        program.assert_bytes(Live, &["in_host"], 1 << 20);
        program.assert_bytes(Allocated, &["in_library"], 0);
    });
}
