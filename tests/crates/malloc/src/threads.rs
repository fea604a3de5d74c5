//! Threads whose first allocation is C's, whoever started them.

use std::ffi::c_void;
use std::hint::black_box;
use std::ptr::null_mut;

type Entry = extern "C" fn(*mut c_void) -> *mut c_void;

fn on_c_thread(entry: Entry, argument: *mut c_void) -> *mut c_void {
    let (mut thread, mut result) = (0, null_mut());
    unsafe {
        assert_eq!(
            libc::pthread_create(&raw mut thread, null_mut(), entry, argument),
            0
        );
        libc::pthread_join(thread, &raw mut result);
    }
    result
}

extern "C" fn named_producer(_: *mut c_void) -> *mut c_void {
    unsafe {
        libc::pthread_setname_np(libc::pthread_self(), c"c-worker".as_ptr());
        black_box(libc::malloc(3000));
        libc::malloc(50_000)
    }
}

extern "C" fn consumer(block: *mut c_void) -> *mut c_void {
    unsafe { libc::free(block) };
    null_mut()
}

/// glibc allocates here while it holds the thread's own lock.
extern "C" fn asks_for_its_stack(_: *mut c_void) -> *mut c_void {
    unsafe {
        let mut attributes = std::mem::zeroed();
        assert_eq!(
            libc::pthread_getattr_np(libc::pthread_self(), &raw mut attributes),
            0
        );
        libc::pthread_attr_destroy(&raw mut attributes);
    }
    null_mut()
}

/// std calls `malloc` while it makes the handle.
extern "C" fn asks_for_its_handle(_: *mut c_void) -> *mut c_void {
    black_box(std::thread::current().id());
    black_box(vec![1_u8; 100]);
    null_mut()
}

pub fn of_every_kind() {
    for _ in 0..20 {
        on_c_thread(consumer, on_c_thread(named_producer, null_mut()));
        on_c_thread(asks_for_its_stack, null_mut());
        on_c_thread(asks_for_its_handle, null_mut());
        let thread = std::thread::Builder::new().name("a name too long for the kernel".into());
        let c_then_rust = || {
            unsafe { libc::free(black_box(libc::malloc(10))) };
            black_box(vec![1_u8; 7000].leak());
        };
        thread.spawn(c_then_rust).unwrap().join().unwrap();
    }
}
