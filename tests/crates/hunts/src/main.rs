//! `hunt NAME flawed|mended return|exit|term|idle [ARGUMENT...]` runs a program with a memory
//! problem, or its twin without it, and ends it in that way.

use std::str::FromStr;
use std::thread::sleep;
use std::time::Duration;

#[global_allocator]
static ALLOC: memprof::Allocator = memprof::Allocator::system();

/// Each is a file with a function `run(&Hunt)`.
macro_rules! hunts {
    ($($name:ident,)*) => {
        $(mod $name;)*
        const HUNTS: &[(&str, fn(&Hunt))] = &[$((stringify!($name), $name::run),)*];
    };
}

hunts! {
    arena_drop,
    bytes_pin,
    cache_and_leak,
    fast_producer,
    generated,
    gpu_leak,
    idle_after_load,
    kept_elsewhere,
    large_future,
    late_stall,
    leak_then_idle,
    map_no_shrink,
    mapped_weights,
    pinned_pages,
    rayon_scope,
    rc_cycle,
    regrowth_advice,
    slack_cache,
    sqlite_leak,
    thread_leak,
    timeout_task,
    uneven_map,
}

/// What the command line asks of a program.
pub(crate) struct Hunt {
    mended: bool,
    ending: String,
    arguments: Vec<String>,
}

impl Hunt {
    /// The program's own argument at this position, or `default`.
    fn argument<T: FromStr>(&self, position: usize, default: T) -> T {
        let given = self.arguments.get(position);
        given.map_or(default, |it| it.parse().ok().expect(it))
    }

    /// Ends the run, or returns so that the program does. It is a program's last statement, so
    /// that its data is still alive.
    fn end(&self) {
        match self.ending.as_str() {
            "return" => {}
            "exit" => std::process::exit(0),
            "idle" => sleep(Duration::from_secs(2)),
            "term" => {
                // SAFETY: it takes no pointer.
                unsafe { libc::raise(libc::SIGTERM) };
                loop {
                    std::thread::park();
                }
            }
            other => panic!("there is no ending {other}"),
        }
    }
}

pub(crate) fn pause(milliseconds: u64) {
    sleep(Duration::from_millis(milliseconds));
}

pub(crate) fn main() {
    let mut arguments = std::env::args().skip(1);
    let [name, form, ending] = [(); 3].map(|()| arguments.next().expect("three arguments"));
    let (_, run) = HUNTS.iter().find(|it| it.0 == name).expect("a hunt's name");
    run(&Hunt {
        mended: form == "mended",
        ending,
        arguments: arguments.collect(),
    });
}
