//! Leaves `Cargo.lock` as it was found, even where cargo has to make or update it to build.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::arguments::Arguments;
use crate::cargo::{self, Workspace};
use crate::{files, say};

/// Puts the file back when dropped.
pub struct LockFile {
    path: PathBuf,
    /// Its contents and time, if there was one.
    found: Option<(Vec<u8>, SystemTime)>,
    /// What cargo made of it.
    resolved: Option<Vec<u8>>,
}

impl LockFile {
    /// Brings the file up to date now, so that a later change is known to be someone else's.
    pub fn borrow(arguments: &Arguments, workspace: &Workspace) -> io::Result<Option<Self>> {
        let update = |options: &[&str]| {
            let mut update = cargo::command("update");
            update.arg("--workspace").args(options);
            let general = ["--config", "--manifest-path", "-Z"];
            cargo::output(update.args(arguments.among(&general)), "").is_ok()
        };
        let is_fixed = arguments.has("--locked") || arguments.has("--frozen");
        if is_fixed || update(&["--locked", "--offline"]) {
            return Ok(None);
        }
        let path = workspace.root.join("Cargo.lock");
        let found = match fs::read(&path) {
            Ok(contents) => Some((contents, fs::metadata(&path)?.modified()?)),
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            Err(error) => return Err(files::cannot("read", &path)(error)),
        };
        // Without a lock file, each run could otherwise choose other versions and start over.
        let kept = workspace.target_dir.join("Cargo.lock");
        if found.is_none() {
            let _ = fs::copy(&kept, &path);
        }
        // If this fails, so will the build, which says why.
        let offline = arguments.has("--offline").then_some("--offline");
        let _ = update(&["--locked", "--offline"]) || update(offline.as_slice());
        let resolved = fs::read(&path).ok();
        if let Some(resolved) = &resolved {
            let _ = files::write(&kept, resolved);
            // A build script that names no inputs would take the new file for a change.
            let _ = fs::metadata(&kept).and_then(|kept| set_time(&path, kept.modified()?));
        }
        Ok(Some(Self {
            path,
            found,
            resolved,
        }))
    }
}

impl Drop for LockFile {
    fn drop(&mut self) {
        let path = &self.path;
        if self.resolved.is_none() || fs::read(path).ok() != self.resolved {
            return;
        }
        let restored = match &self.found {
            Some((contents, time)) => {
                files::write(path, contents).map(|()| _ = set_time(path, *time))
            }
            None => fs::remove_file(path).map_err(files::cannot("remove", path)),
        };
        if let Err(error) = restored {
            say(&format!("memprof: the lock file stays changed: {error}"));
        }
    }
}

fn set_time(path: &Path, time: SystemTime) -> io::Result<()> {
    File::options().write(true).open(path)?.set_modified(time)
}
