//! The blocks of wgpu's allocator, drawn as a map.

use std::fmt::Write;

use crate::base::units;
use crate::profile::gpu::{Block, Device, Layout, Owner, Reading, Span};
use crate::profile::{Profile, shortened};
use crate::query::gpu::legend::{Colour, Legend, NAMED};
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
/// Light enough for dark text.
const SERIES: [&str; NAMED] = [
    "#f0a162", "#7fadee", "#6cc7a7", "#bba0e8", "#e8c95c", "#ea92b6", "#86d0e0",
];
const HATCHING: &str = r##"<defs><pattern id="retained" width="6" height="6" patternUnits="userSpaceOnUse" patternTransform="rotate(45)"><rect width="1.5" height="6" fill="#b3261e"/></pattern></defs>"##;
const RETAINED: &str = "url(#retained)";
/// About the width of a letter.
const LETTER_WIDTH: f64 = 6.5;

fn fill(colour: Colour) -> &'static str {
    match colour {
        Colour::Series(place) => SERIES[place],
        Colour::Rest => "#b8c0cc",
        Colour::Owner(Owner::Staging) => "#c9a27e",
        Colour::Owner(Owner::Wgpu) => "#8c959f",
        Colour::Owner(_) => "#a9bf7a",
    }
}

/// The map of a device at its fullest, and below it that of when it was most fragmented, if it ever
/// was. `None` if the backend has no allocator report.
pub(crate) fn of_device(profile: &Profile, device: &Device) -> Option<String> {
    let title = format!(
        "{}: blocks of GPU memory",
        gpu::domain_name(profile, device)
    );
    let fullest = device.fullest.as_ref().map(|reading| ("fullest", reading));
    let fragmented =
        readings::most_telling(device).filter(|it| Some(it.1) != device.fullest.as_ref());
    let (mut body, mut y) = (HATCHING.to_owned(), 0);
    for (name, reading) in fullest.into_iter().chain(fragmented) {
        let layout = reading.layout.as_ref().ok()?;
        let lines = svg::wrap(&caption(profile, device, reading, layout), 180);
        body += &svg::heading(&format!("{title}, {name} reading"), MARGIN, y + 34);
        body += &svg::notes(&lines, MARGIN, y + 58);
        let largest = layout.blocks.iter().map(|block| block.bytes).max();
        let spans: usize = layout.blocks.iter().map(|block| block.spans.len()).sum();
        let map = Map {
            profile,
            legend: Legend::of(profile, layout),
            scale: BAR_WIDTH / largest.unwrap_or(0).max(1) as f64,
            tooltips: spans <= TOOLTIPS,
        };
        y = map.legend(&mut body, y + 62 + lines.len() * svg::LINE_HEIGHT) + 44;
        for block in &layout.blocks {
            map.block(&mut body, block, y);
            y += ROW_HEIGHT;
        }
    }
    (y > 0).then(|| svg::document(&title, WIDTH, y, &body))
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

struct Map<'a> {
    profile: &'a Profile,
    legend: Legend<'a>,
    /// Pixels per byte.
    scale: f64,
    tooltips: bool,
}

impl Map<'_> {
    /// Returns where its last line is.
    fn legend(&self, body: &mut String, mut y: usize) -> usize {
        let colours = self
            .legend
            .entries
            .iter()
            .map(|&(colour, name)| (name, fill(colour)));
        let retained = self
            .legend
            .has_retained
            .then_some(("dropped but retained", RETAINED));
        let mut x = MARGIN;
        for (name, fill) in colours.chain(retained).chain([("free", FREE)]) {
            let name = shortened(name, 40);
            let width = 34 + (name.chars().count() as f64 * LETTER_WIDTH) as usize;
            if x + width > WIDTH - MARGIN {
                (x, y) = (MARGIN, y + svg::LINE_HEIGHT + 4);
            }
            let _ = write!(
                body,
                r#"<rect x="{x}" y="{y}" width="12" height="12" fill="{fill}"/>"#
            );
            *body += &svg::notes(&[name.into()], x + 17, y + 10);
            x += width;
        }
        y
    }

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
        let (name, colour) = (self.legend.name(span), fill(self.legend.colour(span)));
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
        let is_retained = span.owner == Owner::Retained;
        if self.tooltips {
            let site = span
                .site
                .map(|site| format!(", from {}", gpu::Line::of(self.profile, site)));
            let tooltip = format!(
                "{name}: {} in {}{}{}",
                units::bytes(span.used_bytes),
                units::counted(span.allocations, "allocation"),
                if is_retained {
                    ", dropped but retained"
                } else {
                    ""
                },
                site.unwrap_or_default(),
            );
            let _ = writeln!(
                body,
                "><title>{}</title></rect>",
                svg::escape(&shortened(&tooltip, 200))
            );
        } else {
            body.push_str("/>");
        }
        if is_retained {
            let _ = write!(
                body,
                r#"<rect x="{x:.2}" y="{y}" width="{width:.2}" height="{BAR_HEIGHT}" fill="{RETAINED}" pointer-events="none"/>"#
            );
        }
        if let letters @ 5.. = ((width - 6.0) / LETTER_WIDTH) as usize {
            let sized = format!("{name}, {}", units::bytes(span.used_bytes));
            let text = if sized.chars().count() <= letters {
                &sized
            } else {
                name
            };
            let (x, y, text) = (x + 4.0, y + 15, svg::escape(&shortened(text, letters)));
            let _ = writeln!(
                body,
                r##"<text x="{x:.2}" y="{y}" font-size="12" fill="#1f2328" pointer-events="none">{text}</text>"##
            );
        }
    }
}
