//! Saving, opening, and every way in which a file can be wrong.

use std::fs;
use std::io::Read;
use std::time::{Duration, SystemTime};

use memprof::{By, ErrorKind, Histogram, Metric, Profile, View};
use memprof_runtime::raw::*;
use serde_json::Value;

use crate::made_up::{MadeUp, json, open, pack};

fn sample() -> MadeUp {
    let mut it = MadeUp::new();
    it.held(&["app::main@3", "app::load@12"], 4096).lifetimes = vec![(1024, 3)];
    let outer = it.scope(ScopePathId::NONE, "outer");
    let path = it.scope(outer, "inner");
    let domain = it.domain("pool");
    it.block(
        Place {
            path,
            domain,
            ..Place::default()
        },
        100,
    );
    it.block(
        Place {
            path,
            ..Place::default()
        },
        10,
    );
    it.recording.scopes[0].durations = Distribution {
        min: 5,
        max: 9,
        sum: 14,
        histogram: vec![(5, 1), (9, 1)],
    };
    it
}

#[test]
fn a_saved_profile_opens_the_same_and_leaves_one_file() {
    let folder = tempfile::tempdir().unwrap();
    let (profile, path) = (sample().profile(), folder.path().join("a.memprof"));
    profile.save(&path).unwrap();
    profile.save(&path).unwrap();
    assert_eq!(json(&Profile::open(&path).unwrap()), json(&profile));
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);

    // The temporary file can be made here, but no file can have so long a name.
    assert!(profile.save(folder.path().join("n".repeat(300))).is_err());
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
}

#[test]
fn each_fault_is_named_in_one_line() {
    let good = sample().bytes();
    let with = |at: usize, byte: u8| {
        let mut bytes = good.clone();
        bytes[at] ^= byte;
        bytes
    };
    // Every part that memprof writes, and then one that is unknown.
    let mut more_fields = Vec::new();
    sample().profile().write(&mut more_fields).unwrap();
    let mut more_fields = unpack(&more_fields);
    more_fields[0] += 1;
    more_fields.push(0);
    let cases = [
        (Vec::new(), ErrorKind::Empty, "empty"),
        (
            b"{\"json\": true}".to_vec(),
            ErrorKind::NotAProfile,
            "not a memprof profile",
        ),
        (good[..5].to_vec(), ErrorKind::CutShort, "cut short"),
        (
            good[..good.len() - 1].to_vec(),
            ErrorKind::CutShort,
            "cut short",
        ),
        (with(60, 1), ErrorKind::Damaged, "damaged"),
        ([&good[..], b"x"].concat(), ErrorKind::Damaged, "damaged"),
        (pack(b"\xc1"), ErrorKind::Damaged, "damaged"),
        (with(8, 2), ErrorKind::Newer, "newer"),
        (pack(&more_fields), ErrorKind::Newer, "newer"),
        (with(16, 1), ErrorKind::TooLarge, "the limit is 256 MiB"),
        (with(24, 1), ErrorKind::TooLarge, "the limit is 384 MiB"),
    ];
    for (bytes, kind, words) in cases {
        let error = open(&bytes).unwrap_err();
        let message = error.to_string();
        assert!(
            error.kind() == kind && message.contains(words) && !message.contains('\n'),
            "{error:?}"
        );
    }
    assert_eq!(
        Profile::open("no/such\nfile").unwrap_err().to_string(),
        "no/such\\nfile: no such file or folder"
    );
}

#[test]
fn ids_that_lead_nowhere_or_in_a_circle_are_refused() {
    let faults: [fn(&mut Snapshot); 5] = [
        |it| it.stacks[2].parent = StackId(3),
        |it| it.stacks[2].frame = FrameId(99),
        |it| it.scope_paths[1].parent = ScopePathId(1),
        |it| it.sites[0].place.thread = ThreadNameId(1),
        |it| it.frames[0].module = Some(ModuleId(0)),
    ];
    for fault in faults {
        let mut it = sample();
        fault(&mut it.recording);
        assert_eq!(open(&it.bytes()).unwrap_err().kind(), ErrorKind::Damaged);
    }
}

