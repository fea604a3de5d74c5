//! The counters of `perf_event_open`. Page faults are the kernel's, so they need no hardware.

use memprof::track_mem;
use serde_json::Value;

use crate::support::{Report, alone, finish, pause};

/// Causes this many page faults.
fn touch(pages: usize) {
    // SAFETY: the mapping is new, and is only written within its length.
    unsafe {
        let page = libc::sysconf(libc::_SC_PAGESIZE) as usize;
        let (access, flags) = (
            libc::PROT_READ | libc::PROT_WRITE,
            libc::MAP_PRIVATE | libc::MAP_ANONYMOUS,
        );
        let start = libc::mmap(std::ptr::null_mut(), pages * page, access, flags, -1, 0);
        assert_ne!(start, libc::MAP_FAILED);
        libc::madvise(start, pages * page, libc::MADV_NOHUGEPAGE);
        (0..pages).for_each(|at| start.cast::<u8>().add(at * page).write_volatile(1));
        libc::munmap(start, pages * page);
    }
}

/// A scope's page faults, or why they are absent.
fn page_faults(report: &Report, scope: &str) -> Result<u64, String> {
    let counters = report.row(scope)["hardware_counters"].as_array().unwrap();
    let has_one = |it: &Value| it["count"].is_u64() != it["absent"].is_string();
    assert!(counters.len() == 3 && counters.iter().all(has_one));
    assert_eq!(counters[2]["event"], "page faults");
    counters[2]["count"]
        .as_u64()
        .ok_or_else(|| counters[2]["absent"].to_string())
}

#[track_mem(name = "recurses", hardware_counters)]
fn recurses(depth: u32) {
    touch(1000);
    if depth > 0 {
        recurses(depth - 1);
    }
}

#[test]
fn each_page_fault_of_a_call_counts_once() {
    #[track_mem(name = "polled", hardware_counters)]
    async fn polled() {
        let _held = memprof::scope("held across a pause");
        touch(1000);
        pause().await;
        touch(1000);
    }

    recurses(2);
    let mut future = Box::pin(polled());
    assert!(crate::support::poll(future.as_mut()).is_pending());
    touch(5000);
    finish(future);
    let guard = memprof::scope("guarded").hardware_counters();
    touch(4000);
    drop((guard, memprof::scope("not counted")));

    let report = Report::full();
    assert_eq!(
        report.row("not counted")["hardware_counters"],
        Value::Array(Vec::new())
    );
    for (scope, pages) in [("recurses", 3000), ("polled", 2000), ("guarded", 4000)] {
        match page_faults(&report, scope) {
            // The code and the stack have pages too.
            Ok(faults) => assert!((pages..pages + 100).contains(&faults), "{scope}: {faults}"),
            Err(why) => assert!(why.contains("perf_event_open"), "{why}"),
        }
    }
}

#[test]
fn a_descriptor_that_the_program_reuses_is_left_alone() {
    use std::io::{Read, Write};

    alone(
        "hardware_counters::a_descriptor_that_the_program_reuses_is_left_alone",
        "exact",
        || {
            recurses(0);
            // SAFETY: nothing else in this process has a descriptor past the first three.
            (3..64).for_each(|descriptor| _ = unsafe { libc::close(descriptor) });
            let pipes = [(); 4].map(|()| std::io::pipe().unwrap());
            pipes
                .iter()
                .for_each(|(_, writer)| { writer }.write_all(b"the program's").unwrap());
            recurses(0);
            for (mut reader, writer) in pipes {
                let mut text = String::new();
                drop(writer);
                reader.read_to_string(&mut text).unwrap();
                assert_eq!(text, "the program's");
            }
            assert!(page_faults(&Report::full(), "recurses").is_err());
        },
    );
}
