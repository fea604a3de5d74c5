//! How often growth is right, on programs that seeds make up.
//!
//! `HUNT_SEEDS=FROM..TO` chooses the seeds of the long test, which prints its figures.

use std::ops::Range;
use std::{env, thread};

use serde_json::Value;
use test_support::{Settings, rows};

use crate::rig::{ENDINGS, Hunt};

const SAMPLED: Settings = &[("MEMPROF_MODE", "sampled"), ("MEMPROF_SAMPLE_BYTES", "32k")];

/// Whether the leak was found, whether its size was within 15%, and whether a healthy line was
/// accused in either form.
fn try_seed(seed: usize, settings: Settings) -> [bool; 3] {
    let line = format!("generated {seed}");
    let [(truth, flawed), (_, healthy)] = ["flawed", "mended"].map(|form| {
        let run = Hunt(&line, settings).run(form, ENDINGS[seed % ENDINGS.len()]);
        let truth = run
            .stdout
            .lines()
            .last()
            .and_then(|it| it.parse::<u64>().ok());
        (truth, run.report())
    });
    let (first, truth) = (&flawed["findings"][0], truth.unwrap());
    let names_it = |it: &Value| {
        ["Leak::serve", "::block"]
            .iter()
            .any(|name| it["site"].to_string().contains(name))
    };
    let is_found = first["kind"] == "growth" && names_it(first);
    let bytes = first["bytes_at_stake"].as_u64().unwrap_or(0);
    let is_near = is_found && bytes.abs_diff(truth) <= truth * 15 / 100;
    let accused = rows(&healthy["findings"], "kind", "growth");
    if !is_near || !accused.is_empty() {
        println!("seed {seed}: {truth} bytes leak; found {first}; accused {accused:?}");
    }
    [is_found, is_near, !accused.is_empty()]
}

fn count(seeds: Range<usize>, settings: Settings) -> [usize; 3] {
    let mut results = Vec::new();
    for batch in Vec::from_iter(seeds).chunks(4) {
        thread::scope(|scope| {
            let runs = batch
                .iter()
                .map(|&seed| scope.spawn(move || try_seed(seed, settings)));
            results.extend(
                Vec::from_iter(runs)
                    .into_iter()
                    .map(|it| it.join().unwrap()),
            );
        });
    }
    [0, 1, 2].map(|at| results.iter().filter(|it| it[at]).count())
}

#[test]
fn a_few_seeds() {
    // A loaded machine can turn one run.
    let [_, near, accused] = count(0..4, &[]);
    assert!(near >= 3 && accused <= 1);
}

#[test]
#[ignore = "it takes minutes; .ci/stress runs it"]
fn many_seeds() {
    let seeds = env::var("HUNT_SEEDS").unwrap_or("5000..5200".into());
    let (from, to) = seeds.split_once("..").expect("FROM..TO");
    let seeds = from.parse().unwrap()..to.parse().unwrap();
    let counts = [&[], SAMPLED].map(|settings| {
        let [found, near, accused] = count(seeds.clone(), settings);
        println!(
            "{settings:?}: of {}, {found} found, {near} within 15%, {accused} accused",
            seeds.len()
        );
        (near, accused)
    });
    for (near, accused) in counts {
        assert!(near * 100 >= seeds.len() * 95 && accused * 50 < seeds.len());
    }
}
