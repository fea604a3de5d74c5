//! A leak: which container keeps it, when it begins, and how large it gets.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::mpsc;

use fastrand::Rng;

use super::{block, pick};

/// An entry that lies in its container, which therefore grows by doubling.
type Inline = [u8; 4096];

enum Container {
    Forgotten,
    Blocks(Vec<Vec<u8>>),
    Tree(BTreeMap<usize, Vec<u8>>),
    Channel(mpsc::Sender<Vec<u8>>, #[expect(dead_code)] mpsc::Receiver<Vec<u8>>),
    Text(String),
    Queue(VecDeque<Inline>),
    Table(HashMap<usize, Inline>),
}

pub struct Leak {
    container: Container,
    start: usize,
    each: usize,
    count: usize,
}

impl Leak {
    pub fn new(random: &mut Rng, requests: usize, bytes: usize) -> Self {
        let (kind, percent) = (random.usize(..7), pick(random, &[0, 0, 0, 25, 50, 70, 85]));
        let (sender, receiver) = mpsc::channel();
        let container = match kind {
            0 => Container::Forgotten,
            1 => Container::Blocks(Vec::new()),
            2 => Container::Tree(BTreeMap::new()),
            3 => Container::Channel(sender, receiver),
            4 => Container::Text(String::new()),
            5 => Container::Queue(VecDeque::new()),
            _ => Container::Table(HashMap::new()),
        };
        println!("container {kind}, from {percent}%");
        let start = requests * percent / 100;
        let each = 512 + bytes / (requests - start);
        Self { container, start, each, count: 0 }
    }

    pub fn serve(&mut self, request: usize) {
        if request < self.start {
            return;
        }
        self.count += 1;
        match &mut self.container {
            Container::Forgotten => std::mem::forget(block(self.each)),
            Container::Blocks(blocks) => blocks.push(block(self.each)),
            Container::Tree(tree) => _ = tree.insert(request, block(self.each)),
            Container::Channel(sender, _) => sender.send(block(self.each)).unwrap(),
            Container::Text(text) => text.push_str(&"x".repeat(self.each)),
            Container::Queue(queue) => queue.push_back([1; _]),
            Container::Table(table) => _ = table.insert(request, [1; _]),
        }
    }

    /// What it holds, leaving out the few words for each block in a container of blocks.
    pub fn bytes(&self) -> usize {
        match &self.container {
            Container::Text(text) => text.capacity(),
            Container::Queue(queue) => queue.capacity() * size_of::<Inline>(),
            Container::Table(table) => table.capacity().next_power_of_two() * size_of::<Inline>(),
            _ => self.count * self.each,
        }
    }
}
