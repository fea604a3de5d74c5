//! The type of each site's blocks, read from the generic functions on its stack.
//!
//! Debug info names each instance of a generic function with its type arguments, such as
//! `push<app::Order, Global>`. A stack is read from the allocator outward, in three steps:
//!
//! 1. `containers`: std's frames say what the block is.
//! 2. `libraries`: a channel, a task or a library's container gives its own name to its parts.
//! 3. `twins`: the type is ambiguous if it rests on a function that may stand for several.

mod containers;
mod libraries;
mod spelling;
mod stack;
mod twins;

use std::cell::Cell;
use std::fmt;

use memprof_runtime::raw::{DomainId, FrameId, SiteId, Snapshot, StackId};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::Profile;
use super::names::{Origin, Symbol};
pub(super) use stack::Function;
use stack::{Cursor, Stacks};
pub(super) use twins::Evidence;

/// The type of a site's blocks, when they were made.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct BlockType {
    /// As the user would write it: `Vec<app::Order>`, or `future of app::handle`.
    pub name: String,
    /// Whether the compiler may have merged the code with that of another type of the same layout.
    pub ambiguous: bool,
    pub shape: Shape,
    /// Of a task or a future: the async function, or the function that has the async block.
    pub future_of: Option<String>,
}

/// The name, with a mark if it is ambiguous.
impl fmt::Display for BlockType {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mark = if self.ambiguous { " (ambiguous)" } else { "" };
        write!(formatter, "{}{mark}", self.name)
    }
}

/// What one block is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Shape {
    /// The buffer of a `Vec` or a `BinaryHeap`, or of a library's container that has one.
    Vec,
    /// The buffer of a `String`, an `OsString` or a `PathBuf`.
    String,
    VecDeque,
    HashTable,
    BTreeNode,
    ListNode,
    Box,
    /// An `Rc` or an `Arc`, with its counts.
    Shared,
    /// What the ends of a channel share.
    Channel,
    /// Room for a channel's messages.
    ChannelBlock,
    /// What an executor keeps of a spawned future. The future is in it, or in a box of its own.
    Task,
    /// A boxed future.
    Future,
    /// Memory that a type takes from the allocator by itself.
    Other,
}

/// The types of a profile's sites.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Types {
    pub list: Vec<BlockType>,
    /// For each site, a position in `list`. Empty in a profile from before types were stored.
    pub sites: Vec<Option<u32>>,
}

impl Types {
    pub(crate) fn of(&self, site: SiteId) -> Option<&BlockType> {
        self.list.get((*self.sites.get(site.index())?)? as usize)
    }

    /// Gives the sites that have no type here the one that they have in `other`.
    pub(super) fn fill_from(&mut self, other: &Self) {
        let first = self.list.len() as u32;
        self.list.extend_from_slice(&other.list);
        for (own, other) in self.sites.iter_mut().zip(&other.sites) {
            *own = own.or(other.and_then(|position| position.checked_add(first)));
        }
    }
}

impl Profile {
    /// Only the host's sites have types, and only where their code has debug info.
    pub(crate) fn site_type(&self, site: SiteId) -> Option<&BlockType> {
        self.names().types.of(site)
    }

    /// Why the host's sites have no types, and what to do about it.
    pub(crate) fn why_no_types(&self) -> Option<&'static str> {
        let (names, mut sites) = (self.names(), self.recording.sites.iter());
        let has_lines = |it: &Symbol| it.origin == Origin::Own && it.line.is_some();
        if !sites.any(|site| site.place.domain == DomainId::HOST) {
            None
        } else if names.types.sites.is_empty() {
            Some("this profile was written before memprof had types")
        } else if self.recording.modules.is_empty() {
            Some("types are read only on Linux")
        } else if !names.symbols.iter().any(has_lines) {
            Some("types need debug info; set debug = \"limited\" in Cargo.toml's [profile.release]")
        } else {
            None
        }
    }
}

