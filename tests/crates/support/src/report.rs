//! Reads a profile's figures as a user's script would: from the JSON and the folded stacks.

use std::ops::Index;
use std::path::Path;

use memprof::{Metric, Profile, View};
use serde_json::Value;

/// A profile with its JSON report. `report["sites"]` is a field of the JSON.
pub struct Report {
    /// The profile.
    pub profile: Profile,
    /// What `report --json` prints for it.
    pub json: Value,
}

impl Report {
    /// The report of a profile in memory.
    pub fn new(profile: Profile) -> Self {
        let json = json(&profile);
        Self { profile, json }
    }

    /// The report of a file, a run's folder or a folder of runs.
    #[track_caller]
    pub fn open(path: impl AsRef<Path>) -> Self {
        Self::new(Profile::open(path).unwrap())
    }

    /// What `report` prints.
    pub fn text(&self) -> String {
        self.profile.report()
    }

    /// One of the host's totals, such as `peak_bytes`.
    #[track_caller]
    pub fn host(&self, figure: &str) -> u64 {
        self["domains"][0][figure].as_u64().expect(figure)
    }

    /// The kinds of the limits that were passed.
    pub fn limits(&self) -> Vec<&str> {
        let limits = self["limits"].as_array().unwrap().iter();
        limits.map(|it| it["kind"].as_str().unwrap()).collect()
    }

    /// Each folded stack, with its figure.
    #[track_caller]
    pub fn folded(&self, view: &View) -> Vec<(String, u64)> {
        let mut text = Vec::new();
        self.profile.write_folded(view, &mut text).unwrap();
        let split = |line: &str| {
            let (stack, figure) = line.rsplit_once(' ').unwrap();
            (stack.to_owned(), figure.parse().unwrap())
        };
        String::from_utf8(text)
            .unwrap()
            .lines()
            .map(split)
            .collect()
    }

    /// The sum of `metric` over the stacks that name all of `functions`, in that order.
    #[track_caller]
    pub fn sum(&self, metric: Metric, functions: &[&str]) -> u64 {
        self.sum_in(&View::new().metric(metric), functions)
    }

    /// The same in any view.
    pub fn sum_in(&self, view: &View, functions: &[&str]) -> u64 {
        let figure = |(stack, figure): (String, u64)| {
            let mut names = functions.iter();
            names.try_fold(&*stack, |rest, name| Some(rest.split_once(name)?.1))?;
            Some(figure)
        };
        let stacks = self.folded(view);
        stacks.into_iter().filter_map(figure).sum()
    }
}

impl Index<&str> for Report {
    type Output = Value;

    #[track_caller]
    fn index(&self, field: &str) -> &Value {
        self.json.get(field).expect(field)
    }
}

/// What `report --json` prints.
pub fn json(profile: &Profile) -> Value {
    serde_json::from_str(&profile.report_json().unwrap()).unwrap()
}

/// The rows of `table` that have this value in this field.
#[track_caller]
pub fn rows<'a>(table: &'a Value, field: &str, value: &str) -> Vec<&'a Value> {
    let rows = table.as_array().expect("a table").iter();
    rows.filter(|row| row[field] == value).collect()
}

/// The one row that has.
#[track_caller]
pub fn row<'a>(table: &'a Value, field: &str, value: &str) -> &'a Value {
    let found = rows(table, field, value);
    assert_eq!(found.len(), 1, "{field} {value} in {table:#}");
    found[0]
}

/// Asserts that `text` contains each of `expected`.
#[track_caller]
pub fn assert_has(text: &str, expected: &[&str]) {
    for expected in expected {
        assert!(text.contains(expected), "no {expected:?} in:\n{text}");
    }
}
