//! The GPU tables of a profile, with sites shown as their places in the code.

pub(crate) mod keepers;
#[cfg(feature = "render")]
pub(crate) mod legend;
mod line;
pub(crate) mod peak;
pub(crate) mod readings;
pub(crate) mod transfers;

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;

use crate::base::order::Order;
use crate::profile::Profile;
use crate::profile::gpu::{
    Adapter, Amount, Device, Evidence, Kind, Resource, State, States, Sweeps,
};
use keepers::Keepers;
pub(crate) use line::{Line, is_wgpus};
use peak::PeakTable;
use readings::ReadingRow;
use transfers::{MoverRow, TrafficRow};

/// The `gpu` field of the JSON report.
#[derive(Serialize)]
pub(crate) struct GpuReport<'a> {
    pub devices: Vec<DeviceReport<'a>>,
}

#[derive(Serialize)]
pub(crate) struct DeviceReport<'a> {
    pub domain: &'a str,
    pub adapter: &'a Adapter,
    pub evidence: Evidence,
    pub dropped: bool,
    /// Absent for a device that is only watched.
    pub states: Option<States>,
    pub submissions: u64,
    pub peak: Option<PeakTable<'a>>,
    pub fullest: Option<ReadingRow<'a>>,
    pub most_fragmented: Option<ReadingRow<'a>>,
    pub latest: Option<ReadingRow<'a>>,
    /// Absent where staging cannot be told from other memory.
    pub most_staging: Option<Amount>,
    pub sweeps: Sweeps,
    /// Most bytes made first.
    pub sites: Vec<MakerRow<'a>>,
    /// Most bytes moved first.
    pub transfers: Vec<MoverRow<'a>>,
    /// In the order that they were made.
    pub resources: Vec<ResourceRow<'a>>,
    pub failed: u64,
    pub failures: Vec<FailureRow<'a>>,
}

/// What became of the resources that one line made.
#[derive(Serialize)]
pub(crate) struct MakerRow<'a> {
    pub site: Line<'a>,
    /// Of the first.
    pub label: &'a str,
    #[serde(flatten)]
    pub states: States,
}

#[derive(Serialize)]
pub(crate) struct ResourceRow<'a> {
    pub id: u64,
    pub label: &'a str,
    pub site: Line<'a>,
    /// The innermost.
    pub scope: Option<&'a str>,
    pub thread: Option<&'a str>,
    pub kind: Kind,
    pub usage: &'a str,
    pub shape: Option<&'a str>,
    pub bytes: u64,
    pub allocated_bytes: Option<u64>,
    pub state: State,
    pub destroyed: bool,
    pub made_ns: u64,
    pub dropped_ns: Option<u64>,
    pub released_ns: Option<u64>,
    /// Until its end, or until the profile.
    pub age_ns: Option<u64>,
    /// What can be keeping it, if the program's handle is gone or may be.
    pub held_by: Option<String>,
    pub traffic: Option<TrafficRow>,
}

#[derive(Serialize)]
pub(crate) struct FailureRow<'a> {
    pub site: Option<Line<'a>>,
    pub label: &'a str,
    pub bytes: u64,
    pub time_ns: u64,
    pub out_of_memory: bool,
    pub cause: &'a str,
}

impl<'a> DeviceReport<'a> {
    pub(crate) fn largest_resources(&self) -> Vec<&ResourceRow<'a>> {
        let mut rows = Vec::from_iter(&self.resources);
        rows.order_by_key(|row| (Reverse(row.bytes), row.id));
        rows
    }

    /// The resources that had any transfer, most bytes moved first.
    pub(crate) fn busiest_resources(&self) -> Vec<(TrafficRow, &ResourceRow<'a>)> {
        let resources = self.resources.iter();
        let mut rows = Vec::from_iter(resources.filter_map(|row| Some((row.traffic?, row))));
        rows.order_by_key(|(traffic, _)| Reverse(transfers::total(&traffic.sums).bytes));
        rows
    }
}

