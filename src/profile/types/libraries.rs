//! Names a block after the channel, task or container that it is a part of, by the words that
//! libraries share, and with no list of crates.

use super::containers::{self, RAW};
use super::spelling::{self, last_segment};
use super::{BlockType, Cursor, Function, Reading, Shape};
use crate::profile::names::{self, Origin};

/// Modules that hold one kind of channel. Those of the first kind carry many messages.
const QUEUES: [&str; 4] = ["mpsc", "mpmc", "spsc", "broadcast"];
const SLOTS: [&str; 2] = ["oneshot", "watch"];
/// The name of a crate of channels has one of these in it.
const CHANNEL_CRATES: [&str; 3] = ["channel", "flume", "kanal"];
/// The name of a container ends in one of these.
const CONTAINERS: [&str; 14] = [
    "Map", "Set", "Vec", "Vector", "Deque", "List", "Queue", "Cache", "Heap", "Slab", "Table",
    "Tree", "Arena", "Pool",
];
/// Types that keep their argument in another block.
const POINTERS: [&str; 9] = [
    "Box",
    "Arc",
    "Rc",
    "Weak",
    "Vec",
    "NonNull",
    "PhantomData",
    "JoinHandle",
    "Sender",
];

/// The generic functions that had this block made, innermost first, in std and in as many other
/// crates as `crates`. They end where the block may be an element instead.
fn library_frames<'a>(block: &Reading<'a>, crates: usize) -> impl Iterator<Item = Cursor<'a>> {
    let (mut callee, mut seen) = (block.source.function(), Vec::new());
    block.source.outward().take_while(move |at| {
        let (function, file) = (at.function(), at.function().file());
        let package = file.split("src/").next();
        if !containers::is_std_or_hashbrown(function) && !seen.contains(&package) {
            seen.push(package);
        }
        let is_element = callee.makes_a_value() && !function.makes_a_value();
        callee = function;
        (!function.arguments.is_empty()
            || !function.is_described && !file.is_empty()
            || file.starts_with("alloc/"))
            && function.symbol.origin != Origin::Own
            && seen.len() <= crates
            && !is_element
            && !file.starts_with("core/src/ops/function.rs")
    })
}

/// The module of a channel that a function is in, such as `tokio::sync::mpsc`.
fn channel_module(function: &Function<'_>) -> Option<String> {
    let (krate, modules) = names::crate_and_modules(function.file())?;
    let mut path = vec![krate.as_str()];
    for module in modules {
        path.push(module);
        if QUEUES.contains(&module) || SLOTS.contains(&module) {
            // std's `mpsc` is a thin layer over its `mpmc`.
            return Some(
                path.join("::")
                    .replace("std::sync::mpmc", "std::sync::mpsc"),
            );
        }
    }
    CHANNEL_CRATES
        .iter()
        .any(|it| krate.contains(it))
        .then_some(krate)
}

/// Every block of a channel has the name of its `Sender`, whichever end made it.
pub(super) fn channel<'a>(block: &Reading<'a>) -> Option<Reading<'a>> {
    if block.shape == Shape::String {
        return None;
    }
    // A channel may be built on another crate's queue.
    let frames = library_frames(block, 2).filter(|at| !at.function().arguments.is_empty());
    let mut frames = frames.filter_map(|at| Some((channel_module(at.function())?, at)));
    let (module, innermost) = frames.next()?;
    let first_argument = |at: Cursor<'a>| at.function().arguments[0];
    // A message may travel in an envelope, which the outer functions do not know of.
    let same_channel = frames
        .take_while(|(other, _)| *other == module)
        .map(|(_, at)| at);
    let source = same_channel.last().unwrap_or(innermost);
    let is_state = block.shape == Shape::Shared
        || block
            .arguments
            .first()
            .is_some_and(|it| last_segment(it) == "Counter");
    let shape = match is_state {
        _ if SLOTS.contains(&last_segment(&module)) => block.shape,
        true => Shape::Channel,
        false => Shape::ChannelBlock,
    };
    Some(Reading {
        pattern: format!("{module}::Sender<{{}}>").into(),
        arguments: vec![first_argument(source)],
        shape,
        source,
        end: source,
    })
}

