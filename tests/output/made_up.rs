//! Builds profiles from text, and stores them as `docs/file-format.md` describes. Of
//! memprof's own writer it uses only the schema of the runtime's types.

use std::collections::{BTreeMap, HashMap};
use std::io::Write;
use std::path::Path;

use memprof::{Profile, View};
use memprof_runtime::raw::*;

/// Function, file, line and origin.
type Symbol = (String, Option<String>, Option<u32>, &'static str);

#[derive(Clone)]
pub struct MadeUp {
    pub recording: Snapshot,
    /// One for each frame. Without any, the profile is stored without names.
    pub symbols: Vec<Symbol>,
    pub own_crates: Vec<String>,
    frames: HashMap<String, FrameId>,
    stacks: HashMap<(StackId, FrameId), StackId>,
}

impl MadeUp {
    pub fn new() -> Self {
        let recording = Snapshot {
            taken_ns: 2_000_000_000,
            domains: vec![Domain {
                name: "host".into(),
                ..Domain::default()
            }],
            stacks: vec![StackNode::default(); 2],
            threads: vec!["main".into()],
            scope_paths: vec![ScopePath::default()],
            ..Snapshot::default()
        };
        Self {
            recording,
            symbols: Vec::new(),
            own_crates: Vec::new(),
            frames: HashMap::new(),
            stacks: HashMap::new(),
        }
    }

    /// Outermost first. `app::` is the user's own, and `name@12` is at line 12 of `src/main.rs`.
    pub fn stack(&mut self, root: StackId, names: &[impl AsRef<str>]) -> StackId {
        names.iter().fold(root, |parent, name| {
            let frame = self.frame(name.as_ref());
            let stacks = &mut self.recording.stacks;
            *self.stacks.entry((parent, frame)).or_insert_with(|| {
                stacks.push(StackNode { parent, frame });
                StackId(stacks.len() as u32 - 1)
            })
        })
    }

    fn frame(&mut self, name: &str) -> FrameId {
        *self.frames.entry(name.into()).or_insert_with(|| {
            let (function, line) = name
                .split_once('@')
                .map_or((name, None), |(it, line)| (it, line.parse().ok()));
            let origin = match function.trim_start_matches('<').split_once("::") {
                Some(("app", _)) => "own",
                Some(("std" | "core" | "alloc" | "test", _)) => "std",
                Some(_) => "dependency",
                None => "native",
            };
            self.symbols.push((
                function.into(),
                line.map(|_| "src/main.rs".into()),
                line,
                origin,
            ));
            self.recording.frames.push(Frame::default());
            FrameId(self.symbols.len() as u32 - 1)
        })
    }

    /// One block of the host that is live, as it was at the peak.
    pub fn held(&mut self, names: &[impl AsRef<str>], bytes: u64) -> &mut Site {
        let stack = self.stack(StackId::ROOT, names);
        self.block(
            Place {
                stack,
                ..Place::default()
            },
            bytes,
        )
    }

    pub fn block(&mut self, place: Place, bytes: u64) -> &mut Site {
        let Snapshot {
            domains,
            tallies,
            sites,
            ..
        } = &mut self.recording;
        let domain = &mut domains[place.domain.index()];
        domain.allocations += 1;
        for total in [
            &mut domain.allocated_bytes,
            &mut domain.live_bytes,
            &mut domain.peak_bytes,
        ] {
            *total += bytes;
        }
        if place.domain == DomainId::HOST {
            tallies.push(Tally {
                path: place.path,
                thread: place.thread,
                allocations: 1,
                allocated_bytes: bytes,
            });
        }
        sites.push(Site {
            place,
            allocations: 1,
            allocated_bytes: bytes,
            live_bytes: bytes,
            bytes_at_peak: bytes,
            sizes: vec![(bytes, 1)],
            ..Site::default()
        });
        sites.last_mut().unwrap()
    }

    pub fn domain(&mut self, name: &str) -> DomainId {
        self.recording.domains.push(Domain {
            name: name.into(),
            ..Domain::default()
        });
        DomainId(self.recording.domains.len() as u32 - 1)
    }

    /// Enters a scope once.
    pub fn scope(&mut self, parent: ScopePathId, name: &str) -> ScopePathId {
        let Snapshot {
            scopes,
            scope_paths,
            ..
        } = &mut self.recording;
        let at = scopes
            .iter()
            .position(|scope| scope.name == name)
            .unwrap_or_else(|| {
                scopes.push(Scope {
                    name: name.into(),
                    ..Scope::default()
                });
                scopes.len() - 1
            });
        scopes[at].calls += 1;
        scope_paths.push(ScopePath {
            parent,
            scope: ScopeId(at as u32),
        });
        ScopePathId(scope_paths.len() as u32 - 1)
    }

    /// The MessagePack inside the file.
    pub fn contents(&self) -> Vec<u8> {
        let process = ("app", 7, 0, "0.1.0", "Exit", &self.own_crates);
        let frames: Vec<_> = (0..self.symbols.len()).map(|at| [at]).collect();
        let modules = vec!["Read"; self.recording.modules.len()];
        let names = (!self.symbols.is_empty()).then_some((&self.symbols, frames, modules));
        let no_gpus = (Vec::<()>::new(),);
        rmp_serde::to_vec(&(crate::schema::Out(&self.recording), process, no_gpus, names)).unwrap()
    }

    pub fn bytes(&self) -> Vec<u8> {
        pack(&self.contents())
    }

    pub fn save(&self, path: &Path) {
        std::fs::write(path, self.bytes()).unwrap();
    }

    pub fn profile(&self) -> Profile {
        open(&self.bytes()).unwrap()
    }
}

pub fn pack(contents: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::DeflateEncoder::new(Vec::new(), flate2::Compression::none());
    encoder.write_all(contents).unwrap();
    let packed = encoder.finish().unwrap();
    let [packed_length, length] = [&packed[..], contents].map(|it| (it.len() as u64).to_le_bytes());
    let header = [
        &b"MEMPROF\0"[..],
        &1_u32.to_le_bytes(),
        &packed_length,
        &length,
    ]
    .concat();
    let checksum = crc32fast::hash(&[&header[..], &packed].concat());
    [&header[..], &checksum.to_le_bytes(), &packed].concat()
}

pub fn open(bytes: &[u8]) -> Result<Profile, memprof::Error> {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(bytes).unwrap();
    Profile::open(file.path())
}

pub fn folded(profile: &Profile, view: View) -> BTreeMap<String, u64> {
    let mut text = Vec::new();
    profile.write_folded(&view, &mut text).unwrap();
    let mut lines = BTreeMap::new();
    for line in String::from_utf8(text).unwrap().lines() {
        let (stack, weight) = line.rsplit_once(' ').unwrap();
        assert_eq!(
            lines.insert(stack.into(), weight.parse().unwrap()),
            None,
            "{stack} is there twice"
        );
    }
    lines
}

pub fn lines<const N: usize>(lines: [(&str, u64); N]) -> BTreeMap<String, u64> {
    lines
        .into_iter()
        .map(|(stack, weight)| (stack.into(), weight))
        .collect()
}

pub fn json(profile: &Profile) -> serde_json::Value {
    serde_json::from_str(&profile.report_json().unwrap()).unwrap()
}
