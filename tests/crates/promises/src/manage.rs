//! `memprof::manage`.

use memprof::ScopeGuard;
use memprof::manage::{
    Allocation, Backing, Budget, Domain, Element, Error, Oversized, Plan, Planner, Pool, PoolStats,
    Pooled, Purpose, Reservation, Shape, batches, estimate_batch,
};

use crate::finish;

pub fn run() {
    tags();
    domains();
    pools();
    budgets();
    plans();
}

fn tags() {
    for (purpose, name) in [
        (Purpose::PARAMETERS, "parameters"),
        (Purpose::ACTIVATIONS, "activations"),
        (Purpose::SCRATCH, "scratch"),
        (Purpose::INTERMEDIATE, "intermediate"),
        (Purpose::CACHE, "cache"),
        (Purpose::POOL, "pool"),
    ] {
        assert_eq!((purpose.name(), &purpose), (name, &Purpose::new(name)));
    }
    Purpose::SCRATCH.tag_scope("later");
    let _guard: ScopeGuard = Purpose::CACHE.scope("now");

    use Element::*;
    const BYTE: u64 = U8.bytes();
    let elements = [F64, F32, F16, Bf16, I64, I32, I16, I8, U64, U32, U16, U8];
    assert_eq!(
        elements.map(Element::bytes),
        [8, 4, 2, 2, 8, 4, 2, 1, 8, 4, 2, BYTE]
    );
    assert_eq!(
        elements.map(|it| it.to_string()).join(" "),
        "f64 f32 f16 bf16 i64 i32 i16 i8 u64 u32 u16 u8"
    );
    assert_eq!(Shape::new([2, 3], F32).bytes(), Ok(24));
    assert_eq!(
        Shape::new(vec![usize::MAX; 3], U8).bytes(),
        Err(Error::Overflow)
    );
}

fn domains() {
    for (name, backing) in [
        ("arena", Backing::Heap),
        ("pinned", Backing::Host),
        ("device", Backing::Device),
    ] {
        let mut block: Allocation = Domain::declare(name, backing).unwrap().record(100);
        block.resize(400);
        block.tag(Purpose::CACHE, None);
        block.tag(Purpose::CACHE, Shape::new([100], Element::F32));
        block.note_read(1);
        block.note_write(2);
        assert_eq!(
            (
                block.bytes(),
                memprof::domain_totals(name).unwrap().live_bytes
            ),
            (400, 400)
        );
    }
    let Err(Error::DomainName { name, why, .. }) = Domain::declare("host", Backing::Host) else {
        panic!("the name is taken")
    };
    let (name, why): (String, &'static str) = (name, why);
    assert!(name == "host" && !why.is_empty());
}

fn pools() {
    let pool = Pool::<f32>::new("frames", 1 << 20);
    let mut frame: Pooled<f32> = pool.take(256);
    frame.tag(Purpose::ACTIVATIONS, None);
    frame.fill(1.0);
    drop(frame);
    assert_eq!(*pool.take_zeroed(256), [0.0; 256]);
    pool.trim(0);
    let PoolStats {
        hits,
        misses,
        discarded,
        idle_bytes,
        most_idle_bytes,
        ..
    } = pool.stats();
    assert_eq!(
        [hits, misses, discarded, idle_bytes, most_idle_bytes],
        [1_u64, 1, 1, 0, 1024]
    );
}

fn budgets() {
    fn sent<T: Send>(it: T) -> T {
        it
    }
    let budget = Budget::new(100);
    let mut first: Reservation = budget.try_reserve(60).unwrap();
    assert!(matches!(
        budget.try_reserve(50),
        Err(Error::Exhausted {
            bytes: 50,
            available_bytes: 40,
            ..
        })
    ));
    assert!(matches!(
        budget.reserve(101),
        Err(Error::OverBudget {
            bytes: 101,
            budget_bytes: 100,
            ..
        })
    ));
    first.shrink_to(10);
    let second: Reservation = finish(sent(budget.reserve_async(20))).unwrap();
    assert_eq!(
        (first.bytes(), second.bytes(), budget.available_bytes()),
        (10, 20, 70)
    );

    let mut batches = batches([4_u64, 5, 11], 10, |&size| size);
    assert_eq!(batches.next(), Some(Ok(vec![4, 5])));
    assert!(matches!(
        batches.next(),
        Some(Err(Oversized {
            item: 11,
            bytes: 11,
            max_bytes: 10,
            ..
        }))
    ));
}

fn plans() {
    let item = [Shape::new([10], Element::U8)];
    assert_eq!(estimate_batch(100, &item, &item), Ok(9));
    assert!(matches!(
        estimate_batch(5, &[], &item),
        Err(Error::NothingFits {
            domain: None::<String>,
            bytes: 10,
            allowed_bytes: 5,
            ..
        })
    ));

    let device = Domain::declare("planned", Backing::Device).unwrap();
    let batch = |size: usize| drop(device.record(size as u64 * 10));
    let planner = Planner::new("planned", 105)
        .and("host", 1 << 30)
        .margin(0.0);
    let plan: Plan = planner.plan(1000, batch).unwrap();
    assert_eq!((plan.size(), plan.peak_bytes("planned")), (10, Some(100)));
    assert!(
        matches!(planner.plan(0, batch), Err(Error::CannotPlan(why)) if !String::is_empty(&why))
    );
}
