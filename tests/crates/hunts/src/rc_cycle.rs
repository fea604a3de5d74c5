//! `[CONNECTIONS]`: a cycle of `Rc` keeps every closed connection.

use std::cell::RefCell;
use std::hint::black_box;
use std::rc::{Rc, Weak};

use crate::{Hunt, pause};

struct Connection {
    _window: Vec<u8>,
    ids: Option<Rc<Ids>>,
}

struct Ids {
    _owner: Option<Rc<RefCell<Connection>>>,
    _weak_owner: Weak<RefCell<Connection>>,
}

fn accept() -> Rc<RefCell<Connection>> {
    Rc::new(RefCell::new(Connection {
        _window: vec![1; 16 << 10],
        ids: None,
    }))
}

fn attach(connection: &Rc<RefCell<Connection>>, mended: bool) {
    connection.borrow_mut().ids = Some(Rc::new(Ids {
        _owner: (!mended).then(|| connection.clone()),
        _weak_owner: if mended { Rc::downgrade(connection) } else { Weak::new() },
    }));
}

#[inline(never)]
fn serve(mended: bool) {
    let connection = accept();
    attach(&connection, mended);
    black_box(&connection);
}

pub fn run(hunt: &Hunt) {
    for _ in 0..hunt.argument(0, 1500) {
        serve(hunt.mended);
        pause(1);
    }
    hunt.end();
}
