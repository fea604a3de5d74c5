//! A server under load: killed at random moments, and left running.

use std::io::{BufRead, BufReader};
use std::net::TcpStream;
use std::thread::{self, JoinHandle};

use super::*;

/// Starts the server, and a client that sends requests until the server is gone and counts them.
fn serve(kind: &str, settings: Settings, pause: Duration) -> (Running, JoinHandle<u64>) {
    let mut running = start(&["serves", kind], settings);
    let port: u16 = running.line().parse().unwrap();
    let client = thread::spawn(move || {
        let mut answered = 0;
        let mut converse = || {
            let mut stream = BufReader::new(TcpStream::connect(("127.0.0.1", port)).ok()?);
            for _ in 0..20 {
                stream
                    .get_mut()
                    .write_all(format!("{answered}\n").as_bytes())
                    .ok()?;
                stream
                    .read_line(&mut String::new())
                    .ok()
                    .filter(|&read| read > 0)?;
                answered += 1;
                thread::sleep(pause);
            }
            Some(())
        };
        while converse().is_some() {}
        answered
    });
    (running, client)
}

fn live_bytes(path: &Path) -> u64 {
    Profile::open(path).map_or(0, |it| {
        json(&it)["domains"][0]["live_bytes"].as_u64().unwrap()
    })
}

fn kill_at_random_moments(kills: usize) {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..kills {
        let settings = [("MEMPROF_MODE", "sampled"), ("MEMPROF_DUMP_EVERY", "20ms")];
        let (running, client) = serve("leaking", &settings, Duration::ZERO);
        running.wait_for_file("dump-000001.memprof");
        let latest = running.latest();
        let at_first = live_bytes(&latest.join("dump-000001.memprof"));
        // A leak has to stand out from the sampling error before anything can name it.
        wait_until("the leak", || live_bytes(&latest) > at_first + (16 << 20));
        thread::sleep(Duration::from_micros(random.u64(..200_000)));
        let ended = running.end_with(libc::SIGKILL);
        let answered = client.join().unwrap();

        let files = ended.files();
        let dumps = files.iter().filter(|name| name.ends_with(".memprof"));
        let dumps: Vec<_> = dumps
            .map(|name| Profile::open(ended.file(name)).unwrap())
            .collect();
        let newest = Profile::open(ended.latest()).unwrap();
        let first = Profile::open(ended.file("dump-000001.memprof")).unwrap();
        let live = memprof::View::new().metric(memprof::Metric::Live);
        let diff = first.diff(&newest, &live).unwrap().to_string();
        let top = diff.lines().find(|line| line.contains("service::"));
        assert!(
            top.is_some_and(|it| it.contains("server::remember")),
            "{diff}"
        );
        let others = files.len() - dumps.len();
        println!(
            "{answered} requests, {} dumps, {others} other files",
            dumps.len()
        );
        assert!(dumps.len() <= 11 && others <= 1, "{files:?}");
    }
}

#[test]
fn a_killed_server_leaves_dumps_that_name_its_leak() {
    kill_at_random_moments(2);
}

#[test]
#[ignore = "takes minutes"]
fn killed_fifty_times() {
    kill_at_random_moments(50);
}

#[test]
#[ignore = "takes ten minutes"]
fn own_memory_and_dump_size_level_off() {
    const DUMPS: usize = 40;
    let run = |mode| {
        let settings = [
            ("MEMPROF_MODE", mode),
            ("MEMPROF_DUMP_EVERY", "15s"),
            ("MEMPROF_DUMP_KEEP", "99"),
        ];
        let (running, client) = serve("steady", &settings, Duration::from_millis(15));
        let name = |number: usize| format!("dump-{number:06}.memprof");
        for number in 1..=DUMPS {
            thread::sleep(Duration::from_millis(14_900));
            running.wait_for_file(&name(number));
        }
        let ended = running.end_with(libc::SIGKILL);
        let mut lines = format!(
            "{mode}: {} requests, each on a new thread\n",
            client.join().unwrap()
        );
        let measure = |number| {
            let path = ended.file(&name(number));
            let report = json(&Profile::open(&path).unwrap());
            let (own, resident) = (&report["own_memory"], &report["system"]["resident_bytes"]);
            let file = path.metadata().unwrap().len();
            lines += &format!(
                "{:4} s: file {file}, own {own}, resident {resident}\n",
                number * 15
            );
            [
                file,
                own.as_object()
                    .unwrap()
                    .values()
                    .filter_map(Value::as_u64)
                    .sum(),
            ]
        };
        let sizes: Vec<_> = (1..=DUMPS).map(measure).collect();
        println!("{lines}");
        // The timeline halves whenever it is full, so it is the highest sizes that level off.
        for figure in 0..2 {
            let highest = |part: &[[u64; 2]]| part.iter().map(|it| it[figure]).max().unwrap();
            let (early, late) = sizes.split_at(DUMPS / 2);
            assert!(highest(late) * 10 <= highest(early) * 12, "{mode}");
        }
    };
    thread::scope(|threads| _ = ["sampled", "exact"].map(|mode| threads.spawn(move || run(mode))));
}
