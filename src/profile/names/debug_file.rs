//! A module's symbols and DWARF, wherever they are kept.
//!
//! `addr2line`'s own loader gives a function's linkage name alone. The type arguments are in its
//! `DW_AT_name`, which takes access to the units.

use std::borrow::Cow;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use addr2line::{Context, LookupContinuation, LookupResult, SplitDwarfLoad, gimli};
use gimli::{Dwarf, DwarfPackage, EndianSlice, RunTimeEndian, SectionId};
use memmap2::Mmap;
use object::{Object, ObjectSection, ObjectSymbol, SymbolKind};
use typed_arena::Arena;

pub(super) type Reader<'a> = EndianSlice<'a, RunTimeEndian>;

/// Where distributions put debug files.
const DEBUG_ROOT: &str = "/usr/lib/debug";
/// Their frames are hidden or have exported names, and unpacking their debug files would slow the
/// end of every program.
const C_LIBRARY: [&str; 3] = ["libc.so", "libc-2", "ld-linux"];

/// Owns what the open files point into.
#[derive(Default)]
pub(super) struct Storage {
    maps: Arena<Mmap>,
    unpacked: Arena<Vec<u8>>,
}

impl Storage {
    fn map(&self, path: &Path) -> Option<&[u8]> {
        // Opening a pipe would block.
        let file = path.is_file().then(|| File::open(path).ok())??;
        // SAFETY: it is only read. Linkers replace a file and do not write into it, and the system
        // refuses writes to a running executable.
        Some(self.maps.alloc(unsafe { Mmap::map(&file) }.ok()?))
    }

    pub(super) fn object(&self, path: &Path) -> Option<object::File<'_>> {
        object::File::parse(self.map(path)?).ok()
    }

    /// A section that is absent or cannot be unpacked is empty.
    fn section<'a>(&'a self, file: &object::File<'a>, name: Option<&str>) -> Reader<'a> {
        let data = name.and_then(|name| file.section_by_name(name)?.uncompressed_data().ok());
        let bytes = match data.unwrap_or_default() {
            Cow::Borrowed(bytes) => bytes,
            Cow::Owned(bytes) => self.unpacked.alloc(bytes),
        };
        match file.is_little_endian() {
            true => Reader::new(bytes, RunTimeEndian::Little),
            false => Reader::new(bytes, RunTimeEndian::Big),
        }
    }

    fn dwarf<'a>(
        &'a self,
        file: &object::File<'a>,
        name: fn(SectionId) -> Option<&'static str>,
    ) -> Option<Dwarf<Reader<'a>>> {
        Dwarf::load(|id| Ok::<_, ()>(self.section(file, name(id)))).ok()
    }

    /// The file that a stripped module's debug info was moved to, by build id or `.gnu_debuglink`.
    fn separate(&self, file: &object::File<'_>, path: &Path) -> Option<object::File<'_>> {
        let name = path.file_name()?.to_string_lossy();
        if C_LIBRARY.iter().any(|start| name.starts_with(start)) {
            return None;
        }
        let id = build_id(file);
        let by_id = id.split_first().and_then(|(first, rest)| {
            self.object(format!("{DEBUG_ROOT}/.build-id/{first:02x}/{}.debug", hex(rest)).as_ref())
        });
        by_id.filter(|found| build_id(found) == id).or_else(|| {
            let (link, checksum) = file.gnu_debuglink().ok()??;
            let path = path.canonicalize().ok()?;
            let folder = path.parent()?;
            let in_root = Path::new(DEBUG_ROOT).join(folder.strip_prefix("/").unwrap_or(folder));
            [folder.to_owned(), folder.join(".debug"), in_root]
                .iter()
                .find_map(|folder| {
                    let linked = folder.join(path_of(link));
                    let bytes = self.map(&linked).filter(|_| linked != path)?;
                    let found = object::File::parse(bytes).ok()?;
                    let is_its = build_id(&found) == id
                        && (!id.is_empty() || crc32fast::hash(bytes) == checksum);
                    is_its.then_some(found)
                })
        })
    }
}

/// Empty if the file has none.
pub(super) fn build_id<'a>(file: &object::File<'a>) -> &'a [u8] {
    file.build_id().ok().flatten().unwrap_or_default()
}

pub(super) fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// A path that need not be text.
fn path_of(bytes: &[u8]) -> PathBuf {
    #[cfg(unix)]
    return <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes).into();
    #[cfg(not(unix))]
    return String::from_utf8_lossy(bytes).into_owned().into();
}

/// A function or a variable in the symbol table.
#[derive(Clone, Copy)]
pub(super) struct Entry<'a> {
    pub address: u64,
    size: u64,
    pub name: &'a str,
}

