//! `[shared]`: a reply is built in one place and kept for ever in another. A full cache beside it
//! is no leak. With `shared`, both get their replies from one call.

use std::collections::{BTreeMap, VecDeque};
use std::hint::black_box;
use std::sync::Mutex;

use crate::{Hunt, pause};

static SENT: Mutex<BTreeMap<u32, Reply>> = Mutex::new(BTreeMap::new());

struct Reply {
    _body: Vec<u8>,
}

fn render(id: u32) -> Reply {
    Reply {
        _body: vec![id as u8 | 1; 8 << 10],
    }
}

fn remember(id: u32, reply: Reply, mended: bool) {
    let mut sent = SENT.lock().unwrap();
    sent.insert(id, reply);
    if mended && sent.len() > 100 {
        sent.pop_first();
    }
}

pub fn run(hunt: &Hunt) {
    let is_shared = hunt.argument(0, String::new()) == "shared";
    let mut recent = VecDeque::new();
    for id in 0..3000 {
        if is_shared {
            for turn in 0..black_box(2) {
                match (black_box(render(id)), turn) {
                    (reply, 0) => remember(id, reply, hunt.mended),
                    (reply, _) => recent.push_back(reply),
                }
            }
        } else {
            remember(id, render(id), hunt.mended);
            recent.push_back(render(id));
        }
        if recent.len() > 1800 {
            recent.pop_front();
        }
        if id % 2 == 0 {
            pause(1);
        }
    }
    hunt.end();
}
