//! Purposes, and the tables of what has been said of resources and scopes.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Mutex;

use memprof_runtime::limits::NAME_BYTES;
use memprof_runtime::raw::MarkId;
use memprof_runtime::{internal, is_recording};

use super::{Pass, Shape};
use crate::base::locks::{self, PATIENCE};
use crate::profile::managed::{Managed, Mark};
use crate::sources::scope::api::ScopeGuard;

/// Distinct pairs of purpose and element type.
const MARKS: usize = 256;
/// Scopes with a purpose.
const SCOPES: usize = 4096;

/// What memory is for. The report splits the peak by purpose, and sets each beside its lifetimes.
///
/// A resource takes one from its `tag` method. Otherwise memory has the purpose of the innermost
/// scope that has one:
///
/// ```
/// # #[global_allocator]
/// # static ALLOC: memprof::Allocator = memprof::Allocator::system().no_report();
/// use memprof::manage::Purpose;
///
/// #[memprof::track_mem(purpose = "parameters")]
/// fn load() -> Vec<f32> {
///     vec![0.5; 1 << 18]
/// }
///
/// # fn main() {
/// let weights = load();
/// let _guard = Purpose::SCRATCH.scope("im2col");
/// let columns = vec![0.0_f32; 1 << 16];
/// assert!(memprof::snapshot().report().contains("parameters"));
/// # }
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Purpose(Cow<'static, str>);

impl Purpose {
    /// A model's weights.
    pub const PARAMETERS: Self = Self::known("parameters");
    /// The outputs of layers.
    pub const ACTIVATIONS: Self = Self::known("activations");
    /// Working space. If it lives for a minute, that is a finding.
    pub const SCRATCH: Self = Self::known("scratch");
    /// What one stage hands to the next.
    pub const INTERMEDIATE: Self = Self::known("intermediate");
    /// What is kept in case it is needed again.
    pub const CACHE: Self = Self::known("cache");
    /// What waits for reuse. The idle buffers of memprof's pools have this purpose.
    pub const POOL: Self = Self::known("pool");

    const fn known(name: &'static str) -> Self {
        Self(Cow::Borrowed(name))
    }

    /// One of your own, or one of the above by its name. Letter case does not matter.
    pub fn new(name: impl AsRef<str>) -> Self {
        let name = kept(name.as_ref().trim());
        Self(internal(|| name.to_lowercase()).into())
    }

    /// Its name in reports.
    pub fn name(&self) -> &str {
        &self.0
    }

    /// Opens a [`scope`](crate::scope) that has this purpose.
    pub fn scope(&self, name: impl AsRef<str>) -> ScopeGuard {
        self.tag_scope(&name);
        crate::sources::scope::api::scope(name)
    }

    /// Gives this purpose to the scope of that name, however it is opened and for the whole run.
    /// A scope keeps its first purpose, and the report tells of a second.
    pub fn tag_scope(&self, name: impl AsRef<str>) {
        let name = kept(name.as_ref());
        with_tables(|tables| match tables.scopes.get(name) {
            Some(first) if first != self => {
                tables.conflict.get_or_insert_with(|| {
                    format!(
                        "the scope {name} was given the purposes {} and {}; it keeps the first",
                        first.0, self.0
                    )
                });
            }
            Some(_) => {}
            None if tables.scopes.len() >= SCOPES => tables.full = true,
            None => _ = tables.scopes.insert(name.into(), self.clone()),
        });
    }

    /// The mark of a resource with this purpose and shape. Past the limit it says nothing.
    pub(crate) fn mark(&self, shape: Option<&Shape>) -> MarkId {
        self.intern(shape, false)
    }

    /// The mark of what waits in a pool.
    pub(super) fn idle() -> MarkId {
        Self::POOL.intern(None, true)
    }

    fn intern(&self, shape: Option<&Shape>, idle: bool) -> MarkId {
        let element = shape.map(|shape| shape.element);
        let id = with_tables(|Tables { marks, full, .. }| {
            let same = |it: &Mark| (it.element, it.idle, &*it.purpose) == (element, idle, &self.0);
            if let Some(at) = marks.iter().position(same) {
                return at + 1;
            } else if marks.len() >= MARKS && !idle {
                *full = true;
                return 0;
            }
            let purpose = self.name().into();
            marks.push(Mark {
                purpose,
                element,
                idle,
            });
            marks.len()
        });
        MarkId(id.unwrap_or(0) as u32)
    }
}

/// As much of a name as the runtime keeps.
pub(super) fn kept(name: &str) -> &str {
    &name[..name.floor_char_boundary(NAME_BYTES)]
}

/// For `#[track_mem(purpose = "...")]`: tags the scope, and hands its name on.
pub fn with_purpose(scope: String, purpose: &str) -> String {
    Purpose::new(purpose).tag_scope(&scope);
    scope
}

struct Tables {
    marks: Vec<Mark>,
    scopes: BTreeMap<String, Purpose>,
    full: bool,
    /// The first time that a scope was given two purposes.
    conflict: Option<String>,
}

static TABLES: Mutex<Tables> = Mutex::new(Tables {
    marks: Vec::new(),
    scopes: BTreeMap::new(),
    full: false,
    conflict: None,
});

/// `None` where nothing is recorded.
fn with_tables<R>(work: impl FnOnce(&mut Tables) -> R) -> Option<R> {
    let mut tables = is_recording().then(|| locks::lock_unless_stuck(&TABLES))??;
    Some(internal(|| work(&mut tables)))
}

pub(super) fn describe(managed: &mut Managed, pass: Pass<'_>) -> Option<()> {
    let tables = locks::try_lock(&TABLES, PATIENCE)?;
    managed.marks.clone_from(&tables.marks);
    let named = |(scope, purpose): (&String, &Purpose)| (scope.clone(), purpose.name().into());
    managed.scopes = tables.scopes.iter().map(named).collect();
    if tables.full {
        pass(
            "tags",
            format!(
                "there were more than {MARKS} pairs of purpose and element type, or {SCOPES} scopes with a purpose; the later ones count as untagged"
            ),
        );
    }
    if let Some(conflict) = &tables.conflict {
        pass("scope-purpose", conflict.clone());
    }
    Some(())
}
