//! The findings that rest on scans.

use super::*;
use crate::findings::holders::backlog::may_be_of_teardown;
use crate::profile::Reason;
use crate::profile::types::{BlockType, Shape};

impl MadeUp {
    /// Gives the next site that has no type yet a type of this shape, or none.
    fn typed(&mut self, shape: Option<Shape>) {
        let types = &mut self.names.types;
        types.sites.push(shape.map(|_| types.list.len() as u32));
        types.list.extend(shape.map(|shape| BlockType {
            name: format!("{shape:?}"),
            ambiguous: false,
            shape,
            future_of: None,
        }));
    }

    /// A scan in which each link holds the next. A link is a site, its blocks and their size.
    fn scan(&mut self, second: u64, links: &[(u32, u64, u64)]) {
        let nodes = (0_u32..)
            .zip(links)
            .map(|(at, &(site, blocks, size))| HeldBlocks {
                parent: at.checked_sub(1),
                site: Some(SiteId(site)),
                blocks,
                bytes: blocks * size,
                ..HeldBlocks::default()
            });
        self.recording.scans.push(Scan {
            time_ns: second * SECOND,
            roots: vec![Root {
                kind: RootKind::Frame,
                ..Root::default()
            }],
            nodes: nodes.collect(),
            ..Scan::default()
        });
    }
}

/// A channel of 1,000 messages a second. Each scan is a time, and whether it has the channel.
fn filling_channel(scans: &[(u64, bool)]) -> MadeUp {
    let mut run = MadeUp::new();
    let parts = [
        ("app::subscribe@1", held(1, 512), Shape::Channel),
        ("app::publish@2", held(250, KIB), Shape::ChannelBlock),
        ("app::event@3", held(8000, 8 * KIB), Shape::Vec),
    ];
    for (stack, site, shape) in parts {
        run.site(stack, site);
        run.typed(Some(shape));
    }
    for &(second, has_channel) in scans {
        let links = [
            (0, 1, 512),
            (1, 31 * second, KIB),
            (2, 1000 * second, 8 * KIB),
        ];
        run.scan(second, &links[usize::from(!has_channel)..]);
    }
    run
}

#[test]
fn tasks_that_pile_up_are_blamed_and_not_the_runtime_above_them() {
    let mut run = MadeUp::new();
    run.site("app::run@1", held(22, 512));
    run.site("app::spawn@2", held(750, 32));
    run.shape("app::parse@3", |t| 48_000.0 * t, 50);
    for shape in [None, Some(Shape::Task), None] {
        run.typed(shape);
    }
    run.scan(10, &[(0, 22, 512), (1, 750, 32), (2, 750, 64 * KIB)]);
    let advice = run.only().advice;
    assert!(
        advice.starts_with("750 tasks spawned at app::spawn"),
        "{advice}"
    );
}

#[test]
fn a_channel_that_a_scan_caught_being_dropped_is_one_backlog_at_its_maker() {
    let run = filling_channel(&[(4, true), (6, true), (8, false)]);
    assert_eq!(run.found(), ["backlog app::subscribe@1"]);
    assert!(run.only().bytes().unwrap() >= 8000 * 8 * KIB);
    assert_eq!(run.only().smaller_scan_ns(), Some(6 * SECOND));
}

#[test]
fn a_backlog_is_found_if_it_came_after_the_last_scan_that_has_the_channel() {
    let run = filling_channel(&[(0, true), (8, false)]);
    assert_eq!(run.found(), ["backlog app::subscribe@1"]);
    let holder = run.only().holder.unwrap();
    let lines = Vec::from_iter(holder.path.iter().flat_map(|it| it.location.line));
    assert_eq!((lines, holder.blamed), (vec![1, 2, 3], 0));
    // No scan has the channel, so its room is all that is known.
    assert_eq!(
        filling_channel(&[(8, false)]).found(),
        ["backlog app::publish@2"]
    );
}

#[test]
fn only_the_last_scan_just_before_an_exit_may_be_of_the_teardown() {
    let judged = |reason, tenths: [u64; 2]| {
        let mut run = MadeUp::new();
        run.process.reason = reason;
        run.recording.scans = Vec::from(tenths.map(|it| Scan {
            time_ns: it * SECOND / 10,
            ..Scan::default()
        }));
        let profile = run.profile();
        [0, 1].map(|at| may_be_of_teardown(&profile, &profile.recording.scans[at]))
    };
    assert_eq!(judged(Reason::Exit, [95, 99]), [false, true]);
    assert_eq!(judged(Reason::Exit, [70, 80]), [false, false]);
    assert_eq!(judged(Reason::Snapshot, [95, 99]), [false, false]);
}
