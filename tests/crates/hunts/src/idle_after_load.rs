//! There is no leak, but the allocator keeps the freed buffers of connections. The twin asks it to
//! give them back.

use std::hint::black_box;
use std::sync::Mutex;

use crate::{Hunt, pause};

/// Serves a thousand connections at once, and keeps a note of the last few.
fn serve(kib: usize, first: usize, last: &Mutex<Vec<String>>) {
    let buffers = Vec::from_iter((0..1000).map(|_| vec![1_u8; kib << 10]));
    pause(20);
    for id in 0..32 {
        last.lock().unwrap()[(first + id) % 128] = format!("{id:>400}");
    }
    black_box(buffers);
}

pub fn run(hunt: &Hunt) {
    let last = Mutex::new(vec![String::new(); 128]);
    std::thread::scope(|workers| {
        for firsts in [[0, 32], [64, 96]] {
            let (kib, last) = (hunt.argument(0, 40), &last);
            workers.spawn(move || firsts.map(|first| serve(kib, first, last)));
        }
    });
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    if hunt.mended {
        // SAFETY: it takes no pointer.
        unsafe { libc::malloc_trim(0) };
    }
    pause(1000);
    hunt.end();
}
