//! Healthy ways to fill memory.

use std::collections::{HashMap, VecDeque};
use std::hint::black_box;

use fastrand::Rng;

use super::{block, pick};

#[derive(Clone, Copy, Debug)]
enum Kind {
    /// Bounded caches, which drop their oldest entry or any one.
    Queue,
    Table,
    RandomEviction,
    /// A cache of a fixed set of keys, which come at random.
    RandomKeys,
    /// Results that are built, and then used for the rest of the run.
    Blocks,
    Text,
    /// Batches that are built and dropped, again and again.
    Batches,
    /// A queue of bounded length that wanders up and down.
    Wandering,
}

pub struct Healthy {
    kind: Kind,
    /// The entries that it holds when it is full.
    bound: usize,
    each: usize,
    queue: VecDeque<Vec<u8>>,
    table: HashMap<usize, Vec<u8>>,
    text: String,
}

impl Healthy {
    pub fn new(random: &mut Rng, requests: usize, bytes: usize) -> Self {
        use Kind::*;
        let kinds = [Queue, Table, RandomEviction, RandomKeys, Blocks, Text, Batches, Wandering];
        let (kind, percent) = (pick(random, &kinds), random.usize(10..=80));
        println!("{kind:?}, full at {percent}%");
        let bound = requests * percent / if matches!(kind, RandomKeys | Batches) { 200 } else { 100 };
        let (queue, table, text) = Default::default();
        Self { kind, bound, each: bytes / bound, queue, table, text }
    }

    pub fn serve(&mut self, request: usize, random: &mut Rng) {
        let (bytes, is_full) = (random.usize(self.each / 2..=self.each * 3 / 2), request >= self.bound);
        match self.kind {
            Kind::Queue => {
                self.queue.push_front(block(bytes));
                self.queue.truncate(self.bound);
            }
            Kind::Table => {
                self.table.remove(&request.wrapping_sub(self.bound));
                self.table.insert(request, block(bytes));
            }
            Kind::RandomEviction if is_full => self.queue[random.usize(..self.bound)] = block(bytes),
            Kind::RandomKeys => {
                let key = black_box(format!("{}", random.usize(..self.bound)));
                let entry = self.table.entry(key.parse().unwrap());
                entry.or_insert_with(|| block(bytes));
            }
            Kind::Blocks | Kind::Text if is_full => {
                black_box(format!("{} {}", self.queue.len(), self.text.len()));
            }
            Kind::Text => self.text.push_str(&"x".repeat(bytes)),
            Kind::Batches if request.is_multiple_of(self.bound) => self.queue = VecDeque::new(),
            Kind::Wandering if random.bool() || self.queue.len() > 100 => _ = self.queue.pop_front(),
            _ => self.queue.push_back(block(bytes)),
        }
    }
}
