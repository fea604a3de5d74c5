//! Turns measurements into tables.

use crate::child::Sample;
use crate::contestant::Contestant;
use crate::markdown::table;
use crate::measure::{Calls, Workload};
use crate::stats::{Spread, geometric_mean};
use std::collections::BTreeMap;

/// The workloads that resemble real programs. churn and churn2 are worst cases.
const TYPICAL: [&str; 5] = ["json", "regex", "tasks", "hold", "syn"];
const KIB: f64 = 1024.0;
const MIB: f64 = KIB * KIB;
const ABSENT: &str = "-";

type Rows = Vec<Vec<String>>;

/// Tables with a column for each workload and a row for each contestant.
pub struct Report<'a> {
    pub workloads: &'a [Workload],
    pub contestants: &'a [Contestant],
}

impl Report<'_> {
    pub fn print_times(&self) {
        table("Unprofiled runs", "CPU seconds.", &self.baselines(1e9, 3));
        table(
            "CPU time while recording, over the unprofiled run",
            "User and system time of all threads, from the start of the process to the end of the\n\
             work, over the same allocator with no profiler in the same round. heaptrack's covers\n\
             its helper processes, to their end.",
            &self.ratios(2),
        );
        table(
            "The same, from the fastest runs",
            "The fastest run over the fastest unprofiled one. A neighbour on a shared processor only\n\
             ever adds time, so this moves less from one benchmark to the next.",
            &self.rows(|workload, contestant| {
                let pairs = workload
                    .pairs(contestant)
                    .filter(|_| !contestant.is_baseline());
                let costs = pairs.map(|(run, base)| (run.cost, base.cost));
                let (run, base) = costs.reduce(|a, b| (a.0.min(b.0), a.1.min(b.1)))?;
                Some(format!("{:.2}", run / base))
            }),
        );
        table(
            "Added ns per allocation",
            "A free is part of its allocation.",
            &self.added_cost(),
        );
        self.print_memory();
        table(
            "Seconds at exit",
            "Wall-clock time from the end of the work until the process is gone.",
            &self.medians(3, |_, run, _| run.exit_seconds),
        );
        table(
            "Size of the profile, KiB",
            "For memprof, `profile.memprof`.",
            &self.medians(1, |_, run, _| Some(run.file_bytes? / KIB)),
        );
    }

    pub fn print_instructions(&self) {
        table(
            "Unprofiled runs",
            "Millions of instructions.",
            &self.baselines(1e6, 1),
        );
        table(
            "Instructions while recording, over the unprofiled run",
            "Callgrind's count for all threads, from the start of the process to the end of the work.",
            &self.ratios(3),
        );
        table(
            "Added instructions per allocation",
            "A free is part of its allocation.",
            &self.added_cost(),
        );
    }

    fn print_memory(&self) {
        let extra = |run: &Sample, base: &Sample| {
            Some(run.peak_resident_bytes? - base.peak_resident_bytes?)
        };
        table(
            "Added peak resident memory, MiB",
            "Read at the end of the work, before any report. heaptrack's helper processes, which\n\
             hold its tables, are not included.",
            &self.medians(1, |_, run, base| Some(extra(run, base)? / MIB)),
        );
        if let Some(hold) = self
            .workloads
            .iter()
            .find(|workload| workload.name == "hold")
        {
            let only_hold = Report {
                workloads: std::slice::from_ref(hold),
                ..*self
            };
            table(
                "Extra bytes per live block",
                &format!(
                    "The added peak resident memory over the {} blocks live at the peak.\n\
                     At a small scale, fixed costs swell it.",
                    hold.peak_blocks
                ),
                &only_hold.medians(1, |hold, run, base| {
                    Some(extra(run, base)? / hold.peak_blocks)
                }),
            );
        }
        table(
            "memprof's own memory, MiB",
            "As the profile of its last run states it.",
            &self.rows(|workload, contestant| {
                Some(format!("{:.1}", workload.own_bytes.get(&contestant)? / MIB))
            }),
        );
    }

    fn baselines(&self, unit: f64, decimals: usize) -> Rows {
        let mut rows = self.rows(|workload, contestant| {
            let costs = workload.samples[&contestant]
                .iter()
                .map(|run| run.cost / unit);
            Some(
                Spread::of(costs)
                    .filter(|_| contestant.is_baseline())?
                    .show(decimals),
            )
        });
        rows.push(self.row("allocations, millions", |workload| {
            format!("{:.2}", workload.allocations / 1e6)
        }));
        rows
    }

    fn ratios(&self, decimals: usize) -> Rows {
        let ratio = |workload: &Workload, contestant| {
            Spread::of(
                workload
                    .pairs(contestant)
                    .map(|(run, base)| run.cost / base.cost),
            )
        };
        let typical: Option<Vec<_>> = TYPICAL
            .iter()
            .map(|name| self.workloads.iter().find(|w| w.name == *name))
            .collect();
        let mut rows = vec![self.row("", |workload| workload.name.clone())];
        if typical.is_some() {
            rows[0].push("geometric mean, without churn".into());
        }
        for &contestant in self.contestants.iter().filter(|c| !c.is_baseline()) {
            let ratio =
                |workload: &Workload| ratio(workload, contestant).expect("every contestant ran");
            let mut row = self.row(&contestant.label(), |workload| {
                ratio(workload).show(decimals)
            });
            if let Some(typical) = &typical {
                let medians: Vec<_> = typical
                    .iter()
                    .map(|workload| ratio(workload).median)
                    .collect();
                row.push(format!("{:.decimals$}", geometric_mean(&medians)));
            }
            rows.push(row);
        }
        rows
    }

    fn added_cost(&self) -> Rows {
        self.medians(1, |workload, run, base| {
            Some((run.cost - base.cost) / workload.allocations)
        })
    }

    /// For each profiler, the median of a figure made from a run and its baseline's run.
    fn medians(
        &self,
        decimals: usize,
        figure: impl Fn(&Workload, &Sample, &Sample) -> Option<f64>,
    ) -> Rows {
        self.rows(|workload, contestant| {
            let values = workload
                .pairs(contestant)
                .filter_map(|(run, base)| figure(workload, run, base));
            let spread = Spread::of(values).filter(|_| !contestant.is_baseline())?;
            Some(format!("{:.decimals$}", spread.median))
        })
    }

    /// Leaves out a contestant that has no cell.
    fn rows(&self, cell: impl Fn(&Workload, Contestant) -> Option<String>) -> Rows {
        let mut rows = vec![self.row("", |workload| workload.name.clone())];
        for &contestant in self.contestants {
            let row = self.row(&contestant.label(), |workload| {
                cell(workload, contestant).unwrap_or(ABSENT.into())
            });
            if row[1..].iter().any(|cell| cell != ABSENT) {
                rows.push(row);
            }
        }
        rows
    }

    fn row(&self, label: &str, cell: impl Fn(&Workload) -> String) -> Vec<String> {
        [label.to_owned()]
            .into_iter()
            .chain(self.workloads.iter().map(cell))
            .collect()
    }
}

pub fn print_calls(calls: &BTreeMap<Contestant, Calls>) {
    let show = |values: &[f64]| {
        Spread::of(values.iter().copied())
            .expect("there was a round")
            .show(1)
    };
    let mut rows = vec![vec![
        String::new(),
        "fn".into(),
        "async fn, polled once".into(),
    ]];
    for (contestant, calls) in calls {
        rows.push(vec![
            contestant.label(),
            show(&calls.plain_ns),
            show(&calls.async_ns),
        ]);
    }
    table(
        "Added ns per `#[track_mem]` call",
        "CPU time of a call that allocates nothing, less that of the same function without the attribute.",
        &rows,
    );
}
