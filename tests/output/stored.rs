//! Real profiles of each format version keep opening, whole. See `tests/profiles/README.md`.
//!
//! A report may gain fields and change its wording. It may not lose a field or change a figure.

use std::collections::BTreeMap;
use std::io::Read;
use std::mem::discriminant;
use std::path::{Path, PathBuf};

use memprof::{By, Metric, Profile, View};
use prost::Message;
use serde_json::{Value, json};

use crate::made_up::{folded, json, open};

pub const VERSION_1: &[u8] = include_bytes!("../profiles/version-1.memprof");

#[test]
fn version_1_has_what_its_program_did() {
    let profile = open(VERSION_1).unwrap();
    let report = json(&profile);
    for (path, expected) in [
        ("/mode", json!("exact")),
        ("/domains/1/name", json!("gpu:0")),
        ("/domains/1/live_bytes", json!(4096)),
        ("/domains/2/peak_bytes", json!(3 << 20)),
        ("/sites/0/function", json!("managed::weights")),
        ("/sites/0/file", json!("tests/crates/manage/src/main.rs")),
        ("/sites/0/bytes_at_peak", json!(8 << 20)),
        ("/scopes/0/calls", json!(1)),
        ("/scopes/0/call_peak_bytes", json!(8 << 20)),
        ("/threads/0/name", json!("main")),
        ("/blocks/0/bytes", json!(8 << 20)),
        ("/gpu/devices/0/resources/0/label", json!("frames")),
        ("/gpu/devices/0/resources/0/shape", json!("32x32 f32")),
        ("/purposes/0/purpose", json!("parameters")),
        ("/pools/0/hits", json!(1)),
        ("/declared/0/blocks/0/read/bytes", json!(7)),
    ] {
        assert_eq!(report.pointer(path), Some(&expected), "{path}");
    }
    assert!(
        profile
            .flamegraph(&View::new())
            .unwrap()
            .contains("managed::weights")
    );
    assert!(profile.report_html().unwrap().contains("epoch 4"));

    let mut saved = Vec::new();
    profile.write(&mut saved).unwrap();
    assert_eq!(json(&open(&saved).unwrap()), report);
}

pub fn version_2() -> Vec<u8> {
    std::fs::read(folder().with_file_name("version-2/holders.memprof")).unwrap()
}

#[test]
fn version_2_has_the_types_and_holders_of_its_program() {
    let report = json(&open(&version_2()).unwrap());
    for (path, expected) in [
        ("/sites/0/function", json!("hunt::kept_elsewhere::render")),
        ("/sites/0/type", json!("Vec<u8>")),
        (
            "/findings/0/holder/root",
            json!("static hunt::kept_elsewhere::SENT"),
        ),
        (
            "/findings/0/holder/type",
            json!("BTreeMap<u32, hunt::kept_elsewhere::Reply>"),
        ),
    ] {
        assert_eq!(report.pointer(path), Some(&expected), "{path}");
    }
    assert!(report["resident_peak"]["heap_bytes"].as_u64() > Some(3000 * 8192));
}

/// Fields that hold wording, or a conclusion drawn from the figures. Only their types are fixed.
const NOT_FIGURES: [&str; 4] = ["absent", "backing_words", "message", "resident"];
/// Lists of conclusions, whose rows may come and go as the analyses improve.
const CONCLUSIONS: [&str; 3] = ["findings", "not_looked_for", "notes"];

fn folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/profiles/version-1")
}

/// Each stored profile, as it opens and as it opens after being saved again.
fn stored() -> Vec<(PathBuf, Profile)> {
    let paths = folder().read_dir().unwrap().map(|it| it.unwrap().path());
    let mut profiles = Vec::new();
    for path in paths.filter(|it| it.extension().is_some_and(|it| it == "memprof")) {
        let (profile, mut saved) = (Profile::open(&path).unwrap(), Vec::new());
        profile.write(&mut saved).unwrap();
        profiles.extend([(path.clone(), profile), (path, open(&saved).unwrap())]);
    }
    assert!(!profiles.is_empty());
    profiles
}

fn expected(profile: &Path, extension: &str) -> Value {
    serde_json::from_slice(&std::fs::read(profile.with_extension(extension)).unwrap()).unwrap()
}

