//! Scopes and assertions in the modes other than `exact`.

use memprof::{FutureExt as _, track_mem};

use crate::support::{alone, block, churn, finish, panic_message, rerun};

#[track_mem(max_allocations = 0)]
fn limited() {
    churn(1);
}

#[test]
fn counters_mode_has_the_same_figures() {
    let filters = [
        "scopes::",
        "futures::",
        "measure::",
        "--skip",
        "displays_its_sites",
    ];
    // The tests that start a process of their own choose its mode.
    rerun(
        &[&filters[..], &["--skip", "the_whole_process"]].concat(),
        "counters",
    );
}

#[test]
fn counters_mode_checks_limits_and_says_why_it_has_no_sites() {
    alone(
        "modes::counters_mode_checks_limits_and_says_why_it_has_no_sites",
        "counters",
        || {
            let text = panic_message(limited);
            assert!(text.contains("with 1 allocation\n") && text.ends_with("MEMPROF_MODE=exact"));
        },
    );
}

#[test]
fn off_fails_assertions_and_leaves_scopes_harmless() {
    #[track_mem]
    async fn plain() -> usize {
        let _guard = memprof::scope("off");
        block(3).capacity()
    }
    #[track_mem(name = "reported", max_allocations = 0, on_limit = "report")]
    fn reported() {}

    let stderr = alone(
        "modes::off_fails_assertions_and_leaves_scopes_harmless",
        "off",
        || {
            assert_eq!(finish(plain().track_mem("off").in_current_scope()), 3);
            for text in [
                panic_message(limited),
                panic_message(|| memprof::measure(|| ())),
            ] {
                assert!(text.contains("memprof::Allocator is off"), "{text}");
            }
            (0..20).for_each(|_| reported());
        },
    );
    if let Some(stderr) = stderr {
        assert_eq!(
            stderr
                .matches("the limits of reported cannot be checked")
                .count(),
            1
        );
    }
}
