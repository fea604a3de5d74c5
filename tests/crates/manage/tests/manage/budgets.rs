//! Budgets, and cutting items into batches.

use std::pin::Pin;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, mpsc};
use std::task::{Context, Poll, Wake, Waker};
use std::time::Duration;

use memprof::manage::{Budget, Error, Reservation, batches};

/// A reservation that is awaited by hand, and counts its wake-ups.
struct Waiter<'a> {
    future: Pin<Box<dyn Future<Output = Result<Reservation, Error>> + Send + 'a>>,
    wakes: Arc<Wakes>,
}

#[derive(Default)]
struct Wakes(AtomicU64);

impl Wake for Wakes {
    fn wake(self: Arc<Self>) {
        self.0.fetch_add(1, SeqCst);
    }
}

impl<'a> Waiter<'a> {
    fn new(budget: &'a Budget, bytes: u64) -> Self {
        Self {
            future: Box::pin(budget.reserve_async(bytes)),
            wakes: Arc::default(),
        }
    }

    /// Each poll has a waker of its own, and only the last counts.
    fn poll(&mut self) -> Option<Reservation> {
        self.wakes = Arc::default();
        match self
            .future
            .as_mut()
            .poll(&mut Context::from_waker(&Waker::from(self.wakes.clone())))
        {
            Poll::Ready(result) => Some(result.unwrap()),
            Poll::Pending => None,
        }
    }

    fn is_woken(&self) -> bool {
        self.wakes.0.load(SeqCst) > 0
    }
}

#[test]
fn threads_never_pass_the_budget_or_lose_a_wake_up() {
    const BYTES: u64 = 1000;
    for seed in 0..8 {
        let (budget, held) = (Budget::new(BYTES), Arc::new(AtomicU64::new(0)));
        let (done, finished) = mpsc::channel();
        for thread in 0..6 {
            let (budget, held, done) = (budget.clone(), held.clone(), done.clone());
            std::thread::spawn(move || {
                let mut random = fastrand::Rng::with_seed(seed * 8 + thread);
                for _ in 0..1000 {
                    let bytes = random.u64(..=BYTES);
                    let reservation = match random.u8(..4) {
                        0 => budget.try_reserve(bytes).ok(),
                        1 => Some(budget.reserve(bytes).unwrap()),
                        2 => Some(pollster::block_on(budget.reserve_async(bytes)).unwrap()),
                        _ => Waiter::new(&budget, bytes).poll(),
                    };
                    let Some(mut reservation) = reservation else {
                        continue;
                    };
                    assert!(held.fetch_add(bytes, SeqCst) + bytes <= BYTES);
                    std::thread::yield_now();
                    held.fetch_sub(bytes, SeqCst);
                    reservation.shrink_to(random.u64(..=BYTES));
                }
                done.send(()).unwrap();
            });
        }
        drop(done);
        for _ in 0..6 {
            finished
                .recv_timeout(Duration::from_secs(200))
                .expect("a thread failed, or sleeps on");
        }
        assert_eq!(budget.available_bytes(), BYTES);
    }
}

#[test]
fn waiters_are_served_in_order_and_one_that_gives_up_passes_its_turn_on() {
    let budget = Budget::new(10);
    let first = budget.try_reserve(6).unwrap();
    let [mut large, mut small, mut last] = [10, 1, 9].map(|bytes| Waiter::new(&budget, bytes));
    assert!(
        [&mut large, &mut small, &mut last]
            .iter_mut()
            .all(|it| it.poll().is_none() && it.poll().is_none())
    );
    assert_eq!(
        budget.try_reserve(1).unwrap_err().to_string(),
        "cannot reserve 1 B: others are waiting for the budget"
    );
    drop(large);
    assert!(small.is_woken() && !last.is_woken());
    // It has its byte, and never learns of it.
    drop((small, first));
    assert!(last.is_woken());
    assert_eq!(last.poll().unwrap().bytes(), 9);
    assert_eq!(budget.available_bytes(), 10);
}

#[test]
fn more_than_the_whole_budget_is_an_error_and_no_wait() {
    let budget = Budget::new(10);
    for result in [
        budget.try_reserve(11),
        budget.reserve(11),
        pollster::block_on(budget.reserve_async(11)),
    ] {
        assert_eq!(
            result.unwrap_err().to_string(),
            "cannot reserve 11 B: the whole budget is 10 B"
        );
    }
    let mut all = Budget::new(u64::MAX).reserve(u64::MAX).unwrap();
    all.shrink_to(1);
    all.shrink_to(2);
    assert_eq!(all.bytes(), 1);
}

#[test]
fn batches_fit_are_full_and_lose_nothing() {
    let mut random = fastrand::Rng::with_seed(5);
    for _ in 0..500 {
        let (max, unit) = (random.u64(..20), [1, u64::MAX / 25][random.usize(..2)]);
        let items: Vec<_> = (0..random.usize(..30))
            .map(|_| random.u64(..25) * unit)
            .collect();
        let mut seen = Vec::new();
        for batch in batches(items.clone(), max * unit, |&bytes| bytes) {
            match batch {
                Ok(batch) => {
                    let sum: u64 = batch.iter().sum();
                    assert!(!batch.is_empty() && sum <= max * unit);
                    seen.extend(batch);
                    assert!(
                        items
                            .get(seen.len())
                            .is_none_or(|&next| next > max * unit - sum)
                    );
                }
                Err(oversized) => {
                    assert!(oversized.bytes > max * unit);
                    seen.push(oversized.item);
                }
            }
        }
        assert_eq!(seen, items);
    }
}
