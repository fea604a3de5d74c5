//! Libraries that are loaded and unloaded while the program runs.

use std::ffi::{CStr, CString, c_int, c_void};

use crate::load::Load;

sites!(in_callback, in_host);

struct Library(*mut c_void);

impl Library {
    fn open(path: &str) -> Self {
        let name = CString::new(path).unwrap();
        // SAFETY: the name is a C string, and the libraries are the tests' own.
        let handle = unsafe { libc::dlopen(name.as_ptr(), libc::RTLD_NOW) };
        assert!(!handle.is_null(), "cannot load {path}");
        Self(handle)
    }

    fn symbol(&self, name: &CStr) -> *mut c_void {
        // SAFETY: the handle is open, and the name is a C string.
        let symbol = unsafe { libc::dlsym(self.0, name.as_ptr()) };
        assert!(!symbol.is_null(), "there is no {name:?}");
        symbol
    }

    /// Lets the plugin call back, which allocates 20,000 bytes in 20 blocks.
    #[inline(never)]
    fn run_plugin(&self) {
        extern "C" fn callback() {
            (0..20).for_each(|_| drop(in_callback(1000)));
        }
        type Run = extern "C" fn(extern "C" fn()) -> c_int;
        // SAFETY: that is the function's type in plugin.c.
        let run = unsafe { std::mem::transmute::<*mut c_void, Run>(self.symbol(c"plugin_run")) };
        assert_eq!(run(callback), 8);
    }
}

impl Drop for Library {
    fn drop(&mut self) {
        // SAFETY: the handle is open, and none of the library's code is running.
        assert_eq!(unsafe { libc::dlclose(self.0) }, 0);
    }
}

/// Two threads load each plugin in turn, 25 times. Mostly one takes the address of the other.
pub fn plugins(paths: &[String]) {
    let load = Load::start();
    let cycle = || {
        for path in paths.iter().cycle().take(25 * paths.len()) {
            Library::open(path).run_plugin();
        }
    };
    std::thread::scope(|threads| {
        threads.spawn(cycle);
        cycle();
    });
    load.stop();
    let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
    assert!(paths.iter().all(|path| !maps.contains(path)), "{maps}");
}

/// The loader knows the plugin by a relative path, which then leads nowhere.
pub fn relative_plugin(path: &str) {
    let (folder, name) = path.rsplit_once('/').expect("an absolute path");
    std::env::set_current_dir(folder).unwrap();
    let library = Library::open(&format!("./{name}"));
    std::env::set_current_dir("/").unwrap();
    (0..50).for_each(|_| library.run_plugin());
    std::mem::forget(library);
}

/// The plugin's constructor calls `exit`, with the loader's lock held.
pub fn exit_in_loader(path: &str) {
    std::mem::forget(in_host(1 << 20));
    Library::open(path);
    unreachable!("the plugin exits");
}

/// The library has a memprof of its own.
pub fn second_profiler(path: &str) {
    std::mem::forget(in_host(1 << 20));
    let library = Library::open(path);
    type Work = extern "C" fn() -> usize;
    // SAFETY: that is the function's type in the library.
    let work = unsafe { std::mem::transmute::<*mut c_void, Work>(library.symbol(c"library_work")) };
    assert_eq!(work(), 1_000_000);
}
