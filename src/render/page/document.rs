//! Puts the markup, styles, scripts and data into one file.
//!
//! Users' text is only ever in the JSON, and the scripts only ever set it as text.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::ser::{CharEscape, CompactFormatter, Formatter, Serializer};

use crate::profile::printable;

const MARKUP: &str = include_str!("page.html");

const STYLES: &[&str] = &[
    include_str!("vendor/uplot/uPlot.min.css"),
    include_str!("styles/theme.css"),
    include_str!("styles/layout.css"),
    include_str!("styles/controls.css"),
    include_str!("styles/summary.css"),
    include_str!("styles/charts.css"),
    include_str!("styles/tables.css"),
];

const LIBRARY: &[&str] = &[
    "/*! uPlot\n",
    include_str!("vendor/uplot/LICENSE"),
    "*/\n",
    include_str!("vendor/uplot/uPlot.iife.min.js"),
];

/// They share one module's scope. Each uses only those before it.
const SCRIPTS: &[&str] = &[
    include_str!("scripts/units.js"),
    include_str!("scripts/dom.js"),
    include_str!("scripts/address.js"),
    include_str!("scripts/profile.js"),
    include_str!("scripts/theme.js"),
    include_str!("scripts/table.js"),
    include_str!("scripts/history.js"),
    include_str!("scripts/flame_tree.js"),
    include_str!("scripts/flame_view.js"),
    include_str!("scripts/flame_search.js"),
    include_str!("scripts/flames.js"),
    include_str!("scripts/functions.js"),
    include_str!("scripts/site.js"),
    include_str!("scripts/plot.js"),
    include_str!("scripts/chart.js"),
    include_str!("scripts/timeline.js"),
    include_str!("scripts/findings.js"),
    include_str!("scripts/summary.js"),
    include_str!("scripts/histograms.js"),
    include_str!("scripts/tables.js"),
    include_str!("scripts/managed.js"),
    include_str!("scripts/holders.js"),
    include_str!("scripts/types.js"),
    include_str!("scripts/resident.js"),
    include_str!("scripts/gpu.js"),
    include_str!("scripts/main.js"),
];

pub(super) fn around(data: &impl Serialize) -> io::Result<String> {
    let mut out = Vec::with_capacity(256 << 10);
    // Every other piece is the name of what goes there.
    for piece in MARKUP.split("@@") {
        let texts = match piece {
            "styles" => STYLES,
            "library" => LIBRARY,
            "scripts" => SCRIPTS,
            "data" => {
                data.serialize(&mut Serializer::with_formatter(&mut out, InScript))?;
                continue;
            }
            markup => &[markup],
        };
        texts.iter().for_each(|text| out.extend(text.as_bytes()));
    }
    String::from_utf8(out).map_err(io::Error::other)
}

/// JSON that cannot end its `<script>` element, and whose strings are all [`printable`].
struct InScript;

impl Formatter for InScript {
    fn write_string_fragment<W>(&mut self, out: &mut W, text: &str) -> io::Result<()>
    where
        W: Write + ?Sized,
    {
        let text = printable(text);
        for piece in text.split_inclusive(['<', '\\']) {
            match piece.strip_suffix('<') {
                Some(before) => write!(out, "{before}\\u003c")?,
                None if piece.ends_with('\\') => write!(out, "{piece}\\")?,
                None => out.write_all(piece.as_bytes())?,
            }
        }
        Ok(())
    }

    fn write_char_escape<W>(&mut self, out: &mut W, escape: CharEscape) -> io::Result<()>
    where
        W: Write + ?Sized,
    {
        let control = match escape {
            CharEscape::Backspace => '\u{8}',
            CharEscape::FormFeed => '\u{c}',
            CharEscape::LineFeed => '\n',
            CharEscape::CarriageReturn => '\r',
            CharEscape::Tab => '\t',
            CharEscape::AsciiControl(byte) => byte.into(),
            printed => return CompactFormatter.write_char_escape(out, printed),
        };
        self.write_string_fragment(out, control.encode_utf8(&mut [0; 4]))
    }
}
