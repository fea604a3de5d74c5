//! Scope names, and the paths that they form by nesting.

use super::Guard;
use crate::data::limits::{Limit, RUN_TIME_SCOPE_NAMES, SCOPE_PATHS};
use crate::data::raw::{self, ScopeId, ScopePathId};
use crate::record::{state, thread};
use crate::store::{Index, Names, Table, budget};
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

/// The id that is given out while nothing is recorded. Entering it does nothing.
pub(super) const INERT: ScopeId = ScopeId(u32::MAX);

pub(super) static NAMES: Names = Names::new(&[]);
static RUN_TIME_NAMES: AtomicU32 = AtomicU32::new(0);

/// The scope with a name that is made at run time.
pub fn named(name: &str) -> ScopeId {
    if !state::is_recording() {
        return INERT;
    }
    let within_limit = |count| (count < RUN_TIME_SCOPE_NAMES).then_some(count + 1);
    let admit = || {
        RUN_TIME_NAMES
            .fetch_update(Relaxed, Relaxed, within_limit)
            .is_ok()
    };
    let id = NAMES.intern(name, admit).or_else(|| {
        Limit::ScopeNames.pass();
        NAMES.intern("(other scopes)", || true)
    });
    id.map_or(INERT, ScopeId)
}

/// Remembers the scope of one annotated function.
#[derive(Debug)]
pub struct Callsite(AtomicU32);

impl Callsite {
    /// One that has not been called yet.
    #[expect(
        clippy::new_without_default,
        reason = "it only makes sense in a static"
    )]
    pub const fn new() -> Self {
        Self(AtomicU32::new(INERT.0))
    }

    /// The scope. `name` runs on the first call, as memprof's own code.
    #[inline]
    pub fn id(&self, name: fn() -> String) -> ScopeId {
        match ScopeId(self.0.load(Acquire)) {
            INERT if state::is_recording() => self.register(name),
            id => id,
        }
    }

    #[cold]
    fn register(&self, name: fn() -> String) -> ScopeId {
        let id = thread::internal(|| NAMES.intern(&name(), || true)).map_or(INERT, ScopeId);
        self.0.store(id.0, Release);
        id
    }

    /// Begins a call of the scope.
    #[inline]
    pub fn enter(&self, name: fn() -> String) -> Guard {
        Guard::new(if state::is_recording() {
            super::begin_call(self.id(name))
        } else {
            None
        })
    }
}

/// Every path but the root, so each is one place before its id.
static PATHS: Table<raw::ScopePath> = Table::new();
/// Paths by parent and scope.
static PATH_IDS: Index = Index::new();

pub(super) fn path(id: ScopePathId) -> Option<raw::ScopePath> {
    PATHS.get(id.0.checked_sub(1)?).copied()
}

/// `id` and the paths around it, each with its innermost scope.
pub(super) fn outwards(id: ScopePathId) -> impl Iterator<Item = (ScopePathId, ScopeId)> {
    let step = |id| path(id).map(|path| (id, path));
    std::iter::successors(step(id), move |(_, path)| step(path.parent))
        .map(|(id, path)| (id, path.scope))
}

/// The scopes of a path, the outermost first. It does not allocate.
pub(super) fn inwards(id: ScopePathId) -> impl Iterator<Item = ScopeId> {
    let depths = (0..outwards(id).count()).rev();
    depths.filter_map(move |depth| Some(outwards(id).nth(depth)?.1))
}

/// The path that entering `scope` inside `parent` leads to.
///
/// Recursion returns to an enclosing path that ends in `scope`, if that one has every scope that
/// is open. So paths stay few, and each still names all open scopes and the innermost.
pub(super) fn enter_path(parent: ScopePathId, scope: ScopeId) -> Option<ScopePathId> {
    if let Some((earlier, _)) = outwards(parent).find(|&(_, open)| open == scope) {
        let mut since = outwards(parent).take_while(|&(id, _)| id != earlier);
        if since.all(|(_, inner)| outwards(earlier).any(|(_, outer)| outer == inner)) {
            return Some(earlier);
        }
    }
    let add = |parent: ScopePathId| {
        PATH_IDS.id_or_add(u64::from(parent.0) << 32 | u64::from(scope.0), || {
            let has_room = || PATHS.len() < SCOPE_PATHS && budget::admits_detail();
            let allowed = parent == ScopePathId::NONE || has_room();
            Some(allowed.then(|| PATHS.push(raw::ScopePath { parent, scope }))?? + 1)
        })
    };
    let id = add(parent).or_else(|| {
        if PATHS.len() >= SCOPE_PATHS {
            Limit::ScopePaths.pass();
        }
        add(ScopePathId::NONE)
    });
    id.map(ScopePathId)
}

pub(super) fn paths() -> Vec<raw::ScopePath> {
    (0..=PATHS.len())
        .map(|id| path(ScopePathId(id)).unwrap_or_default())
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn enter_all(scopes: impl IntoIterator<Item = u32>) -> Vec<u32> {
        let enter = |path, scope| enter_path(path, ScopeId(scope)).unwrap();
        let mut names: Vec<_> = outwards(scopes.into_iter().fold(ScopePathId::NONE, enter))
            .map(|(_, scope)| scope.0)
            .collect();
        names.reverse();
        names
    }

    #[test]
    fn recursion_keeps_paths_short_and_every_open_scope_in_them() {
        assert_eq!(enter_all([1, 2, 2, 2]), [1, 2]);
        assert_eq!(enter_all([1, 2, 1]), [1, 2, 1]);
        assert_eq!(enter_all([1, 2].repeat(1000)), [1, 2]);
        assert_eq!(
            enter_all([1, 2, 3].repeat(1000).into_iter().chain([1])),
            [1, 2, 3, 1]
        );
    }
}