/// A type, and where it was read.
struct Reading<'a> {
    /// The type without its arguments, as the debug info would spell it. `{}` stands for them.
    pattern: std::borrow::Cow<'static, str>,
    arguments: Vec<&'a str>,
    shape: Shape,
    /// The function that gave the arguments.
    source: Cursor<'a>,
    /// The outermost function that is known to be the container's own.
    end: Cursor<'a>,
}

fn block_type(start: Cursor<'_>, twins: &twins::Twins<'_>) -> Option<BlockType> {
    let block = containers::read(start)?;
    if let Some(channel) = libraries::channel(&block) {
        return Some(finish(channel, twins));
    }
    libraries::future(&block).or_else(|| Some(finish(libraries::container(block)?, twins)))
}

fn finish(reading: Reading<'_>, twins: &twins::Twins<'_>) -> BlockType {
    BlockType {
        name: spelling::spell(&reading.pattern.replace("{}", &reading.arguments.join(", "))),
        ambiguous: !twins.is_certain(&reading),
        shape: reading.shape,
        future_of: None,
    }
}

/// Stands for the missing frames of a stack that is cut.
const CUT: FrameId = FrameId(u32::MAX);

/// What is known of the stacks that end in the same frames.
#[derive(Clone, Copy)]
enum Memo {
    /// The next frame outward matters. This is the key to look it up with.
    Open(u32),
    Known(Option<u32>),
}

/// `chains` has, for each frame, positions in `functions`, outermost first.
pub(super) fn of_sites(
    recording: &Snapshot,
    functions: &[Function<'_>],
    chains: &[Vec<usize>],
    evidence: &dyn Evidence,
) -> Types {
    // PERF: with no debug info, each stack would be searched to its end for nothing.
    if functions.iter().all(|it| it.file().is_empty()) {
        return Types {
            list: Vec::new(),
            sites: vec![None; recording.sites.len()],
        };
    }
    let looked_at = Cell::new(0);
    let stacks = Stacks {
        recording,
        functions,
        chains,
        looked_at,
    };
    let twins = twins::Twins::new(&stacks, evidence);
    let (mut types, mut positions) = (Types::default(), FxHashMap::default());
    // PERF: a million sites end in a few thousand ways, and each way is read once.
    let mut memos: FxHashMap<(u32, Option<FrameId>), Memo> = FxHashMap::default();
    let mut type_of = |stack: StackId| {
        let node = |stack: StackId| {
            recording
                .stacks
                .get(stack.index())
                .filter(|_| !stack.is_root())
        };
        let frames =
            std::iter::successors(node(stack), |it| node(it.parent)).map(|it| Some(it.frame));
        // What lies beyond a cut could have changed the type, so a reading that gets there has none.
        let end = std::iter::once_with(|| {
            let outermost = std::iter::successors(Some(stack), |&it| Some(node(it)?.parent)).last();
            (outermost == Some(StackId::CUT)).then_some(CUT)
        });
        let mut frames = frames.chain(end).enumerate().peekable();
        let mut key = 0;
        while let Some(&memo) = memos.get(&(key, frames.peek()?.1)) {
            match memo {
                Memo::Known(position) => return position,
                Memo::Open(next) => (key, _) = (next, frames.next()),
            }
        }
        stacks.looked_at.set(0);
        let found = Cursor::enter(&stacks, stack, 0).and_then(|start| block_type(start, &twins));
        let mut position = found.map(|found| {
            *positions.entry(found).or_insert_with_key(|found| {
                types.list.push(found.clone());
                types.list.len() as u32 - 1
            })
        });
        for (depth, frame) in frames {
            let next = memos.len() as u32 + 1;
            if depth + 1 >= stacks.looked_at.get() {
                position = position.filter(|_| frame != Some(CUT));
                memos.insert((key, frame), Memo::Known(position));
                break;
            }
            memos.insert((key, frame), Memo::Open(next));
            key = next;
        }
        position
    };
    let places = recording.sites.iter().map(|site| site.place);
    types.sites = places
        .map(|place| (place.domain == DomainId::HOST).then(|| type_of(place.stack))?)
        .collect();
    types
}
