//! The GPU section of the text report.

use std::cmp::Reverse;

use super::table::Align::{self, Left, Right};
use super::table::Table;
use crate::base::units;
use crate::profile::gpu::{Amount, Device, State};
use crate::profile::{Profile, printable, shortened};
use crate::query::gpu::transfers::{self, TrafficRow};
use crate::query::gpu::{self, DeviceReport, ResourceRow, readings};
use crate::render::words::cells::{ABSENT, optional_bytes};
use crate::render::words::gpu_words;

const MAX_ROWS: usize = 10;
const LABEL_WIDTH: usize = 40;
const SITE_WIDTH: usize = 160;

pub(crate) fn section(profile: &Profile, out: &mut String) {
    for (device, report) in profile.gpu.devices.iter().zip(gpu::report(profile).devices) {
        let mut section = Section {
            domain: report.domain,
            out,
        };
        section.figures(profile, device, &report);
        section.allocations(profile, device);
        section.states(&report);
        section.resources(&report);
        section.transfers(&report);
        section.failures(&report);
    }
}

struct Section<'a> {
    domain: &'a str,
    out: &'a mut String,
}

impl Section<'_> {
    fn figures(&mut self, profile: &Profile, device: &Device, report: &DeviceReport<'_>) {
        let columns = [
            ("reading", Left),
            ("at", Right),
            ("requested", Right),
            ("allocated", Right),
            ("reserved", Right),
            ("driver's usage", Right),
            ("driver's budget", Right),
        ];
        let mut absent = Vec::new();
        let rows = readings::distinct(device)
            .into_iter()
            .map(|(name, reading)| {
                let row = readings::row(profile, device, reading);
                absent.extend(row.absent);
                let figures = [
                    row.requested_bytes,
                    row.allocated_bytes,
                    row.reserved_bytes,
                    row.driver_usage_bytes,
                    row.driver_budget_bytes,
                ];
                let time = [name.to_owned(), units::duration(row.time_ns)];
                time.into_iter()
                    .chain(figures.map(optional_bytes))
                    .collect()
            });
        self.table(&gpu_words::adapter(report.adapter), &columns, rows);
        absent.sort_unstable();
        absent.dedup();
        absent
            .iter()
            .for_each(|why| self.remark(&format!("Absent: {why}.")));
        if let Some(staging) = report.most_staging.filter(|staging| staging.count > 0) {
            self.remark(&format!(
                "The most staging seen was {}.",
                gpu_words::amount(staging, "buffer")
            ));
        }
    }

    fn allocations(&mut self, profile: &Profile, device: &Device) {
        let mut shown = None;
        for (name, reading) in readings::distinct(device) {
            let row = readings::row(profile, device, reading);
            let (Some(tracked), Some(gaps)) = (row.tracked, row.fragmentation) else {
                continue;
            };
            let figures = Some((row.allocated_bytes, gaps.free_bytes, gaps.holes));
            if name == "last seen" || std::mem::replace(&mut shown, figures) == figures {
                continue;
            }
            let mut rows: Vec<_> = row
                .others
                .iter()
                .map(|row| (row.amount, gpu_words::row(row)))
                .collect();
            rows.extend((tracked.count > 0).then(|| (tracked, "tracked resources".into())));
            rows.sort_by_key(|(amount, _)| Reverse(amount.bytes));
            let cells = |(amount, name): (Amount, String)| {
                vec![
                    units::bytes(amount.bytes),
                    units::count(amount.count),
                    site(name),
                ]
            };
            let columns = [("allocated", Right), ("count", Right), ("by", Left)];
            self.table(
                &format!("wgpu's allocator, {name} reading"),
                &columns,
                rows.into_iter().map(cells),
            );
            self.remark(&gpu_words::fragmentation(&gaps));
            for block in gaps.pinned_blocks.iter().take(MAX_ROWS) {
                self.remark(&gpu_words::pinned_block(block));
            }
        }
    }

    fn states(&mut self, report: &DeviceReport<'_>) {
        let Some(all) = report.states else { return };
        let shown: Vec<_> = State::ALL
            .into_iter()
            .filter(|&state| all.of(state).count > 0)
            .collect();
        let mut columns: Vec<_> = shown
            .iter()
            .map(|&state| (gpu_words::state(state), Right))
            .collect();
        columns.extend([("first label", Left), ("site", Left)]);
        let rows = report.sites.iter().map(|row| {
            let amounts = shown.iter().map(|&state| counted(row.states.of(state)));
            amounts.chain([label(row.label), site(row.site)]).collect()
        });
        self.table("resources by site, as bytes (count)", &columns, rows);
        if !report.sites.is_empty() {
            self.remark(&gpu_words::evidence(report));
        }
    }

    fn resources(&mut self, report: &DeviceReport<'_>) {
        let largest = |keep: fn(State) -> bool| {
            let mut rows: Vec<_> = report
                .resources
                .iter()
                .filter(|row| keep(row.state))
                .collect();
            rows.sort_by_key(|row| (Reverse(row.bytes), row.id));
            rows.into_iter()
        };
        let columns = [
            ("size", Right),
            ("dropped at", Right),
            ("label", Left),
            ("site", Left),
            ("can be held by", Left),
        ];
        let retained = largest(|state| state == State::Retained).map(|row| {
            let dropped = row
                .dropped_ns
                .map_or_else(|| ABSENT.into(), units::duration);
            let held_by = row.held_by.clone().unwrap_or_default();
            vec![
                units::bytes(row.bytes),
                dropped,
                label(row.label),
                site(row.site),
                held_by,
            ]
        });
        self.table("dropped but still retained", &columns, retained);

        let columns = [
            ("size", Right),
            ("age", Right),
            ("state", Left),
            ("kind", Left),
            ("label", Left),
            ("usage", Left),
            ("site", Left),
        ];
        self.table(
            "largest resources",
            &columns,
            largest(|_| true).map(resource),
        );
    }

    fn transfers(&mut self, report: &DeviceReport<'_>) {
        let columns = |last| {
            let figures = [
                "uploaded",
                "read back",
                "copied",
                "last at",
                "per second",
                "read/write",
            ];
            [
                figures.map(|name| (name, Right)).as_slice(),
                &[("offsets", Left), (last, Left)],
            ]
            .concat()
        };
        let sites = report
            .transfers
            .iter()
            .map(|row| traffic(&row.traffic, site(row.site)));
        self.table(
            "transfers by site, as bytes (count)",
            &columns("site"),
            sites,
        );

        let mut rows: Vec<_> = report
            .resources
            .iter()
            .filter_map(|row| Some((row.traffic?, row)))
            .collect();
        rows.sort_by_key(|(traffic, _)| Reverse(transfers::total(&traffic.sums).bytes));
        let name = |row: &ResourceRow<'_>| format!("{} #{}", label(row.label), row.id);
        let resources = rows.iter().map(|(sums, row)| traffic(sums, name(row)));
        self.table(
            "transfers by resource, without what shaders touch",
            &columns("resource"),
            resources,
        );
    }

    fn failures(&mut self, report: &DeviceReport<'_>) {
        let columns = [
            ("asked for", Right),
            ("at", Right),
            ("label", Left),
            ("site", Left),
            ("cause", Left),
        ];
        let rows = report.failures.iter().map(|row| {
            let (bytes, time) = (units::bytes(row.bytes), units::duration(row.time_ns));
            vec![
                bytes,
                time,
                label(row.label),
                row.site.map(site).unwrap_or_default(),
                site(row.cause),
            ]
        });
        let failed = units::counted(report.failed, "failed creation");
        self.table(&format!("{failed}, counted nowhere else"), &columns, rows);
    }

    /// Writes nothing if there are no rows.
    fn table(
        &mut self,
        heading: &str,
        columns: &[(&str, Align)],
        rows: impl ExactSizeIterator<Item = Vec<String>>,
    ) {
        let (all, mut table) = (rows.len(), Table::new(columns));
        if all == 0 {
            return;
        }
        rows.take(MAX_ROWS).for_each(|row| table.row(row));
        self.out.extend([
            "\n",
            &printable(&format!("GPU, {}: {heading}", self.domain)),
            "\n",
        ]);
        table.write(self.out);
        if all > MAX_ROWS {
            self.remark(&format!(
                "and {} more, which --json lists",
                units::count((all - MAX_ROWS) as u64)
            ));
        }
    }

    fn remark(&mut self, text: &str) {
        self.out.extend(["  ", &printable(text), "\n"]);
    }
}