/// Returns how many views could be given.
fn view_everything(profile: &Profile) -> usize {
    assert!(!profile.report().is_empty() && profile.report_json().is_ok());
    let mut given = 0;
    for by in [By::Stack, By::Scope, By::Thread, By::Type, By::Holder] {
        for metric in [Metric::Peak, Metric::Allocated] {
            let view = View::new()
                .by(by)
                .metric(metric)
                .inverted(metric == Metric::Peak)
                .without("zz");
            given += usize::from(profile.flamegraph(&view).is_ok());
            given += usize::from(profile.histogram(Histogram::Sizes, &view).is_ok());
        }
    }
    given
        + usize::from(
            profile
                .histogram(Histogram::Lifetimes, &View::new())
                .is_ok(),
        )
}

fn unpack(file: &[u8]) -> Vec<u8> {
    let mut contents = Vec::new();
    flate2::read::DeflateDecoder::new(&file[32..])
        .read_to_end(&mut contents)
        .unwrap();
    contents
}

fn change_bytes(contents: &[u8], random: &mut fastrand::Rng) -> Vec<u8> {
    let mut changed = contents.to_vec();
    for _ in 0..random.usize(1..3) {
        let at = random.usize(..contents.len());
        match random.u8(..5) {
            0 => changed[at] = random.u8(..),
            1 | 2 => changed[at] = random.u8(..4),
            _ => drop(changed.splice(
                at..=at,
                [0xcf, 255, 255, 255, 255, 255, 255, 255, random.u8(254..)],
            )),
        }
    }
    changed
}

/// Goes down a random path, so that a small table is changed as often as a large one.
fn change_value(value: &mut Value, random: &mut fastrand::Rng) {
    match value {
        Value::Array(rows) if !rows.is_empty() => {
            let at = random.usize(..rows.len());
            match random.u8(..24) {
                0 => rows.clear(),
                1 => drop(rows.remove(at)),
                2 => rows.push(rows[at].clone()),
                _ => change_value(&mut rows[at], random),
            }
        }
        Value::Number(_) => *value = [0, 1, 2, u32::MAX.into(), u64::MAX][random.usize(..5)].into(),
        Value::String(text) => text.clear(),
        Value::Bool(is_so) => *is_so ^= true,
        _ => *value = 1.into(),
    }
}

/// Changes a file and mends its checksum. `FUZZ_ROUNDS` makes it longer.
#[test]
fn no_file_that_opens_makes_a_view_panic() {
    let rounds = std::env::var("FUZZ_ROUNDS").map_or(200, |it| it.parse().unwrap());
    let stored = [
        unpack(crate::stored::VERSION_1),
        unpack(&crate::stored::version_2()),
    ];
    let (made_up, mut random) = (sample().contents(), fastrand::Rng::with_seed(7));
    let mut given = 0;
    for round in 0..rounds {
        let seed = stored.get(round % 4).unwrap_or(&made_up);
        let changed = if random.bool() {
            change_bytes(seed, &mut random)
        } else {
            let mut value = rmp_serde::from_slice(seed).unwrap();
            change_value(&mut value, &mut random);
            rmp_serde::to_vec(&value).unwrap()
        };
        let Ok(profile) = open(&pack(&changed)) else {
            continue;
        };
        given += view_everything(&profile);
        let (view, sink) = (View::new(), std::io::sink);
        let original = open(&pack(seed)).unwrap();
        given += [
            profile.report_html().is_ok(),
            profile.write_pprof(&view, sink()).is_ok(),
            profile.write_dhat(&view, sink()).is_ok(),
            profile.write_perfetto(&view, sink()).is_ok(),
            original
                .diff(&profile, &view)
                .is_ok_and(|it| !it.to_string().is_empty() && it.flamegraph().is_ok()),
            profile
                .check(&memprof::Check::new().baseline(&original, 5.0))
                .is_ok(),
        ]
        .into_iter()
        .filter(|&is_given| is_given)
        .count();
    }
    assert!(
        given > rounds,
        "too few of the files opened to show anything"
    );
}

