//! Domains that the program declares, and the handles of their blocks.

use std::fmt;
use std::sync::{Arc, Mutex};

use memprof_runtime::domain::{self as runtime, Held};
use memprof_runtime::raw::DomainId;
use memprof_runtime::{internal, is_recording};

use super::blocks::{Blocks, LISTED, Noted};
use super::{Backing, Error, Pass, Purpose, Shape};
use crate::base::locks::{self, PATIENCE};
use crate::profile::managed::Managed;

/// A kind of memory that you record yourself. It gets stacks, a peak, histograms, findings and
/// flamegraphs, as the host does, and is exact in every mode.
///
/// ```
/// # #[global_allocator]
/// # static ALLOC: memprof::Allocator = memprof::Allocator::system().no_report();
/// use memprof::manage::{Backing, Domain, Element, Purpose, Shape};
///
/// # fn main() -> Result<(), memprof::manage::Error> {
/// let cuda = Domain::declare("cuda:0", Backing::Device)?;
/// let mut weights = cuda.record(4 << 20); // beside your own call of cudaMalloc
/// weights.tag(Purpose::PARAMETERS, Shape::new([1024, 1024], Element::F32));
/// weights.note_write(4 << 20);
/// drop(weights);
/// let totals = memprof::domain_totals("cuda:0").unwrap();
/// assert_eq!((totals.peak_bytes, totals.live_bytes), (4 << 20, 0));
/// # Ok(()) }
/// ```
#[derive(Clone, Copy)]
pub struct Domain(Option<&'static Declared>);

struct Declared {
    name: String,
    id: DomainId,
    backing: Backing,
    blocks: Mutex<Blocks>,
}

static DECLARED: Mutex<Vec<&'static Declared>> = Mutex::new(Vec::new());

impl Domain {
    /// The domain of this name, which is new unless it was declared before.
    ///
    /// Past the limit on domains it records nothing, and the report says so.
    pub fn declare(name: impl AsRef<str>, backing: Backing) -> Result<Self, Error> {
        let name = name.as_ref();
        let refuse = |why| {
            Err(Error::DomainName {
                name: name.into(),
                why,
            })
        };
        if name.trim().is_empty() || super::purpose::kept(name) != name {
            return refuse("a name has 1 to 1024 bytes");
        } else if name == "host" || name.starts_with("gpu:") {
            return refuse("`host` and names that begin with `gpu:` are memprof's");
        }
        let declared = internal(|| {
            let mut all = is_recording().then(|| locks::lock_unless_stuck(&DECLARED))??;
            all.iter().copied().find(|it| it.name == name).or_else(|| {
                let (id, name, blocks) = (runtime::declare(name)?, name.into(), Mutex::default());
                all.push(Box::leak(Box::new(Declared {
                    name,
                    id,
                    backing,
                    blocks,
                })));
                all.last().copied()
            })
        });
        match declared {
            Some(first) if first.backing != backing => refuse("it has another backing already"),
            _ => Ok(Self(declared)),
        }
    }

    /// Records one allocation, at the caller's stack and scope. Sizes are cut at 1 PiB.
    #[must_use = "dropping the handle records the free"]
    pub fn record(&self, bytes: u64) -> Allocation {
        let recorded = self.0.and_then(|domain| {
            let held = runtime::record(domain.id, bytes)?;
            let noted = internal(Arc::default);
            domain.with_blocks(|blocks| blocks.insert(&noted, &held));
            Some(Recorded {
                domain,
                held,
                noted,
            })
        });
        Allocation { bytes, recorded }
    }
}

impl Declared {
    fn with_blocks(&self, work: impl FnOnce(&mut Blocks)) {
        if let Some(mut blocks) = locks::lock_unless_stuck(&self.blocks) {
            internal(|| work(&mut blocks));
        }
    }
}

impl fmt::Debug for Domain {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Domain")
            .field(&self.0.map(|it| &it.name))
            .finish()
    }
}

/// A live block of a [`Domain`]. Dropping it, on any thread, records the free.
pub struct Allocation {
    bytes: u64,
    recorded: Option<Recorded>,
}

struct Recorded {
    domain: &'static Declared,
    held: Held,
    noted: Arc<Noted>,
}

impl Allocation {
    /// Its size.
    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    /// Records a realloc at the caller's stack. It keeps its purpose and element type, but not
    /// its dimensions.
    pub fn resize(&mut self, bytes: u64) {
        self.bytes = bytes;
        if let Some(Recorded {
            domain,
            held,
            noted,
        }) = &mut self.recorded
        {
            held.resize(bytes);
            domain.with_blocks(|blocks| blocks.resize(noted, held));
        }
    }

    /// Says what it is for, and optionally what it holds. A later call replaces this one.
    pub fn tag(&mut self, purpose: Purpose, shape: impl Into<Option<Shape>>) {
        if let Some(Recorded {
            domain,
            held,
            noted,
        }) = &mut self.recorded
        {
            let shape = shape.into();
            let mark = purpose.mark(shape.as_ref());
            held.mark(mark);
            domain.with_blocks(|blocks| blocks.tag(noted, mark, shape));
        }
    }

    /// Notes that so many bytes of it were read. Once a domain has noted any use, those of its
    /// blocks that go long without one are a finding.
    pub fn note_read(&self, bytes: u64) {
        self.recorded.iter().for_each(|it| it.noted.read(bytes));
    }

    /// Notes that so many bytes of it were written.
    pub fn note_write(&self, bytes: u64) {
        self.recorded.iter().for_each(|it| it.noted.written(bytes));
    }
}

impl Drop for Recorded {
    fn drop(&mut self) {
        self.domain.with_blocks(|blocks| blocks.remove(&self.noted));
    }
}

impl fmt::Debug for Allocation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Allocation")
            .field("bytes", &self.bytes)
            .finish_non_exhaustive()
    }
}

pub(super) fn describe(managed: &mut Managed, pass: Pass<'_>) -> Option<()> {
    let all = locks::try_lock(&DECLARED, PATIENCE)?.clone();
    for Declared {
        name,
        id,
        backing,
        blocks,
    } in all
    {
        let blocks = locks::try_lock(blocks, PATIENCE)?;
        managed.domains.push(blocks.describe(*id, *backing));
        let live = blocks.len();
        if live > LISTED {
            pass(
                "declared-blocks",
                format!(
                    "{name} lists the largest {LISTED} of its {live} live blocks one by one; totals and sites count them all"
                ),
            );
        }
    }
    Some(())
}
