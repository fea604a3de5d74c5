//! What std's frames say that a block is.
//!
//! Line tables give an inlined function no path, so a function is known by its file.

use super::spelling::{self, is_default, last_segment};
use super::{Cursor, Function, Reading, Shape};

/// The pattern of a block that a type took from the allocator by itself.
pub(super) const RAW: &str = "";
const VEC: &str = "Vec<{}>";
const BOX: &str = "Box<{}>";
const TABLE: &str = "hashbrown::HashTable<{}>";
const HASH_MAP: &str = "HashMap<{}>";
const BTREE_MAP: &str = "BTreeMap<{}>";

/// The functions of some files, and what they say of a block that their callees made.
struct Rule {
    files: &'static [&'static str],
    /// The patterns that it replaces, besides its own.
    replaces: &'static [&'static str],
    pattern: &'static str,
    /// How many of the function's first type arguments are the container's.
    arity: usize,
    shape: Shape,
}

const fn rule(
    files: &'static [&'static str],
    replaces: &'static [&'static str],
    pattern: &'static str,
    arity: usize,
    shape: Shape,
) -> Rule {
    Rule {
        files,
        replaces,
        pattern,
        arity,
        shape,
    }
}

#[rustfmt::skip]
const RULES: &[Rule] = &[
    rule(&["alloc/src/raw_vec", "alloc/src/vec/", "alloc/src/slice.rs"], &[RAW], VEC, 1, Shape::Vec),
    rule(&["alloc/src/string.rs", "alloc/src/str.rs", "alloc/src/fmt.rs"], &[RAW, VEC], "String", 0, Shape::String),
    rule(&["std/src/ffi/os_str.rs", "std/src/sys/os_str"], &[VEC], "OsString", 0, Shape::String),
    rule(&["std/src/path.rs"], &[VEC, "OsString"], "PathBuf", 0, Shape::String),
    rule(&["alloc/src/ffi/c_str.rs"], &[VEC, BOX], "CString", 0, Shape::Box),
    rule(&["alloc/src/collections/vec_deque/"], &[VEC], "VecDeque<{}>", 1, Shape::VecDeque),
    rule(&["alloc/src/collections/binary_heap/"], &[VEC], "BinaryHeap<{}>", 1, Shape::Vec),
    rule(&["alloc/src/collections/linked_list.rs"], &[], "LinkedList<{}>", 1, Shape::ListNode),
    rule(&["alloc/src/collections/btree/map"], &[], BTREE_MAP, 2, Shape::BTreeNode),
    rule(&["alloc/src/collections/btree/set"], &[], "BTreeSet<{}>", 1, Shape::BTreeNode),
    rule(&["alloc/src/boxed.rs"], &[RAW], BOX, 1, Shape::Box),
    rule(&["alloc/src/sync.rs"], &[RAW], "Arc<{}>", 1, Shape::Shared),
    rule(&["alloc/src/rc.rs"], &[RAW], "Rc<{}>", 1, Shape::Shared),
    rule(&["hashbrown/raw"], &[RAW], TABLE, 1, Shape::HashTable),
    rule(&["hashbrown/map", "hashbrown/rustc_entry", "std/src/collections/hash/map.rs"], &[TABLE], HASH_MAP, 2, Shape::HashTable),
    rule(&["hashbrown/set", "std/src/collections/hash/set.rs"], &[TABLE], "HashSet<{}>", 1, Shape::HashTable),
];

/// A box of one of these is a part of another container.
#[rustfmt::skip]
const NODES: &[(&str, &str, usize, Shape)] = &[
    ("alloc::sync::ArcInner", "Arc<{}>", 1, Shape::Shared),
    ("alloc::rc::RcInner", "Rc<{}>", 1, Shape::Shared),
    ("alloc::collections::linked_list::Node", "LinkedList<{}>", 1, Shape::ListNode),
    ("alloc::collections::btree::node::LeafNode", BTREE_MAP, 2, Shape::BTreeNode),
    ("alloc::collections::btree::node::InternalNode", BTREE_MAP, 2, Shape::BTreeNode),
];