#[test]
fn a_profile_of_nothing_says_so() {
    let mut it = MadeUp::new();
    it.recording = Snapshot::default();
    assert_eq!(view_everything(&it.profile()), 0);
    assert!(it.profile().report().contains("Nothing was recorded"));
}

#[test]
fn a_folder_means_its_newest_profile_or_its_latest_run() {
    let out = tempfile::tempdir().unwrap();
    let run = out.path().join("latest");
    fs::create_dir(&run).unwrap();
    assert_eq!(
        Profile::open(out.path()).unwrap_err().kind(),
        ErrorKind::Missing
    );
    for (name, bytes) in [
        ("a.memprof", 1),
        ("b.memprof", 3),
        ("c.memprof", 2),
        ("d.tmp", 4),
    ] {
        let mut it = MadeUp::new();
        it.held(&["app::main"], bytes);
        it.save(&run.join(name));
        let file = fs::File::options()
            .write(true)
            .open(run.join(name))
            .unwrap();
        file.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(bytes * 1000))
            .unwrap();
    }
    for path in [&run, out.path()] {
        assert_eq!(
            json(&Profile::open(path).unwrap())["domains"][0]["peak_bytes"],
            3
        );
    }
}

#[test]
fn a_reader_gives_the_profile_or_its_own_error() {
    use std::error::Error;

    let bytes = sample().bytes();
    assert_eq!(
        json(&Profile::read(&bytes[..]).unwrap()),
        json(&sample().profile())
    );
    assert!(Profile::read(&bytes[..40]).unwrap_err().source().is_none());

    let error = Profile::open("no/such/file").unwrap_err();
    let cause = error.source().unwrap().downcast_ref::<std::io::Error>();
    assert_eq!(cause.unwrap().kind(), std::io::ErrorKind::NotFound);
}

/// `count` copies of one value, as a list.
fn list_of(count: u32, value: &[u8]) -> Vec<u8> {
    [
        &[0xdd],
        &count.to_be_bytes()[..],
        &value.repeat(count as usize),
    ]
    .concat()
}

#[test]
fn a_small_file_that_stands_for_too_much_is_refused() {
    let mut threads = sample();
    threads.recording.threads = vec![String::new(); 100_001];
    let stated_only = [&[0xdd][..], &300_000_000_u32.to_be_bytes()].concat();
    for (contents, words) in [
        (stated_only, "24,000,000 rows"),
        (list_of(4_000_001, b"\xa0"), "4,000,000 names"),
        (threads.contents(), "100,000 thread names"),
    ] {
        let error = open(&pack(&contents)).unwrap_err();
        assert!(
            error.kind() == ErrorKind::TooLarge && error.to_string().contains(words),
            "{error}"
        );
    }
}

#[test]
fn latest_means_the_newest_run_where_there_is_no_link() {
    let out = tempfile::tempdir().unwrap();
    for (name, bytes) in [
        ("app-20260101T000000Z-7", 1),
        ("app-2-20260101T000000Z-8", 2),
        ("notes", 3),
    ] {
        let (mut it, path) = (MadeUp::new(), out.path().join(name).join("a.memprof"));
        fs::create_dir(path.parent().unwrap()).unwrap();
        it.held(&["app::main"], bytes);
        it.save(&path);
        let file = fs::File::options().write(true).open(path).unwrap();
        file.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(bytes * 1000))
            .unwrap();
    }
    for (name, bytes) in [("", 2), ("latest", 2), ("app-latest", 1)] {
        let profile = Profile::open(out.path().join(name)).unwrap();
        assert_eq!(json(&profile)["domains"][0]["peak_bytes"], bytes, "{name}");
    }
}
