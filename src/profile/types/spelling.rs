//! Takes apart the names of types as debug info has them, and spells them as people do.

use crate::profile::names::{arguments_at_start, split};

/// A longer name loses its innermost arguments.
const LONGEST: usize = 160;
/// Types that nest deeper than this are never looked into.
const NESTING: usize = 16;
/// Arguments that nobody writes.
const DEFAULTS: [&str; 3] = ["Global", "RandomState", "DefaultHashBuilder"];
/// Names of std that mean little without their module.
const VAGUE: [&str; 8] = [
    "Error",
    "Sender",
    "SyncSender",
    "Receiver",
    "Entry",
    "Inner",
    "Iter",
    "IntoIter",
];

/// `a::Map<K, V>` as `a::Map` and its arguments. A tuple, a slice or a reference has none.
pub(super) fn parts(text: &str) -> (&str, Vec<&str>) {
    match text.strip_suffix('>').and_then(|text| text.split_once('<')) {
        Some((head, inside)) if head.chars().all(is_in_path) => (head, list(inside)),
        _ => (text, Vec::new()),
    }
}

pub(super) fn list(text: &str) -> Vec<&str> {
    split(text, ",").into_iter().map(str::trim).collect()
}

/// `Map` of `a::Map<K, V>`.
pub(super) fn last_segment(text: &str) -> &str {
    let head = text.split('<').next().unwrap_or(text);
    head.rsplit("::").next().unwrap_or(head)
}

pub(super) fn is_default(argument: &str) -> bool {
    argument.starts_with(char::is_alphabetic) && DEFAULTS.contains(&last_segment(argument))
}

/// Whether `text` has `part` as a whole type, and not as a piece of a longer name.
pub(super) fn mentions(text: &str, part: &str) -> bool {
    text.match_indices(part).any(|(at, _)| {
        !text[..at].ends_with(is_in_path) && !text[at + part.len()..].starts_with(is_in_path)
    })
}

fn is_in_path(character: char) -> bool {
    character.is_alphanumeric() || "_:{}#".contains(character)
}

/// Whether a path is that of the state of an async function or block.
pub(super) fn is_future(path: &str) -> bool {
    last_segment(path).starts_with("{async_")
}

/// A path without the parts that the compiler made up: `app::{impl#2}::run::{closure#0}` is `app::run`.
pub(super) fn written_path(path: &str) -> String {
    let parts = path.split("::").filter(|part| !part.starts_with('{'));
    parts.collect::<Vec<_>>().join("::")
}

/// `alloc::vec::Vec<app::Order, alloc::alloc::Global>` is `Vec<app::Order>`.
pub(super) fn spell(text: &str) -> String {
    let spellings = (1..=8).rev().map(|levels| spell_to(text, levels));
    let fitting = spellings.into_iter().find(|name| name.len() <= LONGEST);
    fitting.unwrap_or_else(|| crate::profile::shortened(&spell_to(text, 1), LONGEST).into_owned())
}

/// Shows `levels` of arguments.
fn spell_to(mut text: &str, levels: usize) -> String {
    let mut out = String::new();
    while let Some(start) = text.find(is_in_path) {
        out += &text[..start];
        text = &text[start..];
        let (path, rest) = text.split_at(text.find(|it| !is_in_path(it)).unwrap_or(text.len()));
        let (inside, rest) = arguments_at_start(rest);
        text = rest;
        if last_segment(path).starts_with('{') {
            let kind = match last_segment(path) {
                name if name.starts_with("{async_fn") => "future of",
                name if name.starts_with("{async") => "async block in",
                _ => "closure in",
            };
            out += &format!("{kind} {}", written_path(path));
            continue;
        }
        out += &short_path(path);
        let mut arguments = inside.map(list).unwrap_or_default();
        while arguments.len() > 1 && arguments.pop_if(|it| is_default(it)).is_some() {}
        if levels == 0 && !arguments.is_empty() {
            out += "<..>";
        } else if !arguments.is_empty() {
            let arguments: Vec<_> = arguments
                .iter()
                .map(|it| spell_to(it, levels - 1))
                .collect();
            out += &format!("<{}>", without_parentheses(arguments.join(", ")));
        }
    }
    out + text
}

/// Debug info has `Box<(dyn A + Send)>`.
fn without_parentheses(arguments: String) -> String {
    match arguments
        .strip_prefix("(dyn ")
        .and_then(|it| it.strip_suffix(')'))
    {
        Some(inside) if list(&arguments).len() == 1 && list(inside).len() == 1 => {
            format!("dyn {inside}")
        }
        _ => arguments,
    }
}

fn short_path(path: &str) -> String {
    let segments: Vec<_> = path.split("::").collect();
    match segments[..] {
        ["std" | "core" | "alloc", "sync", module, .., name]
        | ["std" | "core" | "alloc", module, .., name]
            if VAGUE.contains(&name) =>
        {
            format!("{module}::{name}")
        }
        ["std" | "core" | "alloc", .., name] => name.into(),
        _ => written_path(path),
    }
}

/// The first async function or block in a type, looking into the arguments of the types that
/// `looks_into` accepts. One that only wraps another, as executors have, gives way to that one.
pub(super) fn future_in(text: &str, looks_into: fn(&str) -> bool) -> Option<&str> {
    fn search(text: &str, looks_into: fn(&str) -> bool, depth: usize) -> Option<&str> {
        let (head, arguments) = parts(text);
        let mut arguments = arguments
            .into_iter()
            .filter(|_| depth < NESTING && looks_into(head));
        let inner = arguments.find_map(|argument| search(argument, looks_into, depth + 1));
        inner.or(is_future(head).then_some(head))
    }
    search(text, looks_into, 0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn types_are_spelt_as_people_write_them() {
        for (full, short) in [
            (
                "alloc::vec::Vec<(u32, &[app::Order; 2]), alloc::alloc::Global>",
                "Vec<(u32, &[app::Order; 2])>",
            ),
            (
                "alloc::boxed::Box<(dyn core::ops::function::Fn<(u8), Output=()> + core::marker::Send), alloc::alloc::Global>",
                "Box<dyn Fn<(u8), Output=()> + Send>",
            ),
            (
                "core::option::Option<fn(u8) -> std::io::error::Error>",
                "Option<fn(u8) -> io::Error>",
            ),
            (
                "std::sync::mpsc::Sender<app::{impl#1}::run::{async_fn_env#0}<u8>>",
                "mpsc::Sender<future of app::run>",
            ),
            (
                "Box<app::main::{closure#0}::{closure_env#1}>",
                "Box<closure in app::main>",
            ),
        ] {
            assert_eq!(spell(full), short);
        }
        let deep = format!("{}u8{}", "long::Wrapper<".repeat(5000), ">".repeat(5000));
        assert!(spell(&deep).len() <= LONGEST && spell(&deep).contains("<..>"));
    }

    #[test]
    fn odd_text_never_panics() {
        let pieces = [
            "<",
            ">",
            "::",
            ", ",
            "é",
            "a",
            "->",
            "(dyn ",
            ")",
            "{async_fn",
            "std",
        ];
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..3000 {
            let text: String = (0..12)
                .map(|_| pieces[random.usize(..pieces.len())])
                .collect();
            assert!(spell(&text).chars().count() <= LONGEST);
            assert!(future_in(&text, |_| true).is_none_or(|path| text.contains(path)));
        }
    }
}
