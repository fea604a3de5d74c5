//! One client, from its request to its close. Nothing here blocks, and each stage has a deadline.

use std::io::{self, ErrorKind, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::time::{Duration, Instant};

use super::bodies::Route;
use super::request::{MAX_HEAD_BYTES, Rules};
use super::response::{Refusal, Response};

const TO_ASK: Duration = Duration::from_secs(5);
const TO_RECEIVE: Duration = Duration::from_secs(30);
const TO_HANG_UP: Duration = Duration::from_secs(1);
/// When every place is taken, a client that is owed nothing keeps its place for this long.
const GRACE: Duration = Duration::from_millis(250);

pub(super) struct Connection {
    stream: TcpStream,
    stage: Stage,
    /// When the stage began.
    since: Instant,
    wants_body: bool,
}

enum Stage {
    /// What has come so far.
    Asking(Vec<u8>),
    Waiting(Route),
    /// With the number of bytes sent.
    Receiving(Response, usize),
    /// Closing a socket with unread input would reset it, and the client could lose the response.
    HangingUp,
    Closed,
}

impl Connection {
    pub(super) fn new(stream: TcpStream, now: Instant) -> Self {
        Self {
            stream,
            stage: Stage::Asking(Vec::new()),
            since: now,
            wants_body: true,
        }
    }

    /// Does what can be done without waiting. True if it got nearer to its end.
    pub(super) fn advance(&mut self, rules: &Rules, now: Instant) -> bool {
        let outcome = match self.stage {
            Stage::Asking(_) => self.read_request(rules, now),
            Stage::Receiving(..) => self.send(now),
            Stage::HangingUp => read(&self.stream, &mut [0; MAX_HEAD_BYTES]).map(|_| false),
            Stage::Waiting(_) | Stage::Closed => Ok(false),
        };
        let is_passing = |kind| matches!(kind, ErrorKind::WouldBlock | ErrorKind::Interrupted);
        let is_gone = outcome.as_ref().is_err_and(|it| !is_passing(it.kind()));
        let age = now - self.since;
        match self.stage {
            _ if is_gone => self.stage = Stage::Closed,
            Stage::Asking(_) if age > TO_ASK => self.answer(Refusal::TooSlow.into(), now),
            Stage::Receiving(..) if age > TO_RECEIVE => self.stage = Stage::Closed,
            Stage::HangingUp if age > TO_HANG_UP => self.stage = Stage::Closed,
            _ => {}
        }
        outcome.unwrap_or(false)
    }

    fn read_request(&mut self, rules: &Rules, now: Instant) -> io::Result<bool> {
        let Stage::Asking(head) = &mut self.stage else {
            return Ok(false);
        };
        let room = &mut [0; MAX_HEAD_BYTES][head.len()..];
        head.extend_from_slice(read(&self.stream, room)?);
        let Some(request) = rules.read(head) else {
            return Ok(false);
        };
        self.wants_body = request.wants_body;
        match request.route {
            Ok(route) => (self.stage, self.since) = (Stage::Waiting(route), now),
            Err(refusal) => self.answer(refusal.into(), now),
        }
        Ok(true)
    }

    fn send(&mut self, now: Instant) -> io::Result<bool> {
        let Stage::Receiving(Response { head, body }, sent) = &mut self.stage else {
            return Ok(false);
        };
        if *sent < head.len() {
            *sent += self.stream.write(&head.as_bytes()[*sent..])?;
        }
        if let Some(of_body) = sent.checked_sub(head.len())
            && of_body < body.len()
        {
            *sent += self.stream.write(&body[of_body..])?;
        }
        if *sent == head.len() + body.len() {
            // Unlike a close, this ends the stream even if a forked child has a copy of it.
            self.stream.shutdown(Shutdown::Write)?;
            (self.stage, self.since) = (Stage::HangingUp, now);
        }
        Ok(true)
    }

    pub(super) fn answer(&mut self, mut response: Response, now: Instant) {
        if !self.wants_body {
            response.body = Default::default();
        }
        (self.stage, self.since) = (Stage::Receiving(response, 0), now);
    }

    /// What it waits for, and since when.
    pub(super) fn waiting(&self) -> Option<(Route, Instant)> {
        match self.stage {
            Stage::Waiting(route) => Some((route, self.since)),
            _ => None,
        }
    }

    /// The size of the body that it keeps in memory.
    pub(super) fn held_bytes(&self) -> Option<usize> {
        match &self.stage {
            Stage::Receiving(response, _) => Some(response.body.len()),
            _ => None,
        }
    }

    pub(super) fn can_give_way(&self, now: Instant) -> bool {
        matches!(self.stage, Stage::Asking(_) | Stage::HangingUp) && now - self.since > GRACE
    }

    pub(super) fn is_closed(&self) -> bool {
        matches!(self.stage, Stage::Closed)
    }
}

/// The end of the stream is an error.
fn read<'a>(mut stream: &TcpStream, room: &'a mut [u8]) -> io::Result<&'a [u8]> {
    match stream.read(room)? {
        0 => Err(ErrorKind::UnexpectedEof.into()),
        length => Ok(&room[..length]),
    }
}

#[cfg(test)]
mod tests {
    use std::net::{Ipv4Addr, TcpListener};

    use super::*;

    fn pair(now: Instant) -> (TcpStream, Connection, Rules) {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        let client = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
        let (stream, _) = listener.accept().unwrap();
        stream.set_nonblocking(true).unwrap();
        let rules = Rules::new(Ipv4Addr::LOCALHOST.into(), None).unwrap();
        (client, Connection::new(stream, now), rules)
    }

    #[test]
    fn a_request_that_never_ends_is_told_so_and_dropped() {
        let start = Instant::now();
        let (mut client, mut connection, rules) = pair(start);
        for second in 1..=7 {
            client.write_all(b"G").unwrap();
            connection.advance(&rules, start + Duration::from_secs(second));
        }
        let mut answer = String::new();
        client.read_to_string(&mut answer).unwrap();
        assert!(answer.starts_with("HTTP/1.1 408 "), "{answer}");
        connection.advance(&rules, start + Duration::from_secs(9));
        assert!(connection.is_closed());
    }

    #[test]
    fn a_client_that_never_reads_is_dropped() {
        let start = Instant::now();
        let (_client, mut connection, rules) = pair(start);
        let (head, body) = ("head".into(), vec![0; 256 << 20].into());
        connection.answer(Response { head, body }, start);
        connection.advance(&rules, start + TO_RECEIVE);
        assert!(connection.held_bytes().is_some());
        connection.advance(&rules, start + TO_RECEIVE + Duration::from_secs(1));
        assert!(connection.is_closed());
    }
}