/// Reads from the allocator to the last frame of std's container. The pattern is [`RAW`] where
/// other code called the allocator itself.
pub(super) fn read(start: Cursor<'_>) -> Option<Reading<'_>> {
    // The innermost frames are the allocator's, which may be anyone's code. A tail call leaves no
    // frame of the way into it.
    let is_outside = |it: &Function<'_>| {
        // A function of std's that has no debug info counts too: what lies beyond it is not its.
        let is_undescribed = it.file().is_empty() && it.symbol.function.starts_with("alloc::");
        is_allocator_entry(it)
            || is_in(it, "alloc/src/")
            || is_in(it, "hashbrown/")
            || is_undescribed
    };
    let mut frames = start.outward().skip_while(|at| !is_outside(at.function()));
    let mut is_direct = false;
    let entry = frames.find(|at| {
        is_direct |= is_in(at.function(), "alloc/src/alloc.rs");
        !is_allocator(at.function())
    })?;
    let mut reading = Reading {
        pattern: RAW.into(),
        arguments: Vec::new(),
        shape: Shape::Other,
        source: entry,
        end: entry,
    };
    let mut callee: Option<&Function<'_>> = None;
    for at in entry.outward() {
        let function = at.function();
        if !is_std_or_hashbrown(function)
            || runs_others_code(function)
            || callee.is_some_and(|callee| is_for_an_element(callee, function))
        {
            break;
        }
        let rule = RULES
            .iter()
            .find(|rule| rule.files.iter().any(|file| is_in(function, file)));
        if let Some(rule) = rule {
            apply(rule, at, &mut reading);
        } else if reading.pattern == RAW
            && let Some((pattern, shape)) = by_symbol(at)
        {
            reading = Reading {
                pattern: pattern.into(),
                arguments: Vec::new(),
                shape,
                source: at,
                end: at,
            };
        }
        (reading.end, callee) = (at, Some(function));
    }
    // Frames of std that gave no type had no debug info. And where the compiler made one call of
    // two, it kept none of the functions that were inlined into them.
    let is_raw = callee.is_none() && is_direct;
    (reading.pattern != RAW || is_raw).then(|| by_use(reading))
}

fn apply<'a>(rule: &Rule, at: Cursor<'a>, reading: &mut Reading<'a>) {
    let Function {
        name, arguments, ..
    } = at.function();
    let arguments = arguments
        .get(..rule.arity)
        .filter(|it| !it.iter().any(|it| is_default(it)));
    let Some(mut arguments) = arguments.map(<[_]>::to_vec) else {
        return;
    };
    let mut pattern = rule.pattern;
    let is_first = reading.pattern == RAW;
    if reading.pattern == pattern {
        // Each step outward is nearer to the user's code, so it is less likely to be a twin. But
        // the arguments of a pointer's functions, and of helpers, may be other types.
        let is_pointer = matches!(rule.shape, Shape::Box | Shape::Shared);
        let is_helper = ["concat", "join", "sort", "in_place"]
            .iter()
            .any(|it| name.contains(it));
        if is_helper || is_pointer && !["new", "pin"].contains(name) {
            return;
        }
    } else if !rule.replaces.contains(&&*reading.pattern) {
        return;
    } else if is_first && rule.shape == Shape::Shared {
        // What is not made by way of a box is made by this. Its callees know only the element.
        if *name != "allocate_for_layout" {
            return;
        }
    } else if is_first && *name == "from_iter_in_place" {
        arguments = at
            .function()
            .arguments
            .get(1..2)
            .unwrap_or_default()
            .to_vec();
    }
    let mut shape = rule.shape;
    if pattern == BOX {
        let (head, inner) = spelling::parts(arguments[0]);
        if let Some(&(_, container, arity, node)) = NODES.iter().find(|node| node.0 == head) {
            (pattern, shape, arguments) =
                (container, node, inner.into_iter().take(arity).collect());
        }
    }
    if pattern == TABLE
        && let Some(pair) = arguments[0]
            .strip_prefix('(')
            .and_then(|it| it.strip_suffix(')'))
        && spelling::list(pair).len() == 2
    {
        (pattern, arguments) = (HASH_MAP, spelling::list(pair));
    }
    if let [_, value] = arguments[..] {
        match (pattern, last_segment(value)) {
            (HASH_MAP, "()") => (pattern, _) = ("HashSet<{}>", arguments.pop()),
            (BTREE_MAP, "SetValZST") => (pattern, _) = ("BTreeSet<{}>", arguments.pop()),
            _ => {}
        }
    }
    *reading = Reading {
        pattern: pattern.into(),
        arguments,
        shape,
        source: at,
        end: at,
    };
}

