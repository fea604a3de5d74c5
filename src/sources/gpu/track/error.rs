//! What can go wrong with a typed buffer.

use std::fmt;

/// Why an operation on a `GpuBuffer` failed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum GpuError {
    /// The elements take more bytes than the device allows in one buffer, or than can be counted.
    #[non_exhaustive]
    TooLarge {
        /// How many elements were asked for.
        len: usize,
        /// The size of one.
        element_bytes: usize,
        /// The device's `max_buffer_size`.
        limit_bytes: u64,
    },
    /// A range of elements is backwards or reaches past the end.
    #[non_exhaustive]
    OutOfRange {
        /// Its first element.
        start: u128,
        /// The element after its last.
        end: u128,
        /// How many elements there are.
        len: usize,
    },
    /// The buffer lacks the usage flag that is named.
    MissingUsage(&'static str),
    /// The queue is not that of the buffer's device.
    WrongDevice,
    /// Another read has the host-visible buffer mapped.
    Busy,
    /// The device is out of memory.
    OutOfMemory,
    /// wgpu refused, in these words.
    Wgpu(String),
}

impl fmt::Display for GpuError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::TooLarge {
                len,
                element_bytes,
                limit_bytes,
            } => write!(
                f,
                "{len} elements of {element_bytes} bytes are over the device's max_buffer_size of \
                 {limit_bytes} bytes; split them, or request the device with a higher limit"
            ),
            Self::OutOfRange { start, end, len } => {
                write!(
                    f,
                    "the range {start}..{end} does not lie within {len} elements"
                )
            }
            Self::MissingUsage(usage) => {
                write!(f, "the buffer must be made with the usage {usage}")
            }
            Self::WrongDevice => f.write_str("the queue belongs to another device than the buffer"),
            Self::Busy => {
                f.write_str("another read has the buffer mapped; let that one finish first")
            }
            Self::OutOfMemory => f.write_str("the GPU is out of memory"),
            Self::Wgpu(words) => write!(f, "wgpu refused: {words}"),
        }
    }
}

impl std::error::Error for GpuError {}
