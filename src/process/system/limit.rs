//! Finds the memory limit that is nearest to being reached: a cgroup's, or the machine's.

use std::path::{Path, PathBuf};

use crate::profile::system::{Limit, Load};

/// The names that one version of cgroups gives its files.
struct Version {
    limit: Limit,
    mount: &'static str,
    /// The controller in `/proc/self/cgroup`.
    controller: &'static str,
    limit_files: &'static [&'static str],
    usage_file: &'static str,
    /// The lines of `memory.stat` that count caches which the kernel can drop.
    cache: &'static [&'static str],
}

const VERSIONS: [Version; 2] = [
    Version {
        limit: Limit::CgroupV2,
        mount: "sys/fs/cgroup",
        controller: "",
        limit_files: &["memory.max", "memory.high"],
        usage_file: "memory.current",
        cache: &["active_file", "inactive_file", "slab_reclaimable"],
    },
    Version {
        limit: Limit::CgroupV1,
        mount: "sys/fs/cgroup/memory",
        controller: "memory",
        limit_files: &["memory.limit_in_bytes"],
        usage_file: "memory.usage_in_bytes",
        cache: &["total_active_file", "total_inactive_file"],
    },
];

/// Version 1 writes "no limit" as a number near 2^63.
const UNLIMITED_FROM: u64 = 1 << 62;

/// `root` is the root of the file system. With `cgroup`, that folder's limit counts if it has one.
pub(super) fn nearest(root: &Path, cgroup: Option<&Path>) -> Option<Load> {
    if let Some(folder) = cgroup {
        let given = VERSIONS.iter().find_map(|version| version.load(folder));
        return given.or_else(|| physical(root));
    }
    let membership = text(&root.join("proc/self/cgroup"));
    let cgroups = VERSIONS.iter().flat_map(|version| {
        let folders = version.folders(root, &membership).into_iter();
        folders.filter_map(|folder| version.load(&folder))
    });
    cgroups.chain(physical(root)).reduce(Load::fuller)
}

impl Version {
    /// The process's cgroup and those above it. A container may see only the last, as its own.
    fn folders(&self, root: &Path, membership: &str) -> Vec<PathBuf> {
        let own = membership.lines().find_map(|line| {
            let (controllers, path) = line.split_once(':')?.1.split_once(':')?;
            let mut controllers = controllers.split(',');
            controllers.any(|it| it == self.controller).then_some(path)
        });
        let paths = own.map(|path| Path::new(path.trim_start_matches('/')).ancestors());
        let mount = root.join(self.mount);
        paths
            .into_iter()
            .flatten()
            .map(|it| mount.join(it))
            .collect()
    }

    fn load(&self, folder: &Path) -> Option<Load> {
        let number = |file: &str| text(&folder.join(file)).trim().parse::<u64>().ok();
        let limits = self.limit_files.iter().filter_map(|file| number(file));
        let stat = text(&folder.join("memory.stat"));
        // On ECS and Fargate the limit is on a parent that the container cannot see.
        let limits = limits.chain(field(&stat, "hierarchical_memory_limit"));
        let limit_bytes = limits.filter(|it| (1..UNLIMITED_FROM).contains(it)).min()?;
        let cache = self.cache.iter().filter_map(|name| field(&stat, name));
        let used_bytes = cache.fold(number(self.usage_file)?, u64::saturating_sub);
        Some(load(self.limit, limit_bytes, used_bytes))
    }
}

fn physical(root: &Path) -> Option<Load> {
    let info = text(&root.join("proc/meminfo"));
    let total = field(&info, "MemTotal:").filter(|&total| total > 0)?;
    let used = total.saturating_sub(field(&info, "MemAvailable:")?);
    Some(load(Limit::Physical, total, used))
}

fn load(limit: Limit, limit_bytes: u64, used_bytes: u64) -> Load {
    Load {
        time_ns: 0,
        limit,
        limit_bytes,
        used_bytes,
        resident_bytes: None,
    }
}

/// The kernel gives these small files in one read.
pub(super) fn text(path: &Path) -> String {
    let mut text = [0; 8192];
    let length = memprof_runtime::os::read_file(path, &mut text);
    String::from_utf8_lossy(&text[..length.unwrap_or(0)]).into_owned()
}

/// The bytes in a line such as `inactive_file 4096` or `VmRSS:  120 kB`.
pub(super) fn field(text: &str, name: &str) -> Option<u64> {
    text.match_indices(name).find_map(|(at, _)| {
        (at == 0 || text[..at].ends_with('\n')).then_some(())?;
        let mut words = text[at..].lines().next()?.split_ascii_whitespace();
        words.next().filter(|&first| first == name)?;
        let number: u64 = words.next()?.parse().ok()?;
        number.checked_mul(if words.next() == Some("kB") { 1024 } else { 1 })
    })
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    fn nearest_among(files: &[(&str, &str)]) -> Option<(Limit, u64, u64)> {
        let root = tempfile::tempdir().unwrap();
        for (name, text) in files {
            let path = root.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        nearest(root.path(), None).map(|it| (it.limit, it.used_bytes, it.limit_bytes))
    }

    const MACHINE: (&str, &str) = ("proc/meminfo", "MemTotal: 100 kB\nMemAvailable: 90 kB\n");

    #[test]
    fn a_parents_limit_counts_and_file_cache_does_not() {
        let found = nearest_among(&[
            MACHINE,
            ("proc/self/cgroup", "0::/pod/app\n"),
            ("sys/fs/cgroup/pod/app/memory.max", "max\n"),
            ("sys/fs/cgroup/pod/app/memory.current", "500\n"),
            ("sys/fs/cgroup/pod/memory.max", "2000\n"),
            ("sys/fs/cgroup/pod/memory.high", "1000\n"),
            ("sys/fs/cgroup/pod/memory.current", "900\n"),
            (
                "sys/fs/cgroup/pod/memory.stat",
                "inactive_file 200\nactive_file 60\nslab_reclaimable 40\n",
            ),
        ]);
        assert_eq!(found, Some((Limit::CgroupV2, 600, 1000)));
    }

    #[test]
    fn a_hidden_parents_limit_counts() {
        let found = nearest_among(&[
            MACHINE,
            ("proc/self/cgroup", "4:memory:/\n"),
            (
                "sys/fs/cgroup/memory/memory.limit_in_bytes",
                "9223372036854771712\n",
            ),
            ("sys/fs/cgroup/memory/memory.usage_in_bytes", "900\n"),
            (
                "sys/fs/cgroup/memory/memory.stat",
                "hierarchical_memory_limit 1000\n",
            ),
        ]);
        assert_eq!(found, Some((Limit::CgroupV1, 900, 1000)));
    }

    #[test]
    fn a_container_sees_its_version_1_cgroup_at_the_mount() {
        let with_limit = |limit| {
            nearest_among(&[
                MACHINE,
                (
                    "proc/self/cgroup",
                    "5:cpu:/\n4:blkio,memory:/docker/1f\n0::/\n",
                ),
                ("sys/fs/cgroup/memory/memory.limit_in_bytes", limit),
                ("sys/fs/cgroup/memory/memory.usage_in_bytes", "900\n"),
                (
                    "sys/fs/cgroup/memory/memory.stat",
                    "total_inactive_file 50\n",
                ),
            ])
        };
        assert_eq!(with_limit("1000\n"), Some((Limit::CgroupV1, 850, 1000)));
        for none in ["9223372036854771712\n", "0", "", "lots"] {
            assert_eq!(with_limit(none), Some((Limit::Physical, 10_240, 102_400)));
        }
        assert_eq!(nearest_among(&[]), None);
    }
}