fn resource(row: &ResourceRow<'_>) -> Vec<String> {
    vec![
        units::bytes(row.bytes),
        row.age_ns.map_or_else(|| ABSENT.into(), units::duration),
        gpu_words::state(row.state).into(),
        row.shape.unwrap_or(gpu_words::kind(row.kind)).into(),
        label(row.label),
        row.usage.replace(" | ", "|"),
        site(row.site),
    ]
}

fn traffic(row: &TrafficRow, name: String) -> Vec<String> {
    let mut copied = row.sums.copied_in;
    copied.merge(row.sums.copied_out);
    vec![
        counted(row.sums.uploaded),
        counted(row.sums.read_back),
        counted(copied),
        units::duration(row.sums.last_ns),
        row.transfers_per_second
            .map_or_else(|| ABSENT.into(), gpu_words::rate),
        row.read_write_ratio
            .map_or_else(|| ABSENT.into(), |ratio| format!("{ratio:.2}")),
        row.pattern.unwrap_or(ABSENT).into(),
        name,
    ]
}

fn counted(amount: Amount) -> String {
    match amount.count {
        0 => "0".into(),
        count => format!("{} ({})", units::bytes(amount.bytes), units::count(count)),
    }
}

fn label(label: &str) -> String {
    shortened(gpu_words::label(label), LABEL_WIDTH).into()
}

fn site(site: impl ToString) -> String {
    shortened(&site.to_string(), SITE_WIDTH).into()
}