/// A dev build shares instances between crates, so a program with debug info may call those of a
/// dependency that has none. The commonest have the type in their symbol.
fn by_symbol(at: Cursor<'_>) -> Option<(&'static str, Shape)> {
    let name = at.function().symbol.function.as_str();
    let of_string = [
        "alloc::string::String::",
        "<alloc::string::String as ",
        "<str as ",
    ];
    let found = match name.starts_with("<u8 as SpecFromElem>") {
        true => ("Vec<u8>", Shape::Vec),
        false => of_string
            .iter()
            .any(|it| name.starts_with(it))
            .then_some(("String", Shape::String))?,
    };
    let caller = at.outward().map(Cursor::function).find(|it| !it.is_std())?;
    caller.symbol.line.map(|_| found)
}

/// Corrects the types that are made as one thing and used as another.
fn by_use(mut reading: Reading<'_>) -> Reading<'_> {
    let (source, end) = (reading.source.function(), reading.end.function());
    let first = reading.arguments.first().copied().unwrap_or_default();
    let array = first
        .strip_prefix('[')
        .and_then(|it| it.rsplit_once("; "))
        .filter(|it| !it.1.trim_end_matches(']').contains(']'));
    if reading.pattern == BOX
        && source.name == "new_uninit"
        && end.name == source.name
        && let Some((element, _)) = array
    {
        // `vec![a, b]`
        (reading.pattern, reading.arguments, reading.shape) =
            (VEC.into(), vec![element], Shape::Vec);
    } else if reading.pattern == VEC && is_collected_into_box(reading.end) {
        (reading.pattern, reading.shape) = ("Box<[{}]>".into(), Shape::Box);
    } else if reading.shape == Shape::Shared && first == "[u8]" && is_for_str(&reading) {
        reading.arguments = vec!["str"];
    }
    reading
}

/// `Arc<str>` is made as an `Arc<[u8]>`, by a `from` that has no type argument.
fn is_for_str(reading: &Reading<'_>) -> bool {
    let file = reading.source.function().file();
    let mut own = reading
        .source
        .outward()
        .map(Cursor::function)
        .take_while(|it| it.file() == file);
    own.any(|it| {
        it.name == "from"
            && it.arguments.is_empty()
            && (it.is_described || it.symbol.function.contains("str"))
    })
}

fn is_collected_into_box(end: Cursor<'_>) -> bool {
    let mut callers = end.outward().skip(1).map(Cursor::function);
    let caller = callers.find(|it| it.name != "collect");
    caller.is_some_and(|it| is_in(it, "alloc/src/boxed/iter.rs"))
}

fn is_allocator_entry(function: &Function<'_>) -> bool {
    let name = last_segment(&function.symbol.function);
    is_in(function, "alloc/src/alloc.rs")
        || ["__rust_alloc", "__rust_realloc"]
            .iter()
            .any(|it| name.starts_with(it))
}

/// The way into the allocator, which says nothing of the type. hashbrown has a way of its own.
fn is_allocator(function: &Function<'_>) -> bool {
    is_allocator_entry(function)
        || is_in(function, "core/src/")
        || function.file().contains("allocator-api2") && function.file().contains("/alloc/")
}

pub(super) fn is_std_or_hashbrown(function: &Function<'_>) -> bool {
    function.is_std() || is_in(function, "hashbrown/")
}

/// `file` is the start of a path in std, or `hashbrown/` and the start of a path in its `src`.
fn is_in(function: &Function<'_>, file: &str) -> bool {
    match file.strip_prefix("hashbrown/") {
        Some(file) => function
            .file()
            .split_once("/src/")
            .is_some_and(|(package, path)| package.contains("hashbrown") && path.starts_with(file)),
        None => function.is_std() && function.file().starts_with(file),
    }
}

/// Iterators and calls of closures: what is made inside them is not their caller's.
fn runs_others_code(function: &Function<'_>) -> bool {
    [
        "core/src/iter/",
        "core/src/ops/function.rs",
        "core/src/clone.rs",
    ]
    .iter()
    .any(|file| is_in(function, file))
}

/// Whether `callee` made a whole value, which `caller` only stores. A wrapper such as `String`
/// passes the very same call on.
fn is_for_an_element(callee: &Function<'_>, caller: &Function<'_>) -> bool {
    let is_boxed_clone = caller.file().starts_with("alloc/src/boxed");
    let is_passed_on = caller.name == callee.name && !is_boxed_clone;
    callee.makes_a_value() && !is_passed_on
}
