//! Turns a Rust symbol into a short name that is the same under legacy and v0 mangling.
//!
//! `<alloc::vec::Vec<u8>>::push` and `alloc::vec::Vec<T,A>::push` both become
//! `alloc::vec::Vec::push`. Type arguments stay only where they tell trait impls apart.

/// Types that nest deeper than this are left out of a name.
const NESTING: usize = 12;

#[derive(Clone, Debug, PartialEq)]
pub(super) struct RustName {
    pub function: String,
    /// The crates that may define it, likeliest first. A trait impl can be in either of two.
    pub crates: Vec<String>,
}

/// Reads a mangled name, or a path that is already demangled. `None` for anything else.
pub(super) fn parse(symbol: &str) -> Option<RustName> {
    let full = match rustc_demangle::try_demangle(symbol) {
        Ok(demangled) => format!("{demangled:#}"),
        Err(_) if split(symbol, "::").len() > 1 => from_msvc(symbol),
        Err(_) => return None,
    };
    let crates = match v0_crate(symbol) {
        Some(name) => vec![name],
        None => crates_of(&full, symbol.starts_with("_R")),
    };
    // LLVM numbers its copies of a function: `name.123`.
    let numbered = full
        .rsplit_once('.')
        .filter(|(_, copy)| copy.parse::<u64>().is_ok());
    Some(RustName {
        function: path(numbered.map_or(&full, |(name, _)| name), 0),
        crates: crates.into_iter().map(str::to_owned).collect(),
    })
}

/// MSVC's debug info has `enum2$<a::Option<T> >::expect`, `a::impl$166::any` and `closure$0`.
fn from_msvc(name: &str) -> String {
    let segments = split(name, "::")
        .into_iter()
        .filter(|it| !it.starts_with("impl$"));
    let segments = segments.map(|segment| match segment.split_once('$') {
        Some(("enum2", rest)) => bracketed(rest).map_or(segment, str::trim),
        Some(("closure" | "async_fn" | "async_block", _)) => "{closure}",
        _ => segment,
    });
    segments.collect::<Vec<_>>().join("::")
}

/// The path of the type that a mangled name is a method of, and how many type arguments it has.
pub(in crate::profile) fn self_type(symbol: &str) -> Option<(String, usize)> {
    let full = format!("{:#}", rustc_demangle::try_demangle(symbol).ok()?);
    let function = path(&full, 0);
    let owner = split(function.trim_start_matches('<'), " as ")[0];
    let segments: Vec<_> = owner.split('<').next()?.split("::").collect();
    let name = segments
        .iter()
        .position(|it| it.starts_with(char::is_uppercase))
        .filter(|&at| at > 0)?;
    let start = full
        .find(&format!("::{}<", segments[name]))
        .map(|at| at + 2 + segments[name].len());
    let arguments = start.and_then(|start| arguments_at_start(&full[start..]).0);
    let arity = arguments.map_or(0, |inside| split(inside, ",").len());
    Some((segments[..=name].join("::"), arity))
}

/// Tidies a name without a path: `push<u8, Global>`, `{closure#0}`.
pub(super) fn bare(name: &str) -> &str {
    let name = name.split('<').next().unwrap_or(name);
    let is_closure = ["{{closure", "{closure", "{async"]
        .iter()
        .any(|it| name.starts_with(it));
    if is_closure {
        "{closure}"
    } else {
        name.trim_end_matches("{{vtable.shim}}")
    }
}

