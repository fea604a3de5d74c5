//! Transfers as rows, with their rate, their balance of reads and writes, and their pattern.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;

use super::line::Line;
use crate::base::order::Order;
use crate::profile::Profile;
use crate::profile::gpu::{Amount, Device, Steps, Traffic};

#[derive(Serialize)]
pub(crate) struct MoverRow<'a> {
    pub site: Line<'a>,
    #[serde(flatten)]
    pub traffic: TrafficRow,
}

#[derive(Clone, Copy, Serialize)]
pub(crate) struct TrafficRow {
    #[serde(flatten)]
    pub sums: Traffic,
    /// Between the first transfer and the last. Absent for a single one.
    pub transfers_per_second: Option<f64>,
    /// Bytes read back or copied out, over bytes uploaded or copied in. Absent if none were written.
    pub read_write_ratio: Option<f64>,
    /// What three steps in four have in common. Absent with fewer than four steps.
    pub pattern: Option<&'static str>,
}

impl TrafficRow {
    pub(crate) fn new(traffic: &Traffic) -> Self {
        let read = traffic.read_back.bytes as f64 + traffic.copied_out.bytes as f64;
        let written = traffic.uploaded.bytes as f64 + traffic.copied_in.bytes as f64;
        let seconds = traffic.last_ns.saturating_sub(traffic.first_ns) as f64 / 1e9;
        let intervals = total(traffic).count.saturating_sub(1) as f64;
        Self {
            sums: *traffic,
            transfers_per_second: (seconds > 0.0).then(|| intervals / seconds),
            read_write_ratio: (written > 0.0).then(|| read / written),
            pattern: pattern(traffic.steps),
        }
    }
}

/// All directions together.
pub(crate) fn total(traffic: &Traffic) -> Amount {
    let mut total = traffic.uploaded;
    for amount in [traffic.read_back, traffic.copied_in, traffic.copied_out] {
        total.merge(amount);
    }
    total
}

fn pattern(steps: Steps) -> Option<&'static str> {
    let counts = [
        (steps.sequential, "sequential"),
        (steps.strided, "strided"),
        (steps.repeated, "same place"),
        (steps.scattered, "scattered"),
    ];
    let all: f64 = counts.iter().map(|&(count, _)| count as f64).sum();
    let common = counts
        .iter()
        .find(|&&(count, _)| count as f64 >= 0.75 * all);
    (all >= 4.0).then(|| common.map_or("mixed", |&(_, name)| name))
}

pub(super) fn movers<'a>(profile: &'a Profile, device: &Device) -> Vec<MoverRow<'a>> {
    let mut sums = BTreeMap::new();
    for mover in &device.movers {
        let entry = sums.entry(Line::of(profile, mover.site));
        entry
            .and_modify(|sum| merge(sum, &mover.traffic))
            .or_insert(mover.traffic);
    }
    let row = |(site, sums)| MoverRow {
        site,
        traffic: TrafficRow::new(&sums),
    };
    let mut rows: Vec<_> = sums.into_iter().map(row).collect();
    rows.order_by_key(|row| Reverse(total(&row.traffic.sums).bytes));
    rows
}

fn merge(sum: &mut Traffic, other: &Traffic) {
    sum.uploaded.merge(other.uploaded);
    sum.read_back.merge(other.read_back);
    sum.copied_in.merge(other.copied_in);
    sum.copied_out.merge(other.copied_out);
    sum.first_ns = sum.first_ns.min(other.first_ns);
    sum.last_ns = sum.last_ns.max(other.last_ns);
    let (steps, more) = (&mut sum.steps, other.steps);
    steps.sequential = steps.sequential.saturating_add(more.sequential);
    steps.strided = steps.strided.saturating_add(more.strided);
    steps.repeated = steps.repeated.saturating_add(more.repeated);
    steps.scattered = steps.scattered.saturating_add(more.scattered);
}
