//! What passes between the user and the program: arguments, input, signals and the exit status.

use std::os::unix::process::CommandExt;

use test_support::{assert_has, row, rows};

use crate::project::{Project, pages};

#[test]
fn a_program_gets_its_arguments_and_input_and_the_user_gets_the_page() {
    let project = Project::with_main(
        r#"let kept = table(3_000_000);
        let line = std::io::stdin().lines().next().unwrap().unwrap();
        let arguments: Vec<_> = std::env::args().skip(1).collect();
        println!("{arguments:?} {line} {} {}", kept.len(), cfg!(debug_assertions));
        std::process::exit(7)"#,
    );
    project.write(
        "browser",
        "#!/bin/sh\necho \"$1\" >opening; mv opening opened\n",
    );
    let command = project.memprof("run --open -- --open x");
    let mut running = command.env("BROWSER", project.path("browser")).start();
    running.tell("typed");
    let run = running.end().exited(7);

    assert_eq!(run.stdout, "[\"--open\", \"x\"] typed 3000000 false\n");
    assert_eq!(project.bytes_in_tables(), 3_000_000);
    let report = project.latest();
    let site = row(&report["sites"], "function", "app::table");
    assert_eq!(
        (&site["file"], &site["line"]),
        (&"src/main.rs".into(), &3.into())
    );

    assert_has(&run.stderr, &["app::table", "\nFindings\n"]);
    assert_eq!(run.stderr.matches("memprof: host peak").count(), 1);
    let [page] = pages(&run.stderr)[..] else {
        panic!("{}", run.stderr)
    };
    assert!(run.stderr.ends_with(&format!("{page}\n")));
    assert_has(&project.read(page), &["app::table"]);
    assert_has(
        &project.read("memprof-out/latest/peak.svg"),
        &["app::table"],
    );
    test_support::wait_until("the browser opens", || project.path("opened").exists());
    assert!(project.read("opened").trim_end().ends_with(page));
}

#[test]
fn an_option_wins_over_a_variable() {
    let project = Project::with_main("table(1);");
    for (line, mode) in [("run", "sampled"), ("run --mode counters", "counters")] {
        project.memprof(line).mode("sampled").run().succeeded();
        assert_eq!(project.latest()["mode"], mode);
    }
}

#[test]
fn holders_and_malloc_are_on_unless_turned_off() {
    let project = Project::with_main(
        r#"unsafe extern "C" { safe fn malloc(size: usize) -> *mut u8; }
        std::hint::black_box(malloc(123_456));
        for _ in 0..100 { std::mem::forget(table(100_000)); }"#,
    );
    for (line, holders, malloc) in [
        ("run", true, true),
        ("run --no-holders", false, true),
        ("run --no-malloc", true, false),
    ] {
        let run = project.memprof(line).run().succeeded();
        let report = project.latest();
        let unreachable = rows(&report["findings"], "kind", "unreachable");
        assert_eq!(!unreachable.is_empty(), holders, "{}", run.stderr);
        let mut sites = rows(&report["sites"], "domain", "malloc").into_iter();
        let is_ours = |site: &serde_json::Value| site["live_bytes"] == 123_456;
        assert_eq!(sites.any(is_ours), malloc, "{}", run.stderr);
    }
}

/// It answers as many signals as its argument says. When its input ends, it prints how many came.
const SERVER: &str = r#"
    use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
    static SEEN: AtomicU32 = AtomicU32::new(0);
    extern "C" fn count(_: i32) { SEEN.fetch_add(1, SeqCst); }
    unsafe extern "C" { fn signal(number: i32, handler: extern "C" fn(i32)) -> usize; }
    let _kept = table(500_000);
    unsafe { signal(2, count); signal(10, count) };
    println!("ready");
    let awaited: u32 = std::env::args().nth(1).map_or(u32::MAX, |it| it.parse().unwrap());
    for count in 1..=awaited {
        while SEEN.load(SeqCst) < count { std::thread::sleep(std::time::Duration::from_millis(1)); }
        println!("got one");
    }
    std::io::stdin().lines().next();
    println!("{}", SEEN.load(SeqCst));
"#;

#[test]
fn each_signal_reaches_the_program_once() {
    let project = Project::with_main(SERVER);
    let run = project.memprof("run").start().ready();
    let run = run.end_with(libc::SIGTERM).died_of(libc::SIGTERM);
    assert_eq!(pages(&run.stderr).len(), 1, "{}", run.stderr);
    assert_eq!(project.latest()["reason"], "signal");
    assert_eq!(project.bytes_in_tables(), 500_000);

    let command = project.memprof("run 3").with(|it| it.process_group(0));
    let mut running = command.start().ready();
    running.signal(libc::SIGINT);
    assert_eq!(running.line(), "got one");
    // SAFETY: the group is that of our own child, as for Ctrl-C in its terminal.
    unsafe { libc::killpg(running.pid() as _, libc::SIGINT) };
    assert_eq!(running.line(), "got one");
    // Signals are relayed in order, so a second copy of the last would come before this one.
    running.signal(libc::SIGUSR1);
    assert_eq!(running.line(), "got one");
    assert_eq!(running.end().succeeded().stdout, "3\n");
}

#[test]
fn a_crash_is_passed_on_and_explained() {
    let project = Project::with_main(
        r#"unsafe extern "C" { safe fn raise(number: i32) -> i32; }
        let _kept = table(70_000);
        raise(std::env::args().nth(1).unwrap().parse().unwrap());"#,
    );
    let run = project.memprof("run 9").run().died_of(libc::SIGKILL);
    assert_has(&run.stderr, &["app left no profile", "MEMPROF_DUMP_EVERY"]);

    let run = project.memprof("run 6").run().died_of(libc::SIGABRT);
    assert_has(&project.read(pages(&run.stderr)[0]), &["app::table"]);
}

#[test]
fn two_runs_at_once_each_report_their_own() {
    let project = Project::with_main(
        r#"table(std::env::args().nth(1).unwrap().parse().unwrap());
        println!("ready");
        std::io::stdin().lines().next();"#,
    );
    let sizes = [1_000_000, 2_000_000];
    let started = sizes.map(|size| project.memprof(&format!("run {size}")).start());
    for (size, running) in sizes.into_iter().zip(started.map(|it| it.ready())) {
        let run = running.end().succeeded();
        let [page] = pages(&run.stderr)[..] else {
            panic!("{}", run.stderr)
        };
        let report = test_support::Report::open(project.path(page).parent().unwrap());
        assert_eq!(report.sum(memprof::Metric::Allocated, &["table"]), size);
    }
}
