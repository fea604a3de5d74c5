//! Declared domains and shapes.

use memprof::manage::{Backing, Domain, Element, Error, Purpose, Shape, estimate_batch};
use memprof::{Metric, View};

use test_support::{json, row};

#[test]
fn a_domain_agrees_with_a_naive_model() {
    let domain = Domain::declare("model", Backing::Device).unwrap();
    let mut random = fastrand::Rng::with_seed(3);
    let (mut blocks, mut allocations, mut peak) = (Vec::new(), 0, 0);
    for _ in 0..3000 {
        let (bytes, at) = (random.u64(..1 << 20), random.usize(..blocks.len().max(1)));
        match random.u8(..if blocks.is_empty() { 1 } else { 5 }) {
            0 | 1 => (blocks.push(domain.record(bytes)), allocations += 1).0,
            2 => (blocks[at].resize(bytes), allocations += 1).0,
            3 => blocks[at].tag(Purpose::new(["a", "b"][at % 2]), None),
            _ => drop(blocks.swap_remove(at)),
        }
        let live: u64 = blocks.iter().map(|block| block.bytes()).sum();
        peak = live.max(peak);
        let totals = memprof::domain_totals("model").unwrap();
        assert_eq!(
            (totals.live_bytes, totals.peak_bytes, totals.allocations),
            (live, peak, allocations)
        );
    }
    std::thread::spawn(|| drop(blocks)).join().unwrap();
    let (profile, mut folded) = (memprof::snapshot(), Vec::new());
    profile
        .write_folded(
            &View::new().domain("model").metric(Metric::Peak),
            &mut folded,
        )
        .unwrap();
    let folded = String::from_utf8(folded).unwrap();
    assert!(
        folded
            .lines()
            .all(|line| line.starts_with("model;") && line.contains("a_domain_agrees")),
        "{folded}"
    );
    let shares = folded
        .lines()
        .map(|line| line.rsplit(' ').next().unwrap().parse::<u64>().unwrap());
    assert_eq!(shares.sum::<u64>(), peak);
    assert_eq!(
        row(&json(&profile)["domains"], "name", "model")["live_bytes"],
        0
    );
}

#[test]
fn a_live_block_is_listed_with_its_tag_and_uses() {
    let mut block = Domain::declare("listed", Backing::Host).unwrap().record(24);
    block.tag(Purpose::new(" KV Cache "), Shape::new([2, 3], Element::F32));
    block.note_write(24);
    block.note_read(8);
    block.note_read(u64::MAX);
    let listed =
        || row(&json(&memprof::snapshot())["declared"], "name", "listed")["blocks"][0].clone();
    let it = listed();
    assert_eq!([&it["purpose"], &it["shape"]], ["kv cache", "2x3 f32"]);
    assert_eq!(
        [
            &it["written"]["bytes"],
            &it["read"]["count"],
            &it["read"]["bytes"]
        ],
        [24, 2, u64::MAX]
    );
    block.resize(48);
    assert!(listed()["shape"].is_null());
    assert_eq!(
        row(
            &json(&memprof::snapshot())["purposes"],
            "purpose",
            "kv cache"
        )["live_bytes"],
        48
    );
}

#[test]
fn a_bad_name_is_refused() {
    Domain::declare("twice", Backing::Heap).unwrap();
    Domain::declare("twice", Backing::Heap).unwrap();
    for name in ["host", "gpu:0", " ", "twice", &"x".repeat(1025)] {
        assert!(
            matches!(
                Domain::declare(name, Backing::Host),
                Err(Error::DomainName { .. })
            ),
            "{name}"
        );
    }
}

#[test]
fn estimates_check_their_arithmetic() {
    let bytes = |count: usize| [Shape::new([count], Element::U8)];
    let huge = Shape::new([usize::MAX, 4], Element::F64);
    assert_eq!(huge.bytes(), Err(Error::Overflow));
    assert_eq!(
        Shape::new([usize::MAX, usize::MAX, 0], Element::F64).bytes(),
        Ok(0)
    );
    assert_eq!(estimate_batch(100, &bytes(40), &bytes(20)), Ok(3));
    assert_eq!(estimate_batch(100, &[], &[huge]), Err(Error::Overflow));
    assert_eq!(
        estimate_batch(100, &bytes(usize::MAX), &bytes(1)),
        Err(Error::Overflow)
    );
    assert!(matches!(
        estimate_batch(100, &bytes(90), &bytes(11)),
        Err(Error::NothingFits { bytes: 101, .. })
    ));
    assert!(matches!(
        estimate_batch(100, &[], &[]),
        Err(Error::CannotPlan(_))
    ));
}
