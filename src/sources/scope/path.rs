//! A scope's default name: the path of its function, as a person would write it.

/// The path of the function that `inner` is declared in.
pub fn enclosing_path<F>(inner: F) -> String {
    tidy(std::any::type_name_of_val(&inner))
}

fn tidy(inner: &str) -> String {
    let path = inner
        .rsplit_once("::")
        .map_or(inner, |(enclosing, _)| enclosing);
    let path = path.replace("::{{closure}}", "");
    without_placeholders(&without_impl_module(&path))
}

/// An `impl` block outside its type's module reads `app::io::<impl app::Model>::load`, or
/// `app::io::<impl Trait for app::Model>::load`. Where the block stands says nothing to a reader.
fn without_impl_module(path: &str) -> String {
    const OPENING: &str = "::<impl ";
    let parts = path.rfind(OPENING).and_then(|start| {
        let rest = &path[start + OPENING.len()..];
        let end = closing_bracket(rest)?;
        Some((&rest[..end], &rest[end + 1..]))
    });
    let Some((header, method)) = parts else {
        return path.to_owned();
    };
    match header.split_once(" for ") {
        Some((implemented, owner)) => format!("<{owner} as {implemented}>{method}"),
        None => format!("{header}{method}"),
    }
}

/// Drops lists of generic arguments that say nothing: `Cache<'_, _>` is `Cache`. `Cache<u8>` stays,
/// since `Cache<u16>` may have a function of the same name.
fn without_placeholders(mut path: &str) -> String {
    let mut tidied = String::new();
    while let Some((before, after)) = path.split_once('<') {
        tidied += before;
        match closing_bracket(after).filter(|&end| after[..end].split(", ").all(is_placeholder)) {
            Some(end) => path = &after[end + 1..],
            None => {
                tidied.push('<');
                path = after;
            }
        }
    }
    tidied + path
}

/// A type or lifetime parameter has no name here. A const parameter has one, but no path.
fn is_placeholder(argument: &str) -> bool {
    let is_const = argument.starts_with(char::is_uppercase) && !argument.contains("::");
    is_const || matches!(argument, "_" | "'_")
}

/// Where the `>` is that closes a `<` just before `text`.
fn closing_bracket(text: &str) -> Option<usize> {
    let mut depth = 1;
    text.char_indices().find_map(|(at, letter)| {
        match letter {
            '<' => depth += 1,
            '>' if !text[..at].ends_with('-') => depth -= 1,
            _ => {}
        }
        (depth == 0).then_some(at)
    })
}

#[cfg(test)]
mod tests {
    use super::tidy;

    #[test]
    fn paths_read_as_they_are_written() {
        for (compilers, ours) in [
            ("app::load::f", "app::load"),
            ("app::load::{{closure}}::{{closure}}::f", "app::load"),
            ("app::Cache<'_, _, N>::get::f", "app::Cache::get"),
            ("app::Cache<u8, _>::get::f", "app::Cache<u8, _>::get"),
            ("app::io::<impl app::Cache<_>>::get::f", "app::Cache::get"),
            ("<_ as app::Load>::load::f", "<_ as app::Load>::load"),
            (
                "app::<impl app::Run for fn() -> u8>::run::f",
                "<fn() -> u8 as app::Run>::run",
            ),
        ] {
            assert_eq!(tidy(compilers), ours);
        }
    }
}
