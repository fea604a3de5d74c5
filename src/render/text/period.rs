//! The section of the text report on the part of the run that is looked at.

use super::writer::{Text, name};
use crate::base::units;
use crate::query::period::PeriodTable;

pub(super) fn section(period: &PeriodTable<'_>, out: &mut Text) {
    let [from, to] = [period.from_ns, period.to_ns].map(units::duration);
    out.heading(&format!("From {from} to {to}"));
    if let Some((allocations, bytes)) = period.allocations.zip(period.allocated_bytes) {
        let allocations = units::counted(allocations, "allocation");
        out.remark(&format!("{} in {allocations}", units::bytes(bytes)));
    }
    if !period.sites.is_empty() {
        let rows = period.sites.iter().take(super::MAX_SITES);
        out.table(
            "live before|highest|live after|<domain|<site",
            rows,
            |table, row| {
                let mark = if row.estimated { "~" } else { "" };
                let [first, highest, last] = [row.first_bytes, row.highest_bytes, row.last_bytes]
                    .map(|it| format!("{mark}{}", units::bytes(it)));
                table.row([first, highest, last, row.domain.into(), name(&row.location)]);
            },
        );
        out.more(period.sites.len().saturating_sub(super::MAX_SITES));
    }
    out.remark("Growth is judged in this period. All other figures cover the whole run.");
}
