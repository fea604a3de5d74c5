//! Trimming, grouping and filtering, as folded output shows them.

use std::collections::BTreeMap;

use memprof::{By, Metric, View};
use memprof_runtime::raw::*;

use crate::made_up::{MadeUp, folded, lines};

fn shown(stack: &str) -> String {
    let mut it = MadeUp::new();
    it.held(&stack.split(';').collect::<Vec<_>>(), 1);
    folded(&it.profile(), View::new()).into_keys().collect()
}

#[test]
fn plumbing_is_trimmed_from_both_ends_and_the_middle() {
    let start =
        "_start;libc.so.6+0x27249;main;std::rt::lang_start_internal;std::panicking::catch_unwind";
    let begin =
        "std::sys::backtrace::__rust_begin_short_backtrace;core::ops::function::FnOnce::call_once";
    let allocate = "alloc::raw_vec::RawVec::grow_one;__rustc::__rust_alloc;app::Wrapper::alloc;memprof_runtime::hook";
    let cases = [
        (
            format!("{start};{begin};app::main;alloc::vec::Vec::push;{allocate}"),
            "app::main;alloc::vec::Vec::push",
        ),
        (
            format!("{start};{begin};app::main;<memprof::Tracked as Future>::poll;app::load"),
            "app::main;app::load",
        ),
        (
            format!("{begin};test::run_test;test::__rust_begin_short_backtrace;app::a_test"),
            "app::a_test",
        ),
        (
            format!("{begin};app::main;std::thread::spawn;{allocate}"),
            "app::main;std::thread::spawn",
        ),
        (
            "app::main;memprof::create_buffer;core::option::Option::map;memprof_runtime::record"
                .into(),
            "app::main",
        ),
        (
            "app::main;memprof::create_buffer;wgpu::create_buffer".into(),
            "app::main;wgpu::create_buffer",
        ),
        (
            format!("{start};alloc::boxed::Box::new;memprof::first_use;{allocate}"),
            "[start-up]",
        ),
        (
            format!("clone3;start_thread;{begin};{allocate}"),
            "[inlined into a thread's start]",
        ),
    ];
    for (recorded, expected) in cases {
        assert_eq!(shown(&recorded), format!("host;{expected}"));
    }
}

#[test]
fn cut_and_absent_stacks_are_marked() {
    let mut it = MadeUp::new();
    let stack = it.stack(StackId::CUT, &["app::deep"]);
    it.block(
        Place {
            stack,
            ..Place::default()
        },
        5,
    );
    it.block(Place::default(), 3);
    let expected = [
        ("host;[no stack]", 3),
        ("host;[stack cut: outer frames missing];app::deep", 5),
    ];
    assert_eq!(folded(&it.profile(), View::new()), lines(expected));
}

#[test]
fn names_cannot_be_taken_for_separators_or_figures() {
    let mut it = MadeUp::new();
    let path = it.scope(ScopePathId::NONE, "a;b\nstep 2");
    let stack = it.stack(StackId::ROOT, &["<[u8; 32] as Key>::new"]);
    it.block(
        Place {
            path,
            stack,
            ..Place::default()
        },
        9,
    );
    assert_eq!(
        folded(&it.profile(), View::new()),
        lines([("host;<[u8, 32] as Key>::new", 9)])
    );
    assert_eq!(
        folded(&it.profile(), View::new().by(By::Scope)),
        lines([("host;a,b\\nstep_2", 9)])
    );
}

#[test]
fn scopes_and_threads_are_frames_even_without_sites() {
    let mut it = MadeUp::new();
    it.recording.threads.push("worker".into());
    let outer = it.scope(ScopePathId::NONE, "outer");
    let inner = it.scope(outer, "inner");
    for (path, thread, bytes) in [(ScopePathId::NONE, 0, 1), (outer, 0, 20), (inner, 1, 300)] {
        it.block(
            Place {
                path,
                thread: ThreadNameId(thread),
                ..Place::default()
            },
            bytes,
        );
    }
    let by_scope = lines([
        ("host;[no scope]", 1),
        ("host;outer", 20),
        ("host;outer;inner", 300),
    ]);
    assert_eq!(folded(&it.profile(), View::new().by(By::Scope)), by_scope);

    it.recording.mode = Mode::Counters;
    it.recording.sites.clear();
    let (profile, allocated) = (it.profile(), View::new().metric(Metric::Allocated));
    assert_eq!(folded(&profile, allocated.clone().by(By::Scope)), by_scope);
    assert_eq!(
        folded(&profile, allocated.clone().by(By::Thread)),
        lines([("host;main", 21), ("host;worker", 300)])
    );
    for view in [allocated, View::new().by(By::Scope)] {
        assert!(
            profile
                .flamegraph(&view)
                .unwrap_err()
                .to_string()
                .contains("MEMPROF_MODE=exact")
        );
    }
}

#[test]
fn random_stacks_fold_as_a_naive_model_does() {
    for seed in 0..40 {
        let (mut random, mut it) = (fastrand::Rng::with_seed(seed), MadeUp::new());
        let (inverted, filtered) = (seed % 2 == 1, seed % 4 >= 2);
        let mut model = BTreeMap::new();
        for _ in 0..60 {
            let mut names: Vec<_> = (0..random.usize(1..7))
                .map(|_| format!("app::f{}", random.u8(..4)))
                .collect();
            let bytes = random.u64(1..1000);
            // Hidden frames make stacks differ that are shown alike.
            let mut recorded = names.clone();
            recorded.insert(random.usize(..names.len()), "memprof::measure".into());
            it.held(&recorded, bytes);
            let has = |name: &str| names.iter().any(|it| it == name);
            if !filtered || has("app::f1") && !has("app::f2") {
                if inverted {
                    names.reverse();
                }
                *model
                    .entry(format!("host;{}", names.join(";")))
                    .or_default() += bytes;
            }
        }
        let view = if filtered {
            View::new().only("f1").without("f2")
        } else {
            View::new()
        };
        assert_eq!(
            folded(&it.profile(), view.inverted(inverted)),
            model,
            "seed {seed}"
        );
    }
}
