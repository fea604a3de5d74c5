//! Which parts of which files this process runs code from.

use memprof_runtime::raw::Module;

struct Mapping {
    start: u64,
    #[cfg(feature = "http")]
    end: u64,
    #[cfg(feature = "http")]
    file_offset: u64,
    path: String,
}

/// In order of address. Empty where the system does not say.
fn all() -> Vec<Mapping> {
    let maps = std::fs::read("/proc/self/maps").unwrap_or_default();
    let maps = String::from_utf8_lossy(&maps);
    maps.lines().filter_map(code).collect()
}

/// Reads `55d0c0a1b000-55d0c0b00000 r-xp 0001a000 08:01 1234   /usr/bin/app`.
fn code(line: &str) -> Option<Mapping> {
    let hex = |text| u64::from_str_radix(text, 16).ok();
    let fields: Vec<_> = line.splitn(6, ' ').collect();
    let range = fields.first()?.split_once('-')?;
    fields.get(1).filter(|access| access.contains('x'))?;
    Some(Mapping {
        start: hex(range.0)?,
        #[cfg(feature = "http")]
        end: hex(range.1)?,
        #[cfg(feature = "http")]
        file_offset: hex(fields.get(2)?)?,
        path: fields.get(5).unwrap_or(&"").trim_start().into(),
    })
}

#[cfg(feature = "http")]
pub(super) fn of_code() -> Vec<crate::render::export::addresses::Mapped> {
    let mapped = |it: Mapping| crate::render::export::addresses::Mapped {
        start: it.start,
        end: it.end,
        file_offset: it.file_offset,
    };
    all().into_iter().map(mapped).collect()
}

/// The loader keeps a library's path as it was given, and the working directory may have changed.
pub(super) fn make_paths_absolute(modules: &mut [Module]) {
    let mut mappings = None;
    for module in modules {
        let Some((_, name)) = module.path.rsplit_once('/') else {
            continue;
        };
        if module.path.starts_with('/') {
            continue;
        }
        // Another library may have taken its place. One of the same name fails by its build id.
        let is_its = |it: &&Mapping| {
            (module.start..module.end).contains(&it.start) && it.path.contains(name)
        };
        if let Some(mapping) = mappings.get_or_insert_with(all).iter().find(is_its) {
            module.path.clone_from(&mapping.path);
        }
    }
}
