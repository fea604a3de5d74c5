//! What memprof's own `malloc` and `mmap` need from glibc: the functions that they stand in front
//! of, and a way to tell the calls that must only be passed on.

use super::loader;
use std::cell::Cell;
use std::ffi::{CStr, c_int, c_void};
use std::marker::PhantomData;
use std::ops::{ControlFlow, Range};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

thread_local! {
    /// How many [`Shield`]s this thread has.
    static SHIELDS: Cell<u8> = const { Cell::new(0) };
    static LOOKING_UP: Cell<bool> = const { Cell::new(false) };
    static MAY_HOLD_LOCKS: Cell<bool> = const { Cell::new(false) };
}

/// While a thread has one, its calls of `malloc` and `mmap` are passed on and not recorded. That
/// keeps out Rust's blocks, the mappings of any allocator, and the hooks' own calls.
pub struct Shield(PhantomData<*const ()>);

impl Shield {
    /// Shields the calling thread until the result is dropped.
    #[inline(always)]
    pub fn raise() -> Self {
        SHIELDS.set(SHIELDS.get().wrapping_add(1));
        super::hook_fence();
        Self(PhantomData)
    }

    #[inline(always)]
    pub(crate) fn is_up() -> bool {
        SHIELDS.get() != 0
    }
}

impl Drop for Shield {
    #[inline(always)]
    fn drop(&mut self) {
        super::hook_fence();
        SHIELDS.set(SHIELDS.get().wrapping_sub(1));
    }
}

/// The definition that a call of `name` would reach without memprof's: glibc's, or that of a
/// preloaded allocator. Null for a call that `dlsym` itself makes, which copes with a failure.
fn look_up(name: &CStr) -> *mut c_void {
    if LOOKING_UP.replace(true) {
        return std::ptr::null_mut();
    }
    // A shared library keeps memprof's definitions to itself, so there the first one is the next.
    let scope = match loader::own_module_is_executable() {
        true => libc::RTLD_NEXT,
        false => libc::RTLD_DEFAULT,
    };
    // SAFETY: the name is a C string.
    let found = unsafe { libc::dlsym(scope, name.as_ptr()) };
    LOOKING_UP.set(false);
    found
}

macro_rules! next {
    ($($name:ident($($argument:ident: $type:ty),*) -> $result:ty, or $failure:expr;)*) => {
        $(
            mod $name {
                use super::*;

                pub(super) static FUNCTION: AtomicPtr<c_void> =
                    AtomicPtr::new(first_call as *mut c_void);

                pub(super) fn resolve() -> bool {
                    let name = concat!(stringify!($name), "\0").as_bytes();
                    let found = look_up(CStr::from_bytes_with_nul(name).unwrap_or_default());
                    if !found.is_null() {
                        FUNCTION.store(found, Relaxed);
                    }
                    !found.is_null()
                }

                unsafe extern "C" fn first_call($($argument: $type),*) -> $result {
                    if !resolve() {
                        return $failure;
                    }
                    // SAFETY: the caller's promises are passed on.
                    unsafe { super::$name($($argument),*) }
                }
            }

            /// # Safety
            ///
            /// As for C's function of this name.
            #[inline(always)]
            pub(crate) unsafe fn $name($($argument: $type),*) -> $result {
                type Function = unsafe extern "C" fn($($type),*) -> $result;
                let function = $name::FUNCTION.load(Relaxed);
                // SAFETY: the pointer is `first_call` or C's function, which have this signature.
                unsafe { transmute::<*mut c_void, Function>(function)($($argument),*) }
            }
        )*

        /// To be called before `main`. A look-up takes the loader's lock, which a thread that exits
        /// from a library's constructor holds for good.
        pub(crate) fn resolve_all() {
            $($name::resolve();)*
        }
    };
}

/// The functions that calls are passed on to.
pub(crate) mod next {
    use super::{CStr, Relaxed, c_int, c_void, look_up};
    use std::mem::transmute;
    use std::ptr::null_mut;
    use std::sync::atomic::AtomicPtr;

    type Block = *mut c_void;

    next! {
        malloc(size: usize) -> Block, or null_mut();
        calloc(count: usize, size: usize) -> Block, or null_mut();
        realloc(block: Block, size: usize) -> Block, or null_mut();
        free(block: Block) -> (), or Default::default();
        memalign(align: usize, size: usize) -> Block, or null_mut();
        aligned_alloc(align: usize, size: usize) -> Block, or null_mut();
        posix_memalign(out: *mut Block, align: usize, size: usize) -> c_int, or libc::ENOMEM;
        valloc(size: usize) -> Block, or null_mut();
        pvalloc(size: usize) -> Block, or null_mut();
        malloc_usable_size(block: Block) -> usize, or 0;
        mmap(at: Block, len: usize, access: c_int, flags: c_int, file: c_int, offset: i64)
            -> Block, or libc::MAP_FAILED;
        munmap(start: Block, len: usize) -> c_int, or -1;
        // The last argument is variadic, which on these processors is passed like any other.
        mremap(start: Block, len: usize, new_len: usize, flags: c_int, to: Block)
            -> Block, or libc::MAP_FAILED;
    }
}

/// Whether blocks are known to have glibc's header.
static HAS_HEADERS: AtomicBool = AtomicBool::new(false);