/// The symbols of one kind, by address.
pub(super) struct SymbolTable<'a>(pub Vec<Entry<'a>>);

impl<'a> SymbolTable<'a> {
    fn new(file: &object::File<'a>, kind: SymbolKind) -> Self {
        let symbols = match file.symbols().next() {
            Some(_) => file.symbols(),
            None => file.dynamic_symbols(),
        };
        let symbols = symbols.filter(|it| it.kind() == kind && !it.is_undefined() && it.size() > 0);
        let entry = |it: object::Symbol<'a, '_>| {
            let (address, size, name) = (it.address(), it.size(), it.name().ok()?);
            Some(Entry {
                address,
                size,
                name,
            })
        };
        let mut entries: Vec<_> = symbols.filter_map(entry).collect();
        // Of aliases such as `__strdup` and `strdup`, the shortest is the one that people know.
        entries.sort_unstable_by_key(|it| (it.address, it.name.len(), it.name));
        Self(entries)
    }

    /// Every name of what is at an address. Sizes count, so that a function whose symbol was
    /// stripped gets no neighbour's name.
    pub(super) fn at(&self, address: u64) -> impl Iterator<Item = &'a str> {
        let before = &self.0[..self.0.partition_point(|it| it.address <= address)];
        let start = before.last().map_or(0, |it| it.address);
        let aliases = &before[before.partition_point(|it| it.address < start)..];
        aliases
            .iter()
            .filter(move |it| address - it.address < it.size)
            .map(|it| it.name)
    }
}

pub(super) struct DebugFile<'a> {
    storage: &'a Storage,
    /// The file that has the symbol table.
    file: object::File<'a>,
    pub functions: SymbolTable<'a>,
    pub dwarf: Arc<Dwarf<Reader<'a>>>,
    /// Absent if the DWARF is damaged.
    pub context: Option<Context<Reader<'a>>>,
    package: Option<DwarfPackage<Reader<'a>>>,
}

impl<'a> DebugFile<'a> {
    /// `file` is what is at `path`.
    pub(super) fn new(storage: &'a Storage, file: object::File<'a>, path: &Path) -> Option<Self> {
        let file = storage.separate(&file, path).unwrap_or(file);
        let mut dwarf = storage.dwarf(&file, |id| Some(id.name()))?;
        // Distributions move what several debug files share into one more.
        if let Ok(Some((link, id))) = file.gnu_debugaltlink()
            && let Some(shared) = storage
                .object(&path_of(link))
                .filter(|it| build_id(it) == id)
        {
            dwarf.set_sup(storage.dwarf(&shared, |id| Some(id.name()))?);
        }
        dwarf.populate_abbreviations_cache(gimli::AbbreviationsCacheStrategy::Duplicates);
        let dwarf = Arc::new(dwarf);
        let package = storage
            .object(&path.with_added_extension("dwp"))
            .and_then(|file| {
                let section =
                    |id: SectionId| Ok::<_, gimli::Error>(storage.section(&file, id.dwo_name()));
                DwarfPackage::load(section, storage.section(&file, None)).ok()
            });
        Some(Self {
            functions: SymbolTable::new(&file, SymbolKind::Text),
            context: Context::from_arc_dwarf(dwarf.clone()).ok(),
            storage,
            file,
            dwarf,
            package,
        })
    }

    pub(super) fn variables(&self, kind: SymbolKind) -> SymbolTable<'a> {
        SymbolTable::new(&self.file, kind)
    }

    /// Finishes a lookup, giving it the split units that it asks for.
    pub(super) fn finish<L: LookupContinuation<Buf = Reader<'a>>>(
        &self,
        mut lookup: LookupResult<L>,
    ) -> L::Output {
        loop {
            lookup = match lookup {
                LookupResult::Output(output) => return output,
                LookupResult::Load { load, continuation } => {
                    continuation.resume(self.split_unit(&load).map(Arc::new))
                }
            };
        }
    }

    fn split_unit(&self, load: &SplitDwarfLoad<Reader<'a>>) -> Option<Dwarf<Reader<'a>>> {
        let packed = self
            .package
            .as_ref()
            .and_then(|it| it.find_cu(load.dwo_id, &load.parent).ok()?);
        packed.or_else(|| {
            let folder = path_of(load.comp_dir.map_or(&[], |it| it.slice()));
            let file = self
                .storage
                .object(&folder.join(path_of(load.path?.slice())))?;
            let mut dwarf = self.storage.dwarf(&file, SectionId::dwo_name)?;
            let id = dwarf.unit(dwarf.units().next().ok()??).ok()?.dwo_id;
            dwarf.make_dwo(&load.parent);
            (id == Some(load.dwo_id)).then_some(dwarf)
        })
    }
}