fn path(text: &str, depth: usize) -> String {
    if depth > NESTING {
        return "_".into();
    }
    let mut parts: Vec<String> = Vec::new();
    for (position, segment) in split(text, "::").into_iter().enumerate() {
        let Some(inside) = bracketed(segment) else {
            if !segment.starts_with("{shim") {
                parts.push(bare(segment).into());
            }
            continue;
        };
        // Past the start, brackets hold either an impl or type arguments.
        let (owner, implemented) = match inside.strip_prefix("impl ") {
            Some(header) => match split(header, " for ")[..] {
                [implemented, owner] => (owner, Some(implemented)),
                _ => (header, None),
            },
            None if position == 0 => match split(inside, " as ")[..] {
                [owner, implemented] => (owner, Some(implemented)),
                _ => (inside, None),
            },
            None => continue,
        };
        match implemented {
            Some(implemented) => {
                let (owner, implemented) = (owner_type(owner, depth), brief(implemented, 1));
                parts = vec![format!("<{owner} as {implemented}>")];
            }
            None if is_path(owner) => parts = vec![path(owner, depth + 1)],
            None => parts = vec![format!("<{}>", brief(owner, 0))],
        }
    }
    parts.join("::")
}

/// The type of a trait impl, with its whole path and one level of arguments.
fn owner_type(text: &str, depth: usize) -> String {
    if !is_path(text) {
        return brief(text, 1);
    }
    let last = split(text, "::").pop().unwrap_or(text);
    let arguments = last
        .find('<')
        .and_then(|start| last.get(start..))
        .unwrap_or("");
    path(text, depth + 1) + &brief(arguments, 1)
}

/// A type without module paths, and with at most `levels` of arguments.
fn brief(text: &str, levels: usize) -> String {
    let mut out = String::new();
    let (mut depth, mut previous) = (0_usize, ' ');
    for character in text.chars() {
        depth += usize::from(character == '<');
        if depth <= levels {
            match (previous, character) {
                (':', ':') => {
                    let in_segment = |it: char| it.is_alphanumeric() || "_:{}#".contains(it);
                    out.truncate(out.trim_end_matches(in_segment).len());
                }
                (',', ' ') => {}
                _ => out.push(character),
            }
        }
        depth = depth.saturating_sub(usize::from(character == '>' && previous != '-'));
        previous = character;
    }
    out
}

fn is_path(text: &str) -> bool {
    !text.starts_with(['&', '*', '[', '('])
        && !text.starts_with("dyn ")
        && split(text, "::").len() > 1
}

fn bracketed(text: &str) -> Option<&str> {
    text.strip_prefix('<')?.strip_suffix('>')
}

/// What is inside the angle brackets that `text` starts with, and what follows them.
pub(in crate::profile) fn arguments_at_start(text: &str) -> (Option<&str>, &str) {
    let mut depth = 0;
    for (at, byte) in text
        .bytes()
        .enumerate()
        .take_while(|_| text.starts_with('<'))
    {
        depth += usize::from(byte == b'<');
        depth -= usize::from(byte == b'>' && !text[..at].ends_with('-'));
        if depth == 0 {
            return (Some(&text[1..at]), &text[at + 1..]);
        }
    }
    (None, text)
}

/// Splits at an ASCII separator, but not inside brackets.
pub(in crate::profile) fn split<'a>(text: &'a str, separator: &str) -> Vec<&'a str> {
    let bytes = text.as_bytes();
    let (mut parts, mut start, mut depth) = (Vec::new(), 0, 0_usize);
    for (at, byte) in bytes.iter().enumerate() {
        match byte {
            b'<' | b'(' | b'[' | b'{' => depth += 1,
            b'>' if bytes[..at].ends_with(b"-") => {}
            b'>' | b')' | b']' | b'}' => depth = depth.saturating_sub(1),
            b':' | b' ' | b','
                if depth == 0 && at >= start && text[at..].starts_with(separator) =>
            {
                parts.push(&text[start..at]);
                start = at + separator.len();
            }
            _ => {}
        }
    }
    parts.push(&text[start..]);
    parts
}

