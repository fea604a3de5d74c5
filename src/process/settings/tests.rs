//! Settings as people type them, and as they get them wrong.

use std::time::Duration;

use memprof_runtime::os::Signal;

use super::table::Setting;
use super::values::address;
use super::*;
use crate::process::threshold::Threshold;

fn read(variables: &[(&str, &str)]) -> (Settings, Vec<String>) {
    let defaults = Defaults {
        mode: Mode::Exact,
        report: false,
        holders: false,
        thread: true,
    };
    Settings::read(
        variables
            .iter()
            .map(|&(name, value)| (name.into(), value.into())),
        defaults,
    )
}

#[test]
fn values_are_read_leniently() {
    let (settings, complaints) = read(&[
        ("MEMPROF_MODE", " Counters\r"),
        ("MEMPROF_REPORT", "\"Yes\""),
        ("MEMPROF_OWN_CRATES", "app, app-core"),
        ("MEMPROF_SAMPLE_BYTES", "1.5 mib"),
        ("MEMPROF_OUT", ""),
        ("PATH", "/bin"),
    ]);
    assert_eq!(complaints, [""; 0]);
    assert!(settings.report);
    assert_eq!(settings.own_crates, ["app", "app_core"]);
    assert_eq!(settings.sample_bytes, 3 << 19);
    assert_eq!(
        settings.out,
        std::env::current_dir().unwrap().join("memprof-out")
    );
}

#[test]
fn dumps_and_addresses_are_read_leniently() {
    let (settings, complaints) = read(&[
        ("MEMPROF_DUMP_EVERY", "30 S"),
        ("MEMPROF_DUMP_SIGNAL", "usr2"),
        ("MEMPROF_DUMP_AT", "1 KiB, High"),
        ("MEMPROF_SIGNAL_WAIT", "off"),
    ]);
    assert_eq!(complaints, [""; 0]);
    assert_eq!(settings.dump_every, Some(Duration::from_secs(30)));
    assert_eq!(settings.dump_signal, Some(Signal::User2));
    let high = Threshold::Pressure(crate::profile::system::Pressure::High);
    assert_eq!(settings.dump_at, [Threshold::LiveBytes(1024), high]);
    assert_eq!(settings.signal_wait, None);
    for text in ["6060", ":6060", "Localhost:6060", "127.0.0.1:6060"] {
        assert_eq!(address(text), "127.0.0.1:6060".parse().ok(), "{text}");
    }
    assert_eq!(address("example.org:80"), None);
}

#[test]
fn the_manual_lists_every_setting() {
    let manual = include_str!("../../../docs/settings.md");
    for Setting { name, .. } in SETTINGS {
        assert!(manual.contains(&format!("| `{PREFIX}{name}` |")), "{name}");
    }
}

#[test]
fn each_mistake_gets_one_line_and_changes_nothing() {
    let (settings, complaints) = read(&[
        ("MEMPROF_MODE", "fast"),
        ("MEMPROF_SAMPLE_BYTES", "0"),
        ("memprof_out", "x"),
    ]);
    assert_eq!(settings, read(&[]).0);
    assert_eq!(
        complaints[0],
        "MEMPROF_MODE=fast is ignored: it is not exact, sampled, counters or off"
    );
    assert!(complaints[1].starts_with("MEMPROF_SAMPLE_BYTES=0 is ignored: it is not a size"));
    assert!(
        complaints[2]
            .starts_with("memprof_out is ignored: the settings are MEMPROF_MODE, MEMPROF_")
    );
}

