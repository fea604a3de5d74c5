//! The GPU section of the text report.

use std::cmp::Reverse;

use super::writer::{Table, Text, name};
use crate::base::order::{Order, distinct};
use crate::base::units::{self, bytes, duration};
use crate::profile::gpu::{Amount, State};
use crate::profile::{Profile, shortened};
use crate::query::gpu::readings::{self, ReadingRow};
use crate::query::gpu::transfers::TrafficRow;
use crate::query::gpu::{DeviceReport, GpuReport, ResourceRow};
use crate::render::words::cells::{ABSENT, optional_bytes, or_absent};
use crate::render::words::gpu_words;

const MAX_ROWS: usize = 10;
const LABEL_WIDTH: usize = 40;

pub(super) fn sections(profile: &Profile, report: &GpuReport<'_>, out: &mut Text) {
    for (device, report) in profile.gpu.devices.iter().zip(&report.devices) {
        let mut section = Section { report, out };
        let readings = readings::distinct(device).into_iter();
        let readings = readings.map(|(name, it)| (name, readings::row(profile, device, it)));
        let readings: Vec<_> = readings.collect();
        section.figures(&readings);
        section.peak();
        section.allocations(&readings);
        section.states();
        section.resources();
        section.transfers();
        section.failures();
    }
}

struct Section<'a> {
    report: &'a DeviceReport<'a>,
    out: &'a mut Text,
}

