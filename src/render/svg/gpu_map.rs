//! The blocks of wgpu's allocator, drawn as a map.

use std::fmt::Write;

use crate::base::units;
use crate::profile::gpu::{Block, Device, Layout, Owner, Reading, Span};
use crate::profile::{Profile, shortened};
use crate::query::gpu::{self, readings};
use crate::render::svg;
use crate::render::words::gpu_words;

const WIDTH: usize = 1200;
const MARGIN: usize = 20;
const BAR_WIDTH: f64 = (WIDTH - 2 * MARGIN) as f64;
const BAR_HEIGHT: usize = 22;
const ROW_HEIGHT: usize = 48;
const FREE: &str = "#e6e9ed";
/// Past this many spans in one map, they have no tooltips.
const TOOLTIPS: usize = 4000;
const OWNERS: [(Owner, &str, &str); 5] = [
    (Owner::Live, "live", "#2f6fb5"),
    (Owner::Retained, "dropped but retained", "#d1442f"),
    (Owner::Staging, "staging", "#e5a11c"),
    (Owner::Untracked, "not tracked", "#3f9b78"),
    (Owner::Wgpu, "wgpu's own", "#6e7781"),
];

/// The map of a device when it was most fragmented or, if it never was, fullest. `None` if the
/// backend has no allocator report.
pub(crate) fn of_device(profile: &Profile, device: &Device) -> Option<String> {
    let (name, reading) = readings::most_telling(device)?;
    of_reading(profile, device, name, reading)
}

/// The map of one reading, as a whole SVG document.
pub(crate) fn of_reading(
    profile: &Profile,
    device: &Device,
    name: &str,
    reading: &Reading,
) -> Option<String> {
    let layout = reading.layout.as_ref().ok()?;
    let title = format!(
        "{}: blocks of GPU memory, {name} reading",
        gpu::domain_name(profile, device)
    );
    let lines = svg::wrap(&caption(profile, device, reading, layout), 180);
    let mut body = svg::heading(&title, MARGIN, 34) + &svg::notes(&lines, MARGIN, 58);
    let mut y = 62 + lines.len() * svg::LINE_HEIGHT;
    legend(&mut body, y);
    y += 44;

    let largest = layout
        .blocks
        .iter()
        .map(|block| block.bytes)
        .max()
        .unwrap_or(0);
    let spans: usize = layout.blocks.iter().map(|block| block.spans.len()).sum();
    let map = Map {
        profile,
        scale: BAR_WIDTH / largest.max(1) as f64,
        tooltips: spans <= TOOLTIPS,
    };
    for block in &layout.blocks {
        map.block(&mut body, block, y);
        y += ROW_HEIGHT;
    }
    Some(svg::document(&title, WIDTH, y, &body))
}

fn caption(profile: &Profile, device: &Device, reading: &Reading, layout: &Layout) -> Vec<String> {
    let mut caption = vec![format!(
        "{}, at {}: {} allocated of {} reserved.",
        gpu_words::adapter(&device.adapter),
        units::duration(reading.time_ns),
        units::bytes(layout.allocated_bytes),
        units::bytes(layout.reserved_bytes),
    )];
    let gaps = readings::row(profile, device, reading).fragmentation;
    caption.extend(gaps.as_ref().map(gpu_words::fragmentation));
    if layout.block_count > layout.blocks.len() as u64 {
        caption.push(format!(
            "Only the {} blocks with the most free bytes are drawn.",
            layout.blocks.len()
        ));
    }
    caption
}

fn legend(body: &mut String, y: usize) {
    let owners = OWNERS.iter().map(|&(_, name, colour)| (name, colour));
    let mut x = MARGIN;
    for (name, colour) in owners.chain([("free", FREE)]) {
        let _ = write!(
            body,
            r#"<rect x="{x}" y="{y}" width="12" height="12" fill="{colour}"/>"#
        );
        *body += &svg::notes(&[name.into()], x + 17, y + 10);
        x += 44 + name.len() * 6;
    }
}

struct Map<'a> {
    profile: &'a Profile,
    /// Pixels per byte.
    scale: f64,
    tooltips: bool,
}

impl Map<'_> {
    fn block(&self, body: &mut String, block: &Block, y: usize) {
        let mut caption = format!(
            "{}, {} used by {}, {}",
            units::bytes(block.bytes),
            units::percent(block.used.bytes, block.bytes),
            units::counted(block.used.count, "allocation"),
            units::counted(block.holes, "hole"),
        );
        if let Some(pin) = block.pins.iter().max_by_key(|pin| pin.bytes) {
            let site = pin
                .site
                .map(|site| format!(" from {}", gpu::Line::of(self.profile, site)));
            let others = if block.pins.len() > 1 {
                " and others"
            } else {
                ""
            };
            caption += &format!(
                "; kept by {}{}{others}",
                gpu_words::label(&pin.label),
                site.unwrap_or_default()
            );
        }
        *body += &svg::notes(&[shortened(&caption, 170).into()], MARGIN, y - 5);
        let width = (block.bytes as f64 * self.scale).max(1.0);
        let _ = writeln!(
            body,
            r#"<rect x="{MARGIN}" y="{y}" width="{width:.2}" height="{BAR_HEIGHT}" fill="{FREE}"/>"#
        );
        for span in &block.spans {
            self.span(body, span, y);
        }
    }

    /// A span that merges allocations with the gaps between them is paler by their share.
    fn span(&self, body: &mut String, span: &Span, y: usize) {
        let Some(&(_, name, colour)) = OWNERS.iter().find(|(owner, ..)| *owner == span.owner)
        else {
            return;
        };
        let x = MARGIN as f64 + span.offset as f64 * self.scale;
        let width = (span.bytes as f64 * self.scale).max(0.75);
        let _ = write!(
            body,
            r#"<rect x="{x:.2}" y="{y}" width="{width:.2}" height="{BAR_HEIGHT}" fill="{colour}""#
        );
        let share = span.used_bytes as f64 / span.bytes.max(1) as f64;
        if share < 0.9 {
            let _ = write!(body, r#" opacity="{:.2}""#, share.max(0.2));
        }
        if !self.tooltips {
            return body.push_str("/>");
        }
        let site = span
            .site
            .map(|site| format!(", from {}", gpu::Line::of(self.profile, site)));
        let (bytes, count) = (
            units::bytes(span.used_bytes),
            units::counted(span.allocations, "allocation"),
        );
        let tooltip = format!("{bytes} in {count}, {name}{}", site.unwrap_or_default());
        let _ = writeln!(
            body,
            "><title>{}</title></rect>",
            svg::escape(&shortened(&tooltip, 200))
        );
    }
}