/// Each group's spellings mean the same, and something else than no value does.
#[test]
fn spellings_of_one_value_agree() {
    let groups: [(&str, &[&str]); 7] = [
        (
            "SAMPLE_BYTES",
            &[
                "65536",
                "64k",
                "64K",
                "64Ki",
                "64 KiB",
                "64kib",
                "65_536",
                "0.0625 MiB",
                "64\u{a0}KiB",
                "65536 bytes",
            ],
        ),
        (
            "DUMP_EVERY",
            &[
                "90",
                "90s",
                "90 Seconds",
                "1.5m",
                "1.5 min",
                "1m30s",
                "1m 30s",
                "90000ms",
                "90.0",
            ],
        ),
        ("DUMP_SIGNAL", &["USR1", "sigusr1", "SigUsr1"]),
        (
            "DUMP_AT",
            &["1GiB,high", "1 gib ; HIGH", "1Gi, high,", "\"1g\",\"high\""],
        ),
        ("DUMP_KEEP", &["3", "03", "+3"]),
        ("DUMP_ON_LIMIT", &["on", "True", "YES", "1"]),
        ("OWN_CRATES", &["a,b-c", "a b_c", "a; b-c;", "'a', 'b-c'"]),
    ];
    for (name, spellings) in groups {
        let read_one = |text: &str| read(&[(&format!("{PREFIX}{name}"), text)]);
        let expected = (read_one(spellings[0]).0, Vec::new());
        assert_ne!(expected.0, read(&[]).0, "{name}");
        for text in spellings {
            let mut forms = vec![format!("{text}"), format!(" {text}\t\r\n")];
            if !text.contains(['"', '\'']) {
                forms.extend([format!("\"{text}\""), format!("' {text}'\r")]);
            }
            for form in forms {
                assert_eq!(read_one(&form), expected, "{name}={form}");
            }
        }
    }
}

#[test]
fn what_is_off_by_default_can_be_set_to_off() {
    for name in [
        "DUMP_EVERY",
        "DUMP_SIGNAL",
        "DUMP_AT",
        "DUMP_ON_LIMIT",
        "LISTEN",
    ] {
        for text in ["off", "False"] {
            assert_eq!(read(&[(&format!("{PREFIX}{name}"), text)]), read(&[]));
        }
    }
}

#[test]
fn a_comma_in_a_number_is_refused_and_not_read_as_a_list() {
    for text in ["1,5 GiB", "1,500 MB", "2,000,000"] {
        let (settings, complaints) = read(&[("MEMPROF_DUMP_AT", text)]);
        assert_eq!((settings.dump_at.len(), complaints.len()), (0, 1), "{text}");
    }
}

#[test]
fn a_tilde_is_the_home_folder() {
    let out = |text| read(&[("MEMPROF_OUT", text)]).0.out;
    if let Some(home) = std::env::home_dir() {
        assert_eq!(out("~/profiles"), home.join("profiles"));
    }
    assert!(out("~profiles").ends_with("~profiles"));
}

/// `FUZZ_ROUNDS` makes it longer.
#[test]
fn any_value_is_taken_or_gets_one_line() {
    const PIECES: &[&str] = &[
        "0",
        "1",
        "9",
        "18446744073709551615",
        "1e308",
        "1e-400",
        "NaN",
        "inf",
        ".",
        ",",
        ";",
        "-",
        "+",
        "_",
        " ",
        "\t",
        "\n",
        "\u{a0}",
        "\"",
        "'",
        "=",
        ":",
        "[",
        "]",
        "%",
        "~",
        "/",
        "k",
        "GiB",
        "EiB",
        "bytes",
        "s",
        "ms",
        "h",
        "years",
        "on",
        "off",
        "high",
        "sig",
        "USR1",
        "share",
        "growth-time",
        "unused-bytes",
        "churn",
        "é",
        "İ",
        "\u{1f600}",
        "\0",
    ];
    let rounds = std::env::var("FUZZ_ROUNDS").map_or(20_000, |it| it.parse().unwrap());
    let (mut random, mut taken) = (fastrand::Rng::with_seed(11), 0);
    for _ in 0..rounds {
        let name = format!("{PREFIX}{}", SETTINGS[random.usize(..SETTINGS.len())].name);
        let pieces = (0..random.usize(1..7)).map(|_| PIECES[random.usize(..PIECES.len())]);
        let value: String = pieces.collect();
        let (mut settings, complaints) = read(&[(&name, &value)]);
        // A list of thresholds is kept for the sake of its valid parts.
        settings.thresholds.clear();
        match &complaints[..] {
            [] => taken += 1,
            [line] => assert!(
                line.contains(&name) && settings == read(&[]).0,
                "{name}={value:?}"
            ),
            _ => panic!("{name}={value:?}: {complaints:?}"),
        }
    }
    assert!(rounds / 20 < taken && taken < rounds);
}
