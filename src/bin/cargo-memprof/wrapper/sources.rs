//! Searches a crate's text. A false match is harmless: the crate only gets a facade that it could
//! have done without.

use std::fs;
use std::path::Path;

/// Whether the word is in the file, outside line comments.
pub fn file_mentions(file: &Path, word: &str) -> bool {
    let is_code = |line: &str| line.contains(word) && !line.trim_start().starts_with("//");
    fs::read_to_string(file).is_ok_and(|text| text.contains(word) && text.lines().any(is_code))
}

/// Whether it is in any Rust file under the folder. Other packages and build folders are skipped.
pub fn folder_mentions(folder: &Path, word: &str) -> bool {
    let mut entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.any(|entry| {
        let path = entry.path();
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            let is_foreign = ["Cargo.toml", "CACHEDIR.TAG"].map(|it| path.join(it).exists());
            !is_foreign.contains(&true) && folder_mentions(&path, word)
        } else {
            path.extension().is_some_and(|it| it == "rs") && file_mentions(&path, word)
        }
    })
}
