//! Dumps: when they are written, which are kept, and how they get their names.

use super::*;

const OFTEN: (&str, &str) = ("MEMPROF_DUMP_EVERY", "10ms");
const NO_REPORT: (&str, &str) = ("MEMPROF_REPORT", "off");

fn wait_for_dump(running: &Running, number: u32) {
    let name = format!("dump-{number:06}");
    let is_late = |file: &String| file.starts_with("dump") && *file >= name;
    wait_until(&name, || running.files().iter().any(is_late));
}

#[test]
fn the_first_and_the_newest_are_kept_and_nothing_else() {
    for _ in 0..5 {
        let running = start(&["waits"], &[OFTEN, NO_REPORT, ("MEMPROF_DUMP_KEEP", "3")]);
        wait_for_dump(&running, 6);
        let ended = running.end();
        let files = ended.files();
        let numbers = files.iter().map(|name| name[5..11].parse().unwrap());
        let [1, before, last] = numbers.collect::<Vec<u32>>()[..] else {
            panic!("{files:?}")
        };
        assert_eq!((before + 1, ended.stderr.as_str()), (last, ""));
    }
}

#[test]
fn the_report_is_the_last_profile() {
    let running = start(&["waits"], &[OFTEN]).ready();
    wait_for_dump(&running, 2);
    let ended = running.end_with(libc::SIGTERM);
    assert!(!ended.files().iter().any(|name| name.starts_with('.')));
    check_profile(&ended.latest(), "signal", Some("SIGTERM"));
}

#[test]
fn a_chosen_signal_asks_for_one() {
    let running = start(&["waits"], &[("MEMPROF_DUMP_SIGNAL", "sigusr1"), NO_REPORT]).ready();
    running.signal(libc::SIGUSR1);
    running.wait_for_file("signal-000001.memprof");
    let ended = finished(running.end());
    check_profile(&ended.latest(), "dump", Some("SIGUSR1"));
}

#[test]
fn crossing_a_size_calls_the_program_back() {
    let ended = finished(start(&["crosses"], &[NO_REPORT]).end());
    let dump = Path::new(ended.stdout.lines().next().unwrap());
    check_profile(dump, "dump", Some("10.0 MiB live"));
}

#[test]
fn crossing_a_pressure_level_writes_one() {
    let settings = [("MEMPROF_DUMP_AT", "critical, 1 MiB, 1 TiB"), NO_REPORT];
    let program = Program::new(SERVICE).arg("waits").envs(&settings);
    let running = program.cgroup(1_000_000, 100_000).start().ready();
    running.wait_for_file("threshold-000001.memprof");
    fs::write(running.path("memory.current"), "990000").unwrap();
    running.wait_for_file("threshold-000002.memprof");
    let ended = running.end();
    assert_eq!(ended.files().len(), 2);
    check_profile(
        &ended.file("threshold-000001.memprof"),
        "dump",
        Some("1.00 MiB live"),
    );
    check_profile(
        &ended.file("threshold-000002.memprof"),
        "dump",
        Some("critical pressure"),
    );
}

#[test]
fn a_full_disk_costs_one_warning_and_no_earlier_dump() {
    let running = start(&["waits"], &[OFTEN, NO_REPORT, ("MEMPROF_DUMP_KEEP", "2")]).ready();
    wait_for_dump(&running, 3);
    let limit = libc::rlimit {
        rlim_cur: 100,
        rlim_max: 100,
    };
    // SAFETY: the limit is readable, and the child is ours.
    unsafe {
        libc::prlimit(
            running.pid() as _,
            libc::RLIMIT_FSIZE,
            &limit,
            std::ptr::null_mut(),
        )
    };
    // Each try makes and removes a file, which marks the folder as modified.
    let modified = || running.latest().metadata().unwrap().modified().unwrap();
    for _ in 0..12 {
        let before = modified();
        wait_until("another try", || modified() != before);
    }
    let ended = finished(running.end());
    assert_eq!(ended.stderr.lines().count(), 1, "{}", ended.stderr);
    assert!(ended.stderr.contains("cannot write a dump"));
    assert_eq!(ended.files().len(), 2);
    check_profile(&ended.latest(), "dump", Some("timer"));
}

#[test]
fn a_daemon_gets_its_dumps_and_its_report() {
    let running = start(&["daemon"], &[("MEMPROF_DUMP_EVERY", "200ms")]).ready();
    let parent = format!("-{}", running.pid());
    let is_daemons = |run: &PathBuf| !run.to_str().unwrap().ends_with(&parent);
    let has_dump = |run: &PathBuf| run.join("dump-000001.memprof").exists();
    let find = || {
        running
            .folders()
            .into_iter()
            .filter(is_daemons)
            .find(has_dump)
    };
    wait_until("the daemon's dump", || find().is_some());
    let folder = find().unwrap();
    let _ended = running.end();
    check_profile(&folder, "signal", Some("SIGTERM"));
}

#[test]
fn a_stripped_builds_dump_gets_its_names_from_the_right_twin_only() {
    let Some(strip) = test_support::require("strip") else {
        return;
    };
    let folder = TempDir::new().unwrap();
    let stripped = folder.path().join("service");
    let made = test_support::run(Command::new(strip).arg(SERVICE).arg("-o").arg(&stripped));
    assert!(made.status.success());
    let running = Program::new(&stripped)
        .arg("waits")
        .envs(&[OFTEN, NO_REPORT])
        .start()
        .ready();
    let count = running
        .files()
        .last()
        .map_or(0, |name| name[5..11].parse().unwrap_or(0));
    wait_for_dump(&running, count + 3);
    let ended = running.end();

    let mut profile = Profile::open(ended.latest()).unwrap();
    assert!(!profile.report().contains("hold_table"));
    let refusal = profile
        .symbolize(std::env::current_exe().unwrap())
        .unwrap_err();
    assert!(refusal.to_string().contains("build id"), "{refusal}");
    profile.symbolize(SERVICE).unwrap();
    profile.save(folder.path().join("named.memprof")).unwrap();
    check_profile(&folder.path().join("named.memprof"), "dump", Some("timer"));
}
