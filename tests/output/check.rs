//! `memprof check`: which exit status each situation gives, and what it says.

use memprof_runtime::raw::*;

use crate::command::command;
use crate::made_up::MadeUp;

/// On the host, 2 allocations of `bytes + 1000`; `app::parse` made the one of `bytes`.
fn run(bytes: u64) -> MadeUp {
    let mut it = MadeUp::new();
    let path = it.scope(ScopePathId::NONE, "app::parse");
    it.recording.scopes[0].call_peak_bytes = 600;
    it.block(
        Place {
            path,
            ..Place::default()
        },
        bytes,
    );
    it.held(&["app::main"], 1000);
    let domain = it.domain("gpu:0");
    it.block(
        Place {
            domain,
            path,
            ..Place::default()
        },
        1 << 20,
    );
    it
}

fn folder() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    let save = |name: &str, change: fn(&mut Snapshot)| {
        let mut it = run(1000);
        change(&mut it.recording);
        it.save(&folder.path().join(name));
    };
    save("base", |_| ());
    save("counters", |it| it.mode = Mode::Counters);
    save("sampled", |it| {
        (it.mode, it.sample_bytes) = (Mode::Sampled, Some(10))
    });
    save("unseen", |it| {
        it.domains[1].frees_unseen = Some("not wrapped".into())
    });
    save("threads", |it| it.domains[0].peak_error_bytes = 512);
    save("renamed", |it| it.scopes[0].name = "lib::parse".into());
    let mut off = MadeUp::new();
    off.recording.mode = Mode::Off;
    off.save(&folder.path().join("off"));
    run(1100).save(&folder.path().join("more"));
    folder
}

#[test]
fn each_situation_has_its_status() {
    let folder = folder();
    for (line, status, expected) in [
        ("base --max-peak 2000", 0, "passed: 1 limit"),
        (
            "base --max-peak 1999",
            1,
            "BROKEN host peak 1.95 KiB 1.95 KiB 1 B over",
        ),
        (
            "base --max-bytes 2k --max-count 1",
            1,
            "failed: 1 of 2 limits",
        ),
        (
            "base --max-allocations 2 --max-live 2kB",
            0,
            "passed: 2 limits",
        ),
        (
            "base --domain gpu:0 --max-peak 1MiB",
            0,
            "ok gpu:0 peak 1.00 MiB",
        ),
        ("base --domain gpu:0 --max-peak 1MB", 1, "BROKEN gpu:0 peak"),
        (
            "base --scope app::parse --max-peak 599",
            1,
            "call peak of app::parse 600 B",
        ),
        ("base --scope app::parse --max-allocated 1000", 0, "passed"),
        (
            "base --scope app::parse --domain gpu:0 --max-live 1k",
            1,
            "1.00 MiB",
        ),
        ("counters --scope app::parse --max-count 1", 0, "passed"),
        (
            "sampled --scope app::parse --max-live 1100",
            0,
            "~1000 B ±10% 1.07 KiB too close",
        ),
        ("threads --max-peak 2k", 0, "known only to within 512 B"),
        ("base --baseline base", 0, "passed: 3 limits"),
        ("base --baseline more", 0, "passed"),
        ("more --baseline base", 1, "failed: 2 of 3 limits"),
        (
            "more --baseline base --tolerance 5%",
            0,
            "baseline 1.95 KiB + 5%",
        ),
        ("more --baseline base --tolerance 4.9%", 1, "2 B over"),
        (
            "more --baseline base --metric allocations",
            0,
            "passed: 1 limit",
        ),
        (
            "more --baseline base --tolerance 5% --scope app::parse",
            1,
            "1 of 3",
        ),
        ("base", 2, "required"),
        ("base --max-peak lots", 2, "expected a size"),
        ("base --max-count 1.5", 2, "expected a whole number"),
        ("base --max-count 1,5", 2, "expected a whole number"),
        ("base --max-count 100,000", 0, "), started "),
        ("base --max-peak 1k --tolerance 5%", 2, "--baseline"),
        (
            "base --baseline base --tolerance 0.05",
            2,
            "expected a percentage",
        ),
        (
            "base --baseline base --tolerance inf%",
            2,
            "expected a percentage",
        ),
        ("base --baseline missing", 2, "missing: no such file"),
        (
            "base --scope parse --max-count 9",
            2,
            "no scope `parse`; the profile has app::parse",
        ),
        (
            "base --baseline renamed --scope app::parse",
            2,
            "in the baseline, there is no scope",
        ),
        ("base --domain gpu:1 --max-count 9", 2, "no domain `gpu:1`"),
        (
            "base --domain gpu:0 --scope app::parse --max-peak 1g",
            2,
            "no call peak in gpu:0",
        ),
        (
            "counters --scope app::parse --max-live 1g",
            2,
            "has no live bytes",
        ),
        ("unseen --domain gpu:0 --max-peak 1g", 2, "not wrapped"),
        ("off --max-peak 1g", 2, "nothing was recorded"),
    ] {
        let output = test_support::run(&mut command(folder.path(), &format!("check {line}")));
        let said = if status == 2 {
            &output.stderr
        } else {
            &output.stdout
        };
        let said = String::from_utf8_lossy(said);
        let said = said.split_whitespace().collect::<Vec<_>>().join(" ");
        assert!(
            output.status.code() == Some(status) && said.contains(expected),
            "{line}: {output:?}"
        );
    }
}

#[test]
fn a_closed_pipe_does_not_hide_a_broken_limit() {
    let (folder, (reader, writer)) = (folder(), std::io::pipe().unwrap());
    drop(reader);
    let mut command = command(folder.path(), "check base --max-peak 1");
    let child = command.stdout(writer).spawn().unwrap();
    assert_eq!(test_support::wait(child).status.code(), Some(1));
}