#[derive(Clone, Copy, PartialEq)]
enum Fixed {
    Values,
    Types,
}

/// Says where `new` first falls short of `old`. It may have more fields, and other orders of rows.
fn keeps(new: &Value, old: &Value, fixed: Fixed) -> Result<(), String> {
    match (new, old) {
        (Value::Object(new), Value::Object(old)) => old.iter().try_for_each(|(name, old)| {
            let new = new.get(name).ok_or(format!(".{name} is gone"))?;
            let is_figure = !NOT_FIGURES.contains(&name.as_str());
            keeps(new, old, if is_figure { fixed } else { Fixed::Types })
                .map_err(|why| format!(".{name}{why}"))
        }),
        (Value::Array(new), Value::Array(old)) if fixed == Fixed::Types => {
            (new.iter().zip(old)).try_for_each(|(new, old)| keeps(new, old, fixed))
        }
        (Value::Array(new), Value::Array(old)) if new.len() == old.len() => {
            let mut unmatched: Vec<_> = new.iter().collect();
            for (index, old) in old.iter().enumerate() {
                let is_same = |new: &&Value| keeps(new, old, fixed).is_ok();
                let at = unmatched.iter().position(is_same).unwrap_or(0);
                keeps(unmatched.remove(at), old, fixed).map_err(|why| format!("[{index}]{why}"))?;
            }
            Ok(())
        }
        (_, Value::Null) if fixed == Fixed::Types => Ok(()),
        _ if fixed == Fixed::Types && discriminant(new) == discriminant(old) => Ok(()),
        _ if new == old => Ok(()),
        _ => Err(format!(" was {old} and is {new}")),
    }
}

#[test]
fn the_comparison_allows_additions_and_nothing_else() {
    let old = json!({ "rows": [{ "bytes": 1 }, { "bytes": 2 }], "message": "a" });
    let why = |new: Value| keeps(&new, &old, Fixed::Values).err();
    let rows = json!([{ "bytes": 2, "type": null }, { "bytes": 1 }]);
    assert_eq!(why(json!({ "rows": rows, "message": "b", "new": 1 })), None);
    assert_eq!(why(json!({ "rows": rows })).unwrap(), ".message is gone");
    assert!(why(json!({ "rows": rows, "message": 1 })).is_some());
    assert!(why(json!({ "rows": [{ "bytes": 1 }], "message": "a" })).is_some());
    assert_eq!(
        why(json!({ "rows": [{ "bytes": 1 }, { "bytes": 1 }], "message": "a" })).unwrap(),
        ".rows[1].bytes was 2 and is 1"
    );
}

#[test]
fn the_json_has_every_field_and_figure_that_the_release_gave() {
    for (path, profile) in stored() {
        let (new, mut old) = (json(&profile), expected(&path, "report.json"));
        let fail = |why: String| panic!("{}: {why}", path.display());
        for list in CONCLUSIONS {
            let rows = old.as_object_mut().unwrap().remove(list).unwrap();
            for old in rows.as_array().unwrap() {
                let mut new = new[list].as_array().unwrap().iter();
                let is_alike = |new: &&Value| {
                    new["kind"] == old["kind"] && new["site"].is_null() == old["site"].is_null()
                };
                if let Some(new) = new.find(is_alike) {
                    keeps(new, old, Fixed::Types)
                        .unwrap_or_else(|why| fail(format!("{list}[]{why}")));
                }
            }
            assert!(new[list].is_array(), "{list}");
        }
        keeps(&new, &old, Fixed::Values).unwrap_or_else(fail);
    }
}

#[test]
fn the_flaws_that_were_planted_are_still_found() {
    for (name, kind, function) in [
        ("exact", "growth", "photo_server::server::remember_session"),
        ("exact", "churn", "photo_server::server::handle_request"),
        (
            "sampled",
            "growth",
            "photo_server::server::remember_session",
        ),
        ("regrowth", "regrowth", "flawed::regrowth"),
    ] {
        let profile = Profile::open(folder().join(name).with_extension("memprof")).unwrap();
        let report = json(&profile);
        let mut findings = report["findings"].as_array().unwrap().iter();
        assert!(
            findings.any(|it| it["kind"] == kind && it["site"]["function"] == function),
            "{name} has no {kind}:\n{}",
            profile.report()
        );
    }
}

