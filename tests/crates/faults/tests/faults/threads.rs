//! Threads that contend, come and go, and hand blocks to each other.

use memprof::Metric::{Allocated, Live, Peak};

use crate::rig::{Checked, each_run};

/// What std and parking_lot may keep for good.
const LEFT_OVER: u64 = 64 << 10;

fn own_table_bytes(profile: &Checked) -> u64 {
    let own = &profile.report["own_memory"];
    own["table_bytes"].as_u64().unwrap()
}

#[test]
fn sixty_four_threads_contend_on_parking_lot() {
    each_run(&["contention"], 0, |run| {
        let profile = run.profile();
        profile.assert_bytes(Allocated, &["under_lock"], 6400 * 500);
        profile.assert_bytes(Live, &["under_lock"], 0);
        assert!(profile.host("live_bytes") < LEFT_OVER);
        let error = profile.host("peak_error_bytes");
        assert!(profile.host("peak_bytes") + error >= 6400 * 500);
        assert!(profile.sum(Peak, &["under_lock"]) > 0);
    });
}

#[test]
fn ten_thousand_threads_allocate_in_their_destructors() {
    each_run(&["short-threads"], 0, |run| {
        let profile = run.profile();
        profile.assert_bytes(Allocated, &["threads::in_thread"], 1_000_000);
        profile.assert_bytes(Live, &["threads::in_thread"], 0);
        profile.assert_bytes(Live, &["in_local_drop"], 2_000_000);
        profile.assert_bytes(Allocated, &["in_key_drop"], 3_000_000);
        profile.assert_bytes(Live, &["in_key_drop"], 0);
        assert!((2_000_000..2_000_000 + LEFT_OVER).contains(&profile.host("live_bytes")));
        // The state of a thread that has ended is used again.
        assert!(own_table_bytes(&profile) < 64 << 20);
    });
}

#[test]
fn a_foreign_thread_first_allocates_as_it_ends() {
    for handles in ["without-handles", "with-handles"] {
        each_run(&["foreign-threads", handles], 0, |run| {
            // Asking std for a handle that is gone can call the panic hook, as `docs/limits.md` says.
            assert!(run.stdout.is_empty() || handles == "with-handles");
            let profile = run.profile();
            profile.assert_bytes(Allocated, &["in_key_drop"], 300_000);
            profile.assert_bytes(Live, &["in_key_drop"], 0);
            assert!(profile.host("live_bytes") < LEFT_OVER);
        });
    }
}

#[test]
fn other_threads_reallocate_and_free_while_snapshots_are_taken() {
    each_run(&["handover"], 0, |run| {
        let profile = run.profile();
        profile.assert_bytes(Allocated, &["produced"], 10_000 * 200);
        profile.assert_bytes(Allocated, &["regrown"], 9900 * 600 + 100 * 100_000);
        profile.assert_bytes(Live, &["produced"], 0);
        profile.assert_bytes(Live, &["regrown"], 0);
        assert!(profile.host("live_bytes") < LEFT_OVER);
        let midway = run.open(&run.path("midway.memprof"), &[]);
        assert!((1..=profile.host("allocations")).contains(&midway.host("allocations")));
        assert!(midway.host("live_bytes") <= profile.host("allocated_bytes"));
    });
}

#[test]
fn threads_that_c_started_use_cs_memory_to_their_end() {
    each_run(&["c-threads"], 0, |run| _ = run.profile());
}
