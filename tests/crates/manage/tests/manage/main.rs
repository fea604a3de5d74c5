//! Domains, tags, pools, budgets and planning.

mod budgets;
mod domains;
mod examples;
mod pools;
mod reports;

use std::process::Command;

use serde_json::Value;

#[global_allocator]
static ALLOC: memprof::Allocator = memprof::Allocator::system().no_report();

const MIB: u64 = 1 << 20;

/// A program that ended well: what it printed, and its profile at exit.
struct Run {
    stdout: String,
    report: Value,
    text: String,
}

fn run(program: &str, prepare: impl FnOnce(&mut Command) -> &mut Command) -> Run {
    let out = tempfile::tempdir().unwrap();
    let output = test_support::run(prepare(&mut test_support::profiled(program, out.path())));
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    let profile = memprof::Profile::open(out.path()).unwrap();
    Run {
        stdout: String::from_utf8(output.stdout).unwrap(),
        report: report(&profile),
        text: profile.report(),
    }
}

fn report(profile: &memprof::Profile) -> Value {
    serde_json::from_str(&profile.report_json().unwrap()).unwrap()
}

/// The rows of `table` that have this value in this field.
fn rows<'a>(table: &'a Value, field: &str, value: &str) -> Vec<&'a Value> {
    table
        .as_array()
        .unwrap()
        .iter()
        .filter(|row| row[field] == value)
        .collect()
}

#[track_caller]
fn row<'a>(table: &'a Value, field: &str, value: &str) -> &'a Value {
    let found = rows(table, field, value);
    assert_eq!(found.len(), 1, "{field} {value} in {table:#}");
    found[0]
}