/// A v0 symbol opens with the crate that defines it, unless it is a trait's default method.
fn v0_crate(symbol: &str) -> Option<&str> {
    fn past_disambiguator(text: &str) -> Option<&str> {
        if text.starts_with('s') {
            Some(text.split_once('_')?.1)
        } else {
            Some(text)
        }
    }
    let mut rest = symbol.strip_prefix("_R").or(symbol.strip_prefix("__R"))?;
    loop {
        rest = match rest.split_at_checked(1)? {
            ("N", rest) => rest.get(1..)?,
            ("I", rest) => rest,
            ("M" | "X", rest) => past_disambiguator(rest)?,
            ("C", rest) => {
                let rest = past_disambiguator(rest)?;
                let (length, name) = rest.split_at(rest.find(|it: char| !it.is_ascii_digit())?);
                return name
                    .strip_prefix('_')
                    .unwrap_or(name)
                    .get(..length.parse().ok()?);
            }
            _ => return None,
        };
    }
}

fn crates_of(full: &str, trait_defines_it: bool) -> Vec<&str> {
    let first = split(full, "::")[0];
    let mut paths = bracketed(first).map_or(vec![full], |inside| split(inside, " as "));
    if trait_defines_it {
        paths.drain(..paths.len() - 1);
    }
    paths.into_iter().filter_map(leading_crate).collect()
}

fn leading_crate(path: &str) -> Option<&str> {
    let (before, _) = path.split_once("::")?;
    before
        .rsplit(|it: char| !it.is_alphanumeric() && it != '_')
        .next()
        .filter(|it| !it.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_manglings_read_alike() {
        let cases = [
            ("alloc::vec::Vec<T,A>::push", "alloc::vec::Vec::push"),
            ("<alloc::vec::Vec<u8>>::push", "alloc::vec::Vec::push"),
            ("app::run::{{closure}}", "app::run::{closure}"),
            ("app::run::<fn() -> u8>::{closure#1}", "app::run::{closure}"),
            (
                "syn::a::<impl syn::parse::Parse for syn::Expr>::parse",
                "<syn::Expr as Parse>::parse",
            ),
            (
                "<syn::Expr as syn::parse::Parse>::parse",
                "<syn::Expr as Parse>::parse",
            ),
            ("alloc::slice::<impl [T]>::to_vec", "<[T]>::to_vec"),
            ("<[u8; 32] as app::Key>::hash", "<[u8; 32] as Key>::hash"),
            (
                "<a::Map<b::Range<u8>, c::F> as d::From<e::G>>::f",
                "<a::Map<Range,F> as From<G>>::f",
            ),
            (
                "core::ops::FnOnce::call_once{{vtable.shim}}",
                "core::ops::FnOnce::call_once",
            ),
            (
                "enum2$<core::option::Option<u8> >::expect<u8>",
                "core::option::Option::expect",
            ),
            (
                "core::slice::iter::impl$166::any<u8>",
                "core::slice::iter::any",
            ),
            ("app::main::closure$0", "app::main::{closure}"),
            ("app::größe.71", "app::größe"),
        ];
        for (full, short) in cases {
            assert_eq!(parse(full).unwrap().function, short);
        }
    }

    #[test]
    fn the_defining_crate_is_found() {
        let crates = |name| parse(name).unwrap().crates;
        assert_eq!(crates("_ZN3app4main17h0123456789abcdefE"), ["app"]);
        assert_eq!(
            crates("<&mut dep::A<app::B> as core::Clone>::clone"),
            ["dep", "core"]
        );
        assert_eq!(crates("<T as app::Load>::load"), ["app"]);
        // `<app::Foo as alloc::string::ToString>::to_string`, from the blanket impl in `alloc`.
        let blanket =
            "_RNvXs_NtCs1_5alloc6stringNtCs2_3app3FooNtNtCs1_5alloc6string8ToString9to_string";
        assert_eq!(crates(blanket), ["alloc"]);
        assert_eq!(parse("push<alloc::alloc::Global>"), None);
    }

    #[test]
    fn odd_text_never_panics() {
        let pieces = [
            "<", ">", "::", ":", " as ", "impl ", " for ", "é", "a", "->", "[", "_R", "C9",
        ];
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..5000 {
            let text: String = (0..12)
                .map(|_| pieces[random.usize(..pieces.len())])
                .collect();
            assert!(parse(&text).is_none_or(|name| name.crates.len() <= 12));
        }
    }
}
