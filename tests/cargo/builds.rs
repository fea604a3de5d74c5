//! The user's files, configuration and ordinary build stay theirs.

use test_support::assert_has;

use crate::project::{Project, TABLE, manifest};

#[test]
fn nothing_is_changed_and_nothing_is_built_twice() {
    let project = Project::with_main("table(1000);");
    // It names no inputs, so any new file in the package makes cargo run it again.
    project.write("build.rs", "fn main() {}");
    let is_fresh = |stderr: &str| assert!(!stderr.contains("Compiling"), "{stderr}");

    let without_lock_file = project.sources();
    project.memprof("run").run().succeeded();
    assert_eq!(project.sources(), without_lock_file);
    is_fresh(&project.memprof("run").run().succeeded().stderr);

    std::fs::remove_dir_all(project.path("memprof-out")).unwrap();
    project.cargo("build --release").run().succeeded();
    project.memprof("run").run().succeeded();
    let ordinary = project.cargo("run --release").mode("exact").run();
    is_fresh(&ordinary.stderr);
    assert!(!ordinary.succeeded().stderr.contains("memprof"));

    let stale = project.read("Cargo.lock").replace("0.1.0", "0.0.9");
    project.write("Cargo.lock", &stale);
    project.memprof("run").run().succeeded();
    assert_eq!(project.read("Cargo.lock"), stale);
    project.memprof("run --locked").run().exited(101);
}

#[test]
fn flags_wrappers_and_runners_are_honoured() {
    let project = Project::with_main(
        r#"table(2000);
        println!("{} {} {} {}", cfg!(flag), cfg!(outer), cfg!(inner), std::env::var("RUNNER").unwrap());"#,
    );
    let version = project.cargo("-vV").run().stdout;
    let host = version.lines().find_map(|it| it.strip_prefix("host: "));
    let host = host.unwrap();
    project.write("outer", "#!/bin/sh\nexec \"$@\" --cfg outer\n");
    project.write("inner", "#!/bin/sh\nexec \"$@\" --cfg inner\n");
    project.write("runner", "#!/bin/sh\nRUNNER=ran \"$@\"\n");
    let configuration = format!(
        "[build]
        rustflags = ['--cfg=flag', '-Dwarnings', '-Aunexpected_cfgs']
        rustc-wrapper = './outer'
        rustc-workspace-wrapper = './inner'
        target-dir = 'elsewhere'
        build-dir = 'shared'
        [target.{host}]
        runner = './runner'"
    );
    project.write(".cargo/config.toml", &configuration);

    let run = project.memprof(&format!("run --target {host}")).run();
    assert_eq!(run.succeeded().stdout, "true true true ran\n");
    assert_eq!(project.bytes_in_tables(), 2000);
    let program = format!("elsewhere/memprof/{host}/release/app");
    assert!(project.path(&program).exists());
    assert!(!project.path("shared").exists() && !project.path("target").exists());
}

/// memprof uses rustc-hash too, so the crate is there without a network.
#[test]
fn a_lean_profile_and_a_shared_dependency_are_no_obstacle() {
    let rest = "
        [dependencies]
        rustc-hash = '2'
        [features]
        large = []
        [profile.lean]
        inherits = 'release'
        lto = true
        panic = 'abort'
        strip = true
        split-debuginfo = 'packed'";
    let source = format!(
        "#![forbid(unsafe_code)] {TABLE} fn main() {{
            let mut map = rustc_hash::FxHashMap::default();
            map.insert(1, table(if cfg!(feature = \"large\") {{ 9000 }} else {{ 1 }}));
        }}"
    );
    let project = Project::new(&[
        ("app/Cargo.toml", &manifest("app", rest)),
        ("app/examples/demo.rs", &source),
    ]);
    let line = "run --offline --manifest-path app/Cargo.toml --example demo -Flarge --profile lean";
    let run = project.memprof(line).run().succeeded();
    assert_eq!(project.bytes_in_tables(), 9000);
    assert_has(&run.stderr, &["demo::table", "examples/demo.rs:3"]);
}

#[test]
fn the_users_own_errors_are_shown_as_cargo_shows_them() {
    let project = Project::with_main("let _: u8 = table(1);");
    let errors = |stderr: String| stderr[stderr.find("error").unwrap()..].to_owned();
    assert_eq!(
        errors(project.memprof("run").run().exited(101).stderr),
        errors(project.cargo("run --release").run().exited(101).stderr)
    );

    let run = Project::new(&[]).memprof("run").run().exited(101);
    assert_has(&run.stderr, &["could not find `Cargo.toml`"]);
}
