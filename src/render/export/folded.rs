//! Folded stacks: one line for each, its frames joined by `;`, then its figure.

use std::io::{self, BufWriter, Write};

use crate::profile::names::Symbol;
use crate::profile::{Error, Profile, printable};
use crate::query::flame::{Flame, Pruning, Weight};
use crate::query::view::View;

pub(crate) fn write(profile: &Profile, view: &View, out: impl Write) -> Result<(), Error> {
    let flame = Flame::new(profile, view, &Pruning::NONE)?;
    let mut out = BufWriter::with_capacity(1 << 16, out);
    write_lines(
        &flame,
        |at| frame(flame.symbol(&flame.frames[at])),
        &mut out,
    )?;
    Ok(out.flush()?)
}

/// Writes each stack that has weight of its own. `name` names the frame at a position.
pub(crate) fn write_lines(
    flame: &Flame<'_, impl Weight>,
    name: impl Fn(usize) -> String,
    out: &mut impl Write,
) -> io::Result<()> {
    let (mut stack, mut lengths) = (String::new(), Vec::new());
    for at in flame.walk() {
        let frame = &flame.frames[at];
        lengths.truncate(frame.depth);
        stack.truncate(lengths.last().copied().unwrap_or(0));
        stack.extend([if frame.depth > 0 { ";" } else { "" }, &name(at)]);
        lengths.push(stack.len());
        let weight = flame.own_width(frame);
        if weight > 0 {
            writeln!(out, "{stack} {weight}")?;
        }
    }
    Ok(())
}

/// Readers split frames at every `;`, take a leading `# ` for a comment, and take a number after
/// a frame's last space for a second figure.
fn frame(symbol: &Symbol) -> String {
    let mut text = printable(&symbol.to_string()).trim().replace(';', ",");
    let is_number = |word: &str| word.bytes().all(|it| it.is_ascii_digit() || it == b'.');
    if let Some(space) = text
        .rfind(' ')
        .filter(|&space| is_number(&text[space + 1..]))
    {
        text.replace_range(space..=space, "_");
    }
    if text.is_empty() || text.starts_with('#') {
        text.insert(0, '_');
    }
    text
}
