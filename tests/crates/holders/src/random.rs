//! Random structures of std's collections under several statics. It prints what each retains, as
//! the allocator sees when it is dropped.

use std::collections::{BTreeMap, BinaryHeap, HashMap, LinkedList, VecDeque};
use std::sync::{Arc, Mutex};

use fastrand::Rng;

#[expect(dead_code, reason = "the values are only there to be held")]
enum Value {
    Number(u64),
    Text(String),
    Numbers(BinaryHeap<u32>),
    Boxed(Box<Value>),
    Shared(Arc<Mutex<Value>>),
    Slice(Box<[Value]>),
    List(Vec<Value>),
    Queue(VecDeque<Value>),
    Linked(LinkedList<Value>),
    Table(HashMap<u32, Value>),
    Tree(BTreeMap<String, Value>),
}

static FIRST: Mutex<Vec<Value>> = Mutex::new(Vec::new());
static SECOND: Mutex<Vec<Value>> = Mutex::new(Vec::new());
static THIRD: Mutex<Vec<Value>> = Mutex::new(Vec::new());

/// Each collection loses some entries again, which leaves their pointers behind in it.
fn value(random: &mut Rng, depth: u32) -> Value {
    let (count, kept) = (random.u32(0..14), random.usize(0..14));
    let kind = random.u32(0..if depth == 0 { 3 } else { 11 });
    let mut inner = random.fork();
    let mut entries = (0..count).map(|key| (key, value(&mut inner, depth - 1)));
    match kind {
        0 => Value::Number(random.u64(0..100)),
        1 => Value::Text("t".repeat(random.usize(0..200))),
        2 => Value::Numbers((0..count).collect()),
        3 => Value::Boxed(Box::new(value(random, depth - 1))),
        4 => Value::Shared(Arc::new(Mutex::new(value(random, depth - 1)))),
        5 => Value::Slice(entries.map(|it| it.1).collect()),
        6 => {
            let mut list = Vec::from_iter(entries.map(|it| it.1));
            list.truncate(kept);
            Value::List(list)
        }
        7 => {
            let mut queue = VecDeque::new();
            for (_, entry) in &mut entries {
                queue.push_back(entry);
                queue.drain(..queue.len().saturating_sub(kept));
            }
            Value::Queue(queue)
        }
        8 => Value::Linked(entries.map(|it| it.1).collect()),
        9 => {
            let mut table = HashMap::from_iter(entries);
            table.retain(|&key, _| key as usize <= kept);
            Value::Table(table)
        }
        _ => {
            let mut tree = BTreeMap::from_iter(entries.map(|(key, it)| (key.to_string(), it)));
            tree.retain(|_, _| random.u32(0..4) > 0);
            Value::Tree(tree)
        }
    }
}

pub fn build(seed: u64) {
    let mut random = Rng::with_seed(seed);
    let roots = [("FIRST", &FIRST), ("SECOND", &SECOND), ("THIRD", &THIRD)];
    for _ in 0..600 {
        let mut values = roots[random.usize(0..3)].1.lock().unwrap();
        values.push(value(&mut random, 3));
        if random.u32(0..4) == 0 {
            let at = random.usize(0..values.len());
            values.swap_remove(at);
        }
    }
    save_and_drop(roots);
}

/// A value with no padding and no enum, so that it has no stale pointers in the part that is used.
#[derive(Default)]
struct Record {
    #[expect(dead_code, reason = "it is only there to be held")]
    text: String,
    list: Vec<Record>,
    table: HashMap<u64, Record>,
    tree: BTreeMap<u64, Record>,
    queue: VecDeque<Record>,
    boxed: Option<Box<Record>>,
}

fn record(random: &mut Rng, depth: u32) -> Record {
    let mut it = Record {
        text: "t".repeat(random.usize(0..300)),
        ..Record::default()
    };
    let (count, kept) = (random.u64(0..10), random.usize(0..10));
    let kind = if depth == 0 {
        u32::MAX
    } else {
        random.u32(0..5)
    };
    let mut entries = (0..count).map(|key| (key, record(random, depth - 1)));
    match kind {
        0 => it.list.extend(entries.map(|it| it.1)),
        1 => it.table.extend(entries),
        2 => it.tree.extend(entries),
        3 => it.queue.extend(entries.map(|it| it.1)),
        4 => it.boxed = entries.next().map(|it| Box::new(it.1)),
        _ => {}
    }
    it.list.truncate(kept);
    it.queue.truncate(kept);
    it.table.retain(|&key, _| key as usize <= kept);
    it
}

pub fn build_plain(seed: u64) {
    static FIRST: Mutex<Vec<Record>> = Mutex::new(Vec::new());
    static SECOND: Mutex<Vec<Record>> = Mutex::new(Vec::new());
    static THIRD: Mutex<Vec<Record>> = Mutex::new(Vec::new());
    let mut random = Rng::with_seed(seed);
    let roots = [("FIRST", &FIRST), ("SECOND", &SECOND), ("THIRD", &THIRD)];
    for _ in 0..300 {
        roots[random.usize(0..3)]
            .1
            .lock()
            .unwrap()
            .push(record(&mut random, 3));
    }
    save_and_drop(roots);
}

fn save_and_drop<T>(roots: [(&str, &Mutex<Vec<T>>); 3]) {
    crate::save();
    let live_bytes = || memprof::totals().unwrap().live_bytes;
    for (name, root) in roots {
        let before = live_bytes();
        *root.lock().unwrap() = Vec::new();
        let freed = before - live_bytes();
        println!("{name} {freed}");
    }
}
