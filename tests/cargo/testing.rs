//! `test` and `bench`.

use memprof::Metric;
use test_support::{Report, assert_has};

use crate::project::{Project, TABLE, manifest, pages};

/// The profile whose page follows this title.
fn report_of(project: &Project, stderr: &str, title: &str) -> Report {
    let (_, after) = stderr
        .split_once(&format!("memprof: {title}"))
        .expect(stderr);
    Report::open(project.path(pages(after)[0]).parent().unwrap())
}

#[test]
fn each_test_binary_of_a_workspace_gets_its_profile() {
    // With serde_json's `impl`s in sight, the comparisons would not compile.
    let library = format!(
        "{TABLE} #[test] fn small() {{
            assert_eq!(table(0), []);
            assert_eq!(table(1100).len(), \"1100\".parse().unwrap());
        }}"
    );
    let starts_the_program = "#[test] fn quiet() {
        for size in [\"3300\", \"3300000\"] {
            let mut program = std::process::Command::new(env!(\"CARGO_BIN_EXE_app\"));
            assert_eq!(program.arg(size).output().unwrap().stderr, []);
            assert_eq!(program.env_clear().output().unwrap().stderr, []);
        }
        app::table(2200);
    }";
    let program = "fn main() { app::table(std::env::args().nth(1).unwrap().parse().unwrap()); }";
    let no_std = "#![no_std] #![deny(warnings, unused_crate_dependencies)] extern crate alloc;
        #[test] fn table() { core::hint::black_box(alloc::vec![1_u8; 4400]); }";
    let macros = format!("#[cfg(test)] mod tests {{ {TABLE} #[test] fn it() {{ table(5500); }} }}");
    let old_edition = manifest("bare", "").replace("2024", "2015");
    let project = Project::new(&[
        (
            "Cargo.toml",
            "[workspace]\nresolver = '3'\nmembers = ['crates/*']",
        ),
        ("crates/app/Cargo.toml", &manifest("app", "")),
        ("crates/app/src/lib.rs", &library),
        ("crates/app/src/bin/app.rs", program),
        ("crates/app/tests/cli.rs", starts_the_program),
        ("crates/bare/Cargo.toml", &old_edition),
        ("crates/bare/src/lib.rs", no_std),
        (
            "crates/macros/Cargo.toml",
            &manifest("macros", "[lib]\nproc-macro = true"),
        ),
        ("crates/macros/src/lib.rs", &macros),
    ]);

    let run = project.memprof("test --workspace").run().succeeded();
    for (title, bytes) in [
        ("crates/app/src/lib.rs of app", 1100),
        ("crates/app/tests/cli.rs of app", 2200),
        ("app, the highest peak of 2 child processes", 3_300_000),
        ("crates/bare/src/lib.rs of bare", 4400),
        ("crates/macros/src/lib.rs of macros", 5500),
    ] {
        let report = report_of(&project, &run.stderr, title);
        assert_eq!(
            report.sum(Metric::Allocated, &["::table"]),
            bytes,
            "{title}"
        );
    }

    let run = project.memprof("test -p app --lib small -- --exact").run();
    assert_has(&run.stdout, &["1 passed"]);
    assert_eq!(pages(&run.succeeded().stderr).len(), 1);
}

#[test]
fn a_test_that_fails_or_is_stopped_still_has_a_profile() {
    let source = format!(
        "{TABLE}
        #[test] fn fails() {{ table(6600); panic!() }}
        #[test] fn hangs() {{ table(7700); println!(\"\\nready\"); loop {{ std::thread::park() }} }}"
    );
    let project = Project::new(&[
        ("Cargo.toml", &manifest("app", "")),
        ("src/lib.rs", &source),
    ]);
    project.memprof("test fails").run().exited(101);
    assert_eq!(project.bytes_in_tables(), 6600);

    let mut running = project.memprof("test hangs -- --nocapture").start();
    while running.line() != "ready" {
        assert!(running.status().is_none());
    }
    let run = running.end_with(libc::SIGTERM).died_of(libc::SIGTERM);
    let report = report_of(&project, &run.stderr, "src/lib.rs of app");
    assert_eq!(report.sum(Metric::Allocated, &["::table"]), 7700);
}

#[test]
fn a_benchmark_needs_no_harness() {
    let rest = "[[bench]]\nname = 'speed'\nharness = false";
    let project = Project::new(&[
        ("Cargo.toml", &manifest("app", rest)),
        (
            "benches/speed.rs",
            &format!("{TABLE} fn main() {{ table(8800); }}"),
        ),
    ]);
    let run = project.memprof("bench").run().succeeded();
    let report = report_of(&project, &run.stderr, "benches/speed.rs of app");
    assert_eq!(report.sum(Metric::Allocated, &["::table"]), 8800);
}
