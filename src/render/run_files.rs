//! The pictures in a run's folder.

use std::io;
use std::path::Path;

use super::{caption, flamegraph, gpu_map, histogram, svg};
use crate::analyze::figures::Metric;
use crate::analyze::histogram::Histogram;
use crate::analyze::view::View;
use crate::profile::{Error, Profile, write_atomically};

/// Stops at the first file that cannot be written. A view that the profile cannot give is written
/// as a picture that says why.
pub(crate) fn write(profile: &Profile, folder: &Path) -> io::Result<()> {
    let save = |name: &str, title: String, picture: Result<String, Error>| {
        let picture = picture.unwrap_or_else(|why| svg::message(&title, &[why.to_string()]));
        write_atomically(&folder.join(name), picture.as_bytes())
    };
    for (name, metric) in [
        ("peak.svg", Metric::Peak),
        ("allocated.svg", Metric::Allocated),
        ("live.svg", Metric::Live),
    ] {
        let view = View::new().metric(metric);
        save(
            name,
            caption::flamegraph_title(profile, &view),
            flamegraph::svg(profile, &view),
        )?;
    }
    for (name, of) in [
        ("sizes.svg", Histogram::Sizes),
        ("lifetimes.svg", Histogram::Lifetimes),
    ] {
        let view = View::new();
        save(
            name,
            caption::histogram_title(profile, of, &view),
            histogram::svg(profile, of, &view),
        )?;
    }
    for (number, device) in profile.gpu.devices.iter().enumerate() {
        if let Some(map) = gpu_map::of_device(profile, device) {
            write_atomically(&folder.join(format!("gpu-{number}-blocks.svg")), map.as_bytes())?;
        }
    }
    Ok(())
}
