//! pprof profiles, with the sample types of Go's heap profile.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::{self, BufWriter, Write};
use std::ops::Range;

use flate2::{Compression, write::GzEncoder};
use memprof_runtime::raw::Module;
use prost::Message;
use rustc_hash::FxHashMap;

use super::proto;
use super::source::Source;
use crate::profile::names::Symbol;
use crate::profile::{Error, Profile, printable};
use crate::query::figures::{Metric, Sums};
use crate::query::group::Share;
use crate::query::grouping::By;
use crate::query::scopes;
use crate::query::view::View;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Audience {
    /// Also gets the peak, and each sample's thread and scope as labels.
    Person,
    /// Gets Go's four types alone: a scraper stores a series for each type and label.
    #[cfg_attr(not(feature = "http"), expect(dead_code))]
    Scraper,
}

/// Names and units, in the order of [`values`].
const TYPES: [(&str, &str); 6] = [
    ("alloc_objects", "count"),
    ("alloc_space", "bytes"),
    ("inuse_objects", "count"),
    ("inuse_space", "bytes"),
    ("peak_objects", "count"),
    ("peak_space", "bytes"),
];
pub(super) const GO_TYPES: Range<usize> = 0..4;

fn values(sums: &Sums) -> [u64; TYPES.len()] {
    [
        sums.allocations,
        sums.allocated_bytes,
        sums.live_blocks,
        sums.live_bytes,
        sums.blocks_at_peak,
        sums.bytes_at_peak,
    ]
}

pub(crate) fn write(
    profile: &Profile,
    view: &View,
    audience: Audience,
    out: impl Write,
) -> Result<(), Error> {
    let (source, recording) = (Source::new(profile, view)?, &profile.recording);
    let (types, usual) = match audience {
        _ if !source.has_held => (0..2, Metric::Allocated),
        _ if !source.has_made => (2..TYPES.len(), Metric::Peak),
        Audience::Scraper => (GO_TYPES, Metric::Live),
        Audience::Person => (0..TYPES.len(), Metric::Peak),
    };
    let mut writer = Writer::new(profile, types, view.metric.unwrap_or(usual), out);
    let totals = &recording.domains[source.domain.index()];
    writer.comment(&format!("domain {}", totals.name));
    source.notes.iter().for_each(|note| writer.comment(note));

    // With all three flags set, readers do not look for the binary.
    let main = recording.modules.first().cloned().unwrap_or(Module {
        path: profile.process.program.clone(),
        ..Module::default()
    });
    let mapping = writer.mapping(&main);
    (mapping.has_functions, mapping.has_files, mapping.has_lines) = (true, true, true);

    let labelled = audience == Audience::Person && view.by == By::Stack;
    let selection = &source.selection;
    let mut locations = vec![0; selection.grouping.symbols.len()];
    let label = |it: &Share| labelled.then_some((it.place.thread, it.place.path));
    for entry in selection.stacks(source.domain, label) {
        let (node, place) = entry.key;
        let frames = source.frames(node).into_iter().map(|symbol| {
            let id = &mut locations[symbol.index()];
            if *id == 0 {
                *id = writer.named(selection.symbol(symbol));
            }
            *id
        });
        let frames = frames.collect();
        let mut labels = Vec::new();
        if let Some((thread, path)) = place {
            labels.push(writer.label("thread", &recording.threads[thread.index()]));
            labels
                .extend(scopes::innermost(recording, path).map(|name| writer.label("scope", name)));
        }
        writer.sample(frames, &entry.sums, labels)?;
    }
    Ok(writer.finish()?)
}

/// Samples are written as they come, and the tables that they refer to last: protobuf reads
/// several messages in a row as one.
pub(super) struct Writer<W: Write> {
    out: BufWriter<GzEncoder<W>>,
    tables: proto::Profile,
    types: Range<usize>,
    strings: FxHashMap<String, i64>,
    functions: FxHashMap<(i64, i64), u64>,
}

