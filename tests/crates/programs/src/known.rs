//! Programs whose allocations are known to the byte.

use std::hint::black_box;

/// Makes a function of the given name that allocates one block.
macro_rules! allocators {
    ($($name:ident: $tag:literal),*) => {$(
        #[inline(never)]
        fn $name(size: usize) -> Vec<u8> {
            // The tag keeps the compiler from merging the functions.
            black_box((Vec::with_capacity(size), $tag)).0
        }
    )*};
}

allocators!(early: 1, at_peak: 2, kept: 3, brief: 4, produced: 5);

#[inline(never)]
fn regrown(block: &mut Vec<u8>) {
    for size in [2000, 40_000, 800_000] {
        block.reserve_exact(size);
        black_box(&block);
    }
}

pub fn sizes() {
    drop(early(2_000_000));
    let held = [(); 3].map(|()| at_peak(1_000_000));
    let mut block = brief(100);
    regrown(&mut block);
    drop((held, block));
    std::mem::forget(kept(5000));
    for _ in 0..10_000 {
        drop(brief(100));
    }
}

/// Two named threads allocate, and the main thread frees all but one block of each.
pub fn threads() {
    for (name, size) in [
        ("a name of more than fifteen bytes", 3000),
        ("second", 70_000),
    ] {
        let work = move || {
            std::mem::forget(produced(size));
            [(); 99].map(|()| produced(size))
        };
        let thread = std::thread::Builder::new().name(name.into()).spawn(work);
        drop(thread.expect("a thread starts").join());
    }
}

/// Nothing is allocated between the two snapshots but by memprof.
pub fn snapshots(folder: &str) {
    let paths = ["first", "second"].map(|name| format!("{folder}/{name}.memprof"));
    let first = memprof::snapshot();
    first.save(&paths[0]).expect("the folder is writable");
    drop((first.report(), first));
    memprof::snapshot()
        .save(&paths[1])
        .expect("the folder is writable");
}
