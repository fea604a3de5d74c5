//! The names of roots.

use memprof_runtime::raw::{Root, RootKind, SiteId, StackId};

use crate::profile::Profile;
use crate::profile::names::{Origin, StaticAddress};

/// `held` is the site of blocks that the root points to.
pub(super) fn name(profile: &Profile, root: &Root, held: Option<SiteId>) -> String {
    let place = root
        .site
        .map(|site| profile.recording.sites[site.index()].place);
    match (root.kind, StaticAddress::of(root), place) {
        (_, Some(address), _) => profile.static_name(address),
        (RootKind::Unreachable, ..) => "[unreachable]".into(),
        (RootKind::Others, ..) => "[other roots]".into(),
        (RootKind::ThreadLocal, ..) => "[a thread's keys]".into(),
        (RootKind::Frame | RootKind::Register, _, Some(place)) => {
            let made_at = held.filter(|_| root.kind == RootKind::Register);
            let made_at = made_at.map(|site| profile.recording.sites[site.index()].place.stack);
            match function(profile, place.stack, made_at) {
                Some(function) => format!("stack of {function}"),
                None => format!(
                    "stack of thread {}",
                    profile.recording.threads[place.thread.index()]
                ),
            }
        }
        _ => "[no root found]".into(),
    }
}

impl super::Node<'_> {
    /// The function whose frame this root is.
    pub(crate) fn function(&self) -> Option<&str> {
        let is_frame = self.parent.is_none() && self.root == RootKind::Frame;
        let owner = self.name.strip_prefix("stack of ").filter(|_| is_frame)?;
        (!owner.starts_with("thread ")).then_some(owner)
    }
}

/// A stack and its callers, innermost first.
fn calls(profile: &Profile, stack: StackId) -> impl Iterator<Item = StackId> + Clone {
    let caller = |stack: &StackId| Some(profile.recording.stacks.get(stack.index())?.parent);
    std::iter::successors(Some(stack), caller).take_while(|stack| !stack.is_root())
}

/// The nearest of the user's functions that has a frame of its own on this stack.
///
/// A register may be that of any caller. It goes to the nearest one that was already running when
/// the blocks were `made_at` their stack.
fn function(profile: &Profile, stack: StackId, made_at: Option<StackId>) -> Option<&str> {
    let (names, stacks) = (profile.names(), &profile.recording.stacks);
    let own = calls(profile, stack).filter_map(|call| {
        let mut symbols = names.frames.get(stacks[call.index()].frame.index())?.iter();
        let own = symbols.find(|id| names.symbols[id.index()].origin == Origin::Own)?;
        Some((
            stacks[call.index()].parent,
            &*names.symbols[own.index()].function,
        ))
    });
    let was_running = |&(caller, _): &(StackId, &str)| {
        made_at.is_none_or(|made_at| calls(profile, made_at).any(|call| call == caller))
    };
    own.clone()
        .find(was_running)
        .or(own.clone().next())
        .map(|(_, function)| function)
}
