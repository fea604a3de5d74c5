//! The modules that the dynamic loader has in memory.

use std::ffi::{CStr, c_int, c_void};
use std::mem::transmute;
use std::ops::{ControlFlow, Range};
use std::sync::OnceLock;

#[cfg(target_pointer_width = "32")]
use libc::{Elf32_Ehdr as FileHeader, Elf32_Phdr as Header};
#[cfg(target_pointer_width = "64")]
use libc::{Elf64_Ehdr as FileHeader, Elf64_Phdr as Header};

/// One module, while something keeps it in memory.
pub(crate) struct Loaded<'a>(&'a libc::dl_phdr_info);

/// The public start of glibc's `struct link_map`.
#[repr(C)]
struct LinkMap {
    bias: usize,
    name: *const std::ffi::c_char,
}

/// glibc's `struct dl_find_object`, with room to spare for the fields that are not read.
#[repr(C)]
struct Found {
    flags: u64,
    start: *const u8,
    end: *const u8,
    map: *const LinkMap,
    rest: [u64; 16],
}

type FindObject = unsafe extern "C" fn(usize, *mut Found) -> c_int;

/// `_dl_find_object`, which takes no lock. glibc has it from 2.35.
static FIND_OBJECT: OnceLock<Option<FindObject>> = OnceLock::new();

/// Finds the function that only a newer glibc has. It takes the loader's lock, which a thread
/// that exits from a library's constructor holds for good, so it is called once, at the start.
pub(crate) fn look_up_functions() {
    // SAFETY: the name is a C string, and the symbol is null or has its signature.
    unsafe {
        let symbol = libc::dlsym(libc::RTLD_DEFAULT, c"_dl_find_object".as_ptr());
        if symbol.is_null() {
            // The program's next `dlerror` must not find this failure.
            libc::dlerror();
        }
        _ = FIND_OBJECT.set(transmute::<*mut c_void, Option<FindObject>>(symbol));
    }
}

#[cfg(tuned_unwinder)]
pub(crate) fn has_lock_free_search() -> bool {
    FIND_OBJECT.get().is_some_and(Option::is_some)
}

