//! JSON that is safe to print: what could steer a terminal or reorder text is written as `\uXXXX`.

use std::borrow::Cow;
use std::io::{self, BufWriter, Write};

use serde::Serialize;
use serde_json::ser::{Formatter, Serializer};

use crate::profile::{Error, is_unprintable};

/// A document for people to read.
pub(super) fn pretty(value: &impl Serialize) -> Result<String, Error> {
    let json = serde_json::to_string_pretty(value).map_err(io::Error::from)? + "\n";
    Ok(escaped(&json).into())
}

/// A document on one line, written as it is made.
pub(super) fn write(value: &impl Serialize, out: impl Write) -> Result<(), Error> {
    let mut out = BufWriter::with_capacity(1 << 16, out);
    let mut serializer = Serializer::with_formatter(&mut out, Escaping);
    value.serialize(&mut serializer).map_err(io::Error::from)?;
    writeln!(out)?;
    Ok(out.flush()?)
}

struct Escaping;

impl Formatter for Escaping {
    fn write_string_fragment<W>(&mut self, out: &mut W, text: &str) -> io::Result<()>
    where
        W: Write + ?Sized,
    {
        out.write_all(escaped(text).as_bytes())
    }
}

/// serde_json has escaped the line breaks inside strings, so those that are left are the layout.
fn escaped(json: &str) -> Cow<'_, str> {
    let (mut out, mut done) = (String::new(), 0);
    for (at, found) in json.match_indices(|it| it != '\n' && is_unprintable(it)) {
        out += &json[done..at];
        out.extend(found.encode_utf16().map(|unit| format!("\\u{unit:04x}")));
        done = at + found.len();
    }
    match done {
        0 => json.into(),
        _ => (out + &json[done..]).into(),
    }
}
