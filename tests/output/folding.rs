//! Folded frames, and wrappers whose callers become the sites.

use memprof::{ErrorKind, Fold, Metric, View};

use crate::made_up::{MadeUp, folded, lines};

/// A server: a runtime calls the handler, which calls a parser. The runtime allocates too.
fn server() -> MadeUp {
    let runtime = "app::main tokio::block_on core::poll hyper::serve core::poll";
    let mut it = MadeUp::new();
    for (stack, bytes) in [
        (
            format!("{runtime} app::handle json::parse@1 json::array alloc::push"),
            100,
        ),
        (format!("{runtime} app::handle json::parse@2 inflate"), 20),
        (
            format!("{runtime} app::handle alloc::collect alloc::extend"),
            3,
        ),
        (format!("{runtime} hyper::buffer"), 4000),
        (
            "tokio::worker tokio::park tokio::timer alloc::push".into(),
            50_000,
        ),
    ] {
        it.held(&Vec::from_iter(stack.split(' ')), bytes);
    }
    it
}

#[test]
fn each_run_of_other_peoples_frames_folds_to_its_first() {
    let profile = server().profile();
    let handler = "host;app::main;tokio::block_on;app::handle";
    assert_eq!(
        folded(&profile, View::new().fold(Fold::Deps)),
        lines([
            (&format!("{handler};json::parse (src/main.rs)"), 120),
            (&format!("{handler};alloc::collect"), 3),
            ("host;app::main;tokio::block_on", 4000),
            ("host;tokio::worker;tokio::timer", 50_000),
        ])
    );
    let of_std = folded(&profile, View::new().fold(Fold::Std));
    let deep = "host;app::main;tokio::block_on;core::poll;hyper::serve;core::poll;app::handle";
    assert_eq!(of_std[&format!("{deep};alloc::collect")], 3);
    assert_eq!(of_std.len(), 5);
}

#[test]
fn filters_see_the_frames_that_are_folded_away() {
    let (profile, view) = (server().profile(), View::new().fold(Fold::Deps));
    let sum = |view: View| folded(&profile, view).values().sum::<u64>();
    assert_eq!(sum(view.clone().without("json::array")), 54_023);
    let only = folded(&profile, view.only("json::array"));
    let (stack, &bytes) = only.first_key_value().unwrap();
    assert!(stack.contains("json::array") && bytes == 100 && only.len() == 1);
}

#[test]
fn pictures_are_folded_and_exports_are_whole() {
    let profile = server().profile();
    let whole = View::new().fold(Fold::None);
    assert_eq!(
        folded(&profile, View::new()),
        folded(&profile, whole.clone())
    );
    for (view, is_whole) in [(View::new(), false), (whole, true)] {
        let diff = profile.diff(&profile, &view).unwrap().flamegraph();
        for svg in [profile.flamegraph(&view).unwrap(), diff.unwrap()] {
            assert_eq!(svg.contains("hyper::serve"), is_whole);
            assert_eq!(svg.contains("--fold none"), !is_whole);
        }
    }
}

#[test]
fn a_picture_with_no_own_frame_keeps_the_dependencies() {
    let mut it = MadeUp::new();
    it.held(&["one::outer", "one::middle", "one::inner"], 1);
    let svg = it.profile().flamegraph(&View::new()).unwrap();
    assert!(svg.contains("one::middle"));
}

#[test]
fn the_callers_of_a_wrapper_become_the_sites() {
    let mut it = MadeUp::new();
    let helper = ["app::buffer@2", "core::map", "app::buffer::{{closure}}@3"];
    for (caller, bytes) in [("app::decode@10", 700), ("app::encode@20", 80)] {
        it.held(&[&["app::main", caller][..], &helper].concat(), bytes);
    }
    let mut profile = it.profile();
    assert_eq!(profile.sites().len(), 1);
    let unknown = profile.add_wrapper("app::bufer").unwrap_err();
    assert_eq!(unknown.kind(), ErrorKind::Unavailable);
    profile.add_wrapper("app::buffer").unwrap();
    let sites = profile.sites();
    let sites = sites.iter().map(|it| (it.function(), it.get(Metric::Peak)));
    assert_eq!(
        Vec::from_iter(sites),
        [("app::decode", Some(700)), ("app::encode", Some(80))]
    );
    let stacks = folded(&profile, View::new().inverted(true));
    assert_eq!(stacks["host;app::decode (src/main.rs:10);app::main"], 700);
    assert!(profile.report().contains("counts for its callers"));
}