pub(crate) fn report(profile: &Profile) -> GpuReport<'_> {
    let devices = profile.gpu.devices.iter();
    GpuReport {
        devices: devices
            .map(|device| device_report(profile, device))
            .collect(),
    }
}

pub(crate) fn domain_name<'a>(profile: &'a Profile, device: &Device) -> &'a str {
    let domain = profile.recording.domains.get(device.domain.index());
    domain.map_or("gpu", |domain| &domain.name)
}

/// Whether the device's resources were followed, as opposed to only watched.
pub(crate) fn is_tracked(profile: &Profile, device: &Device) -> bool {
    let domain = profile.recording.domains.get(device.domain.index());
    device.states.all().count > 0 || domain.is_some_and(|domain| domain.frees_unseen.is_none())
}

fn device_report<'a>(profile: &'a Profile, device: &'a Device) -> DeviceReport<'a> {
    let reading = |reading: &'a Option<_>| Some(readings::row(profile, device, reading.as_ref()?));
    let (resources, keepers) = (device.resources.iter(), Keepers::of(profile, device));
    let failures = device.failures.iter().map(|failure| FailureRow {
        site: failure.site.map(|site| Line::of(profile, site)),
        label: &failure.label,
        bytes: failure.bytes,
        time_ns: failure.time_ns,
        out_of_memory: failure.out_of_memory,
        cause: &failure.cause,
    });
    DeviceReport {
        domain: domain_name(profile, device),
        adapter: &device.adapter,
        evidence: device.evidence,
        dropped: device.dropped,
        states: is_tracked(profile, device).then_some(device.states),
        submissions: device.submissions,
        peak: device
            .peak
            .as_ref()
            .map(|it| peak::table(profile, it, &keepers)),
        fullest: reading(&device.fullest),
        most_fragmented: reading(&device.most_fragmented),
        latest: reading(&device.latest),
        most_staging: (device.evidence == Evidence::AllocatorReport).then_some(device.most_staging),
        sweeps: device.sweeps,
        sites: makers(profile, device),
        transfers: transfers::movers(profile, device),
        resources: resources
            .map(|resource| resource_row(profile, resource, &keepers))
            .collect(),
        failed: device.failed,
        failures: failures.collect(),
    }
}

fn makers<'a>(profile: &'a Profile, device: &'a Device) -> Vec<MakerRow<'a>> {
    let mut rows = BTreeMap::new();
    for maker in &device.makers {
        let site = Line::of(profile, maker.site);
        let row = rows.entry(site).or_insert_with(|| MakerRow {
            site,
            label: &maker.label,
            states: States::default(),
        });
        row.states.merge(maker.states);
    }
    let mut rows: Vec<_> = rows.into_values().collect();
    rows.order_by_key(|row| Reverse(row.states.all().bytes));
    rows
}

fn resource_row<'a>(
    profile: &'a Profile,
    resource: &'a Resource,
    keepers: &Keepers<'_>,
) -> ResourceRow<'a> {
    let recording = &profile.recording;
    let place = recording
        .sites
        .get(resource.site.index())
        .map(|site| site.place);
    let until = match resource.state {
        State::Live | State::Retained => Some(recording.taken_ns),
        State::Released => resource.released_ns,
        State::HandleDropped => resource.dropped_ns,
        State::Unobserved => None,
    };
    ResourceRow {
        id: resource.id,
        label: &resource.label,
        site: Line::of(profile, resource.site),
        scope: place.and_then(|place| super::scopes::innermost(recording, place.path)),
        thread: place.and_then(|place| Some(recording.threads.get(place.thread.index())?.as_str())),
        kind: resource.kind,
        usage: &resource.usage,
        shape: resource.shape.as_deref(),
        bytes: resource.bytes,
        allocated_bytes: resource.allocated_bytes,
        state: resource.state,
        destroyed: resource.destroyed,
        made_ns: resource.made_ns,
        dropped_ns: resource.dropped_ns,
        released_ns: resource.released_ns,
        age_ns: until.map(|until| until.saturating_sub(resource.made_ns)),
        held_by: keepers.at(resource, recording.taken_ns),
        traffic: resource.traffic.as_deref().map(TrafficRow::new),
    }
}
