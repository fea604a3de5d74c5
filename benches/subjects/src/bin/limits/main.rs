//! `subject-limits [SCALE]` measures memprof's own memory and pauses, and prints them as Markdown.
//! It needs Linux. Each case runs in a child: `subject-limits CASE COUNT`.

mod cases;

use std::collections::HashMap;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

#[global_allocator]
static ALLOC: memprof::Allocator = memprof::Allocator::system();

const MIB: f64 = (1 << 20) as f64;
const OFF: (&str, &str) = ("MEMPROF_MODE", "off");
const NO_REPORT: (&str, &str) = ("MEMPROF_REPORT", "off");

/// What a child printed, and what was seen of it.
struct Run {
    figures: HashMap<String, f64>,
    /// What its summary gives as memprof's own memory.
    reported: String,
    highest_resident: f64,
    seconds: f64,
}

fn run(case: &str, count: usize, settings: &[(&str, &str)]) -> Run {
    let folder = tempfile::tempdir().expect("a folder");
    let file = |name| Stdio::from(fs::File::create(folder.path().join(name)).expect("a file"));
    let mut command = Command::new(env::current_exe().expect("a path"));
    command
        .args([case, &count.to_string()])
        .envs(settings.iter().copied());
    command
        .current_dir(folder.path())
        .stdout(file("out"))
        .stderr(file("err"));
    let (began, mut child) = (Instant::now(), command.spawn().expect("it starts"));
    let mut highest = None;
    while case != "brief" && child.try_wait().expect("a status").is_none() {
        highest = highest.max(subjects::status_bytes(&child.id().to_string(), "VmHWM:"));
        thread::sleep(Duration::from_millis(5));
    }
    let (status, seconds) = (
        child.wait().expect("a status"),
        began.elapsed().as_secs_f64(),
    );
    let [out, err] =
        ["out", "err"].map(|it| fs::read_to_string(folder.path().join(it)).expect("text"));
    assert!(status.success(), "{case} {count}: {err}");
    let figures = out.lines().filter_map(|line| {
        let (name, value) = line.strip_prefix("figure ")?.split_once(' ')?;
        Some((name.to_owned(), value.parse().ok()?))
    });
    let reported = err
        .lines()
        .find_map(|it| it.split_once("in none of these figures: "));
    Run {
        figures: figures.collect(),
        reported: reported.map_or("", |it| it.1).to_owned(),
        highest_resident: highest.unwrap_or(0) as f64,
        seconds,
    }
}

fn own_memory(scale: usize) {
    println!("| Program | Mode | Cap | Added MiB | memprof reports | More at exit, MiB | |");
    println!("|---|---|--:|--:|--:|--:|---|");
    for (case, count, mode, cap) in [
        ("threads", 1000, "exact", "512 MiB"),
        ("threads", 1000, "exact", "32 MiB"),
        ("requests", 9600, "sampled", "16 MiB"),
        ("stacks", 1_000_000, "exact", "512 MiB"),
        ("blocks", 2_000_000, "exact", "512 MiB"),
    ] {
        let count = count * scale;
        let on = run(
            case,
            count,
            &[("MEMPROF_MODE", mode), ("MEMPROF_MAX_MEMORY", cap)],
        );
        let off = run(case, count, &[OFF]);
        let added = |name: &str| on.figures[name] - off.figures[name];
        let remark = match case {
            "threads" => format!(
                "{:.0} KiB of address space a thread",
                added("mapped") / count as f64 / 1024.0
            ),
            "requests" => format!("`totals()` takes {:.1} µs", on.figures["totals_ns"] / 1e3),
            _ => String::new(),
        };
        let at_exit = (on.highest_resident - on.figures["resident"]).max(0.0) / MIB;
        println!(
            "| {count} {case} | `{mode}` | {cap} | {:.0} | {} | {at_exit:.0} | {remark} |",
            added("resident") / MIB,
            on.reported
        );
    }
}

fn pauses(scale: usize) {
    for case in ["dump", "metrics"] {
        let it = run(case, 1_000_000 * scale, &[NO_REPORT]);
        let more = (it.highest_resident - it.figures["resident"]) / MIB;
        println!(
            "- {case} of those stacks: {:.2} s and {more:.0} MiB more",
            it.figures["took_ns"] / 1e9
        );
    }
    let longest_ms = run("stall", 10_000_000, &[NO_REPORT]).figures["longest_ns"] / 1e6;
    println!(
        "- the longest allocation during a snapshot of a heap full of holes: {longest_ms:.2} ms"
    );
    let mut added = Vec::from_iter(
        (0..21).map(|_| run("brief", 0, &[]).seconds - run("brief", 0, &[OFF]).seconds),
    );
    added.sort_by(f64::total_cmp);
    println!(
        "- a program of 5 ms ends {:.1} ms later (median of 21)",
        added[10] * 1e3
    );
}

fn main() {
    let arguments = Vec::from_iter(env::args().skip(1));
    let number = |text: &String| text.parse().expect("a number");
    if let [case, count] = &arguments[..] {
        return cases::run(case, number(count));
    }
    let scale = arguments.first().map_or(1, number);
    own_memory(scale);
    println!();
    pauses(scale);
}