/// # Safety
///
/// `block` is a live block of glibc's.
#[inline(always)]
unsafe fn size_in_header(block: *mut c_void) -> usize {
    const IS_MAPPED: usize = 2;
    // SAFETY: the word before such a block is its size, with three flags.
    let header = unsafe { block.cast::<usize>().wrapping_sub(1).read_volatile() };
    (header & !7).wrapping_sub(8 + (header & IS_MAPPED) * 4)
}

/// `malloc_usable_size`. PERF: glibc's own is a call, and reads the next block too.
///
/// # Safety
///
/// `block` is a live block of the next allocator's, and [`can_measure_blocks`] said yes.
#[inline(always)]
pub(crate) unsafe fn usable_size(block: *mut c_void) -> usize {
    // SAFETY: the caller vouches for the block.
    unsafe {
        match HAS_HEADERS.load(Relaxed) {
            true => size_in_header(block),
            false => next::malloc_usable_size(block),
        }
    }
}

fn module_around(address: usize) -> Range<usize> {
    let mut found = 0..0;
    loader::each_module(|loaded| match loaded.span() {
        span if span.contains(&address) => {
            found = span;
            ControlFlow::Break(())
        }
        _ => ControlFlow::Continue(()),
    });
    found
}

/// Whether the next allocator can tell the size of its blocks. A preloaded one may leave
/// `malloc_usable_size` to glibc, which knows nothing of them.
pub(crate) fn can_measure_blocks() -> bool {
    let allocator = module_around(look_up(c"malloc").addr());
    if !allocator.contains(&look_up(c"malloc_usable_size").addr()) {
        return false;
    }
    // SAFETY: the block is glibc's, and is only measured and freed.
    let agrees = |size| unsafe {
        let block = next::malloc(size);
        let agrees = !block.is_null() && size_in_header(block) == next::malloc_usable_size(block);
        next::free(block);
        agrees
    };
    // With memory tagging on ARM, the header cannot be read through the block's pointer.
    let is_glibc = allocator.contains(&look_up(c"gnu_get_libc_version").addr());
    HAS_HEADERS.store(
        cfg!(target_arch = "x86_64") && is_glibc && [1, 100, 5000].into_iter().all(agrees),
        Relaxed,
    );
    true
}

/// The modules that call `malloc` with locks held that recording may need.
struct SystemCode {
    /// libc, libpthread and the dynamic loader.
    libc: [Range<usize>; 3],
    unwinder: Range<usize>,
}

static SYSTEM_CODE: OnceLock<SystemCode> = OnceLock::new();

pub(crate) fn find_system_code() {
    // SAFETY: the call has no effect.
    let loader = unsafe { libc::getauxval(libc::AT_BASE) } as usize;
    let [libc, threads, unwinder] =
        [c"getpid", c"pthread_getattr_np", c"_Unwind_Backtrace"].map(|name| look_up(name).addr());
    // SAFETY: it only forgets a failed look-up, which the program's next call must not find.
    unsafe { libc::dlerror() };
    _ = SYSTEM_CODE.set(SystemCode {
        libc: [libc, threads, loader].map(module_around),
        unwinder: module_around(unwinder),
    });
}

/// The return address of a call of `malloc`. Zero if it is not known.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Caller(usize);

impl Caller {
    pub(crate) const UNKNOWN: Self = Self(0);

    /// libgcc sorts the unwind tables of generated code under the lock that unwinding takes.
    #[inline]
    pub(crate) fn is_unwinder(self) -> bool {
        (SYSTEM_CODE.get()).is_some_and(|code| code.unwinder.contains(&self.0))
    }

    /// Whether it may hold a lock of the C library's or an allocator's, or its thread be all but
    /// over. `pthread_getattr_np`, for one, allocates under the thread's lock.
    pub(crate) fn may_hold_locks(self) -> bool {
        let is_libc = |code: &SystemCode| code.libc.iter().any(|span| span.contains(&self.0));
        self.0 == 0 || SYSTEM_CODE.get().is_none_or(is_libc)
    }
}

/// Runs `work` for a caller that may hold such a lock.
pub(crate) fn under_foreign_locks<R>(work: impl FnOnce() -> R) -> R {
    MAY_HOLD_LOCKS.set(true);
    let result = super::fenced(work);
    MAY_HOLD_LOCKS.set(false);
    result
}

pub(super) fn is_under_foreign_locks() -> bool {
    MAY_HOLD_LOCKS.get()
}

/// Puts `errno` back when it is dropped.
pub(crate) struct KeptErrno(*mut c_int, c_int);

impl KeptErrno {
    #[inline]
    pub(crate) fn new() -> Self {
        // SAFETY: it is this thread's own variable.
        unsafe {
            let errno = libc::__errno_location();
            Self(errno, *errno)
        }
    }
}

impl Drop for KeptErrno {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: the type is not `Send`, so this is still the variable's thread.
        unsafe { *self.0 = self.1 }
    }
}

/// The name that the kernel has for this thread, padded with zeros.
pub(crate) fn thread_name() -> [u8; 16] {
    let mut name = [0; 16];
    // SAFETY: the call writes at most 16 bytes.
    unsafe { libc::prctl(libc::PR_GET_NAME, name.as_mut_ptr()) };
    name
}

/// Has libc allocate and free one block.
pub(crate) fn allocate_in_libc() {
    // Without this, the compiler would do without the block.
    let copy: unsafe extern "C" fn(_) -> _ = std::hint::black_box(libc::strdup);
    // SAFETY: the text is a C string, and the copy is only freed.
    unsafe { libc::free(copy(c"".as_ptr()).cast()) }
}
