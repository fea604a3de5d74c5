//! Totals by label and by purpose.

use memprof::manage::Purpose;
use memprof::{By, Metric, Profile, View};

use super::rig::{MIB, Rig};
use crate::tracked::GpuPool;
use crate::wgpu::BufferUsages;

/// The folded stacks without the domain, in order.
fn rows(profile: &Profile, view: View) -> Vec<String> {
    let mut text = Vec::new();
    profile.write_folded(&view, &mut text).unwrap();
    let text = String::from_utf8(text).unwrap();
    let mut rows = Vec::from_iter(text.lines().map(|it| it.split_once(';').unwrap().1.into()));
    rows.sort();
    rows
}

#[test]
fn labels_that_differ_by_a_number_are_one_row_with_a_count() {
    let Some(rig) = Rig::vulkan() else { return };
    let domain = rig.device.domain().unwrap();
    let view = |metric| View::new().domain(domain).metric(metric).by(By::Label);
    let before = memprof::snapshot();
    // One line makes them all, as in an engine.
    let labels = ["cascade 9", "cascade 10", "cascade 11", "rgba8 atlas", ""];
    let mut buffers = Vec::from(labels.map(|label| rig.buffer(label, MIB)));
    buffers.drain(..2);
    rig.finish();
    let after = memprof::snapshot();

    let of_size = |cascades: u64, unit: u64| {
        [
            ("[no label]", 1),
            ("cascade #", cascades),
            ("rgba8 atlas", 1),
        ]
        .map(|(label, count)| format!("{label} {}", count * unit))
    };
    assert_eq!(rows(&after, view(Metric::Peak)), of_size(3, MIB));
    assert_eq!(rows(&after, view(Metric::Live)), of_size(1, MIB));
    assert_eq!(rows(&after, view(Metric::Allocations)), of_size(3, 1));
    let svg = after.flamegraph(&view(Metric::Peak)).unwrap();
    assert!(svg.contains("cascade # (3.00 MiB in 3 resources"));
    let changes = before.diff(&after, &view(Metric::Peak)).unwrap().domains();
    assert_eq!(changes[0].rows()[0].name(), "cascade #");
}

#[test]
fn a_label_stays_through_a_pool_and_a_purpose() {
    let Some(rig) = Rig::vulkan() else { return };
    let domain = rig.device.domain().unwrap();
    let live = |by| {
        let view = View::new().domain(domain).metric(Metric::Live).by(by);
        rows(&memprof::snapshot(), view)
    };
    let pool = GpuPool::new(&rig.device, &rig.queue, "tiles", MIB);
    drop(pool.take::<u32>(1024, BufferUsages::STORAGE).unwrap());
    let weights = rig.buffer("weights", 8192);
    weights.tag(Purpose::PARAMETERS, None);
    assert_eq!(live(By::Label), ["tiles 4096", "weights 8192"]);
    assert_eq!(live(By::Purpose), ["parameters 8192", "pool 4096"]);
}

#[test]
fn one_table_has_a_purpose_on_the_host_and_on_the_gpu() {
    let Some(rig) = Rig::vulkan() else { return };
    let _guard = Purpose::new("on both").scope("on both");
    // More than any other test holds, so that this is the host's peak.
    let _held = (
        rig.buffer("tensor", 3 * MIB),
        Vec::<u8>::with_capacity(1 << 30),
    );
    let json = test_support::json(&memprof::snapshot());
    let table = &json["purposes_across_domains"];
    let row = test_support::row(&table["rows"], "purpose", "on both");
    let share = |domain: &str| {
        let at = table["domains"]
            .as_array()
            .unwrap()
            .iter()
            .position(|it| it == domain);
        row["bytes_at_peak"][at.unwrap()].as_u64().unwrap()
    };
    assert_eq!(
        (share("host") / MIB, share(rig.device.domain().unwrap())),
        (1024, 3 * MIB)
    );
    assert_eq!(row["total_bytes"], share("host") + 3 * MIB);
}
