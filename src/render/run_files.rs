//! The pictures in a run's folder.

pub(crate) fn write(_profile: &crate::Profile, _folder: &std::path::Path) -> std::io::Result<()> {
    Ok(())
}
