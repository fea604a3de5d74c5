//! The order of the runs. Contestants take turns, so that a slow spell of the machine hits all.

use crate::child::{Runner, Sample};
use crate::contestant::Contestant;
use crate::options::Options;
use anyhow::{Context, Result, ensure};
use std::collections::BTreeMap;

/// Every run of one workload.
pub struct Workload {
    pub name: String,
    pub allocations: f64,
    pub peak_blocks: f64,
    /// By contestant, then by round.
    pub samples: BTreeMap<Contestant, Vec<Sample>>,
    /// What memprof said that it held at the end of its last run.
    pub own_bytes: BTreeMap<Contestant, f64>,
}

impl Workload {
    /// Each run of a contestant, with its baseline's run of the same round.
    pub fn pairs(&self, contestant: Contestant) -> impl Iterator<Item = (&Sample, &Sample)> {
        self.samples[&contestant]
            .iter()
            .zip(&self.samples[&contestant.baseline()])
    }
}

pub fn workload(
    runner: &Runner,
    name: &str,
    contestants: &[Contestant],
    options: &Options,
) -> Result<Workload> {
    let census = runner.census(name)?;
    let checksum = census.get("checksum")?;
    let rounds = if options.instructions {
        1
    } else {
        options.repeats
    };
    let mut samples = BTreeMap::<_, Vec<_>>::new();
    let mut order = contestants.to_vec();
    for round in 0..rounds {
        for &contestant in &order {
            if contestant.is_slow() && round >= options.slow_repeats {
                continue;
            }
            let sample = if options.instructions {
                runner.count_instructions(name, contestant)
            } else {
                runner.time(name, contestant)
            };
            let run = format!("{name} under {}", contestant.name());
            let sample = sample.context(run.clone())?;
            ensure!(
                sample.checksum == checksum,
                "{run} gave checksum {}, not {checksum}",
                sample.checksum
            );
            samples.entry(contestant).or_default().push(sample);
        }
        // Nobody always follows the same neighbour.
        order.reverse();
    }

    let mut own_bytes = BTreeMap::new();
    for (&contestant, runs) in samples.iter().filter(|(c, _)| c.mode().is_some()) {
        if let Some(profile) = runs.last().and_then(|run| run.file.as_ref()) {
            own_bytes.insert(contestant, runner.own_bytes(profile)?);
        }
    }
    Ok(Workload {
        name: name.to_owned(),
        allocations: census.get("allocations")? as f64,
        peak_blocks: census.get("peak_blocks")? as f64,
        samples,
        own_bytes,
    })
}

/// The nanoseconds that `#[track_mem]` added to a call, by round.
#[derive(Default)]
pub struct Calls {
    pub plain_ns: Vec<f64>,
    pub async_ns: Vec<f64>,
}

/// Times calls in each of memprof's modes that is among the contestants.
pub fn calls(
    runner: &Runner,
    contestants: &[Contestant],
    rounds: u32,
) -> Result<BTreeMap<Contestant, Calls>> {
    let modes = contestants
        .iter()
        .filter(|c| c.mode().is_some() && c.baseline() == Contestant::Unprofiled);
    let mut all = BTreeMap::<_, Calls>::new();
    for _ in 0..rounds {
        for &contestant in modes.clone() {
            let figures = runner.calls(contestant)?;
            let added = |tracked, bare| -> Result<f64> {
                Ok((figures.get(tracked)? as f64 - figures.get(bare)? as f64)
                    / figures.get("calls")? as f64)
            };
            let calls = all.entry(contestant).or_default();
            calls.plain_ns.push(added("tracked_ns", "bare_ns")?);
            calls
                .async_ns
                .push(added("tracked_async_ns", "bare_async_ns")?);
        }
    }
    Ok(all)
}
