//! The calls that only Windows has.

use std::ffi::c_void;
use std::io::Write;
use std::mem::ManuallyDrop;
use std::os::windows::io::{AsRawHandle, FromRawHandle};
use std::ptr;
use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering::Relaxed};

#[link(name = "kernel32")]
unsafe extern "system" {
    fn GetModuleHandleW(name: *const u16) -> *mut c_void;
    fn GetModuleHandleExW(flags: u32, name: *const u16, module: *mut *mut c_void) -> i32;
    fn SetConsoleCtrlHandler(handler: extern "system" fn(u32) -> i32, add: i32) -> i32;
}

/// Whether Windows has ended every other thread, wherever it was.
static LAST_THREAD: AtomicBool = AtomicBool::new(false);
/// What to call if the exit handlers are skipped, or null.
static IF_SKIPPED: AtomicPtr<()> = AtomicPtr::new(ptr::null_mut());

/// The loader calls the functions in these sections when a thread or the process starts or ends.
#[used]
#[unsafe(link_section = ".CRT$XLB")]
static ON_LOADER_EVENT: extern "system" fn(*mut c_void, u32, *mut c_void) = on_loader_event;

extern "system" fn on_loader_event(module: *mut c_void, event: u32, _: *mut c_void) {
    const PROCESS_DETACH: u32 = 0;
    if event != PROCESS_DETACH {
        return;
    }
    LAST_THREAD.store(true, Relaxed);
    let handler = IF_SKIPPED.load(Relaxed);
    // SAFETY: a null name asks for the executable, and the pointer is from `if_exit_is_skipped`.
    unsafe {
        // A library's exit handlers are still to come.
        if !handler.is_null() && module == GetModuleHandleW(ptr::null()) {
            std::mem::transmute::<*mut (), fn()>(handler)();
        }
    }
}

/// Runs `handler` at the very end of the process, which `process::exit` reaches without running
/// the exit handlers. The system's libraries have shut down by then, so it can do very little.
pub fn if_exit_is_skipped(handler: fn()) {
    IF_SKIPPED.store(handler as *mut (), Relaxed);
}

/// What to call at Ctrl-C, Ctrl-Break and the closing of the console, or null.
static ON_CONSOLE_EVENT: AtomicPtr<()> = AtomicPtr::new(ptr::null_mut());

/// Handlers are asked from the newest to the oldest. One that is added before `main` is therefore
/// reached only if none of the program's takes the event. A library is loaded too late for that.
#[used]
#[unsafe(link_section = ".CRT$XCU")]
static BEFORE_MAIN: extern "C" fn() = add_console_handler;

extern "C" fn add_console_handler() {
    extern "system" fn handler(event: u32) -> i32 {
        /// The later ones are for services, which live on when a user logs off.
        const CTRL_CLOSE_EVENT: u32 = 2;
        let wait = ON_CONSOLE_EVENT.load(Relaxed);
        if event <= CTRL_CLOSE_EVENT && !wait.is_null() {
            // SAFETY: the pointer is from `before_console_ends_process`.
            unsafe { std::mem::transmute::<*mut (), fn()>(wait)() };
        }
        0
    }
    // SAFETY: a null name asks for the executable, whose code stays loaded.
    unsafe {
        if own_module(UNCHANGED_COUNT) == GetModuleHandleW(ptr::null()) {
            SetConsoleCtrlHandler(handler, 1);
        }
    }
}

/// Runs `wait` on a new thread when the console is about to end the process.
pub(crate) fn before_console_ends_process(wait: fn()) {
    ON_CONSOLE_EVENT.store(wait as *mut (), Relaxed);
}

/// Stands in for the id of the process, to tell whether the holder of a lock can still be running.
pub(crate) fn pid() -> u32 {
    1 + u32::from(LAST_THREAD.load(Relaxed))
}

/// Keeps the library that memprof is linked into loaded, since its thread outlives `FreeLibrary`.
pub(crate) fn pin_own_module() {
    own_module(PIN);
}

const PIN: u32 = 1;
const UNCHANGED_COUNT: u32 = 2;

fn own_module(flags: u32) -> *mut c_void {
    const FROM_ADDRESS: u32 = 4;
    let (inside, mut module) = (ptr::from_ref(&ON_LOADER_EVENT).cast(), ptr::null_mut());
    // SAFETY: with `FROM_ADDRESS` the name is only an address, and `module` is writable.
    unsafe { GetModuleHandleExW(flags | FROM_ADDRESS, inside, &mut module) };
    module
}

/// Writes to standard error, where there is one, without std's lock or the C runtime.
pub fn write_stderr(text: &str) {
    let handle = std::io::stderr().as_raw_handle();
    if !handle.is_null() {
        // SAFETY: the handle is the process's standard error, and is never closed here.
        let mut stream = ManuallyDrop::new(unsafe { std::fs::File::from_raw_handle(handle) });
        _ = stream.write_all(text.as_bytes());
    }
}
