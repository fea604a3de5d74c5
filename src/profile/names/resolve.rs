//! Finds the file of each module and names every frame from it.

use std::path::{Path, PathBuf};

use memprof_runtime::raw::{Frame, FrameId, Module, Snapshot};
use rustc_hash::FxHashMap;

use super::debug_file::{DebugFile, Storage, build_id, hex};
use super::lookup::{self, Found, Lookup};
use super::ownership::{Function, Ownership};
use super::{Names, Origin, Reading, Symbol, SymbolId, file_name, rust_name, statics};
use crate::base::order::Order;
use crate::profile::{Error, ErrorKind, Profile, types};

/// Where the modules' files are.
#[derive(Clone, Copy)]
pub(in crate::profile) enum Files<'a> {
    /// This process is the profiled one.
    Running,
    /// Where the profile says that they were.
    Recorded,
    /// Likewise, but the module at this position is read from another file.
    Replaced(usize, &'a Path),
    /// None is read.
    #[cfg(feature = "http")]
    Skipped,
}

pub(in crate::profile) fn resolve(profile: &Profile, files: Files<'_>) -> Names {
    let recording = &profile.recording;
    let mut chains = vec![Vec::new(); recording.frames.len()];
    let mut by_module = vec![Vec::new(); recording.modules.len()];
    for (index, frame) in recording.frames.iter().enumerate() {
        match frame
            .module
            .and_then(|module| by_module.get_mut(module.index()))
        {
            Some(frames) => frames.push(index),
            // Where modules are listed, a frame outside them is generated code, which has no
            // name to find. Not asking keeps a forked child away from `backtrace`'s lock.
            None if matches!(files, Files::Running) && recording.modules.is_empty() => {
                chains[index] = lookup::in_process(frame.offset);
            }
            None => {}
        }
    }
    let (storage, addresses) = (Storage::default(), profile.static_addresses());
    let (mut modules, mut lookups, mut statics) = (Vec::new(), Vec::new(), Vec::new());
    for (position, (module, frames)) in recording.modules.iter().zip(by_module).enumerate() {
        let own = addresses.iter().filter(|it| it.module.index() == position);
        let own: Vec<_> = own.copied().collect();
        let opened = match frames.is_empty() && own.is_empty() {
            true => Err(Reading::Unused),
            false => open(&storage, position, module, files),
        };
        modules.push(match &opened {
            Ok((lookup, reading)) => {
                statics.extend(statics::name_all(&lookup.file, &own));
                for &index in &frames {
                    chains[index] = lookup.functions(recording.frames[index].offset);
                }
                let named = frames.iter().any(|&index| !chains[index].is_empty());
                if named || frames.is_empty() {
                    *reading
                } else {
                    Reading::Stripped
                }
            }
            Err(_) if frames.is_empty() => Reading::Unused,
            Err(reading) => *reading,
        });
        lookups.push(opened.ok().map(|(lookup, _)| lookup));
    }
    let frames = &recording.frames;
    Names {
        modules,
        statics,
        ..name_frames(profile, chains, &Binaries { frames, lookups })
    }
}

/// The open file of each module.
struct Binaries<'a> {
    frames: &'a [Frame],
    lookups: Vec<Option<Lookup<'a>>>,
}

impl<'a> Binaries<'a> {
    fn of(&self, frame: FrameId) -> Option<(&Lookup<'a>, u64)> {
        let Frame { module, offset } = *self.frames.get(frame.index())?;
        Some((self.lookups.get(module?.index())?.as_ref()?, offset))
    }
}

impl types::Evidence for Binaries<'_> {
    fn may_be_optimised(&self, frame: FrameId) -> bool {
        self.of(frame)
            .is_none_or(|(lookup, offset)| lookup.may_be_optimised(offset.saturating_sub(1)))
    }

    fn has_aliases(&self, frame: FrameId) -> bool {
        self.of(frame)
            .is_some_and(|(lookup, offset)| lookup.has_aliases(offset))
    }

    fn inlines(&self, frame: FrameId, test: &dyn Fn(&str) -> bool) -> bool {
        self.of(frame)
            .is_some_and(|(lookup, offset)| lookup.inlined_around(offset).into_iter().any(test))
    }
}

/// Names the frames of the module that `binary` is a build of. The others keep `earlier` names.
pub(in crate::profile) fn with_binary(
    profile: &Profile,
    binary: &Path,
    earlier: Option<&Names>,
) -> Result<Names, Error> {
    let wrong = |why: String| Error::new(ErrorKind::WrongBinary, why);
    binary.metadata().map_err(Error::reading)?;
    let (recording, storage) = (&profile.recording, Storage::default());
    let file = storage.object(binary);
    let id = build_id(&file.ok_or_else(|| wrong("not an executable or a library".into()))?);
    let is_twin = |module: &Module| !id.is_empty() && module.build_id == id;
    let Some(position) = recording.modules.iter().position(is_twin) else {
        let wanted = recording
            .modules
            .first()
            .map_or(&[][..], |module| &module.build_id);
        let remedy = match wanted.is_empty() {
            true => "; link it with one: RUSTFLAGS=\"-C link-arg=-Wl,--build-id\"",
            false => "",
        };
        let (has, wanted) = (describe_id(id), describe_id(wanted));
        return Err(wrong(format!(
            "it has {has}, but the profiled program has {wanted}{remedy}"
        )));
    };
    let mut names = resolve(profile, Files::Replaced(position, binary));
    if !matches!(names.modules[position], Reading::Read | Reading::Unused) {
        return Err(wrong(
            "it has no symbols; give the build from before stripping".into(),
        ));
    }
    if let Some(earlier) = earlier {
        keep_earlier(&mut names, earlier, recording, position);
    }
    Ok(names)
}

