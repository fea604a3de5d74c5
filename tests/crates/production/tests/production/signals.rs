//! Ctrl-C and SIGTERM.

use libc::{SIGINT, SIGTERM};

use super::*;

const OFF: Settings = &[("MEMPROF_MODE", "off")];

#[test]
fn a_signal_writes_the_report_and_then_ends_the_program() {
    for (signal, name) in [(SIGINT, "SIGINT"), (SIGTERM, "SIGTERM")] {
        let ended = killed(start(&["waits"], &[]).ready().end_with(signal), signal);
        check_profile(&ended.file("profile.memprof"), "signal", Some(name));
        assert!(ended.file("peak.svg").exists());
        assert!(ended.stderr.contains("hold_table"), "{}", ended.stderr);
    }
}

#[test]
fn the_program_does_not_get_to_end_in_another_way() {
    for program in ["raises", "exits-meanwhile"] {
        let ended = killed(start(&[program], &[]).end(), SIGTERM);
        assert!(
            ended.file("peak.svg").exists(),
            "{program}: {}",
            ended.stderr
        );
    }
}

#[test]
fn a_program_with_its_own_way_behaves_as_without_memprof() {
    let programs = [
        "tokio",
        "ctrlc",
        "ctrlc-if-free",
        "signal-hook",
        "chains",
        "ignores",
        "sigwaits",
    ];
    for program in programs {
        let run = |settings| start(&[program], settings).ready().end_with(SIGINT);
        let (without, with) = (run(OFF), run(&[]));
        let without = finished(without);
        assert_eq!(
            (with.status, &with.stdout),
            (without.status, &without.stdout),
            "{program}"
        );
        check_profile(&with.file("profile.memprof"), "exit", None);
    }
}

#[test]
fn a_signal_that_is_ignored_from_the_start_stays_ignored() {
    let ignore = || {
        // SAFETY: this installs no handler.
        unsafe { libc::signal(SIGINT, libc::SIG_IGN) };
        Ok(())
    };
    let program = |name| {
        // SAFETY: `ignore` only makes a system call.
        Program::new(SERVICE)
            .arg(name)
            .with(|it| unsafe { it.pre_exec(ignore) })
    };
    finished(program("waits").start().ready().end_with(SIGINT));
    let child = |settings| program("runs-child").envs(settings).run().stdout;
    assert!(child(OFF).contains("SigIgn"));
    assert_eq!(child(&[]), child(OFF));
}

#[test]
fn raising_it_again_after_cleaning_up_ends_the_program() {
    for how in ["sigaction", "signal", "signal-hook"] {
        let ended = killed(
            start(&["restores", how], &[]).ready().end_with(SIGINT),
            SIGINT,
        );
        assert_eq!(ended.stdout, "cleaned up\n");
        check_profile(&ended.file("profile.memprof"), "signal", Some("SIGINT"));
    }
}

#[test]
fn without_a_report_or_a_wait_no_signal_is_caught() {
    for setting in ["MEMPROF_MODE", "MEMPROF_REPORT", "MEMPROF_SIGNAL_WAIT"] {
        let running = start(&["waits"], &[(setting, "off")]).ready();
        let status = fs::read_to_string(format!("/proc/{}/status", running.pid())).unwrap();
        let caught = status
            .lines()
            .find_map(|line| line.strip_prefix("SigCgt:"))
            .unwrap();
        let caught = u64::from_str_radix(caught.trim(), 16).unwrap();
        for signal in [SIGINT, SIGTERM, libc::SIGABRT] {
            assert_eq!(caught >> (signal - 1) & 1, 0, "{setting}");
        }
        let ended = killed(running.end_with(SIGTERM), SIGTERM);
        assert_eq!((ended.files().len(), ended.stderr.as_str()), (0, ""));
    }
}

#[test]
fn a_report_that_hangs_is_given_up() {
    let running = start(&["holds-the-lock"], &[("MEMPROF_SIGNAL_WAIT", "300ms")]);
    let ended = killed(running.ready().end_with(SIGTERM), SIGTERM);
    assert!(ended.stderr.contains("gave up on the report"));
}

#[test]
fn a_second_signal_ends_the_program_at_once() {
    let mut running = start(&["holds-the-lock"], &[]).ready();
    wait_until("its death", || {
        running.signal(SIGINT);
        std::thread::sleep(Duration::from_millis(150));
        running.status().is_some()
    });
    let ended = killed(running.end(), SIGINT);
    assert_eq!(ended.stderr, "");
}

#[test]
#[cfg(target_arch = "x86_64")]
fn a_thread_caught_with_the_allocators_lock_does_not_cost_the_report() {
    for _ in 0..4 {
        let ended = killed(start(&["churns"], &[]).ready().end_with(SIGTERM), SIGTERM);
        check_profile(&ended.file("profile.memprof"), "signal", Some("SIGTERM"));
    }
}

#[test]
fn a_forked_child_dies_at_once_and_alone() {
    let ended = finished(start(&["forks"], &[]).end());
    assert!(ended.stdout.starts_with("the child died of 15\n"));
    check_profile(&ended.file("profile.memprof"), "exit", None);
}

#[test]
#[ignore = "needs the right to make a PID namespace"]
fn the_first_process_of_a_container_dumps_and_runs_on() {
    let arguments = ["--pid", "--kill-child", SERVICE, "waits"];
    let running = Program::new("unshare").args(arguments).start().ready();
    let children = format!("/proc/{0}/task/{0}/children", running.pid());
    let first = fs::read_to_string(children)
        .unwrap()
        .trim()
        .parse()
        .unwrap();
    // SAFETY: the process is our child's child, and waits for its input.
    unsafe { libc::kill(first, SIGTERM) };
    running.wait_for_file("signal-000001.memprof");
    let ended = finished(running.end());
    check_profile(
        &ended.file("signal-000001.memprof"),
        "dump",
        Some("SIGTERM"),
    );
}
