//! Keeps users' text from acting as anything but text.

use std::borrow::Cow;

/// Escapes what could break a line, steer a terminal, reorder text or be illegal in XML.
pub(crate) fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unprintable) {
        return Cow::Borrowed(text);
    }
    let mut escaped = String::with_capacity(text.len() + 8);
    for character in text.chars() {
        if is_unprintable(character) {
            escaped.extend(character.escape_default());
        } else {
            escaped.push(character);
        }
    }
    Cow::Owned(escaped)
}

/// At most `limit` characters: a longer text loses its middle.
pub(crate) fn shortened(text: &str, limit: usize) -> Cow<'_, str> {
    let length = text.chars().count();
    if length <= limit {
        return Cow::Borrowed(text);
    }
    let head = text.chars().take(limit.saturating_sub(1) / 2);
    let tail = text.chars().skip(length - limit / 2);
    Cow::Owned(head.chain(['…']).chain(tail).collect())
}

pub(crate) fn is_unprintable(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
}
