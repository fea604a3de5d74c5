//! Names that look like markup, in every place that takes a name.

use std::thread;

use memprof::manage::{Backing, Domain, Pool, Purpose};

const TEXT: &str =
    "</script><script>window.ran=1</script><!--<img src=x> \"a\" 'b' &lt; \\ ;\n@@data@@ 名前 имя";

pub fn named(what: &str) -> String {
    format!("{what} {TEXT}")
}

pub fn run() {
    let domain = Domain::declare(named("domain"), Backing::Device).unwrap();
    let work = move || {
        let _scope = memprof::scope(named("scope"));
        let mut block = domain.record(1 << 20);
        block.tag(Purpose::new(named("purpose")), None);
        block.note_read(3);
        std::mem::forget((block, Pool::<u8>::new(named("pool"), 0)));
        for _ in 0..8 {
            std::mem::forget(exported());
            std::mem::forget(выделить_память());
            memprof::checkpoint(named("checkpoint"));
        }
    };
    let worker = thread::Builder::new().name(named("thread")).spawn(work);
    worker.unwrap().join().unwrap();
}

#[inline(never)]
// SAFETY: nothing else has this name.
#[unsafe(export_name = "photo_server::'exported';&lt;")]
fn exported() -> Vec<u8> {
    vec![1; 2 << 20]
}

fn выделить_память() -> Vec<u8> {
    vec![1; 1 << 20]
}
