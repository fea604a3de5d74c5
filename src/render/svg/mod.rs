//! What the pictures share: escaping, wrapped notes, and the picture that only has a message.

pub(super) mod diff;
pub(super) mod flamegraph;
pub(super) mod gpu_map;
pub(super) mod histogram;
mod layout;

use crate::profile::printable;

pub(crate) const FONT: &str = "system-ui, -apple-system, 'Segoe UI', Helvetica, Arial, sans-serif";
pub(crate) const LINE_HEIGHT: usize = 16;

/// Makes text safe as the content of an element or a quoted attribute, in XML and HTML.
pub(crate) fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in printable(text).chars() {
        match character {
            '<' => escaped.push_str("&lt;"),
            '>' => escaped.push_str("&gt;"),
            '&' => escaped.push_str("&amp;"),
            '"' => escaped.push_str("&quot;"),
            '\'' => escaped.push_str("&#39;"),
            _ => escaped.push(character),
        }
    }
    escaped
}

/// Breaks each paragraph between words into lines of about `width` characters.
pub(crate) fn wrap(paragraphs: &[String], width: usize) -> Vec<String> {
    let mut lines = Vec::new();
    for paragraph in paragraphs {
        let mut line = String::new();
        for word in paragraph.split_inclusive(' ') {
            if !line.is_empty() && line.len() + word.len() > width {
                lines.push(std::mem::take(&mut line));
            }
            line.push_str(word);
        }
        lines.push(line);
    }
    lines
}

/// Lines of small grey text, the first on the baseline `y`.
pub(crate) fn notes(lines: &[String], x: usize, y: usize) -> String {
    let text = |(row, line): (usize, &String)| {
        let (y, line) = (y + row * LINE_HEIGHT, escape(line));
        format!(r##"<text x="{x}" y="{y}" style="font:12px {FONT}" fill="#57606a">{line}</text>"##)
    };
    lines.iter().enumerate().map(text).collect()
}

pub(crate) fn heading(title: &str, x: usize, y: usize) -> String {
    let title = escape(title);
    format!(r##"<text x="{x}" y="{y}" style="font:600 17px {FONT}" fill="#1f2328">{title}</text>"##)
}

/// A whole document on a white ground.
pub(crate) fn document(title: &str, width: usize, height: usize, body: &str) -> String {
    let title = escape(title);
    format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" role="img" aria-label="{title}" font-family="{FONT}">
<rect width="100%" height="100%" fill="#fff"/>
{body}
</svg>
"##
    )
}

/// Stands in for a picture that is empty or cannot be drawn, and says why.
pub(crate) fn message(title: &str, paragraphs: &[String]) -> String {
    let lines = wrap(paragraphs, 130);
    let body = heading(title, 20, 34) + &notes(&lines, 20, 60);
    document(title, 900, 66 + lines.len() * LINE_HEIGHT, &body)
}
