//! The file format: a header, then the profile as deflated MessagePack. See `docs/file-format.md`.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};

use flate2::{Compression, read::DeflateDecoder, write::DeflateEncoder};
use serde::{Serialize, de::DeserializeOwned};

use super::{Error, ErrorKind};

const MAGIC: &[u8; 8] = b"MEMPROF\0";
const VERSION: u32 = 2;
const HEADER_BYTES: usize = 32;
const MAX_PACKED_BYTES: u64 = 256 << 20;
const MAX_UNPACKED_BYTES: u64 = 384 << 20;

/// The bytes of a whole file.
pub(super) fn encode(contents: &impl Serialize) -> Result<Vec<u8>, Error> {
    // It is packed as it is made, so that the unpacked bytes are never all in memory.
    let mut writer = io::BufWriter::new(DeflateEncoder::new(
        vec![0; HEADER_BYTES],
        Compression::fast(),
    ));
    rmp_serde::encode::write(&mut writer, contents).map_err(io::Error::other)?;
    let mut encoder = writer
        .into_inner()
        .map_err(io::IntoInnerError::into_error)?;
    encoder.try_finish()?;
    let unpacked_bytes = encoder.total_in();
    let mut file = encoder.finish()?;
    let (header, packed) = file.split_at_mut(HEADER_BYTES);
    check_sizes(packed.len() as u64, unpacked_bytes)?;
    header[..8].copy_from_slice(MAGIC);
    header[8..12].copy_from_slice(&VERSION.to_le_bytes());
    header[12..20].copy_from_slice(&(packed.len() as u64).to_le_bytes());
    header[20..28].copy_from_slice(&unpacked_bytes.to_le_bytes());
    let checksum = checksum(header, packed);
    header[28..].copy_from_slice(&checksum.to_le_bytes());
    Ok(file)
}

/// Reads a whole file, and no more of it than its header allows.
pub(super) fn unpack(mut file: impl Read) -> Result<Vec<u8>, Error> {
    let header = read_up_to(&mut file, HEADER_BYTES as u64)?;
    check_start(&header)?;
    let (packed_bytes, unpacked_bytes) = (number(&header[12..20]), number(&header[20..28]));
    check_sizes(packed_bytes, unpacked_bytes)?;

    let packed = read_up_to(file, packed_bytes + 1)?;
    if (packed.len() as u64) < packed_bytes {
        let (has, needs) = (
            HEADER_BYTES + packed.len(),
            HEADER_BYTES as u64 + packed_bytes,
        );
        let message = format!("the profile is cut short: it has {has} of {needs} bytes");
        return Err(Error::new(ErrorKind::CutShort, message));
    }
    if u64::from(checksum(&header, &packed)) != number(&header[28..]) {
        return Err(damaged("its checksum is wrong"));
    }
    read_up_to(DeflateDecoder::new(&packed[..]), unpacked_bytes + 1)
        .ok()
        .filter(|unpacked| unpacked.len() as u64 == unpacked_bytes)
        .ok_or_else(|| damaged("it does not unpack to its stated length"))
}

pub(super) fn decode<T: DeserializeOwned>(unpacked: &[u8]) -> Result<T, Error> {
    rmp_serde::from_slice(unpacked).map_err(|error| match error {
        // The checksum held, so fields beyond ours are a later release's.
        rmp_serde::decode::Error::LengthMismatch(_) => newer("it has fields that are unknown here"),
        error => damaged(&error.to_string()),
    })
}

pub(super) fn damaged(why: &str) -> Error {
    Error::new(ErrorKind::Damaged, format!("the profile is damaged: {why}"))
}

fn newer(evidence: &str) -> Error {
    let message = format!("the profile is from a newer memprof ({evidence}); update memprof");
    Error::new(ErrorKind::Newer, message)
}

fn check_start(header: &[u8]) -> Result<(), Error> {
    if header.is_empty() {
        return Err(Error::new(ErrorKind::Empty, "the file is empty"));
    }
    if !header
        .iter()
        .zip(MAGIC)
        .all(|(found, magic)| found == magic)
    {
        return Err(Error::new(
            ErrorKind::NotAProfile,
            "the file is not a memprof profile",
        ));
    }
    if header.len() < HEADER_BYTES {
        let message = "the profile is cut short: it ends inside its header";
        return Err(Error::new(ErrorKind::CutShort, message));
    }
    match number(&header[8..12]) {
        0 => Err(damaged("its format version is 0")),
        version if version > u64::from(VERSION) => Err(newer(&format!(
            "format {version}, where this one reads up to {VERSION}"
        ))),
        _ => Ok(()),
    }
}

fn check_sizes(packed: u64, unpacked: u64) -> Result<(), Error> {
    let sizes = [
        (packed, MAX_PACKED_BYTES, "packed"),
        (unpacked, MAX_UNPACKED_BYTES, "unpacked"),
    ];
    for (size, limit, state) in sizes {
        if size > limit {
            let (size, limit) = (size.div_ceil(1 << 20), limit >> 20);
            let message = format!(
                "the profile is too large: {size} MiB {state}, and the limit is {limit} MiB"
            );
            return Err(Error::new(ErrorKind::TooLarge, message));
        }
    }
    Ok(())
}

fn checksum(header: &[u8], packed: &[u8]) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(&header[..28]);
    hasher.update(packed);
    hasher.finalize()
}

fn number(little_endian: &[u8]) -> u64 {
    let digits = little_endian.iter().rev();
    digits.fold(0, |number, &byte| number << 8 | u64::from(byte))
}

fn read_up_to(reader: impl Read, limit: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.take(limit).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Replaces `path` in one step. A failure leaves what was there, and nothing else.
pub(crate) fn write_atomically(path: &Path, bytes: &[u8]) -> io::Result<()> {
    static WRITES: AtomicU64 = AtomicU64::new(0);
    // A pipe or a device such as `/dev/stdout` must be written to, not replaced.
    if fs::metadata(path).is_ok_and(|found| !found.is_file()) {
        return fs::write(path, bytes);
    }
    let path = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    let serial = WRITES.fetch_add(1, Ordering::Relaxed);
    let temporary = path.with_file_name(format!(".memprof-{}-{serial}.tmp", std::process::id()));
    let written = create(&temporary)
        .and_then(|mut file| file.write_all(bytes))
        .and_then(|()| fs::rename(&temporary, &path));
    if written.is_err() {
        let _ = fs::remove_file(&temporary);
    }
    written
}

/// Where the program has closed a standard stream, a new file would get its number, and with it
/// what the program prints. So those numbers are held meanwhile, by files that take no writes.
#[cfg(unix)]
fn create(path: &Path) -> io::Result<File> {
    use std::os::fd::AsRawFd;
    let is_standard = |file: &File| file.as_raw_fd() <= 2;
    let mut held = Vec::new();
    // Each round that fails holds one more of the three.
    for _ in 0..=3 {
        let opened = (0..3).map_while(|_| File::open("/dev/null").ok());
        held.extend(opened.take_while(is_standard));
        let file = File::create(path)?;
        if !is_standard(&file) {
            return Ok(file);
        }
        // Another thread had the number for a moment. A stray write may be under way already.
        fs::remove_file(path)?;
        held.push(file);
    }
    Err(io::Error::other(
        "it keeps getting a standard stream's number",
    ))
}

#[cfg(not(unix))]
fn create(path: &Path) -> io::Result<File> {
    File::create(path)
}
