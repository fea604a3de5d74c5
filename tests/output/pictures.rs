//! Flamegraphs and histograms, read back as XML.

use memprof::{By, ErrorKind, Histogram, Metric, View};
use memprof_runtime::raw::*;
use roxmltree::{Document, ParsingOptions};

use crate::made_up::MadeUp;

fn parse(svg: &str) -> Document<'_> {
    Document::parse_with_options(
        svg,
        ParsingOptions {
            allow_dtd: true,
            ..ParsingOptions::default()
        },
    )
    .unwrap()
}

#[derive(Debug)]
struct Frame {
    tooltip: String,
    weight: u64,
    fill: String,
}

fn frames(svg: &str) -> Vec<Frame> {
    let document = parse(svg);
    let titles = document
        .descendants()
        .filter(|node| node.has_tag_name("title"));
    let mut frames: Vec<_> = titles
        .map(|title| {
            let rect = title.next_sibling_element().unwrap();
            Frame {
                tooltip: title.text().unwrap().into(),
                weight: rect
                    .attributes()
                    .find(|it| it.name() == "w")
                    .unwrap()
                    .value()
                    .parse()
                    .unwrap(),
                fill: rect.attribute("fill").unwrap().into(),
            }
        })
        .collect();
    frames.sort_by(|a, b| a.tooltip.cmp(&b.tooltip));
    frames
}

fn texts(svg: &str) -> String {
    let document = parse(svg);
    let texts = document.descendants().filter(|node| node.is_text());
    texts
        .filter_map(|node| node.text())
        .collect::<Vec<_>>()
        .join("|")
}

#[test]
fn tooltips_have_units_and_lines_and_own_frames_stand_out() {
    let mut it = MadeUp::new();
    it.held(
        &[
            "app::main@3",
            "<[u8; 32] as Key>::new",
            "alloc::vec::Vec::push",
        ],
        3 << 19,
    );
    it.held(&["app::main@3"], 1 << 19);
    let view = View::new().fold(memprof::Fold::None);
    let svg = it.profile().flamegraph(&view).unwrap();
    let frames = frames(&svg);
    let tooltips: Vec<_> = frames.iter().map(|frame| &frame.tooltip).collect();
    assert_eq!(
        tooltips,
        [
            "<[u8; 32] as Key>::new (1.50 MiB, 75.0%)",
            "alloc::vec::Vec::push (1.50 MiB, 75.0%)",
            "app::main:3 (2.00 MiB, 100%, src/main.rs:3)",
            "host (2.00 MiB, 100%)",
        ]
    );
    assert!(frames[2].fill != frames[0].fill && frames[2].fill != frames[1].fill);
    assert!(texts(&svg).contains("your code"));
}

#[test]
fn a_huge_tree_stays_under_two_megabytes_with_its_total() {
    let (mut it, mut random) = (MadeUp::new(), fastrand::Rng::with_seed(3));
    let long = "<&>".repeat(10);
    for _ in 0..2000 {
        let names: Vec<_> = (0..12)
            .map(|_| format!("app::{long}{}@9", random.u8(..5)))
            .collect();
        it.held(&names, random.u64(1 << 40..1 << 41));
    }
    let total = it.recording.domains[0].peak_bytes;
    let domain = it.domain("small");
    it.block(
        Place {
            domain,
            ..Place::default()
        },
        5,
    );
    for inverted in [false, true] {
        let svg = it
            .profile()
            .flamegraph(&View::new().inverted(inverted))
            .unwrap();
        assert!(
            (1_000_000..2_000_000).contains(&svg.len()),
            "{} bytes",
            svg.len()
        );
        let weights: Vec<_> = frames(&svg).iter().map(|frame| frame.weight).collect();
        assert_eq!(weights[weights.len() - 2..], [total, 5]);
        assert!(svg.contains("Slivers are merged"));
    }
}

#[test]
fn users_text_stays_text() {
    let name = "</title><script>x('1')</script>\"; 名前 ]]> --";
    let mut it = MadeUp::new();
    let (path, domain) = (
        it.scope(ScopePathId::NONE, &format!("{name}\0\n")),
        it.domain(name),
    );
    it.block(
        Place {
            path,
            domain,
            ..Place::default()
        },
        8,
    );
    let view = View::new().by(By::Scope).domain(name).only(name);
    let profile = it.profile();
    for (svg, scripts) in [
        (profile.flamegraph(&view), 1),
        (profile.histogram(Histogram::Sizes, &view), 0),
    ] {
        let svg = svg.unwrap();
        assert!(texts(&svg).contains(name));
        assert_eq!(
            parse(&svg)
                .descendants()
                .filter(|it| it.has_tag_name("script"))
                .count(),
            scripts
        );
    }
}

#[test]
fn empty_and_impossible_views_say_so() {
    let profile = MadeUp::new().profile();
    for svg in [
        profile.flamegraph(&View::new()),
        profile.histogram(Histogram::Lifetimes, &View::new()),
    ] {
        assert!(texts(&svg.unwrap()).contains("There is nothing in this view"));
    }
    let error = profile
        .flamegraph(&View::new().domain("gpu:0"))
        .unwrap_err();
    assert_eq!(
        error.to_string(),
        "there is no domain `gpu:0`; the profile has host"
    );
    let error = profile
        .histogram(Histogram::Sizes, &View::new().metric(Metric::Peak))
        .unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unavailable);
}

#[test]
fn histograms_sum_the_chosen_sites_and_give_percentiles() {
    let mut it = MadeUp::new();
    it.held(&["app::a"], 1).sizes = vec![(24, 60), (1024, 35)];
    it.held(&["app::b"], 1).sizes = vec![(32, 1), (1 << 20, 4)];
    it.recording.sites[0].lifetimes = vec![(1 << 20, 9)];
    let picture = |of, view| texts(&it.profile().histogram(of, &view).unwrap());
    let sizes = picture(Histogram::Sizes, View::new());
    assert!(
        sizes.contains("p50|≤ 24 B|p90|≤ 1 KiB|p99|≤ 1 MiB|max|≤ 1 MiB"),
        "{sizes}"
    );
    assert!(
        sizes.contains("up to 32 B|61|61.0%|p50") && sizes.contains("512 B to 1 KiB|35|"),
        "{sizes}"
    );
    assert!(picture(Histogram::Sizes, View::new().only("app::b")).contains("p50|≤ 1 MiB"));
    let lifetimes = picture(Histogram::Lifetimes, View::new());
    assert!(
        lifetimes.contains("Estimated") && lifetimes.contains("up to 1.05 ms|~9|"),
        "{lifetimes}"
    );
}
