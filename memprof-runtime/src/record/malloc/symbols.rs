//! Defines C's symbols in the program.
//!
//! Each is a jump to its hook. They are weak, which only assembly can say: a program that links an
//! allocator's own `malloc` still builds, and so does one that uses the macro twice.

/// The body of `memprof::track_malloc!`.
#[doc(hidden)]
#[macro_export]
macro_rules! interpose_malloc {
    () => {
        const _: () = {
            // One module is one object file, which the linker takes for the sake of `INSTALL`.
            mod interposer {
                #[used]
                #[unsafe(link_section = ".init_array.00100")]
                static INSTALL: extern "C" fn() = $crate::malloc::install;

                // After each name: the registers of x86-64 and of ARM that the hook's last
                // argument, the return address, goes in.
                $crate::interpose_malloc! {
                    blocks::malloc as malloc, "rsi" "x1";
                    blocks::calloc as calloc, "rdx" "x2";
                    blocks::realloc as realloc, "rdx" "x2";
                    blocks::reallocarray as reallocarray;
                    blocks::free as free, "rsi" "x1";
                    blocks::memalign as memalign, "rdx" "x2";
                    blocks::aligned_alloc as aligned_alloc, "rdx" "x2";
                    blocks::posix_memalign as posix_memalign, "rcx" "x3";
                    blocks::valloc as valloc, "rsi" "x1";
                    blocks::pvalloc as pvalloc, "rsi" "x1";
                    blocks::malloc_usable_size as malloc_usable_size;
                    mappings::mmap as mmap;
                    mappings::mmap as mmap64;
                    mappings::munmap as munmap;
                    mappings::mremap as mremap;
                }
            }
        };
    };
    ($($module:ident::$hook:ident as $name:ident $(, $x86:literal $arm:literal)?;)+) => {$(
        #[cfg(target_arch = "x86_64")]
        $crate::interpose_malloc!(@define $name, $module::$hook,
            concat!($("mov ", $x86, ", [rsp]\n",)? "jmp {}"));
        #[cfg(target_arch = "aarch64")]
        $crate::interpose_malloc!(@define $name, $module::$hook,
            concat!("hint #34\n", $("mov ", $arm, ", x30\n",)? "b {}"));
    )+};
    (@define $name:ident, $module:ident::$hook:ident, $code:expr) => {
        ::core::arch::global_asm!(
            concat!(".ifndef .Lmemprof_", stringify!($name)),
            concat!(".pushsection .text.memprof_", stringify!($name), ", \"ax\", %progbits"),
            concat!(".weak ", stringify!($name)),
            concat!(".type ", stringify!($name), ", %function"),
            ".p2align 4",
            concat!(".Lmemprof_", stringify!($name), ":"),
            concat!(stringify!($name), ":"),
            ".cfi_startproc",
            $code,
            ".cfi_endproc",
            concat!(".size ", stringify!($name), ", . - ", stringify!($name)),
            ".popsection",
            ".endif",
            sym $crate::malloc::$module::$hook,
        );
    };
}
