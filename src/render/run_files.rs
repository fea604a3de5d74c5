//! The pictures and the page in a run's folder.

use std::io;
use std::path::Path;

use super::page;
use super::svg::{self, flamegraph, gpu_map, histogram};
use super::words::caption;
use crate::profile::{Profile, write_atomically};
use crate::query::figures::Metric;
use crate::query::grouping::By;
use crate::query::histogram::Histogram;
use crate::query::view::View;

/// Stops at the first file that cannot be written. A view that the profile cannot give is written
/// as a picture that says why.
pub(crate) fn write(profile: &Profile, folder: &Path) -> io::Result<()> {
    let save = |name: &str, title: String, picture: Result<String, String>| {
        let picture = picture.unwrap_or_else(|why| svg::message(&title, &[why]));
        write_atomically(&folder.join(name), picture.as_bytes())
    };
    for (name, metric, by) in [
        ("peak.svg", Metric::Peak, By::Stack),
        ("allocated.svg", Metric::Allocated, By::Stack),
        ("live.svg", Metric::Live, By::Stack),
        ("types.svg", Metric::Peak, By::Type),
        ("holders.svg", Metric::Peak, By::Holder),
    ] {
        if by.is_idle(profile) {
            continue;
        }
        let view = View::new().metric(metric).by(by);
        let picture = flamegraph::svg(profile, &view).map_err(|why| why.to_string());
        save(name, caption::flamegraph_title(profile, &view), picture)?;
    }
    for (name, of) in [
        ("sizes.svg", Histogram::Sizes),
        ("lifetimes.svg", Histogram::Lifetimes),
    ] {
        let view = View::new();
        let picture = histogram::svg(profile, of, &view).map_err(|why| why.to_string());
        save(name, caption::histogram_title(profile, of, &view), picture)?;
    }
    for (number, device) in profile.gpu.devices.iter().enumerate() {
        if let Some(map) = gpu_map::of_device(profile, device) {
            write_atomically(
                &folder.join(format!("gpu-{number}-blocks.svg")),
                map.as_bytes(),
            )?;
        }
    }
    let page = page::html(profile)?;
    write_atomically(&folder.join("report.html"), page.as_bytes())
}
