//! Every return address that was seen: its id, its module and its cached rule.

use super::modules::{self, Module};
use super::rule::{Rule, Step};
use crate::data::raw::{self, FrameId, ModuleId};
use crate::store::{Index, Table, mix};

/// Each frame's address in memory, and its module.
static FRAMES: Table<(usize, Option<ModuleId>)> = Table::new();
/// Rules by address. For code that can be unloaded there is none.
static RULES: Index = Index::new();
/// Rules by address and module, for code that can be unloaded.
static UNLOADABLE_RULES: Index = Index::new();

/// The cached rule for `ip`, if it is in code that stays loaded.
#[inline(always)]
pub(super) fn cached_rule(ip: usize) -> Option<Rule> {
    RULES.get(ip as u64).map(Rule)
}

/// The same for a whole walk. It can miss a rule that is added meanwhile.
#[cfg(tuned_unwinder)]
#[inline(always)]
pub(super) fn cached_rules() -> impl Fn(usize) -> Option<Rule> {
    let get = RULES.reader();
    move |ip| get(ip as u64).map(Rule)
}

/// The rule for `ip`, and whether it holds for good. `None` if there is no memory for it.
///
/// # Safety
///
/// `ip` is a return address on the calling thread's stack.
#[cold]
pub(super) unsafe fn find_rule(ip: usize) -> Option<(Rule, bool)> {
    // SAFETY: the call is just before its return address.
    let module = unsafe { modules::find(ip.wrapping_sub(1)) };
    let permanent = module.map_or(!cfg!(target_os = "linux"), |(_, module)| module.permanent);
    let module_code = module.map_or(0, |(id, _)| u64::from(id.0) + 1);
    let (rules, key) = match permanent {
        true => (&RULES, ip as u64),
        false => (&UNLOADABLE_RULES, mix(mix(0, module_code), ip as u64)),
    };
    let rule = rules.get(key).or_else(|| {
        // SAFETY: a module with a frame on this stack is loaded.
        let rule = unsafe { read_rule(module.map(|(_, module)| module), ip) };
        rules.get_or_add(key, || {
            let id = FRAMES.push((ip, module.map(|(id, _)| id)))?;
            (id < Rule::FRAME_IDS).then(|| rule.for_frame(FrameId(id)).0)
        })
    })?;
    Some((Rule(rule), permanent))
}

/// # Safety
///
/// `module` stays loaded during the call.
unsafe fn read_rule(module: Option<&Module>, ip: usize) -> Rule {
    #[cfg(tuned_unwinder)]
    match module {
        // SAFETY: the caller vouches for the module.
        Some(module) => return unsafe { super::tables::read(module, ip) },
        // `backtrace` knows the tables of generated code, but it reads the code too.
        None if modules::is_search_unsafe() || !crate::sys::is_readable(ip) => {
            return Rule::plain(Step::Unknown);
        }
        None => {}
    }
    _ = (module, ip);
    Rule::plain(Step::Complex)
}

/// The address in memory of a recorded frame.
pub(super) fn address(frame: FrameId) -> Option<usize> {
    Some(FRAMES.get(frame.0)?.0)
}

/// Every frame, and the modules that they point to.
pub(crate) fn frames() -> (Vec<raw::Frame>, Vec<raw::Module>) {
    let describe = |(_, &(address, module)): (u32, &(usize, Option<ModuleId>))| raw::Frame {
        module,
        offset: address.wrapping_sub(module.map_or(0, modules::bias)) as u64,
    };
    (FRAMES.iter().map(describe).collect(), modules::modules())
}
