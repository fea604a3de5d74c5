//! Models of the store.

use super::{check, spawn};
use crate::store::{Arena, Counter, Index, Lock, budget};

#[test]
fn racing_pushes_get_distinct_entries_of_one_chunk() {
    static ARENA: Arena<Counter> = Arena::new();
    check(3, || {
        let push = |value| {
            let (id, entry) = ARENA.push().unwrap();
            entry.set(value);
            (id, value)
        };
        let threads = [1, 2].map(|value| spawn(move || push(value)));
        // Every id below the length has memory.
        assert!((0..ARENA.len()).all(|id| ARENA.get(id).is_some()));
        for (id, value) in threads.map(|thread| thread.join().unwrap()) {
            assert_eq!(ARENA.get(id).unwrap().get(), value);
        }
        assert_eq!(ARENA.len(), 2);
    });
}

#[test]
fn a_lock_lets_one_writer_at_a_time_at_a_counter() {
    static LOCK: Lock<()> = Lock::new(());
    check(3, || {
        let counter = std::sync::Arc::new(Counter::default());
        let threads = [1, 2].map(|amount| {
            let counter = counter.clone();
            spawn(move || {
                let _turn = LOCK.lock();
                counter.add(amount);
            })
        });
        threads.into_iter().for_each(|it| it.join().unwrap());
        assert_eq!(counter.get(), 3);
    });
}

static MADE: Arena<Counter> = Arena::new();

/// The id of the entry of `MADE` that holds `key + 100`.
fn intern(index: &Index, key: u64) -> u32 {
    let make = || {
        let (id, entry) = MADE.push()?;
        entry.set(key + 100);
        Some(id)
    };
    index.id_or_add(key, make).unwrap()
}

fn made_for(id: u32) -> u64 {
    MADE.get(id).unwrap().get() - 100
}

#[test]
fn racing_threads_make_an_entry_once_and_see_what_it_points_to() {
    check(3, || {
        let index = std::sync::Arc::new(Index::new());
        let threads = [index.clone(), index.clone()].map(|index| {
            spawn(move || {
                let id = intern(&index, 7);
                assert_eq!(made_for(id), 7);
            })
        });
        threads.into_iter().for_each(|it| it.join().unwrap());
        assert_eq!(MADE.len(), 1);
    });
}

/// In a model the first table is tiny, and the second entry makes it grow.
#[test]
fn a_reader_of_a_growing_index_finds_the_right_entry_or_none() {
    check(3, || {
        let index = std::sync::Arc::new(Index::new());
        let first = intern(&index, 0);
        let reader = spawn({
            let index = index.clone();
            move || {
                for key in [0, 1] {
                    assert!(index.id(key).is_none_or(|id| made_for(id) == key));
                }
                assert_eq!(intern(&index, 0), first);
            }
        });
        let left = budget::left();
        intern(&index, 1);
        assert!(budget::left() < left, "the table did not grow");
        reader.join().unwrap();
        assert_eq!(MADE.len(), 2);
    });
}
