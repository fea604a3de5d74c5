//! Files that several runs may want at once, with errors that name them.

use std::fs::{self, File, TryLockError};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::path::Path;

/// For `map_err`: `cannot write /a/b: Permission denied`.
pub fn cannot(action: &str, path: impl AsRef<Path>) -> impl FnOnce(io::Error) -> io::Error {
    move |error| {
        let path = path.as_ref().display();
        io::Error::new(error.kind(), format!("cannot {action} {path}: {error}"))
    }
}

/// A name that changes when `contents` does.
pub fn digest(contents: impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    contents.hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}

/// Makes the folder too. Leaves an equal file alone, since cargo goes by its time.
pub fn write(path: &Path, contents: impl AsRef<[u8]>) -> io::Result<()> {
    if fs::read(path).is_ok_and(|found| found == contents.as_ref()) {
        return Ok(());
    }
    (path.parent().map_or(Ok(()), fs::create_dir_all))
        .and_then(|()| fs::write(path, contents))
        .map_err(cannot("write", path))
}

/// Makes the folder, and keeps other runs out of it until the result is dropped.
pub fn lock(folder: &Path, before_waiting: impl FnOnce()) -> io::Result<File> {
    fs::create_dir_all(folder).map_err(cannot("make", folder))?;
    let path = folder.join(".lock");
    let file = File::create(&path).map_err(cannot("write", &path))?;
    // Like cargo, go on where the file system has no locks.
    if let Err(TryLockError::WouldBlock) = file.try_lock() {
        before_waiting();
        file.lock().map_err(cannot("lock", &path))?;
    }
    Ok(file)
}
