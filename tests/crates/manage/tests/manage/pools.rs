//! The host's pool.

use std::collections::HashSet;
use std::sync::Mutex;

use memprof::manage::Pool;

#[test]
fn threads_never_share_a_buffer_or_pass_the_cap() {
    const CAP: u64 = 6000;
    for seed in 0..8 {
        let (pool, in_use) = (
            Pool::<u64>::new("contended", CAP),
            Mutex::new(HashSet::new()),
        );
        let work = |thread: u64| {
            let (mut random, mut held, mut taken) =
                (fastrand::Rng::with_seed(seed * 8 + thread), Vec::new(), 0);
            for step in 0..2000 {
                match random.u8(..100) {
                    0 => pool.trim(random.u64(..CAP)),
                    1..50 if held.len() < 6 => {
                        let (len, zeroed) = (random.usize(1..200), random.bool());
                        let mut buffer = if zeroed {
                            pool.take_zeroed(len)
                        } else {
                            pool.take(len)
                        };
                        assert!(
                            buffer.len() == len && (!zeroed || buffer.iter().all(|&it| it == 0))
                        );
                        assert!(in_use.lock().unwrap().insert(buffer.as_ptr().addr()));
                        buffer.fill(thread << 32 | step);
                        held.push((buffer, thread << 32 | step));
                        taken += 1;
                    }
                    _ if held.is_empty() => std::thread::yield_now(),
                    _ => {
                        let (buffer, stamp) = held.swap_remove(random.usize(..held.len()));
                        assert!(buffer.iter().all(|&it| it == stamp));
                        in_use.lock().unwrap().remove(&buffer.as_ptr().addr());
                    }
                }
                assert!(pool.stats().idle_bytes <= CAP);
            }
            held.iter()
                .for_each(|(it, _)| _ = in_use.lock().unwrap().remove(&it.as_ptr().addr()));
            taken
        };
        let taken: u64 = std::thread::scope(|threads| {
            let threads = [0, 1, 2, 3].map(|number| threads.spawn(move || work(number)));
            threads.into_iter().map(|it| it.join().unwrap()).sum()
        });
        pool.trim(0);
        let stats = pool.stats();
        assert_eq!(
            (stats.hits + stats.misses, stats.discarded, stats.idle_bytes),
            (taken, stats.misses, 0)
        );
        assert!(
            stats.hits > 0 && (CAP / 2..=CAP).contains(&stats.most_idle_bytes),
            "{stats:?}"
        );
    }
}

#[test]
fn a_miss_is_one_allocation_and_a_hit_is_none() {
    let pool = Pool::<u32>::new("counted", 1 << 20);
    let ((), miss) = memprof::measure(|| drop(pool.take(1000)));
    assert_eq!(
        (miss.allocations, miss.allocated_bytes, miss.net_bytes),
        (1, 4096, 4096)
    );
    let ((), hit) = memprof::measure(|| drop(pool.take(900)));
    assert_eq!((hit.allocations, hit.net_bytes), (0, 0));
    assert_eq!(memprof::measure(|| pool.trim(0)).1.net_bytes, -4096);
}

#[test]
fn the_oldest_buffer_makes_room_and_one_over_the_cap_displaces_none() {
    let pool = Pool::<u8>::new("small", 100);
    for len in [40, 48, 32, 112] {
        drop(pool.take(len));
    }
    assert_eq!(
        (pool.stats().idle_bytes, pool.stats().discarded),
        (48 + 32, 2)
    );
}

#[test]
fn a_buffer_outlives_its_pool_and_may_be_empty() {
    let pool = Pool::<u8>::new("brief", 100);
    let (buffer, empty) = (pool.take_zeroed(16), pool.take(0));
    drop(pool);
    assert!(*buffer == [0; 16] && empty.is_empty());
    assert_eq!(memprof::measure(|| drop(buffer)).1.net_bytes, -16);
    assert_eq!(
        Pool::<()>::new("nothing", 0).take(usize::MAX).len(),
        usize::MAX
    );
}
