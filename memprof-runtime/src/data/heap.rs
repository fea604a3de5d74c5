//! The shape of the heap, as a scan found it: sums by site and holder, and never the contents.

use super::raw::{ModuleId, SiteId};

/// One look at every live block and the pointers between them.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Scan {
    /// When it began.
    pub time_ns: u64,
    /// Whether the process was ending by itself, so that `main` may have dropped what it had.
    pub at_exit: bool,
    /// How long the program's threads were stopped.
    pub pause_ns: u64,
    /// How long it took in all.
    pub duration_ns: u64,
    /// How long all the scans before it took, kept or not.
    pub earlier_scans_ns: u64,
    /// The most memory that it used at one time.
    pub scratch_bytes: u64,
    /// What it could not see, if anything. It then claims nothing unreachable.
    pub partial: Option<String>,
    /// Where the chains of holders start.
    pub roots: Vec<Root>,
    /// The tree under them. A parent comes before its children.
    pub nodes: Vec<HeldBlocks>,
}

impl Scan {
    /// The bytes of all the blocks that it found.
    pub fn bytes(&self) -> u64 {
        let bytes = self.nodes.iter().map(|node| node.bytes);
        bytes.fold(0, u64::saturating_add)
    }
}

/// Where a chain of holders starts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Root {
    /// Which of the other fields count.
    pub kind: RootKind,
    /// The module of a static or a thread-local.
    pub module: Option<ModuleId>,
    /// A static's address as the module's file gives it, or a thread-local's offset in the
    /// module's block of them.
    pub offset: u64,
    /// A site that names the thread and, for a stack, the calls down to the frame.
    pub site: Option<SiteId>,
}

/// What a [`Root`] is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum RootKind {
    /// No root leads to the blocks.
    Unreachable,
    /// No root that was read leads to them, in a partial scan.
    #[default]
    Unknown,
    /// A static.
    Static,
    /// A thread-local.
    ThreadLocal,
    /// A function's frame on a stack.
    Frame,
    /// A register, or one that a function saved. It may be that of any caller.
    Register,
    /// Roots that hold too little to be listed.
    Others,
}

/// The blocks of one site that have the same chain of holders.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct HeldBlocks {
    /// A position in [`Scan::roots`].
    pub root: u32,
    /// Their holders, as a position in [`Scan::nodes`]. Absent if the root holds them itself.
    pub parent: Option<u32>,
    /// Absent for blocks of several sites that hold too little to be told apart.
    pub site: Option<SiteId>,
    /// How many there are.
    pub blocks: u64,
    /// Their own bytes, without what they hold.
    pub bytes: u64,
    /// The elements of those that look like a `Vec`'s buffer or a hash table.
    pub elements: u64,
    /// Their capacity that holds no element.
    pub spare_bytes: u64,
    /// The same if they are buffers of a `VecDeque`, which only their type can tell.
    pub ring_spare_bytes: u64,
    /// Of blocks that shared slices keep alive, the bytes that no slice covers.
    pub unsliced_bytes: u64,
    /// The resident bytes that lie free beside them.
    pub pinned_bytes: u64,
    /// How many are links of an unreachable cycle of counted references.
    pub blocks_in_cycles: u64,
}