/// Visits the module that holds `address`, if any does, without a lock. The outer `None` means
/// that only [`each_module`] can tell.
///
/// # Safety
///
/// A module that holds `address` stays loaded during the call.
pub(crate) unsafe fn module_at<R>(
    address: usize,
    visit: impl FnOnce(Loaded<'_>) -> Option<R>,
) -> Option<Option<R>> {
    const SMALLEST_PAGE: usize = 4096;
    let find = (*FIND_OBJECT.get()?)?;
    // SAFETY: both structures are valid as zeros. What the loader found stays loaded, as the
    // caller vouches. Its first page is mapped, and the headers are checked to lie within it.
    unsafe {
        let mut found: Found = std::mem::zeroed();
        if find(address, &raw mut found) != 0 {
            return Some(None);
        }
        let file = found.start.cast::<FileHeader>().read_unaligned();
        let (offset, count) = (file.e_phoff as usize, usize::from(file.e_phnum));
        if !file.e_ident.starts_with(b"\x7fELF")
            || offset.saturating_add(count * size_of::<Header>()) > SMALLEST_PAGE
            || !found.start.add(offset).cast::<Header>().is_aligned()
        {
            return None;
        }
        let mut info: libc::dl_phdr_info = std::mem::zeroed();
        info.dlpi_addr = (*found.map).bias as _;
        info.dlpi_name = (*found.map).name;
        info.dlpi_phdr = found.start.add(offset).cast();
        info.dlpi_phnum = file.e_phnum;
        Some(visit(Loaded(&info)))
    }
}

/// Visits each module, the executable first, under the loader's lock.
pub(crate) fn each_module(mut visit: impl FnMut(Loaded<'_>) -> ControlFlow<()>) {
    type Visit<'a> = &'a mut dyn FnMut(Loaded<'_>) -> ControlFlow<()>;

    unsafe extern "C" fn callback(
        info: *mut libc::dl_phdr_info,
        _: usize,
        visit: *mut c_void,
    ) -> c_int {
        // SAFETY: the loader passes a valid entry, and the pointer that it was given below.
        unsafe {
            (*visit.cast::<Visit<'_>>())(Loaded(&*info))
                .is_break()
                .into()
        }
    }

    let mut visit: Visit<'_> = &mut visit;
    // SAFETY: `visit` outlives the call.
    unsafe { libc::dl_iterate_phdr(Some(callback), (&raw mut visit).cast()) };
}

/// How many modules, from the first, came with the program and so are never unloaded. The dynamic
/// loader and the C library did, and `dlopen` only adds to the end of the list.
pub(crate) fn lasting_modules() -> usize {
    // SAFETY: the call has no effect.
    let loader = unsafe { libc::getauxval(libc::AT_BASE) } as usize;
    let known = [loader, (libc::getpid as *const ()).addr()];
    let (mut seen, mut lasting) = (0, 1);
    each_module(|loaded| {
        seen += 1;
        if known.iter().any(|address| loaded.span().contains(address)) {
            lasting = seen;
        }
        ControlFlow::Continue(())
    });
    lasting
}

/// Whether std is in another module than memprof.
pub(crate) fn is_std_apart() -> bool {
    let (in_std, mut apart) = ((std::process::id as *const ()).addr(), false);
    each_module(|loaded| {
        apart |= loaded.span().contains(&in_std) && !loaded.is_own();
        ControlFlow::Continue(())
    });
    apart
}

/// Whether memprof is linked into the executable, not into a library.
pub(crate) fn own_module_is_executable() -> bool {
    let mut found = false;
    each_module(|first| {
        found = first.is_own();
        ControlFlow::Break(())
    });
    found
}

/// Where a module's variables are.
#[cfg(scans)]
pub(crate) struct Data {
    /// Its writable segments. Those that it lacks are empty.
    pub(crate) writable: [Range<usize>; 4],
    /// How far below each thread's pointer its thread-locals begin, and their size.
    pub(crate) thread_locals: Option<(usize, usize)>,
}

impl Loaded<'_> {
    /// Only a module that came with the program has its thread-locals at a fixed place.
    #[cfg(scans)]
    pub(crate) fn data(&self, came_with_program: bool) -> Data {
        let mut writable = self
            .segments(libc::PT_LOAD)
            .filter(|(_, it)| it.p_flags & libc::PF_W != 0);
        let locals = self
            .segments(libc::PT_TLS)
            .next()
            .filter(|_| came_with_program);
        let start = self.0.dlpi_tls_data.addr();
        let below = super::inspect::context::thread_pointer()
            .checked_sub(start)
            .filter(|_| start != 0);
        Data {
            writable: std::array::from_fn(|_| writable.next().map_or(0..0, |(range, _)| range)),
            thread_locals: below.zip(locals.map(|(range, _)| range.len())),
        }
    }

    /// In [`each_module`], a number that changes whenever any module is loaded or unloaded.
    pub(crate) fn changes(&self) -> u64 {
        self.0.dlpi_adds + self.0.dlpi_subs
    }

    /// Empty for the executable.
    pub(crate) fn path(&self) -> &[u8] {
        if self.0.dlpi_name.is_null() {
            return &[];
        }
        // SAFETY: the loader's name is a C string.
        unsafe { CStr::from_ptr(self.0.dlpi_name) }.to_bytes()
    }

    pub(crate) fn bias(&self) -> usize {
        self.0.dlpi_addr as usize
    }

    pub(crate) fn is_own(&self) -> bool {
        self.span()
            .contains(&(own_module_is_executable as *const ()).addr())
    }

    fn segments(&self, kind: u32) -> impl Iterator<Item = (Range<usize>, &Header)> {
        // SAFETY: the loader gives the start and the number of the program headers.
        let headers =
            unsafe { std::slice::from_raw_parts(self.0.dlpi_phdr, self.0.dlpi_phnum.into()) };
        headers
            .iter()
            .filter(move |header| header.p_type == kind)
            .map(|header| {
                let start = self.bias().wrapping_add(header.p_vaddr as usize);
                (start..start + header.p_memsz as usize, header)
            })
    }

    /// From the lowest loaded address to the highest.
    pub(crate) fn span(&self) -> Range<usize> {
        let loads = self.segments(libc::PT_LOAD).map(|(range, _)| range);
        loads
            .reduce(|a, b| a.start.min(b.start)..a.end.max(b.end))
            .unwrap_or(0..0)
    }

    /// The readable segment that holds all of `part`.
    fn segment_around(&self, part: &Range<usize>) -> Option<Range<usize>> {
        let readable = self
            .segments(libc::PT_LOAD)
            .filter(|(_, header)| header.p_flags & libc::PF_R != 0);
        readable
            .map(|(range, _)| range)
            .find(|range| range.start <= part.start && part.end <= range.end)
    }

    /// The address of `.eh_frame_hdr`, and the readable segment that holds it.
    pub(crate) fn unwind_tables(&self) -> Option<(usize, Range<usize>)> {
        let (header, _) = self.segments(libc::PT_GNU_EH_FRAME).next()?;
        Some((header.start, self.segment_around(&header)?))
    }

    /// The GNU build id, or nothing.
    pub(crate) fn build_id(&self) -> &[u8] {
        let mut notes = self
            .segments(libc::PT_NOTE)
            .filter(|(range, _)| self.segment_around(range).is_some());
        let found = notes.find_map(|(range, header)| {
            let start = std::ptr::with_exposed_provenance(range.start);
            // SAFETY: the range lies in a readable segment of a module that stays loaded.
            let bytes = unsafe { std::slice::from_raw_parts(start, range.len()) };
            find_build_id(bytes, (header.p_align as usize).max(4))
        });
        found.unwrap_or_default()
    }
}

/// Each note is three words (name size, data size, type), then its name and its data, padded.
fn find_build_id(mut notes: &[u8], align: usize) -> Option<&[u8]> {
    const BUILD_ID: usize = 3;
    loop {
        let word = |at: usize| Some(u32::from_ne_bytes(*notes.get(at..)?.first_chunk()?) as usize);
        let name_end = word(0)?.checked_add(12)?;
        let data_start = name_end.checked_next_multiple_of(align)?;
        let data_end = data_start.checked_add(word(4)?)?;
        if word(8)? == BUILD_ID && notes.get(12..name_end)? == b"GNU\0" {
            return notes.get(data_start..data_end);
        }
        notes = notes.get(data_end.checked_next_multiple_of(align)?..)?;
    }
}
