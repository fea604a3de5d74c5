//! Runs the manual's snippets as doctests, and follows its links.

macro_rules! pages {
    ($($module:ident = $path:literal,)*) => {
        $(
            #[cfg(doctest)]
            #[doc = include_str!(concat!("../../../../", $path))]
            mod $module {}
        )*

        /// The pages that have snippets of Rust.
        #[cfg(test)]
        const COMPILED: &[&str] = &[$($path),*];
    };
}

pages! {
    readme = "README.md",
    futures = "docs/async.md",
    findings = "docs/findings.md",
    frameworks = "docs/gpu-frameworks.md",
    gpu = "docs/gpu.md",
    leak = "docs/leak.md",
    manage = "docs/manage.md",
    models = "docs/models.md",
    production = "docs/production.md",
    rss = "docs/rss.md",
    scopes = "docs/scopes.md",
    testing = "docs/testing.md",
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::path::Path;

    const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../..");

    /// The path of each page, and its text.
    fn pages() -> Vec<(String, String)> {
        let entries = fs::read_dir(Path::new(ROOT).join("docs")).unwrap();
        let paths = entries.map(|it| format!("docs/{}", it.unwrap().file_name().display()));
        let paths = paths
            .filter(|it| it.ends_with(".md"))
            .chain(["README.md".into()]);
        paths
            .map(|path| {
                (
                    path.clone(),
                    fs::read_to_string(Path::new(ROOT).join(path)).unwrap(),
                )
            })
            .collect()
    }

    #[test]
    fn every_snippet_is_compiled_but_the_recipes_for_frameworks() {
        for (path, text) in pages() {
            assert_eq!(
                text.contains("```rust"),
                super::COMPILED.contains(&&*path),
                "{path}"
            );
            assert_eq!(
                text.contains(",ignore"),
                ["docs/gpu-frameworks.md", "docs/models.md"].contains(&&*path),
                "{path}"
            );
        }
    }

    #[test]
    fn every_link_leads_to_a_file_and_a_heading() {
        let anchor = |line: &str| {
            let words = line
                .strip_prefix('#')?
                .trim_start_matches('#')
                .trim()
                .to_lowercase();
            Some(
                words
                    .replace(' ', "-")
                    .replace(|it: char| !it.is_alphanumeric() && it != '-', ""),
            )
        };
        for (path, text) in pages() {
            let page = Path::new(ROOT).join(&path);
            for link in text
                .split("](")
                .skip(1)
                .map(|rest| rest.split(')').next().unwrap())
                .filter(|link| !link.starts_with("https://"))
            {
                let (file, heading) = link.split_once('#').unwrap_or((link, ""));
                let target = if file.is_empty() {
                    page.clone()
                } else {
                    page.parent().unwrap().join(file)
                };
                let mut headings = fs::read_to_string(&target)
                    .unwrap_or_default()
                    .lines()
                    .filter_map(anchor)
                    .collect::<Vec<_>>();
                headings.push(String::new());
                assert!(
                    target.exists() && headings.iter().any(|it| it == heading),
                    "{path}: {link}"
                );
            }
        }
    }
}
