//! The platform's own unwinder on a real stack. Agreeing with `backtrace` would prove nothing if it
//! had left the stack to `backtrace`, so this also checks that it did not.

use super::*;
use std::hint::black_box;

/// Calls `innermost` from below frames with saved floating-point registers, a large local and a
/// realigned one.
#[inline(never)]
fn below_odd_frames(levels: u32, innermost: &mut dyn FnMut()) {
    #[repr(align(128))]
    struct Aligned([u8; 5000]);

    #[inline(never)]
    fn realigned(levels: u32, innermost: &mut dyn FnMut()) {
        let local = Aligned([1; _]);
        below_odd_frames(levels, innermost);
        black_box(&black_box(&local).0);
    }

    let kept = black_box([1.5_f64; 8]).map(f64::sqrt);
    match levels {
        0 => innermost(),
        _ => realigned(levels - 1, innermost),
    }
    black_box(kept.map(f64::sqrt));
}

/// The addresses of the callers of the frame at `from`, innermost first.
#[cfg(tuned_unwinder)]
fn own_callers(unwinder: &mut Unwinder, from: Registers) -> Vec<usize> {
    // SAFETY: `from` is of the caller.
    assert!(unsafe { unwinder.walker.walk(from, &mut unwinder.trace) });
    let (checks, _) = unwinder.walker.confirmation().expect("a whole stack");
    let values = checks.iter().rev().map(|check| check.value);
    // The other checks are of frame pointers, which lead to no module.
    let addresses = values.map(registers::code_address);
    addresses
        // SAFETY: this test unloads no module.
        .filter(|&ip| unsafe { modules::find(ip) }.is_some())
        .collect()
}

#[cfg(frame_pointer_unwinder)]
fn own_callers(unwinder: &mut Unwinder, from: Registers) -> Vec<usize> {
    let (mut addresses, (low, high)) = (Vec::new(), unwinder.own_stack);
    // SAFETY: `from` is of the caller, and the range is this thread's stack.
    assert!(unsafe {
        frame_pointers::each_address(from, low..high, |ip| {
            addresses.push(ip);
            true
        })
    });
    addresses.split_off(1)
}

#[test]
fn it_finds_what_backtrace_finds_without_its_help() {
    let unwinder = crate::store::zeroed::<Unwinder>().unwrap();
    unwinder.reset();
    for levels in [0, 5, 5, 2, 20] {
        below_odd_frames(levels, &mut || {
            Registers::with(
                #[inline(always)]
                |from| {
                    let mut expected = Vec::new();
                    fallback::each_address(from, |ip| {
                        expected.push(ip);
                        true
                    });
                    assert!(expected.len() > 2 * levels as usize + 3);
                    let mut found = own_callers(unwinder, from);
                    // LLVM's unwinder leaves out musl's start of the thread.
                    found.truncate(found.len() - usize::from(cfg!(target_env = "musl")));
                    assert_eq!(found, expected[1..]);
                },
            );
        });
    }
}
