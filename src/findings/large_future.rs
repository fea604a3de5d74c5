//! `large-future`: the futures of one async function are large, and together they count.

use memprof_runtime::raw::{DomainId, SiteId};

use super::{Finding, Search, Stake};
use crate::base::units;
use crate::profile::types::Shape;
use crate::query::figures::total;
use crate::query::group;

const ADVICE: &str = "a future has room for all that lives across any of its awaits, in every \
    branch and every async function that it calls. Put large arrays on the heap, as in \
    vec![0; N], or box the rare call: Box::pin(rare()).await. Either costs an allocation when \
    that code runs. clippy::large_futures points to the await";

pub(super) fn find(search: &Search<'_>) -> Vec<Finding> {
    let profile = search.profile;
    let sites = (0..profile.recording.sites.len() as u32).map(SiteId);
    let futures = sites.filter_map(|id| {
        let found = profile.site_type(id)?;
        Some((
            found.future_of.as_deref()?,
            &found.name,
            found.shape == Shape::Task,
            id,
        ))
    });
    let kinds = group::rows(futures, |&(function, name, is_task, _)| {
        (function, name, is_task)
    });
    let judged = kinds
        .into_iter()
        .filter_map(|((function, name, is_task), rows)| {
            let what = match name.contains("async block") {
                true => format!("an async block in {function}"),
                false => function.into(),
            };
            judge(
                search,
                &what,
                is_task,
                rows.iter().map(|row| row.3).collect(),
            )
        });
    judged.collect()
}

fn judge(search: &Search<'_>, what: &str, is_task: bool, mut ids: Vec<SiteId>) -> Option<Finding> {
    let (recording, limits) = (&search.profile.recording, search.limits);
    let site = |id: &SiteId| &recording.sites[id.index()];
    // One function can have instances of several sizes, and a task may hold only a box.
    let size_of = |id: &SiteId| site(id).allocated_bytes.checked_div(site(id).allocations);
    ids.retain(|id| size_of(id).is_none_or(|size| size >= limits.large_future_size));
    let sites = || ids.iter().map(site);
    let bytes = total(sites().map(|it| it.bytes_at_peak));
    let live_bytes = total(sites().map(|it| it.live_bytes));
    let live = total(sites().map(|it| it.live_blocks));
    let (bytes, count, when) = match live_bytes > bytes {
        true => (live_bytes, live, "now"),
        false => (
            bytes,
            total(sites().map(|it| it.blocks_at_peak)),
            "at the peak",
        ),
    };
    let size = bytes.checked_div(count)?;
    let peak_bytes = recording.domains.first()?.peak_bytes;
    if size < limits.large_future_size
        || bytes < limits.large_future_bytes
        || (bytes as f64) < limits.share * peak_bytes as f64
    {
        return None;
    }
    let marks = search.marks(DomainId::HOST);
    let subject = if is_task {
        "a task that runs"
    } else {
        "the future of"
    };
    let evidence = format!(
        "{subject} {what} takes {}; alive {when}: {}, which hold {}",
        units::bytes(size),
        marks.count(count),
        marks.bytes(bytes),
    );
    let finding = search.finding(DomainId::HOST, Stake::Bytes(bytes));
    Some(
        finding
            .at(search.profile, ids)
            .with_error(marks.error(bytes, bytes))
            .saying(evidence, ADVICE)
            .with_figure("future_bytes", size)
            .with_figure("futures", count)
            .with_figure("live_futures", live),
    )
}
