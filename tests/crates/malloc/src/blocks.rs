//! Blocks of known sizes from the `malloc` family.

use std::ffi::{CString, c_void};
use std::hint::black_box;
use std::ptr::null_mut;

use memprof::Totals;

unsafe extern "C" {
    fn valloc(size: usize) -> *mut c_void;
    fn pvalloc(size: usize) -> *mut c_void;
    /// glibc's own `malloc`, which memprof does not see.
    fn __libc_malloc(size: usize) -> *mut c_void;
}

pub fn totals(domain: &str) -> Totals {
    memprof::domain_totals(domain).expect("the domain is recorded")
}

/// Makes functions that each leak one block.
macro_rules! leaks {
    ($($name:ident, $align:literal: $call:expr;)*) => {
        $(
            #[inline(never)]
            fn $name() {
                let block = black_box(unsafe { $call });
                assert!(!block.is_null() && block.addr().is_multiple_of($align));
            }
        )*

        pub fn family() {
            $($name();)*
        }
    };
}

leaks! {
    by_malloc, 16: libc::malloc(1001);
    by_calloc, 16: libc::calloc(2, 501);
    by_realloc, 16: libc::realloc(black_box(libc::malloc(10)), 1003);
    by_reallocarray, 16: libc::reallocarray(black_box(null_mut()), 4, 251);
    by_memalign, 256: libc::memalign(256, 1005);
    by_aligned_alloc, 128: libc::aligned_alloc(128, 1024);
    by_posix_memalign, 64: {
        let mut block = null_mut();
        assert_eq!(libc::posix_memalign(&raw mut block, 64, 1007), 0);
        block
    };
    by_valloc, 4096: valloc(1008);
    by_pvalloc, 4096: pvalloc(4096);
    by_strdup, 16: libc::strdup(black_box(c"libc's own".as_ptr()));
    large, 16: libc::malloc(3 << 20);
}

fn errno() -> &'static mut i32 {
    unsafe { &mut *libc::__errno_location() }
}

/// What C promises, at the edges.
pub fn contracts() {
    let live = || memprof::domain_totals("malloc").map(|it| it.live_bytes);
    let before = live();
    unsafe {
        let huge = black_box(usize::MAX - 3);
        let mut out = null_mut();
        assert!(black_box(libc::malloc(huge)).is_null() && *errno() == libc::ENOMEM);
        assert!(black_box(libc::calloc(huge / 2, 4)).is_null());
        assert!(black_box(libc::reallocarray(null_mut(), huge / 2, 4)).is_null());
        assert_eq!(
            libc::posix_memalign(&raw mut out, black_box(3), 8),
            libc::EINVAL
        );
        assert_eq!(libc::malloc_usable_size(null_mut()), 0);
        libc::free(black_box(null_mut()));

        for size in (0..200).chain([65_527, 65_535, 65_536, 1 << 20]) {
            *errno() = 77;
            let block = black_box(libc::calloc(1, size)).cast::<u8>();
            assert!((0..size).all(|at| *block.add(at) == 0));
            let usable = libc::malloc_usable_size(block.cast());
            assert!(usable >= size);
            block.write_bytes(0xff, usable);
            assert_eq!(*errno(), 77);
            assert!(black_box(libc::realloc(block.cast(), huge)).is_null());
            *errno() = 78;
            let grown = black_box(libc::realloc(block.cast(), usable + 50)).cast::<u8>();
            assert!((0..usable).all(|at| *grown.add(at) == 0xff));
            libc::free(grown.cast());
            assert_eq!(*errno(), 78);

            // Blocks that memprof never saw, where it has just seen one.
            libc::free(black_box(__libc_malloc(size + 8)));
            libc::free(black_box(libc::realloc(__libc_malloc(size), 300)));
        }
        assert!(black_box(libc::realloc(black_box(libc::malloc(9)), 0)).is_null());

        let over_4_gib = black_box(libc::malloc(5 << 30));
        if !over_4_gib.is_null() {
            assert_eq!(live(), before.map(|before| before + (5 << 30)));
        }
        libc::free(over_4_gib);
    }
    assert_eq!(live(), before);
}

