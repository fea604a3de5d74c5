//! A pprof profile of the host with addresses for names, which the reader looks up in the binary.

use std::io::Write;

use memprof_runtime::raw::{DomainId, Frame, Snapshot};

use super::pprof::{GO_TYPES, Writer};
use super::proto;
use crate::base::order::Order;
use crate::profile::{Error, Profile};
use crate::query::figures::{Basis, Metric};
use crate::query::group;
use crate::query::view::{View, unavailable};
use crate::render::words::caption;

/// Without names, memprof cannot trim the allocator's frames. Readers cut each stack at the
/// outermost function that matches this.
const ALLOCATOR: &str = "(.*::)?__rust_(alloc|alloc_zeroed|realloc)|alloc::(alloc|raw_vec)::.*|memprof_runtime::record::hooks::.*";

/// Code that is mapped from a file. Readers need the offset to find an address in that file.
pub(crate) struct Mapped {
    pub start: u64,
    pub end: u64,
    pub file_offset: u64,
}

pub(crate) fn write(
    profile: &Profile,
    first: Metric,
    code: &[Mapped],
    out: impl Write,
) -> Result<(), Error> {
    let recording = &profile.recording;
    let basis = Basis::of(recording, DomainId::HOST, first);
    if let Basis::Absent(why) = basis {
        return Err(unavailable(why));
    }
    let mut writer = Writer::new(profile, GO_TYPES, first, out);
    writer.drop_frames(ALLOCATOR);
    for note in caption::notes(recording, &View::new(), [&basis]) {
        writer.comment(&note);
    }
    let mut mappings = Vec::new();
    for (position, module) in recording.modules.iter().enumerate() {
        let is_inside = |it: &&Mapped| it.start < module.end && module.start < it.end;
        for mapped in code.iter().filter(is_inside) {
            let mapping = writer.mapping(module);
            (mapping.start, mapping.end) = (mapped.start, mapped.end);
            mapping.file_offset = mapped.file_offset;
            mappings.push((position, mapped.start..mapped.end, mapping.id));
        }
    }
    let mut locate = |frame: &Frame| {
        let address = call_address(recording, frame);
        let module = frame.module.map(|it| it.index());
        let mut mappings = mappings.iter();
        let mapping = mappings.find(|it| Some(it.0) == module && it.1.contains(&address));
        writer.location(proto::Location {
            mapping_id: mapping.map_or(0, |it| it.2),
            address,
            ..proto::Location::default()
        })
    };
    let locations: Vec<_> = recording.frames.iter().map(&mut locate).collect();

    let mut entries = group::by(group::sites(recording, DomainId::HOST), |it| {
        (it.sums.allocations > 0 || it.sums.live_bytes > 0).then_some(it.place.stack)
    });
    entries.order_by_key(|entry| entry.key);
    for entry in entries {
        let (mut stack, mut frames) = (entry.key, Vec::new());
        while !stack.is_root() {
            let node = recording.stacks[stack.index()];
            frames.push(locations[node.frame.index()]);
            stack = node.parent;
        }
        writer.sample(frames, &entry.sums, Vec::new())?;
    }
    Ok(writer.finish()?)
}

/// An address in memory inside the call, which ends at the frame's return address.
fn call_address(recording: &Snapshot, frame: &Frame) -> u64 {
    let bias = frame
        .module
        .map_or(0, |it| recording.modules[it.index()].bias);
    frame.offset.wrapping_add(bias).saturating_sub(1)
}
