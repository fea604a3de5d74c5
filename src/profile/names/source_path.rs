//! Tells from a source file's path whether it is std's, a dependency's or the workspace's.

use super::Origin;

#[derive(Debug, PartialEq)]
pub(super) struct SourcePath<'a> {
    /// From the workspace's root, or from the folder of the package.
    pub short: &'a str,
    pub origin: Origin,
}

/// Without a known workspace, every file outside std and cargo's downloads is the user's own.
pub(super) fn classify<'a>(path: &'a str, workspace: Option<&str>) -> SourcePath<'a> {
    let inside = workspace.and_then(|root| path.strip_prefix(root)?.strip_prefix('/'));
    let rest = inside.map_or(path, |inside| &path[path.len() - inside.len() - 1..]);
    let after = |marker: &str| rest.split_once(marker).map(|(_, after)| after);
    let past_folder = |text: &'a str| Some(text.split_once('/')?.1);

    // rustup has `/rustc/HASH/library/`, and each distribution a folder of its own.
    let std = (after("/rustc/").and_then(past_folder))
        .and_then(|it| it.strip_prefix("library/"))
        .or_else(|| {
            after("/library/")
                .or(rest.strip_prefix("library/"))
                .filter(|it| inside.is_none() && is_std_source(it))
        })
        .or_else(|| after("/rustlib/src/rust/library/"))
        .or_else(|| rest.strip_prefix("/rust/deps/"));
    let downloaded = (after("/registry/src/").and_then(past_folder))
        .or_else(|| after("/git/checkouts/"))
        .or_else(|| after("/vendor/"))
        .or_else(|| from_release(rest).filter(|_| inside.is_none()));
    let (short, origin) = match (std, downloaded, inside) {
        (Some(short), ..) => (short, Origin::Std),
        (_, Some(short), _) => (short, Origin::Dependency),
        // Code that a build script generated may be anyone's.
        (.., Some(short)) if short.starts_with("target/") => (short, Origin::Dependency),
        (.., Some(short)) => (short, Origin::Own),
        _ if workspace.is_some() => (path, Origin::Dependency),
        _ => (path, Origin::Own),
    };
    SourcePath { short, origin }
}

fn is_std_source(path: &str) -> bool {
    let folders = [
        "std/src/",
        "core/src/",
        "alloc/src/",
        "test/src/",
        "panic_unwind/src/",
        "stdarch/",
    ];
    folders.iter().any(|folder| path.starts_with(folder))
}

/// The path from a folder such as `serde-1.0.3` on. That name is all that a remapped path keeps.
fn from_release(path: &str) -> Option<&str> {
    let package = &path[..path.rfind("/src/")?];
    let start = package.rfind('/').map_or(0, |at| at + 1);
    let is_version = |text: &str| {
        text.splitn(3, '.')
            .filter(|it| it.starts_with(|it: char| it.is_ascii_digit()))
            .count()
            == 3
    };
    let mut endings = package[start..]
        .match_indices('-')
        .map(|(at, _)| &package[start + at + 1..]);
    endings.any(is_version).then(|| &path[start..])
}

/// Splits a short path into the folder of its crate's root and the rest.
pub(super) fn split_at_crate(short: &str) -> (&str, &str) {
    let is_source_folder = |&at: &usize| at == 0 || short[..at].ends_with('/');
    let starts = short.match_indices("src/").map(|(at, _)| at);
    let end = match starts.filter(is_source_folder).last() {
        Some(at) if short[at..].starts_with("src/bin/") => at + "src/bin/".len(),
        Some(at) => at + "src/".len(),
        None => short.rfind('/').map_or(0, |at| at + 1),
    };
    short.split_at(end)
}

/// The crate that a folder such as `serde-json-1.0.3/src/` is likely to hold.
pub(super) fn package(crate_folder: &str) -> Option<String> {
    let folder = super::file_name(crate_folder.strip_suffix("/src/")?);
    let is_version = |&at: &usize| {
        let major = folder[at + 1..].split_once('.').map(|(major, _)| major);
        major.is_some_and(|major| major.parse::<u64>().is_ok())
    };
    let version = folder.match_indices('-').map(|(at, _)| at).find(is_version);
    Some(folder[..version.unwrap_or(folder.len())].replace('-', "_"))
}

/// The modules that a file such as `vec/mod.rs` stands for.
pub(super) fn modules(in_crate: &str) -> impl Iterator<Item = &str> {
    let parts = in_crate.trim_end_matches(".rs").split('/');
    parts.filter(|part| !matches!(*part, "mod" | "lib" | "main" | ".." | "."))
}

/// The crate and the modules that a short path suggests.
pub(in crate::profile) fn crate_and_modules(
    short: &str,
) -> Option<(String, impl Iterator<Item = &str>)> {
    let (folder, in_crate) = split_at_crate(short);
    Some((package(folder)?, modules(in_crate)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_tell_whose_code_it_is() {
        let cases = [
            (
                "/rustc/0a1b/library/alloc/src/vec/mod.rs",
                "alloc/src/vec/mod.rs",
                Origin::Std,
            ),
            (
                "/c/registry/src/host-1/syn-2.0.1/src/lib.rs",
                "syn-2.0.1/src/lib.rs",
                Origin::Dependency,
            ),
            (
                "/ws/vendor/syn/src/lib.rs",
                "syn/src/lib.rs",
                Origin::Dependency,
            ),
            (
                "/usr/src/rustc-1.85.0/library/std/src/rt.rs",
                "std/src/rt.rs",
                Origin::Std,
            ),
            (
                "/builddir/rustc-1.90.0-src/library/core/src/cell.rs",
                "core/src/cell.rs",
                Origin::Std,
            ),
            (
                "/cargo/registry/25cd/syn-2.0.1/src/lib.rs",
                "syn-2.0.1/src/lib.rs",
                Origin::Dependency,
            ),
            (
                "syn-2.0.1/src/lib.rs",
                "syn-2.0.1/src/lib.rs",
                Origin::Dependency,
            ),
            (
                "/ws/library/core/src/lib.rs",
                "library/core/src/lib.rs",
                Origin::Own,
            ),
            ("/ws/core/src/lib.rs", "core/src/lib.rs", Origin::Own),
            ("/ws2/src/lib.rs", "/ws2/src/lib.rs", Origin::Dependency),
        ];
        for (path, short, origin) in cases {
            assert_eq!(classify(path, Some("/ws")), SourcePath { short, origin });
        }
        let installed = "/c/registry/src/host-1/tool-1.0.0";
        let main = format!("{installed}/src/main.rs");
        assert_eq!(classify(&main, Some(installed)).origin, Origin::Own);
        assert_eq!(package("utf-8-0.7.6/src/").unwrap(), "utf_8");
        assert_eq!(
            split_at_crate("alloc/src/vec/mod.rs"),
            ("alloc/src/", "vec/mod.rs")
        );
    }
}
