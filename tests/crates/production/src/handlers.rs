//! Programs that have their own way with SIGINT.

use std::ffi::c_int;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, mpsc};
use std::time::Duration;
use std::{mem, ptr, thread};

use libc::SIGINT;

static CAUGHT: AtomicBool = AtomicBool::new(false);

extern "C" fn catch(_: c_int) {
    CAUGHT.store(true, SeqCst);
}

fn wait_until(flag: &AtomicBool) {
    println!("ready");
    while !flag.load(SeqCst) {
        thread::sleep(Duration::from_millis(1));
    }
}

pub fn tokio() {
    use tokio::signal::unix::{SignalKind, signal};
    let runtime = tokio::runtime::Runtime::new().unwrap();
    runtime.block_on(async {
        let mut interrupts = signal(SignalKind::interrupt()).unwrap();
        println!("ready");
        interrupts.recv().await;
    });
}

pub fn ctrlc() {
    let (sender, receiver) = mpsc::channel();
    ctrlc::set_handler(move || sender.send(()).unwrap()).unwrap();
    println!("ready");
    receiver.recv().unwrap();
}

pub fn ctrlc_if_free() {
    ctrlc::try_set_handler(|| catch(SIGINT)).unwrap();
    wait_until(&CAUGHT);
}

pub fn signal_hook() {
    let flag = Arc::new(AtomicBool::new(false));
    signal_hook::flag::register(SIGINT, flag.clone()).unwrap();
    wait_until(&flag);
}

/// Calls the earlier handler, which `signal` gives it undisguised.
pub fn chains() {
    static EARLIER: AtomicUsize = AtomicUsize::new(0);

    extern "C" fn chain(number: c_int) {
        if let earlier @ 2.. = EARLIER.load(SeqCst) {
            // SAFETY: any value but the default and "ignore" is a handler.
            unsafe { mem::transmute::<usize, extern "C" fn(c_int)>(earlier)(number) };
        }
        catch(number);
    }

    // SAFETY: the handler only uses atomics and another handler.
    EARLIER.store(
        unsafe { libc::signal(SIGINT, chain as *const () as _) },
        SeqCst,
    );
    wait_until(&CAUGHT);
}

pub fn ignores() {
    // SAFETY: ignoring a signal runs no code.
    unsafe { libc::signal(SIGINT, libc::SIG_IGN) };
    crate::wait_for_test();
}

pub fn sigwaits() {
    // SAFETY: the set is initialised before it is used.
    unsafe {
        let mut set = mem::zeroed();
        libc::sigemptyset(&mut set);
        libc::sigaddset(&mut set, SIGINT);
        libc::pthread_sigmask(libc::SIG_BLOCK, &set, ptr::null_mut());
        println!("ready");
        assert_eq!(libc::sigwait(&set, &mut 0), 0);
    }
}

/// Cleans up after the signal, and then dies of it.
pub fn restores(how: &str) {
    // SAFETY: the handler only sets a flag, and what is put back is what was there.
    unsafe {
        let (mut new, mut old): (libc::sigaction, libc::sigaction) = mem::zeroed();
        new.sa_sigaction = catch as *const () as _;
        if how == "signal" {
            old.sa_sigaction = libc::signal(SIGINT, new.sa_sigaction);
        } else {
            libc::sigaction(SIGINT, &new, &mut old);
        }
        wait_until(&CAUGHT);
        println!("cleaned up");
        match how {
            "signal" => _ = libc::signal(SIGINT, old.sa_sigaction),
            "sigaction" => _ = libc::sigaction(SIGINT, &old, ptr::null_mut()),
            _ => signal_hook::low_level::emulate_default_handler(SIGINT).unwrap(),
        }
        libc::raise(SIGINT);
    }
}

/// The child prints the signals that it blocks and ignores.
pub fn runs_child() {
    let mut child = std::process::Command::new("grep");
    child.args(["-E", "^Sig(Blk|Ign)", "/proc/self/status"]);
    assert!(child.status().unwrap().success());
}