impl Section<'_> {
    fn figures(&mut self, readings: &[(&str, ReadingRow<'_>)]) {
        let columns = "<reading|at|requested|allocated|reserved|driver's usage|driver's budget";
        let rows = readings.iter().map(|(name, row)| {
            let figures = [
                row.requested_bytes,
                row.allocated_bytes,
                row.reserved_bytes,
                row.driver_usage_bytes,
                row.driver_budget_bytes,
            ];
            let time = [name.to_string(), duration(row.time_ns)];
            time.into_iter().chain(figures.map(optional_bytes))
        });
        self.table(&gpu_words::adapter(self.report.adapter), columns, rows);
        for why in distinct(readings.iter().flat_map(|it| &it.1.absent)) {
            self.out.remark(&format!("Absent: {why}."));
        }
        if let Some(staging) = self.report.most_staging.filter(|it| it.count > 0) {
            let amount = gpu_words::amount(staging, "buffer");
            (self.out).remark(&format!("The most staging seen was {amount}."));
        }
    }

    fn peak(&mut self) {
        let Some(peak) = &self.report.peak else {
            return;
        };
        let rows = peak.resources.iter().map(|row| {
            [
                bytes(row.amount.bytes),
                units::count(row.amount.count),
                bytes(row.bytes_each),
                gpu_words::state(row.state).into(),
                row.shape.unwrap_or(gpu_words::kind(row.kind)).into(),
                label(row.label),
                name(row.site),
            ]
        });
        self.table(
            &gpu_words::peak(peak),
            "size|count|each|<state|<kind|<label|<site",
            rows,
        );
        let retained = peak
            .resources
            .iter()
            .filter_map(|row| Some([counted(row.amount), label(row.label), row.held_by.clone()?]));
        self.table(
            "what else keeps them at the peak",
            "size|<label|<can be held by",
            retained,
        );
    }

    fn allocations(&mut self, readings: &[(&str, ReadingRow<'_>)]) {
        let mut shown = None;
        for (reading, row) in readings {
            let (Some(tracked), Some(gaps)) = (row.tracked, &row.fragmentation) else {
                continue;
            };
            let figures = Some((row.allocated_bytes, gaps.free_bytes, gaps.holes));
            if *reading == "last seen" || std::mem::replace(&mut shown, figures) == figures {
                continue;
            }
            let mut rows =
                Vec::from_iter(row.others.iter().map(|it| (it.amount, gpu_words::row(it))));
            rows.extend((tracked.count > 0).then(|| (tracked, "tracked resources".into())));
            rows.order_by_key(|(amount, _)| Reverse(amount.bytes));
            let rows =
                (rows.iter()).map(|(it, by)| [bytes(it.bytes), units::count(it.count), name(by)]);
            let heading = format!("wgpu's allocator, {reading} reading");
            self.table(&heading, "allocated|count|<by", rows);
            self.out.remark(&gpu_words::fragmentation(gaps));
            for block in gaps.pinned_blocks.iter().take(MAX_ROWS) {
                self.out.remark(&gpu_words::pinned_block(block));
            }
        }
    }

    fn states(&mut self) {
        let Some(all) = self.report.states else {
            return;
        };
        let shown = || State::ALL.into_iter().filter(|&it| all.of(it).count > 0);
        let columns = Vec::from_iter(shown().map(gpu_words::state).chain(["<first label|<site"]));
        let rows = self.report.sites.iter().map(|row| {
            let amounts = shown().map(|state| counted(row.states.of(state)));
            amounts.chain([label(row.label), name(row.site)])
        });
        self.table(
            "resources by site, as bytes (count)",
            &columns.join("|"),
            rows,
        );
        if !self.report.sites.is_empty() {
            self.out.remark(&gpu_words::evidence(self.report));
        }
    }

    fn resources(&mut self) {
        let largest = self.report.largest_resources();
        let retained = largest.iter().filter(|row| row.state == State::Retained);
        let retained = retained.map(|row| {
            let dropped = or_absent(row.dropped_ns, duration);
            let held_by = row.held_by.clone().unwrap_or_default();
            [
                bytes(row.bytes),
                dropped,
                label(row.label),
                name(row.site),
                held_by,
            ]
        });
        let columns = "size|dropped at|<label|<site|<can be held by";
        self.table("dropped but still retained", columns, retained);
        let columns = "size|age|<state|<kind|<label|<usage|<site";
        self.table(
            "largest resources",
            columns,
            largest.into_iter().map(resource),
        );
    }

    fn transfers(&mut self) {
        let columns = "uploaded|read back|copied|last at|per second|read/write|<offsets";
        let heading = "transfers by site, as bytes (count)";
        let rows = (self.report.transfers.iter()).map(|row| traffic(&row.traffic, name(row.site)));
        self.table(heading, &format!("{columns}|<site"), rows);

        let heading = "transfers by resource, without what shaders touch";
        let rows = self.report.busiest_resources().into_iter();
        let rows =
            rows.map(|(sums, row)| traffic(&sums, format!("{} #{}", label(row.label), row.id)));
        self.table(heading, &format!("{columns}|<resource"), rows);
    }

    fn failures(&mut self) {
        let rows = self.report.failures.iter().map(|row| {
            let (time, site) = (
                duration(row.time_ns),
                row.site.map(name).unwrap_or_default(),
            );
            [
                bytes(row.bytes),
                time,
                label(row.label),
                site,
                name(row.cause),
            ]
        });
        let failed = units::counted(self.report.failed, "failed creation");
        let columns = "asked for|at|<label|<site|<cause";
        self.table(&format!("{failed}, counted nowhere else"), columns, rows);
    }

    fn table<R>(&mut self, heading: &str, columns: &str, rows: impl Iterator<Item = R>)
    where
        R: IntoIterator<Item = String>,
    {
        let heading = format!("GPU, {}: {heading}", self.report.domain);
        (self.out).section(&heading, columns, (rows, MAX_ROWS), Table::row);
    }
}

fn resource(row: &ResourceRow<'_>) -> Vec<String> {
    vec![
        bytes(row.bytes),
        or_absent(row.age_ns, duration),
        gpu_words::state(row.state).into(),
        row.shape.unwrap_or(gpu_words::kind(row.kind)).into(),
        label(row.label),
        row.usage.replace(" | ", "|"),
        name(row.site),
    ]
}

fn traffic(row: &TrafficRow, name: String) -> Vec<String> {
    let mut copied = row.sums.copied_in;
    copied.merge(row.sums.copied_out);
    vec![
        counted(row.sums.uploaded),
        counted(row.sums.read_back),
        counted(copied),
        duration(row.sums.last_ns),
        or_absent(row.transfers_per_second, gpu_words::rate),
        or_absent(row.read_write_ratio, |ratio| format!("{ratio:.2}")),
        row.pattern.unwrap_or(ABSENT).into(),
        name,
    ]
}

fn counted(amount: Amount) -> String {
    match amount.count {
        0 => "0".into(),
        count => format!("{} ({})", bytes(amount.bytes), units::count(count)),
    }
}

fn label(label: &str) -> String {
    shortened(gpu_words::label(label), LABEL_WIDTH).into()
}
