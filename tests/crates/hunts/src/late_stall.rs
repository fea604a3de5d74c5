//! `[PERCENT]`: a subscriber stalls that far into the run, and its queue has no bound.

use std::sync::mpsc::{self, Receiver, Sender};

use crate::{Hunt, pause};

fn subscribe() -> (Sender<Vec<u8>>, Receiver<Vec<u8>>) {
    mpsc::channel()
}

fn event(number: usize) -> Vec<u8> {
    vec![number as u8 | 1; 8 << 10]
}

fn publish(to: &Sender<Vec<u8>>, event: Vec<u8>) {
    _ = to.send(event);
}

pub fn run(hunt: &Hunt) {
    let stall = hunt.argument(0, 70);
    let (sender, receiver) = subscribe();
    let mut receiver = Some(receiver);
    for tick in 0..1000 {
        (0..20).for_each(|number| publish(&sender, event(number)));
        if tick < stall * 10 {
            receiver.iter().flat_map(Receiver::try_iter).for_each(drop);
        } else if hunt.mended {
            receiver = None;
        }
        pause(2);
    }
    hunt.end();
}
