//! The pointers in statics, thread-locals, stacks and registers, and what each is a part of.

use super::blocks::Trait;
use super::graph::{Graph, Link, SourceId, Standing};
use super::ownership::Ground;
use super::read::{Pointer, Reader};
use super::stacks::Stacks;
use super::stop::Stop;
use crate::data::heap::{Root, RootKind};
use crate::data::raw::ModuleId;
use crate::store::Scratch;
use crate::unwind;

/// The C library's record of a thread, which has the values of `pthread_setspecific`.
const THREAD_RECORD_BYTES: usize = 2304;
/// This many pointers of one site, each this close to the next, are taken to be one array's.
const ARRAY_LEN: usize = 32;
const ARRAY_STEP: usize = 64;

/// `stack` is a position in [`Stacks::all`].
#[derive(Clone, Copy, PartialEq)]
enum Area {
    Statics {
        module: ModuleId,
        bias: usize,
    },
    ThreadLocals {
        stack: usize,
        module: Option<ModuleId>,
        start: usize,
    },
    Stack {
        stack: usize,
    },
    Registers {
        stack: usize,
    },
}

#[derive(Clone, Copy)]
struct Word {
    area: Area,
    address: usize,
}

#[derive(Default)]
pub(super) struct Roots {
    /// One for each source of the graph that is no block.
    words: Scratch<Word>,
    first: SourceId,
    /// Statics and thread-locals come before it, and stacks and registers from it on.
    pub(super) first_on_stack: SourceId,
    pub(super) stacks: Stacks,
}

fn add(words: &mut Scratch<Word>, graph: &mut Graph, area: Area, pointer: Pointer) -> Option<()> {
    let suits_a_library = match pointer.link {
        Link::Buffer { .. } | Link::Table { .. } => true,
        Link::Interior | Link::Guess => false,
        _ => !graph.blocks[pointer.target as usize].is(Trait::HasTrailer),
    };
    let standing = match area {
        // It also keeps the thread's argument, long after that was freed.
        Area::ThreadLocals { module: None, .. } => Standing::Unused,
        // glibc's arena keeps pointers to places that it has since given out.
        Area::Statics { module, .. } if module != ModuleId(0) && !suits_a_library => {
            Standing::Unused
        }
        _ => Standing::Used,
    };
    let address = pointer.address;
    words.push(Word { area, address })?;
    graph.begin_source()?;
    graph.add(pointer.target, 0, standing, pointer.link)
}

impl Roots {
    pub(super) fn read(reader: &mut Reader, stop: &mut Stop) -> Option<Self> {
        let mut roots = Self {
            first: reader.graph.sources(),
            ..Self::default()
        };
        let words = &mut roots.words;
        for (module, bias, data) in unwind::module_data() {
            let area = Area::Statics { module, bias };
            for segment in &data.writable {
                reader.read(segment.clone(), false, &mut |graph, it| {
                    add(words, graph, area, it)
                })?;
            }
        }
        // Of equal pointers the last wins: the oldest thread's, and in it the outermost frame's.
        stop.threads
            .sort_unstable_by_key(|thread| std::cmp::Reverse(thread.task));
        for (stack, thread) in stop.threads.iter().enumerate() {
            if let pointer @ 1.. = thread.context.thread_pointer {
                let mut read = |reader: &mut Reader, module, start: usize, bytes: usize| {
                    let area = Area::ThreadLocals {
                        stack,
                        module,
                        start,
                    };
                    reader.read(start..start + bytes, false, &mut |graph, it| {
                        add(words, graph, area, it)
                    })
                };
                for (module, _, data) in unwind::module_data() {
                    if let Some((below, bytes)) = data.thread_locals {
                        read(reader, Some(module), pointer.checked_sub(below)?, bytes)?;
                    }
                }
                // Its size differs between C libraries, and it may end its mapping.
                let had_failed = reader.window.has_failed;
                read(reader, None, pointer, THREAD_RECORD_BYTES)?;
                reader.window.has_failed = had_failed;
            }
        }
        roots.first_on_stack = reader.graph.sources();
        for (stack, &thread) in stop.threads.iter().enumerate() {
            roots.stacks.copy(thread, &mut stop.gap)?;
            let [start, end] = thread.context.vectors;
            reader.read(start..end, false, &mut |graph, it| {
                let guess = Pointer {
                    link: Link::Guess,
                    ..it
                };
                add(words, graph, Area::Registers { stack }, guess)
            })?;
            let copy = &roots.stacks.all[stack];
            for (area, start, contents) in [
                (Area::Registers { stack }, 0, &thread.context.registers[..]),
                (Area::Stack { stack }, copy.start, roots.stacks.words(copy)),
            ] {
                let sink = &mut |graph: &mut Graph, mut it: Pointer| {
                    if start == 0 {
                        it.link = it.link.without_neighbours();
                    }
                    add(words, graph, area, it)
                };
                reader.finder.find(
                    &mut reader.graph,
                    (start, contents),
                    0..contents.len(),
                    sink,
                )?;
            }
        }
        Some(roots)
    }

    fn word(&self, source: SourceId) -> Word {
        self.words[(source - self.first) as usize]
    }

    pub(super) fn ground(&self, source: SourceId) -> Ground {
        let (Word { area, address }, stacks) = (self.word(source), &self.stacks);
        match area {
            Area::Statics { .. } | Area::ThreadLocals { .. } => Ground::Fixed,
            Area::Stack { stack } | Area::Registers { stack } if stacks.all[stack].is_over => {
                Ground::Gone
            }
            Area::Stack { stack } if !stacks.frame_at(&stacks.all[stack], address).1 => {
                Ground::Stack
            }
            _ => Ground::Register,
        }
    }

    /// Lets the pointers of an array in a static count as one root, with the address of the first.
    pub(super) fn join_arrays(&mut self, graph: &Graph) {
        let site = |at: usize| {
            let edge = graph.edges(self.first + at as SourceId).next()?;
            graph.blocks[edge.target as usize].site()
        };
        let mut first = 0;
        for at in 1..=self.words.len() {
            let (last, next) = (self.words[at - 1], self.words.get(at));
            let goes_on = next.is_some_and(|next| {
                next.area == last.area
                    && next.address.wrapping_sub(last.address) <= ARRAY_STEP
                    && site(at) == site(at - 1)
            });
            if !goes_on {
                let word = self.words[first];
                if at - first >= ARRAY_LEN && matches!(word.area, Area::Statics { .. }) {
                    self.words[first..at].fill(word);
                }
                first = at;
            }
        }
    }

    pub(super) fn describe(&self, source: SourceId) -> Root {
        let (Word { area, address }, stacks) = (self.word(source), &self.stacks);
        let (kind, module, offset, site) = match area {
            Area::Statics { module, bias } => (
                RootKind::Static,
                Some(module),
                address.wrapping_sub(bias),
                None,
            ),
            Area::ThreadLocals {
                stack,
                module,
                start,
            } => {
                let offset = module.map_or(0, |_| address - start);
                (
                    RootKind::ThreadLocal,
                    module,
                    offset,
                    stacks.site(&stacks.all[stack], None),
                )
            }
            Area::Stack { stack } | Area::Registers { stack } => {
                let (frame, is_saved) = stacks.frame_at(&stacks.all[stack], address);
                let kind = match is_saved || area == (Area::Registers { stack }) {
                    true => RootKind::Register,
                    false => RootKind::Frame,
                };
                (kind, None, 0, stacks.site(&stacks.all[stack], Some(frame)))
            }
        };
        Root {
            kind,
            module,
            offset: offset as u64,
            site,
        }
    }
}
