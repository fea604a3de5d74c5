//! A domain in which nothing is live at the end.

use memprof::manage::{Backing, Domain};

pub fn run() {
    let domain = Domain::declare("scratch", Backing::Device).unwrap();
    drop(domain.record(1 << 20));
}