/// A task or a boxed future. Each async function has code of its own, so it has no twins.
pub(super) fn future(block: &Reading<'_>) -> Option<BlockType> {
    let maker = block.source.function();
    let (held, is_task) = match block.shape {
        Shape::Box | Shape::Shared => {
            let held = *block.arguments.first()?;
            let (head, arguments) = spelling::parts(held);
            let is_in_task_module =
                head.split("::").any(|it| it == "task") && !head.starts_with("core::");
            match arguments.first() {
                Some(&future)
                    if is_in_task_module && ["Cell", "Task"].contains(&last_segment(head)) =>
                {
                    (future, true)
                }
                _ => (held, false),
            }
        }
        Shape::Other if maker.symbol.function.contains("task") => (*maker.arguments.first()?, true),
        _ => return None,
    };
    let future = match is_task {
        true => spelling::future_in(held, |_| true),
        false => Some(spelling::future_in(held, |head| {
            !POINTERS.contains(&last_segment(head))
        })?),
    };
    let name = spelling::spell(future.unwrap_or(held));
    Some(BlockType {
        name: if is_task {
            format!("task of {}", name.trim_start_matches("future of "))
        } else {
            name
        },
        ambiguous: false,
        shape: if is_task { Shape::Task } else { Shape::Future },
        future_of: future.map(spelling::written_path),
    })
}

/// The outermost container of a library that the block is a part of, or else the block itself.
pub(super) fn container(block: Reading<'_>) -> Option<Reading<'_>> {
    let is_container = |owner: &Reading<'_>| {
        let name = last_segment(&owner.pattern);
        // A `Vec` of its very elements is a result that the container gives out.
        let is_result = block.shape == Shape::Vec
            && block
                .arguments
                .iter()
                .all(|it| owner.arguments.contains(it));
        CONTAINERS.iter().any(|word| name.ends_with(word)) && !is_result
    };
    let frames = library_frames(&block, 1)
        .filter(|at| !at.function().is_std() && block.shape != Shape::String);
    let owners = frames.filter_map(|at| owner(at, block.shape));
    let owners = owners.filter(|it| !it.pattern.starts_with("hashbrown::"));
    if let Some(outermost) = owners.filter(is_container).last() {
        return Some(outermost);
    }
    if block.pattern == RAW {
        // Without debug info, the function may as well have had a `Box::new` inlined into it.
        return owner(block.source, block.shape)
            .filter(|_| block.source.function().symbol.line.is_some());
    }
    let is_bytes = block.shape == Shape::Vec && block.arguments == ["u8"];
    let wrapper = block
        .end
        .caller()
        .filter(|at| is_bytes && at.function().symbol.origin == Origin::Dependency);
    let wrapper = wrapper.and_then(|at| owner(at, block.shape));
    Some(
        wrapper
            .filter(|it| last_segment(&it.pattern).starts_with("Bytes"))
            .unwrap_or(block),
    )
}

/// The type that a function is a method of. A library's is named as its crate exports it.
fn owner(at: Cursor<'_>, shape: Shape) -> Option<Reading<'_>> {
    let function = at.function();
    let (mut path, arity) = names::self_type(function.linkage)?;
    if function.symbol.origin == Origin::Dependency {
        path = format!("{}::{}", path.split("::").next()?, last_segment(&path));
    }
    let pattern = if arity == 0 { path } else { path + "<{}>" };
    Some(Reading {
        pattern: pattern.into(),
        arguments: function.arguments.get(..arity)?.to_vec(),
        shape,
        source: at,
        end: at,
    })
}
