//! The few sites that the summary gives for a domain.

use super::writer::Text;
use crate::profile::{Profile, shortened};
use crate::query::domains::DomainRow;
use crate::query::figures::{Metric, total};
use crate::query::sites::{self, Maker, SiteRow};
use crate::render::words::cells;

const MAX_SITES: usize = 3;
const LOCATION_WIDTH: usize = 110;
const MAKER_WIDTH: usize = 60;
/// If libraries made this share of the whole below one call, the summary goes on into them.
const NEARLY_ALL: f64 = 0.8;

/// Writes at most `lines` lines, and returns how many.
pub(super) fn top_sites(
    profile: &Profile,
    domain: &DomainRow<'_>,
    lines: usize,
    out: &mut Text,
) -> usize {
    let rows = sites::table(profile, domain.id);
    let (metric, words) = match domain.peak_bytes {
        Some(_) => (Metric::Peak, "of the peak"),
        None => (Metric::Allocated, "of the bytes"),
    };
    let whole = |metric| domain.get(metric).unwrap_or_default();
    let mut picks = Vec::new();
    let largest = sites::ranked(&rows, metric);
    for row in largest.iter().take(MAX_SITES) {
        let (is_first, makers) = (picks.is_empty(), sites::made_by(profile, row, metric));
        let inside = total(makers.iter().map(|maker| maker.value));
        if is_first && makers.len() > 1 && inside as f64 >= NEARLY_ALL * whole(metric) as f64 {
            picks.push(Pick::of(row, metric, words, None));
            let large = makers.iter().filter(|it| it.value > whole(metric) / 100);
            picks.extend(large.take(MAX_SITES).map(|it| Pick {
                metric,
                value: it.value,
                error: it.error,
                words: "",
                place: format!("  of which in {}", shortened(it.function, LOCATION_WIDTH)),
            }));
            break;
        }
        picks.push(Pick::of(row, metric, words, makers.first()));
    }
    if let Some(row) = sites::ranked(&rows, Metric::Allocations).first() {
        let makers = sites::made_by(profile, row, Metric::Allocations);
        picks.push(Pick::of(
            row,
            Metric::Allocations,
            "of allocations",
            makers.first(),
        ));
    }
    picks.truncate(lines);
    out.table("||<|<", &picks, |table, it| {
        let amount = cells::with_error(it.metric, it.value, it.error);
        let share = cells::share(it.value, whole(it.metric));
        table.row([&amount, &share, it.words, &it.place]);
    });
    picks.len()
}

/// One line of the table of sites.
struct Pick {
    metric: Metric,
    value: u64,
    error: Option<u64>,
    words: &'static str,
    place: String,
}

impl Pick {
    /// It names `maker` if that made most of the row's figure.
    fn of(
        row: &SiteRow<'_>,
        metric: Metric,
        words: &'static str,
        maker: Option<&Maker<'_>>,
    ) -> Self {
        let value = row.figures.get(metric).unwrap_or_default();
        let mut place = shortened(&row.location.to_string(), LOCATION_WIDTH).into_owned();
        if let Some(maker) = maker.filter(|maker| maker.value > value / 2) {
            let how_much = if maker.value == value { "" } else { " mostly" };
            place += &format!(",{how_much} in {}", shortened(maker.function, MAKER_WIDTH));
        }
        let error = row.figures.error(metric);
        Self {
            metric,
            value,
            error,
            words,
            place,
        }
    }
}
