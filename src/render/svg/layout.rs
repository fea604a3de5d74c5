//! Draws any tree as a flamegraph. inferno lays out the frames, and brings the script for zoom
//! and search.
//!
//! inferno is given each frame's position in place of its name, so no name can upset its parser.
//! Names, sizes and colours go into its output afterwards. That depends on the layout of the
//! output, so `Cargo.toml` pins inferno's version, and any other layout is an error.

use std::io;

use inferno::flamegraph::color::{BackgroundColor, Color};
use inferno::flamegraph::{Direction, Options, TextTruncateDirection};

use super::{FONT, LINE_HEIGHT, escape};
use crate::profile::names::{Origin, Symbol};
use crate::profile::{Error, printable, shortened};
use crate::query::flame::{Flame, Frame, Pruning, Weight};
use crate::query::grouping::By;
use crate::render::export::folded;
use crate::render::svg;

/// Leaves room under 2 MB for the script and the notes.
pub(crate) const PRUNING: Pruning = Pruning {
    min_share: 1e-4,
    max_depth: 1500,
    budget: 1_850_000,
    cost,
};
/// The markup and figures of one frame take at most this many bytes.
const FRAME_BYTES: usize = 290;
const NAME_WIDTH: usize = 200;
const MAX_NOTE_LINES: usize = 24;
/// The width in characters of the picture as inferno first draws it, before its script runs.
const COLUMNS: f64 = 1180.0 / 7.3;
const MARGIN: usize = 10;
const ROW_HEIGHT: usize = 17;

/// How one frame looks.
pub(crate) struct Paint {
    /// For its tooltip. It must have no parentheses.
    pub figures: String,
    pub fill: &'static str,
}

/// `legend` has pairs of a colour and its meaning. `paint` is given each frame's position.
pub(crate) fn compose(
    flame: &Flame<'_, impl Weight>,
    by: By,
    title: &str,
    notes: &[String],
    legend: &[(&str, &str)],
    paint: &dyn Fn(usize) -> Paint,
) -> Result<String, Error> {
    let notes: Vec<_> = notes
        .iter()
        .map(|note| shortened(note, 600).into_owned())
        .collect();
    let mut lines = svg::wrap(&notes, 180);
    lines.truncate(MAX_NOTE_LINES);
    let legend = swatches(legend, 46 + lines.len() * LINE_HEIGHT);
    let header = svg::heading(title, MARGIN, 24) + &svg::notes(&lines, MARGIN, 44) + &legend;
    let header_height = lines.len() * LINE_HEIGHT + if legend.is_empty() { 4 } else { 24 };
    // A function is known by the end of its name, and a type or a label by its start.
    let keeps_start = matches!(by, By::Type | By::Holder | By::Label);
    let drawn = lay_out(flame, keeps_start)?;
    let finished = finish(&drawn, flame, &header, header_height, keeps_start, paint);
    Ok(finished.ok_or_else(|| io::Error::other("inferno's SVG is not that of version 0.12.8"))?)
}

fn lay_out(flame: &Flame<'_, impl Weight>, keeps_start: bool) -> Result<String, Error> {
    let mut lines = Vec::new();
    folded::write_lines(flame, |at| at.to_string(), &mut lines)?;
    let lines = String::from_utf8(lines).map_err(io::Error::other)?;
    let mut options = Options::default();
    // Keeps our order, last line first: the widest frames go left.
    options.flame_chart = true;
    options.direction = Direction::Inverted;
    options.frame_height = ROW_HEIGHT;
    if keeps_start {
        options.text_truncate_direction = TextTruncateDirection::Right;
    }
    options.min_width = 0.0;
    options.deterministic = true;
    options.search_color = "#ee9bf5".parse().map_err(io::Error::other)?;
    options.bgcolors = Some(BackgroundColor::Flat(Color::new(255, 255, 255)));
    (options.title, options.name_type) = Default::default();
    let mut drawn = Vec::new();
    inferno::flamegraph::from_lines(&mut options, lines.lines(), &mut drawn)?;
    Ok(String::from_utf8(drawn).map_err(io::Error::other)?)
}

