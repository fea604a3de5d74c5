//! Fills and queries an SQLite database in memory, preparing each statement anew. Nearly all its
//! allocations are C's. It opens the system's library, so the other workloads build without it.

use crate::{Rng, mix};
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ptr::null_mut;

type Handle = *mut c_void;
type OnRow = extern "C" fn(&mut u64, c_int, *const *const c_char, Handle) -> c_int;
type Open = extern "C" fn(*const c_char, &mut Handle) -> c_int;
type Exec = extern "C" fn(Handle, *const c_char, OnRow, &mut u64, Handle) -> c_int;

unsafe extern "C" {
    fn dlopen(name: *const c_char, flags: c_int) -> Handle;
    fn dlsym(library: Handle, name: *const c_char) -> Handle;
}

extern "C" fn on_row(sum: &mut u64, _: c_int, values: *const *const c_char, _: Handle) -> c_int {
    // SAFETY: each query's first column is never null.
    let first = unsafe { CStr::from_ptr(*values) };
    *sum = (first.to_bytes().iter()).fold(*sum, |sum, &byte| mix(sum, byte.into()));
    0
}

pub fn run(scale: u64) -> u64 {
    // SAFETY: the names are C strings, and these are the functions' types in sqlite3.h.
    let (open, exec) = unsafe {
        let library = dlopen(c"libsqlite3.so.0".as_ptr(), 1);
        assert!(!library.is_null(), "libsqlite3 is not installed");
        (
            std::mem::transmute::<Handle, Open>(dlsym(library, c"sqlite3_open".as_ptr())),
            std::mem::transmute::<Handle, Exec>(dlsym(library, c"sqlite3_exec".as_ptr())),
        )
    };
    let (mut db, mut sum, mut rng) = (null_mut(), 0, Rng(1));
    assert_eq!(open(c":memory:".as_ptr(), &mut db), 0);
    let mut execute = |sql: String| {
        let sql = CString::new(sql).unwrap();
        assert_eq!(exec(db, sql.as_ptr(), on_row, &mut sum, null_mut()), 0);
    };
    execute("create table asset(id integer primary key, kind, name, size)".into());
    execute("create index by_size on asset(size); begin".into());
    for id in 0..scale * 3000 {
        let (kind, name, size) = (rng.word(), rng.word(), rng.below(100_000));
        execute(format!(
            "insert into asset values({id}, '{kind}', '{name}-{id}', {size})"
        ));
        match id % 10 {
            0 => execute(format!(
                "update asset set name = name || '+' where id = {}",
                id / 2
            )),
            1 => execute(format!(
                "select count(*), kind from (select kind from asset where size > {size} limit 50) group by kind"
            )),
            2..5 => execute(format!(
                "select name from asset where id = {}",
                rng.below(id)
            )),
            _ => {}
        }
    }
    sum
}
