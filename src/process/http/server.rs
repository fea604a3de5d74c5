//! Shares a bounded amount of time, memory and descriptors among the clients.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

use super::allowance::{Allowance, REST_FACTOR};
use super::bodies::{Job, Route};
use super::connection::Connection;
use super::listener::Listener;
use super::request::Rules;
use super::response::{Refusal, Response};
use crate::profile::ErrorKind;

const MAX_CONNECTIONS: usize = 16;
/// The other places are kept for `/metrics`.
const MAX_PROFILE_CLIENTS: usize = 12;
/// No profile is begun while clients have this much yet to receive.
const MAX_HELD_BYTES: usize = 32 << 20;
/// How long a request may wait for its body to be begun.
const MAX_WAIT: Duration = Duration::from_secs(10);
/// The time between turns doubles from the first to the second while nothing happens.
const PAUSES: [Duration; 2] = [Duration::from_millis(1), Duration::from_millis(50)];

pub(super) struct Server {
    listener: Listener,
    rules: Rules,
    /// Oldest first.
    connections: Vec<Connection>,
    /// Apart, so that asking for pages cannot keep a scraper from its metrics.
    for_metrics: Allowance,
    for_profiles: Allowance,
    /// The body that is being made, and when that began. All who had asked by then get it.
    job: Option<(Job, Instant)>,
    pause: Duration,
}

impl Server {
    pub(super) fn new(listener: Listener, rules: Rules) -> Self {
        Self {
            listener,
            rules,
            connections: Vec::new(),
            for_metrics: Allowance::new(Instant::now()),
            for_profiles: Allowance::new(Instant::now()),
            job: None,
            pause: PAUSES[1],
        }
    }

    /// Tends the sockets, and does one step of one body. Returns the time until the next turn, or
    /// `None` if the socket is lost.
    pub(super) fn turn(&mut self) -> Option<Duration> {
        if !self.listener.is_ours() {
            return None;
        }
        let now = Instant::now();
        let mut is_busy = false;
        for connection in &mut self.connections {
            is_busy |= connection.advance(&self.rules, now);
        }
        self.connections.retain(|it| !it.is_closed());
        is_busy |= self.accept(now);
        let rest = now.elapsed() * REST_FACTOR;
        if self.job.is_none() {
            self.job = self.next_route(now).map(|route| (Job::new(route), now));
        }
        self.refuse_the_rest(now);
        is_busy |= self.work();
        self.pause = if is_busy { rest } else { self.pause * 2 }.clamp(PAUSES[0], PAUSES[1]);
        Some(self.pause)
    }

    /// Whoever finds no place stays in the system's queue, which costs the program nothing.
    fn accept(&mut self, now: Instant) -> bool {
        let mut has_accepted = false;
        loop {
            let is_full = self.connections.len() >= MAX_CONNECTIONS;
            let idle = self.connections.iter().position(|it| it.can_give_way(now));
            if is_full && idle.is_none() {
                return has_accepted;
            }
            let Some(stream) = self.listener.accept() else {
                return has_accepted;
            };
            if let Some(idle) = idle.filter(|_| is_full) {
                self.connections.remove(idle);
            }
            self.connections.push(Connection::new(stream, now));
            has_accepted = true;
        }
    }

    /// What the longest-waiting client wants, of those that can be served now.
    fn next_route(&self, now: Instant) -> Option<Route> {
        let held = self.connections.iter().filter_map(Connection::held_bytes);
        let has_room = held.sum::<usize>() < MAX_HELD_BYTES;
        let waiting = self.connections.iter().filter_map(Connection::waiting);
        waiting.map(|(route, _)| route).find(|route| match route {
            Route::Metrics => self.for_metrics.wait(now).is_zero(),
            _ => has_room && self.for_profiles.wait(now).is_zero(),
        })
    }

    fn refuse_the_rest(&mut self, now: Instant) {
        let mut clients = self
            .connections
            .iter()
            .filter_map(Connection::held_bytes)
            .count();
        for connection in &mut self.connections {
            let Some((route, since)) = connection.waiting() else {
                continue;
            };
            let is_begun = |(job, began): &(Job, Instant)| job.route == route && since <= *began;
            clients += usize::from(route != Route::Metrics);
            let why = if route != Route::Metrics && clients > MAX_PROFILE_CLIENTS {
                "too many clients are asking at once"
            } else if now - since > MAX_WAIT && !self.job.as_ref().is_some_and(is_begun) {
                "other requests have used up the time or memory that the endpoint may take"
            } else {
                continue;
            };
            connection.answer(Refusal::Busy(why).into(), now);
        }
    }

    fn work(&mut self) -> bool {
        let Some((job, began)) = &mut self.job else {
            return false;
        };
        let (route, began, now) = (job.route, *began, Instant::now());
        let made = catch_unwind(AssertUnwindSafe(|| job.step()));
        match route {
            Route::Metrics => self.for_metrics.spend(now, now.elapsed()),
            _ => self.for_profiles.spend(now, now.elapsed()),
        }
        let response: Response = match made {
            Ok(None) => return true,
            Ok(Some(Ok(body))) => body.into(),
            Ok(Some(Err(error))) => match error.kind() {
                ErrorKind::Unavailable => Refusal::Absent(error.to_string()).into(),
                _ => Refusal::Failed(error.to_string()).into(),
            },
            Err(_) => Refusal::Failed("making this body panicked".into()).into(),
        };
        self.job = None;
        for connection in &mut self.connections {
            if (connection.waiting()).is_some_and(|(it, since)| it == route && since <= began) {
                connection.answer(response.clone(), Instant::now());
            }
        }
        true
    }
}