/// Makes room for `header` above inferno's frames, and dresses each of them.
fn finish(
    drawn: &str,
    flame: &Flame<'_, impl Weight>,
    header: &str,
    header_height: usize,
    keeps_start: bool,
    paint: &dyn Fn(usize) -> Paint,
) -> Option<String> {
    let (head, frames) = drawn.split_once(r#"<svg id="frames""#)?;
    let height: usize = head
        .split_once(r#" height=""#)?
        .1
        .split_once('"')?
        .0
        .parse()
        .ok()?;
    let taller = height + header_height;
    let mut out = head.to_owned();
    for pattern in [r#"height="@""#, r#" @" xmlns="#] {
        let [old, new] = [height, taller].map(|it| pattern.replace('@', &it.to_string()));
        out = out.contains(&old).then(|| out.replace(&old, &new))?;
    }
    let mut groups = frames.split("<g><title>");
    // The frames move up by a row, as inferno's root frame gives way to the domains.
    let (frames_y, attributes) = (header_height as isize - ROW_HEIGHT as isize, groups.next()?);
    out += &format!(
        "<style>#details,#matched{{transform:translateY({header_height}px)}}#search{{opacity:.7}}\
         #unzoom{{transform:translateX(calc(100% - 220px))}}#frames rect{{stroke:#fff;stroke-width:.5}}</style>\
         {header}<svg id=\"frames\" y=\"{frames_y}\"{attributes}"
    );
    let mut dressed = 0;
    for group in groups {
        let (name, rest) = group.split_once(' ')?;
        if let Ok(at) = name.parse::<usize>() {
            dress(
                rest,
                flame,
                flame.frames.get(at)?,
                &paint(at),
                keeps_start,
                &mut out,
            )?;
            dressed += 1;
        }
    }
    (dressed == flame.frames.len()).then(|| out + "</svg></svg>\n")
}

/// Rewrites `…</title><rect … fill="…" …/><text …>…</text></g>`.
fn dress<W: Weight>(
    group: &str,
    flame: &Flame<'_, W>,
    frame: &Frame<W>,
    paint: &Paint,
    keeps_start: bool,
    out: &mut String,
) -> Option<()> {
    let (rect, rest) = group.split_once("</title>")?.1.split_once(r#"fill=""#)?;
    let rest = rest.split_once('"')?.1;
    let (to_text, _) = rest.split_at(rest.find("<text")?);
    let (text_tag, _) = rest[to_text.len()..].split_once('>')?;

    let symbol = flame.symbol(frame);
    let label = label(symbol);
    // inferno's script takes all but the last parentheses of the tooltip as the label.
    let tooltip = escape(&format!("{label} ({}{})", paint.figures, position(symbol)));
    let columns = (COLUMNS * frame.weight.width() as f64 / flame.total() as f64) as usize;
    let text = match label.chars().count().checked_sub(columns) {
        None => label,
        Some(_) if columns < 4 => String::new(),
        Some(_) if keeps_start => label
            .chars()
            .take(columns - 3)
            .chain("..".chars())
            .collect(),
        Some(over) => "..".chars().chain(label.chars().skip(over + 3)).collect(),
    };
    let (fill, text) = (paint.fill, escape(&text));
    *out += &format!(
        r#"<g><title>{tooltip}</title>{rect}fill="{fill}"{to_text}{text_tag}>{text}</text></g>"#
    );
    Some(())
}

/// The user's own frames carry their line, so that two calls from one function can be told apart.
fn label(symbol: &Symbol) -> String {
    let function = printable(&symbol.function);
    let function = shortened(&function, NAME_WIDTH);
    match symbol.line {
        Some(line) if symbol.origin == Origin::Own => format!("{function}:{line}"),
        _ => function.into_owned(),
    }
}

fn position(symbol: &Symbol) -> String {
    let position = symbol
        .position()
        .map(|it| it.replace('(', "[").replace(')', "]"));
    position
        .map(|it| format!(", {}", shortened(&it, NAME_WIDTH)))
        .unwrap_or_default()
}

/// A label is in the tooltip, and again in a frame that is wide enough.
fn cost(symbol: &Symbol) -> usize {
    FRAME_BYTES + 2 * escape(&label(symbol)).len() + escape(&position(symbol)).len()
}

fn swatches(legend: &[(&str, &str)], baseline: usize) -> String {
    let (mut out, mut x, top) = (String::new(), MARGIN, baseline - 10);
    for (fill, name) in legend {
        let text_x = x + 17;
        out += &format!(
            r##"<rect x="{x}" y="{top}" width="12" height="12" rx="2" fill="{fill}"/><text x="{text_x}" y="{baseline}" style="font:12px {FONT}" fill="#1f2328">{name}</text>"##
        );
        x += 36 + 7 * name.len();
    }
    out
}