fn keep_earlier(names: &mut Names, earlier: &Names, recording: &Snapshot, except: usize) {
    let mut symbols = Interner::default();
    for (index, frame) in recording.frames.iter().enumerate() {
        let is_new = frame.module.is_some_and(|module| module.index() == except);
        let from = if is_new { &*names } else { earlier };
        let chain = from.frames[index]
            .iter()
            .map(|id| from.symbols[id.index()].clone());
        names.frames[index] = chain.map(|symbol| symbols.id(symbol)).collect();
    }
    let reading = names.modules[except];
    names.modules.clone_from(&earlier.modules);
    names.modules[except] = reading;
    names.symbols = symbols.list;
    names.types.fill_from(&earlier.types);
    names.statics.extend_from_slice(&earlier.statics);
    names.statics.order_by_key(|(address, _)| *address);
    names.statics.dedup_by_key(|(address, _)| *address);
}

fn describe_id(id: &[u8]) -> String {
    if id.is_empty() {
        "no build id".into()
    } else {
        format!("build id {}", hex(id))
    }
}

fn open<'a>(
    storage: &'a Storage,
    position: usize,
    module: &Module,
    files: Files<'_>,
) -> Result<(Lookup<'a>, Reading), Reading> {
    // This link still leads to the running executable after a rebuild has replaced its file.
    let (recorded, running) = (&*true_path(&module.path), Path::new("/proc/self/exe"));
    let candidates = match files {
        #[cfg(feature = "http")]
        Files::Skipped => return Err(Reading::Skipped),
        Files::Replaced(replaced, path) if replaced == position => vec![path],
        Files::Running if position == 0 && module.build_id.is_empty() => vec![running, recorded],
        // Split debug info is found beside the recorded path, so that comes first.
        Files::Running if position == 0 => vec![recorded, running],
        _ => vec![recorded],
    };
    let mut failure = Reading::Missing;
    for path in candidates {
        match storage.object(path) {
            Some(file) if build_id(&file) == module.build_id => {
                let checked = !module.build_id.is_empty() || matches!(files, Files::Running);
                let reading = if checked {
                    Reading::Read
                } else {
                    Reading::Unchecked
                };
                if let Some(file) = DebugFile::new(storage, file, path) {
                    return Ok((Lookup::new(file), reading));
                }
            }
            Some(_) => failure = Reading::OtherBuild,
            None => {}
        }
    }
    Err(failure)
}

/// A profile stores a path as text. For each part that was not UTF-8, this finds the entry that
/// reads the same.
fn true_path(text: &str) -> PathBuf {
    Path::new(text).iter().fold(PathBuf::new(), |folder, part| {
        let is_lossy = part.to_string_lossy().contains(char::REPLACEMENT_CHARACTER);
        let entries = is_lossy.then(|| folder.read_dir().ok()).flatten();
        let mut names = entries
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.file_name());
        folder.join(
            names
                .find(|name| *name.to_string_lossy() == *part)
                .as_deref()
                .unwrap_or(part),
        )
    })
}

fn name_frames(profile: &Profile, mut chains: Vec<Vec<Found>>, binaries: &Binaries<'_>) -> Names {
    let recording = &profile.recording;
    // The order of the stacks puts callers before callees, which `Ownership` relies on.
    let in_stacks = recording
        .stacks
        .iter()
        .skip(2)
        .map(|node| node.frame.index());
    let mut functions = Vec::new();
    let mut positions: FxHashMap<Found, usize> = FxHashMap::default();
    let mut frames: Vec<Vec<usize>> = vec![Vec::new(); chains.len()];
    for index in in_stacks.chain(0..chains.len()) {
        for found in chains
            .get_mut(index)
            .map(std::mem::take)
            .unwrap_or_default()
        {
            frames[index].push(*positions.entry(found).or_insert_with_key(|found| {
                functions.push(Function {
                    path: rust_name::parse(&found.name),
                    found: found.clone(),
                });
                functions.len() - 1
            }));
        }
    }
    let ownership = Ownership::new(&functions, &profile.process);
    let mut symbols = Interner::default();
    let ids: Vec<_> = functions
        .iter()
        .map(|it| symbols.id(ownership.symbol(it)))
        .collect();
    let generic: Vec<_> = (functions.iter().zip(&ids))
        .map(|(Function { found, .. }, id)| {
            types::Function::new(&symbols.list[id.index()], &found.name, &found.instance)
        })
        .collect();
    let types = types::of_sites(recording, &generic, &frames, binaries);
    let frames =
        frames
            .iter()
            .zip(&recording.frames)
            .map(|(chain, frame)| match chain.is_empty() {
                true => vec![symbols.id(unnamed(recording, frame))],
                false => chain.iter().map(|&position| ids[position]).collect(),
            });
    Names {
        frames: frames.collect(),
        symbols: symbols.list,
        types,
        ..Names::default()
    }
}

fn unnamed(recording: &Snapshot, frame: &Frame) -> Symbol {
    let function = match frame
        .module
        .and_then(|module| recording.modules.get(module.index()))
    {
        Some(module) => format!("{}+{:#x}", file_name(&module.path), frame.offset),
        None => format!("{:#x}", frame.offset),
    };
    Symbol {
        function,
        file: None,
        line: None,
        origin: Origin::Native,
    }
}

#[derive(Default)]
struct Interner {
    list: Vec<Symbol>,
    ids: FxHashMap<Symbol, SymbolId>,
}

impl Interner {
    fn id(&mut self, symbol: Symbol) -> SymbolId {
        *self.ids.entry(symbol).or_insert_with_key(|symbol| {
            self.list.push(symbol.clone());
            SymbolId(self.list.len() as u32 - 1)
        })
    }
}
