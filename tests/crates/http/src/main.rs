//! Allocates known amounts, then answers each line of its input with one line. While it waits it
//! allocates nothing, so its figures stand still.

use std::hint::black_box;
use std::io::stdin;

#[global_allocator]
static ALLOC: memprof::Allocator = memprof::Allocator::system().no_report();

#[inline(never)]
fn hold_table() -> Vec<u8> {
    let _scope = memprof::scope("load \"名前\" \\ <b>\n");
    black_box(Vec::with_capacity(3 << 20))
}

#[inline(never)]
fn churn() {
    for _ in 0..100 {
        let _scope = memprof::scope("churn");
        black_box(Vec::<u8>::with_capacity(50_000));
    }
}

#[inline(never)]
fn leak_later() {
    black_box(Vec::<u8>::with_capacity(7 << 20)).leak();
}

fn main() {
    let _table = hold_table();
    churn();
    let mut line = String::with_capacity(100);
    println!("ready");
    while stdin().read_line(&mut line).unwrap() > 0 {
        match line.trim() {
            "leak" => leak_later(),
            "scopes" => (0..150).for_each(|number| drop(memprof::scope(format!("s{number}")))),
            "bodies" => {
                use memprof::http::*;
                for make in [metrics, heap, allocs, profile, page] {
                    if let Err(error) = make() {
                        print!("{error}; ");
                    }
                }
            }
            #[cfg(unix)]
            "daemon" => unix::become_daemon(),
            #[cfg(unix)]
            "replace" => unix::replace_descriptors(),
            other => assert_eq!(other, "totals"),
        }
        match memprof::totals() {
            Some(it) => println!(
                "{} {} {} {}",
                it.allocations, it.allocated_bytes, it.live_bytes, it.peak_bytes
            ),
            None => println!("off"),
        }
        line.clear();
    }
}

#[cfg(unix)]
mod unix {
    use std::net::TcpListener;
    use std::os::fd::AsRawFd;

    /// The parent ends, and the child reads on.
    pub fn become_daemon() {
        // SAFETY: the program has no other thread, and memprof allows for a fork.
        match unsafe { libc::fork() } {
            0 => memprof::restart_after_fork(),
            _ => std::process::exit(0),
        }
    }

    /// Puts a listener of its own under each low number, as a program does that closes every
    /// descriptor and then opens its sockets. Prints the listener's address.
    pub fn replace_descriptors() {
        let listener = Box::leak(Box::new(TcpListener::bind("127.0.0.1:0").unwrap()));
        for number in 3..listener.as_raw_fd() {
            // SAFETY: the program itself owns none of these.
            unsafe { libc::dup2(listener.as_raw_fd(), number) };
        }
        print!("{} ", listener.local_addr().unwrap());
    }
}