/// Blocks in the table whose last word looks just like one keep it through a realloc.
pub fn lookalikes() {
    let before = totals("malloc").live_bytes;
    for size in [1000, 70_008] {
        unsafe {
            let block = black_box(libc::aligned_alloc(16, size));
            let key = (block.addr() as u64)
                .wrapping_mul(0x9e37_79b9_7f4a_7c15)
                .rotate_left(32);
            let (word, offset) = (key ^ (2 << 32 | (size as u64 - 8)), size - 8);
            block.byte_add(offset).cast::<u64>().write_volatile(word);
            assert!(libc::malloc_usable_size(block) >= size);
            let grown = black_box(libc::realloc(block, 2 * size));
            assert_eq!(grown.byte_add(offset).cast::<u64>().read_volatile(), word);
            libc::free(grown);
        }
    }
    assert_eq!(totals("malloc").live_bytes, before);
}

/// Random calls, with the totals held against a model all along.
pub fn random() {
    let (mut random, mut slots) = (
        fastrand::Rng::with_seed(1),
        [(null_mut::<c_void>(), 0); 300],
    );
    memprof::reset_peak();
    let mut model = totals("malloc");
    for step in 0..60_000 {
        let (block, size) = &mut slots[random.usize(..300)];
        let most = if random.u8(..) == 0 { 200_000 } else { 600 };
        let new_size = random.u64(1..most);
        model.live_bytes -= *size;
        if !block.is_null() && random.u8(..4) > 0 {
            unsafe { libc::free(*block) };
            (*block, *size) = (null_mut(), 0);
            continue;
        }
        *block = match (block.is_null(), random.u8(..8)) {
            (true, 0) => unsafe { libc::memalign(32 << random.u8(..4), new_size as usize) },
            (true, 1..6) => unsafe { libc::malloc(new_size as usize) },
            _ => unsafe { libc::realloc(*block, new_size as usize) },
        };
        *size = new_size;
        model.allocations += 1;
        model.allocated_bytes += new_size;
        model.live_bytes += new_size;
        model.peak_bytes = model.peak_bytes.max(model.live_bytes);
        if step % 97 == 0 {
            assert_eq!(totals("malloc"), model, "step {step}");
        }
    }
    assert_eq!(totals("malloc"), model);
    println!("{} {}", model.live_bytes, model.peak_bytes);
}

fn use_rust_heap() {
    let mut rows: Vec<_> = (0..3000).map(|size| vec![1_u8; size]).collect();
    rows.iter_mut().for_each(|row| row.reserve(100));
    drop(black_box((rows, vec![0_u8; 40 << 20])));
}

/// Rust's blocks, which `System` gets from `malloc`, are not C's.
pub fn rust_only() {
    let before = [totals("malloc"), totals("mmap")];
    use_rust_heap();
    _ = memprof::measure_process(use_rust_heap);
    drop(memprof::snapshot());
    assert_eq!([totals("malloc"), totals("mmap")], before);
}

/// Both heaps, and libc's own blocks, with nothing that depends on how it is run.
pub fn both() {
    for leak in [by_calloc, by_posix_memalign, by_strdup, large] {
        leak();
    }
    use_rust_heap();
    for size in 1..2000 {
        unsafe {
            libc::free(black_box(libc::realloc(
                black_box(libc::malloc(size)),
                size * 3,
            )))
        };
    }
    unsafe { libc::fclose(libc::fopen(c"/dev/null".as_ptr(), c"r".as_ptr())) };
}

/// Calls the C++ library at `path`, and unloads it.
pub fn plugin(path: &str) {
    unsafe {
        let library = libc::dlopen(CString::new(path).unwrap().as_ptr(), libc::RTLD_NOW);
        assert!(!library.is_null(), "cannot load {path}");
        let fill = libc::dlsym(library, c"fill_store".as_ptr());
        std::mem::transmute::<*mut c_void, extern "C" fn()>(fill)();
        libc::dlclose(library);
    }
}
