//! Who is measured, with which program and settings, and against whom.

use clap::ValueEnum;

/// A profiler, or a baseline for one. Tables list them in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
pub enum Contestant {
    Unprofiled,
    Exact,
    Sampled,
    Counters,
    Off,
    ExactMalloc,
    SampledMalloc,
    Dhat,
    Heapscope,
    Heaptrack,
    Jemalloc,
    JemallocSampling,
    ExactJemalloc,
    SampledJemalloc,
    Mimalloc,
    ExactMimalloc,
    SampledMimalloc,
}

use Contestant::*;

impl Contestant {
    /// Its name on the command line.
    pub fn name(self) -> String {
        let value = self.to_possible_value().expect("none is skipped");
        value.get_name().to_owned()
    }

    /// Its name in tables.
    pub fn label(self) -> String {
        match (self, self.mode()) {
            (ExactMalloc | SampledMalloc, Some(mode)) => format!("memprof `{mode}` with `malloc`"),
            (_, Some(mode)) => match self.baseline() {
                Unprofiled => format!("memprof `{mode}`"),
                allocator => format!("memprof `{mode}` over {}", allocator.name()),
            },
            (Dhat, _) => "dhat, 10 frames".into(),
            (Heapscope, _) => "heapscope, 64 frames".into(),
            (JemallocSampling, _) => "jemalloc sampling 512 KiB".into(),
            (Jemalloc | Mimalloc, _) => format!("unprofiled over {}", self.name()),
            _ => self.name(),
        }
    }

    /// The same allocator with no profiler. A baseline is its own.
    pub fn baseline(self) -> Self {
        match self {
            Unprofiled | Exact | Sampled | Counters | Off | Dhat | Heaptrack => Unprofiled,
            ExactMalloc | SampledMalloc | Heapscope => Unprofiled,
            Jemalloc | JemallocSampling | ExactJemalloc | SampledJemalloc => Jemalloc,
            Mimalloc | ExactMimalloc | SampledMimalloc => Mimalloc,
        }
    }

    pub fn is_baseline(self) -> bool {
        self == self.baseline()
    }

    pub fn is_slow(self) -> bool {
        matches!(self, Dhat | Heapscope | Heaptrack)
    }

    /// Its `MEMPROF_MODE`, if it is memprof.
    pub fn mode(self) -> Option<&'static str> {
        match self {
            Exact | ExactMalloc | ExactJemalloc | ExactMimalloc => Some("exact"),
            Sampled | SampledMalloc | SampledJemalloc | SampledMimalloc => Some("sampled"),
            Counters => Some("counters"),
            Off => Some("off"),
            _ => None,
        }
    }

    pub fn program(self) -> &'static str {
        match self {
            Unprofiled | Heaptrack => "subject-bare",
            Exact | Sampled | Counters | Off => "subject-prof",
            ExactMalloc | SampledMalloc => "subject-malloc",
            Dhat => "subject-dhat",
            Heapscope => "subject-heapscope",
            Jemalloc | JemallocSampling => "subject-jemalloc",
            ExactJemalloc | SampledJemalloc => "subject-jemalloc-prof",
            Mimalloc => "subject-mimalloc",
            ExactMimalloc | SampledMimalloc => "subject-mimalloc-prof",
        }
    }

    /// The feature of the `peers` crate that builds its program, if the program is there.
    pub fn peer_feature(self) -> Option<&'static str> {
        match (self, self.baseline()) {
            (Dhat, _) => Some("dhat"),
            (_, Jemalloc) => Some("jemalloc"),
            (_, Mimalloc) => Some("mimalloc"),
            _ => None,
        }
    }

    /// The profile that it must leave in its working directory. heaptrack adds an extension.
    pub fn output(self) -> Option<&'static str> {
        match self {
            Unprofiled | Off | Jemalloc | Mimalloc => None,
            Dhat | Heapscope => Some("dhat-heap.json"),
            Heaptrack => Some("heaptrack"),
            JemallocSampling => Some("jeprof"),
            _ => Some("memprof-out/latest/profile.memprof"),
        }
    }
}
