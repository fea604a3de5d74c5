//! The figures of every pool, for the profile. They outlive their pools.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use memprof_runtime::internal;
use memprof_runtime::raw::DomainId;

use super::PoolStats;
use crate::base::locks::{self, PATIENCE};
use crate::profile::managed::{Managed, PoolFigures};
use crate::sources::manage::{Pass, purpose};

/// Distinct pairs of a pool's name and domain.
const ROWS: usize = 256;
const OTHERS: &str = "(other pools)";

/// A pool's figures, which a snapshot reads without the pool's lock.
pub(super) struct Shared(Arc<[AtomicU64; 5]>);

impl Shared {
    pub(super) fn set(&self, stats: PoolStats) {
        let PoolStats {
            hits,
            misses,
            discarded,
            idle_bytes,
            most_idle_bytes,
        } = stats;
        for (cell, value) in
            self.0
                .iter()
                .zip([hits, misses, discarded, idle_bytes, most_idle_bytes])
        {
            cell.store(value, Relaxed);
        }
    }

    fn is_ended(&self) -> bool {
        Arc::strong_count(&self.0) == 1
    }

    fn add_to(&self, row: &mut PoolFigures) {
        let [hits, misses, discarded, idle_bytes, most] =
            self.0.each_ref().map(|it| it.load(Relaxed));
        row.hits += hits;
        row.misses += misses;
        row.discarded += discarded;
        row.idle_bytes += if self.is_ended() { 0 } else { idle_bytes };
        row.most_idle_bytes = row.most_idle_bytes.max(most);
    }
}

/// The pools of one name and domain: the sum of those that ended, and the others.
struct Row(PoolFigures, Vec<Shared>);

static LIST: Mutex<Vec<Row>> = Mutex::new(Vec::new());

/// Lists a new pool, if it has a domain.
pub(super) fn enter(name: &str, domain: Option<DomainId>, cap_bytes: u64) -> Shared {
    internal(|| {
        let shared = Arc::default();
        if let Some(domain) = domain
            && let Some(mut rows) = locks::lock_unless_stuck(&LIST)
        {
            let Row(ended, pools) = row(&mut rows, purpose::kept(name), domain);
            ended.cap_bytes = ended.cap_bytes.max(cap_bytes);
            pools
                .extract_if(.., |pool| pool.is_ended())
                .for_each(|pool| pool.add_to(ended));
            pools.push(Shared(Arc::clone(&shared)));
        }
        Shared(shared)
    })
}

fn row<'a>(rows: &'a mut Vec<Row>, name: &str, domain: DomainId) -> &'a mut Row {
    match rows
        .iter()
        .position(|Row(it, _)| it.domain == domain && it.name == name)
    {
        Some(at) => &mut rows[at],
        None if rows.len() >= ROWS && name != OTHERS => row(rows, OTHERS, domain),
        None => {
            let (name, at) = (name.into(), rows.len());
            rows.push(Row(
                PoolFigures {
                    name,
                    domain,
                    ..PoolFigures::default()
                },
                Vec::new(),
            ));
            &mut rows[at]
        }
    }
}

pub(in crate::sources::manage) fn describe(managed: &mut Managed, pass: Pass<'_>) -> Option<()> {
    let rows = locks::try_lock(&LIST, PATIENCE)?;
    for Row(ended, pools) in rows.iter() {
        let mut figures = ended.clone();
        pools.iter().for_each(|pool| pool.add_to(&mut figures));
        managed.pools.push(figures);
    }
    if rows.len() > ROWS {
        pass(
            "pools",
            format!("pools had more than {ROWS} names; the later ones are folded into {OTHERS}"),
        );
    }
    Some(())
}
