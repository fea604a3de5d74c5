//! The mark on a wgpu label by which a resource is found in the allocator report.

use std::fmt::Write;

use super::limits::LABEL_BYTES;
use super::resource::ResourceId;

const OPEN: &str = "[memprof ";

/// A user's label, with or without a mark after it.
pub(crate) struct Label {
    text: String,
    user_bytes: usize,
}

impl Label {
    pub(crate) fn new(label: Option<&str>, mark: Option<ResourceId>) -> Self {
        let label = label.unwrap_or_default();
        let mut text = String::with_capacity(label.len() + mark.map_or(0, |_| 24));
        text.push_str(label);
        if let Some(id) = mark {
            if !label.is_empty() {
                text.push(' ');
            }
            let _ = write!(text, "{OPEN}{}]", id.0);
        }
        Self {
            text,
            user_bytes: label.len(),
        }
    }

    /// The label to give wgpu in place of the user's, if there is a mark.
    pub(crate) fn marked(&self) -> Option<&str> {
        (self.text.len() > self.user_bytes).then_some(&self.text)
    }

    /// The user's text.
    pub(super) fn text(&self) -> &str {
        &self.text[..self.user_bytes]
    }

    /// The user's text, up to the limit.
    pub(super) fn into_text(mut self) -> String {
        self.text.truncate(self.user_bytes);
        if self.text.len() > LABEL_BYTES {
            self.text = kept(&self.text).to_owned();
        }
        self.text
    }
}

/// As much of a label as a profile keeps.
pub(super) fn kept(label: &str) -> &str {
    &label[..label.floor_char_boundary(LABEL_BYTES)]
}

/// Splits a name from the allocator report into the user's label and the mark.
pub(super) fn split(name: &str) -> (&str, Option<ResourceId>) {
    let marked = || {
        let (label, id) = name.strip_suffix(']')?.rsplit_once(OPEN)?;
        let id = ResourceId(id.parse().ok()?);
        Some((label.strip_suffix(' ').unwrap_or(label), Some(id)))
    };
    marked().unwrap_or((name, None))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_label_comes_back_from_its_marked_form() {
        for text in ["", "mesh", "a ", "x [memprof 3]", "[memprof ", "网格]\n"] {
            let label = Label::new(Some(text), Some(ResourceId(7)));
            assert_eq!(split(label.marked().unwrap()), (text, Some(ResourceId(7))));
            assert_eq!(label.into_text(), text);
        }
        assert_eq!(split("[memprof x]"), ("[memprof x]", None));
        let long = Label::new(Some(&"网".repeat(500)), None);
        assert_eq!(long.into_text().len(), 255);
    }
}
