//! Profiles, their errors and their findings.

use std::{fs, io};

use memprof::{Error, ErrorKind, Finding, FindingKind, Profile, Severity};

use crate::{MIB, block, table};

pub fn run() {
    let _table = table();
    let profile: Profile = memprof::snapshot();
    profile.save("saved.memprof").unwrap();
    let mut written = Vec::new();
    profile.write(&mut written).unwrap();
    fs::write("written.memprof", &written).unwrap();
    for path in ["saved.memprof", "written.memprof"] {
        let mut opened = Profile::open(path).unwrap();
        opened.symbolize(std::env::current_exe().unwrap()).unwrap();
        assert!(opened.report().contains("client::table"));
    }
    errors(profile, &written);
    findings();
    names_of_kinds();
}

fn errors(mut profile: Profile, file: &[u8]) {
    let kind = |result: Result<(), Error>| result.unwrap_err().kind();
    let with = |at: usize, byte: u8| [&file[..at], &[byte], &file[at + 1..]].concat();
    for (bytes, expected) in [
        (Vec::new(), ErrorKind::Empty),
        (b"text".to_vec(), ErrorKind::NotAProfile),
        (file[..40].to_vec(), ErrorKind::CutShort),
        (with(40, !file[40]), ErrorKind::Damaged),
        (with(11, 1), ErrorKind::Newer),
        (with(19, 1), ErrorKind::TooLarge),
    ] {
        fs::write("bad.memprof", bytes).unwrap();
        assert_eq!(kind(Profile::open("bad.memprof").map(drop)), expected);
    }
    assert_eq!(kind(Profile::open("absent").map(drop)), ErrorKind::Missing);
    assert_eq!(
        kind(profile.symbolize("saved.memprof")),
        ErrorKind::WrongBinary
    );
    assert_eq!(kind(profile.set_thresholds("a=b")), ErrorKind::Threshold);
    let not_found = ErrorKind::Io(io::ErrorKind::NotFound);
    assert_eq!(kind(profile.save("absent/file")), not_found);
    assert_ne!(ErrorKind::Unavailable, not_found);
}

fn findings() {
    for _ in 0..60_000 {
        block(100);
    }
    let mut profile = memprof::snapshot();
    profile
        .set_thresholds("churn-rate=1, churn-lifetime=1s")
        .unwrap();
    let findings: Vec<Finding> = profile.findings();
    let churn = findings
        .iter()
        .find(|it| it.kind() == FindingKind::Churn)
        .unwrap();
    assert_eq!(
        (churn.domain(), churn.function()),
        ("host", Some("client::block"))
    );
    assert!(churn.file().is_some_and(|it| it.ends_with("main.rs")) && churn.line() > Some(0_u32));
    assert!(!churn.evidence().is_empty() && !churn.advice().is_empty());
    assert!(churn.allocations() > Some(50_000_u64) && churn.bytes() < Some(6 * MIB));
    assert_eq!(churn.standard_error(), None::<u64>);
    let severities = [Severity::Low, Severity::Medium, Severity::High];
    assert!(severities.is_sorted() && severities.contains(&churn.severity()));
    assert_eq!(
        severities.map(|it| it.to_string()),
        ["low", "medium", "high"]
    );
}

fn names_of_kinds() {
    const GROWTH: &str = FindingKind::Growth.name();
    assert_eq!(GROWTH, "growth");
    for (kind, name) in [
        (FindingKind::Churn, "churn"),
        (FindingKind::Regrowth, "regrowth"),
        (FindingKind::SmallBlocks, "small-blocks"),
        (FindingKind::Untouched, "untouched"),
        (FindingKind::Retention, "retention"),
        (FindingKind::Pressure, "pressure"),
        (FindingKind::LongScratch, "long-scratch"),
        (FindingKind::Unused, "unused"),
        (FindingKind::GpuRetained, "gpu-retained"),
        (FindingKind::GpuStaging, "gpu-staging"),
        (FindingKind::GpuFragmentation, "gpu-fragmentation"),
        (FindingKind::GpuRecreated, "gpu-recreated"),
        (FindingKind::GpuSmallWrites, "gpu-small-writes"),
        (FindingKind::GpuMappable, "gpu-mappable"),
    ] {
        assert_eq!((kind.name(), &*kind.to_string()), (name, name));
    }
}