impl<W: Write> Writer<W> {
    /// A profile with these of the sample types, of which readers show `first`.
    pub(super) fn new(profile: &Profile, types: Range<usize>, first: Metric, out: W) -> Self {
        let recording = &profile.recording;
        let started_ns = profile.process.started_unix_ms.saturating_mul(1_000_000);
        let mut writer = Self {
            out: BufWriter::with_capacity(1 << 16, GzEncoder::new(out, Compression::fast())),
            tables: proto::Profile {
                time_nanos: signed(started_ns.saturating_add(recording.taken_ns)),
                period: signed(recording.sample_bytes.unwrap_or(1)),
                ..proto::Profile::default()
            },
            types: types.clone(),
            strings: FxHashMap::default(),
            functions: FxHashMap::default(),
        };
        writer.string("");
        let mut value_type = |&(name, unit): &(&str, &str)| proto::ValueType {
            name: writer.string(name),
            unit: writer.string(unit),
        };
        let period_type = value_type(&("space", "bytes"));
        writer.tables.sample_types = TYPES[types].iter().map(value_type).collect();
        writer.tables.period_type = Some(period_type);
        writer.tables.default_sample_type = writer.string(match first {
            Metric::Allocations => "alloc_objects",
            Metric::Allocated => "alloc_space",
            Metric::Live => "inuse_space",
            Metric::Peak => "peak_space",
        });
        writer
    }

    fn string(&mut self, text: &str) -> i64 {
        if let Some(&known) = self.strings.get(text) {
            return known;
        }
        let position = self.tables.strings.len() as i64;
        // Readers print these strings to terminals as they are.
        self.tables.strings.push(printable(text).into_owned());
        self.strings.insert(text.into(), position);
        position
    }

    pub(super) fn comment(&mut self, text: &str) {
        let comment = self.string(text);
        self.tables.comments.push(comment);
    }

    #[cfg(feature = "http")]
    pub(super) fn drop_frames(&mut self, pattern: &str) {
        self.tables.drop_frames = self.string(pattern);
    }

    fn label(&mut self, key: &str, text: &str) -> proto::Label {
        proto::Label {
            key: self.string(key),
            text: self.string(text),
        }
    }

    /// Adds a mapping. Readers take the first for the program itself.
    pub(super) fn mapping(&mut self, module: &Module) -> &mut proto::Mapping {
        let build_id = module.build_id.iter().map(|byte| format!("{byte:02x}"));
        let at = self.tables.mappings.len();
        let mapping = proto::Mapping {
            id: at as u64 + 1,
            start: module.start,
            end: module.end,
            path: self.string(&module.path),
            build_id: self.string(&build_id.collect::<String>()),
            ..proto::Mapping::default()
        };
        self.tables.mappings.push(mapping);
        &mut self.tables.mappings[at]
    }

    /// Adds a location, and returns its id.
    pub(super) fn location(&mut self, location: proto::Location) -> u64 {
        let id = self.tables.locations.len() as u64 + 1;
        let location = proto::Location { id, ..location };
        self.tables.locations.push(location);
        id
    }

    fn named(&mut self, symbol: &Symbol) -> u64 {
        let name = self.string(&symbol.function);
        let file = self.string(symbol.file.as_deref().unwrap_or_default());
        let functions = &mut self.tables.functions;
        let function_id = *self.functions.entry((name, file)).or_insert_with(|| {
            let id = functions.len() as u64 + 1;
            functions.push(proto::Function { id, name, file });
            id
        });
        let line = symbol.line.map_or(0, i64::from);
        // Grafana Alloy tells samples apart by their addresses alone, from one scrape to the next.
        // A line has many real addresses, and shares them with those inlined into it.
        let hasher = BuildHasherDefault::<DefaultHasher>::default();
        let hash = hasher.hash_one((&symbol.function, &symbol.file, symbol.line));
        self.location(proto::Location {
            mapping_id: 1,
            address: hash >> 1 | 1,
            lines: vec![proto::Line { function_id, line }],
            ..proto::Location::default()
        })
    }

    pub(super) fn sample(
        &mut self,
        location_ids: Vec<u64>,
        sums: &Sums,
        labels: Vec<proto::Label>,
    ) -> io::Result<()> {
        let values = values(sums).map(signed)[self.types.clone()].to_vec();
        let part = proto::Profile {
            samples: vec![proto::Sample {
                location_ids,
                values,
                labels,
            }],
            ..proto::Profile::default()
        };
        self.out.write_all(&part.encode_to_vec())
    }

    pub(super) fn finish(mut self) -> io::Result<()> {
        self.out.write_all(&self.tables.encode_to_vec())?;
        self.out.into_inner()?.finish()?.flush()
    }
}

fn signed(value: u64) -> i64 {
    value.try_into().unwrap_or(i64::MAX)
}
