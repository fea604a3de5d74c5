//! Statements are never finalised, which leaks C memory alone. With the argument `true`, Rust
//! first makes and frees a far larger block.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::hint::black_box;
use std::ptr::null_mut;

use crate::{Hunt, pause};

type Handle = *mut c_void;

/// The system's SQLite, opened at run time so that the other programs build without it.
struct Sqlite {
    open: extern "C" fn(*const c_char, &mut Handle) -> c_int,
    prepare: extern "C" fn(Handle, *const c_char, c_int, &mut Handle, Handle) -> c_int,
    finalize: extern "C" fn(Handle) -> c_int,
}

impl Sqlite {
    fn load() -> Self {
        /// # Safety
        ///
        /// `F` is the type of that function.
        unsafe fn function<F>(name: &CStr) -> F {
            // SAFETY: both names are C strings, and the caller vouches for the type.
            unsafe {
                let library = libc::dlopen(c"libsqlite3.so.0".as_ptr(), libc::RTLD_NOW);
                assert!(!library.is_null(), "there is no SQLite");
                std::mem::transmute_copy(&libc::dlsym(library, name.as_ptr()))
            }
        }
        // SAFETY: these are the functions' types in sqlite3.h.
        unsafe {
            Self {
                open: function(c"sqlite3_open"),
                prepare: function(c"sqlite3_prepare_v2"),
                finalize: function(c"sqlite3_finalize"),
            }
        }
    }
}

#[inline(never)]
fn leak_statement(sqlite: &Sqlite, db: Handle) -> Handle {
    let (sql, mut statement) = (c"select * from sqlite_master where name = ?1", null_mut());
    assert_eq!((sqlite.prepare)(db, sql.as_ptr(), -1, &mut statement, null_mut()), 0);
    statement
}

#[inline(never)]
fn innocent_startup() {
    // So large a block goes back to the system at once.
    black_box(vec![1_u8; 100 << 20]);
}

pub fn run(hunt: &Hunt) {
    if hunt.argument(0, false) {
        innocent_startup();
    }
    let (sqlite, mut db) = (Sqlite::load(), null_mut());
    (sqlite.open)(c":memory:".as_ptr(), &mut db);
    // The twin prepares its statement once.
    for number in 0..20_000 {
        if !hunt.mended || number == 0 {
            let statement = leak_statement(&sqlite, db);
            hunt.mended.then(|| (sqlite.finalize)(statement));
        }
        if number % 50 == 0 {
            pause(5);
        }
    }
    hunt.end();
}
