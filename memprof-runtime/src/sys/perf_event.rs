//! Counters of the processor's and the kernel's events on the calling thread.

use crate::data::raw::{CpuEvent, Uncounted};

#[cfg(all(target_os = "linux", target_endian = "little"))]
pub(crate) use linux::EventCounter;

#[cfg(not(all(target_os = "linux", target_endian = "little")))]
pub(crate) enum EventCounter {}

#[cfg(not(all(target_os = "linux", target_endian = "little")))]
impl EventCounter {
    pub(crate) fn open(_: CpuEvent) -> Result<Self, Uncounted> {
        Err(Uncounted::Unsupported)
    }

    pub(crate) fn read(&self) -> Result<u64, Uncounted> {
        match *self {}
    }
}

#[cfg(all(target_os = "linux", target_endian = "little"))]
mod linux {
    use super::{CpuEvent, Uncounted};
    use std::ffi::c_int;

    /// The first version of `perf_event_attr`, which every kernel takes.
    #[repr(C)]
    #[derive(Default)]
    struct Attributes {
        kind: u32,
        size: u32,
        config: u64,
        sampling: [u64; 2],
        read_format: u64,
        flags: u64,
        unused: [u64; 2],
    }

    /// Counted all the time or not at all, so that no figure is scaled up from a part of the time.
    const PINNED: u64 = 1 << 2;
    /// Without the kernel and the hypervisor, which is all that most users may ask for.
    const USER_ONLY: u64 = 1 << 5 | 1 << 6;
    /// A count is followed by the times for which the counter was wanted, and was running.
    const WITH_TIMES: u64 = 3;
    const CLOSE_ON_EXEC: libc::c_ulong = 1 << 3;

    pub(crate) struct EventCounter {
        descriptor: c_int,
        /// The kernel's name for the counter.
        id: u64,
    }

    impl EventCounter {
        pub(crate) fn open(event: CpuEvent) -> Result<Self, Uncounted> {
            let (kind, config) = match event {
                // `PERF_TYPE_HARDWARE`, `PERF_COUNT_HW_CACHE_MISSES`.
                CpuEvent::CacheMisses => (0, 3),
                // `PERF_TYPE_HW_CACHE`: the data TLB, reads, misses.
                CpuEvent::TlbMisses => (3, 3 | 1 << 16),
                // `PERF_TYPE_SOFTWARE`, `PERF_COUNT_SW_PAGE_FAULTS`.
                CpuEvent::PageFaults => (1, 2),
            };
            let mut attributes = Attributes {
                kind,
                size: size_of::<Attributes>() as u32,
                config,
                read_format: WITH_TIMES,
                flags: PINNED | USER_ONLY,
                ..Attributes::default()
            };
            let (thread, any_cpu, no_group): (libc::c_long, libc::c_long, libc::c_long) =
                (0, -1, -1);
            // SAFETY: the attributes have the size that they state.
            let descriptor = unsafe {
                let call = libc::SYS_perf_event_open;
                libc::syscall(
                    call,
                    &raw mut attributes,
                    thread,
                    any_cpu,
                    no_group,
                    CLOSE_ON_EXEC,
                )
            } as c_int;
            if descriptor < 0 {
                return Err(match std::io::Error::last_os_error().raw_os_error() {
                    Some(libc::EACCES | libc::EPERM) => Uncounted::Refused,
                    Some(libc::ENOSYS) => Uncounted::Unsupported,
                    Some(libc::EMFILE | libc::ENFILE | libc::ENOMEM) => Uncounted::NoDescriptor,
                    Some(libc::EBUSY | libc::ENOSPC) => Uncounted::Lost,
                    _ => Uncounted::NoCounter,
                });
            }
            let counter = id_of(descriptor).map(|id| Self { descriptor, id });
            counter.ok_or_else(|| {
                // SAFETY: the descriptor was just opened, and has no other owner.
                unsafe { libc::close(descriptor) };
                Uncounted::Refused
            })
        }

        /// The program may have closed the descriptor, and have a socket of that number by now.
        fn is_still_open(&self) -> bool {
            id_of(self.descriptor) == Some(self.id)
        }

        pub(crate) fn read(&self) -> Result<u64, Uncounted> {
            let mut values = [0_u64; 3];
            // SAFETY: there is room for the three numbers.
            let mut read = || unsafe { libc::read(self.descriptor, (&raw mut values).cast(), 24) };
            let is_read = self.is_still_open() && read() == 24;
            // A processor with two kinds of core counts on one kind only.
            let [count, wanted_ns, running_ns] = values;
            (is_read && running_ns >= wanted_ns)
                .then_some(count)
                .ok_or(Uncounted::Lost)
        }
    }

    fn id_of(descriptor: c_int) -> Option<u64> {
        let (request, mut id) = (libc::_IOR::<*mut u64>(b'$'.into(), 7), 0_u64);
        // SAFETY: `PERF_EVENT_IOC_ID` writes one number, and other kinds of file refuse it.
        (unsafe { libc::ioctl(descriptor, request, &raw mut id) } == 0).then_some(id)
    }

    impl Drop for EventCounter {
        fn drop(&mut self) {
            if self.is_still_open() {
                // SAFETY: the descriptor is still this counter's.
                unsafe { libc::close(self.descriptor) };
            }
        }
    }
}