#[test]
fn folded_stacks_and_exports_add_up_as_they_did() {
    for (path, profile) in stored() {
        let mut totals = Totals::default();
        totals.add_folded(&profile);
        for domain in json(&profile)["domains"].as_array().unwrap() {
            totals.add_exports(&profile, domain["name"].as_str().unwrap());
        }
        keeps(
            &json!(totals.0),
            &expected(&path, "totals.json"),
            Fixed::Values,
        )
        .unwrap_or_else(|why| panic!("{}: {why}", path.display()));
    }
}

#[test]
fn the_text_and_the_page_name_the_largest_site_and_scope() {
    let profile = Profile::open(folder().join("exact.memprof")).unwrap();
    for text in [profile.report(), profile.report_html().unwrap()] {
        assert!(text.contains("decode_photo") && text.contains("make_thumbnails"));
    }
}

#[derive(Default)]
struct Totals(BTreeMap<String, u64>);

impl Totals {
    fn of(&mut self, name: String) -> &mut u64 {
        self.0.entry(name).or_default()
    }

    /// Which frames a stack shows may change, so stacks count for their domain alone.
    fn add_folded(&mut self, profile: &Profile) {
        for (metric_name, metric) in [
            ("peak", Metric::Peak),
            ("live", Metric::Live),
            ("allocated", Metric::Allocated),
            ("allocations", Metric::Allocations),
        ] {
            for (by_name, by) in [
                ("stack", By::Stack),
                ("scope", By::Scope),
                ("thread", By::Thread),
            ] {
                let view = View::new().metric(metric).by(by);
                if profile.write_folded(&view, std::io::sink()).is_err() {
                    continue;
                }
                for (stack, weight) in folded(profile, view) {
                    let domain = stack.split(';').next().unwrap();
                    let row = if by == By::Stack { domain } else { &stack };
                    *self.of(format!("folded {metric_name} by {by_name}: {row}")) += weight;
                }
            }
        }
    }

    fn add_exports(&mut self, profile: &Profile, domain: &str) {
        let view = View::new().domain(domain);
        let (mut dhat, mut pprof, mut trace) = (Vec::new(), Vec::new(), Vec::new());
        if profile.write_dhat(&view, &mut dhat).is_ok() {
            let dhat: Value = serde_json::from_slice(&dhat).unwrap();
            for site in dhat["pps"].as_array().unwrap() {
                for figure in ["tb", "tbk", "gb", "gbk", "eb", "ebk"] {
                    *self.of(format!("dhat {figure}: {domain}")) += site[figure].as_u64().unwrap();
                }
            }
        }
        if profile.write_pprof(&view, &mut pprof).is_ok() {
            let mut bytes = Vec::new();
            flate2::read::GzDecoder::new(&pprof[..])
                .read_to_end(&mut bytes)
                .unwrap();
            let pprof = Pprof::decode(&bytes[..]).unwrap();
            for sample in &pprof.samples {
                for (figure, value) in pprof.figures.iter().zip(&sample.values) {
                    let figure = &pprof.strings[figure.name as usize];
                    *self.of(format!("pprof {figure}: {domain}")) += value;
                }
            }
        }
        profile.write_perfetto(&View::new(), &mut trace).unwrap();
        let trace: Value = serde_json::from_slice(&trace).unwrap();
        let events = trace["traceEvents"].as_array().unwrap().iter();
        let highs = events.filter(|it| it["name"] == format!("{domain} highest live"));
        let highest = highs.filter_map(|it| it["args"]["bytes"].as_u64()).max();
        *self.of(format!("perfetto highest: {domain}")) = highest.unwrap_or(0);
    }
}

/// The part of pprof's `profile.proto` that holds the figures.
#[derive(Message)]
struct Pprof {
    #[prost(message, repeated, tag = "1")]
    figures: Vec<PprofFigure>,
    #[prost(message, repeated, tag = "2")]
    samples: Vec<PprofSample>,
    #[prost(string, repeated, tag = "6")]
    strings: Vec<String>,
}

#[derive(Message)]
struct PprofFigure {
    #[prost(uint64, tag = "1")]
    name: u64,
}

#[derive(Message)]
struct PprofSample {
    #[prost(uint64, repeated, tag = "2")]
    values: Vec<u64>,
}
