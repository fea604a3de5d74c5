//! The section of the text report on findings.

use super::writer::{Text, name};
use crate::base::units;
use crate::findings::{self, Finding};
use crate::profile::{Profile, shortened};
use crate::render::report::Report;
use crate::render::words::cells::optional_bytes;

const MAX_FINDINGS: usize = 20;
const IN_BRIEF: usize = 3;
const TITLE_WIDTH: usize = 110;

/// `1.50 MiB` or `~1,200 allocations ±9%`.
pub(crate) fn stake(finding: &Finding) -> String {
    let amount = match finding.allocations_at_stake {
        Some(count) => units::counted(count, "allocation"),
        None => optional_bytes(finding.bytes_at_stake),
    };
    match finding.standard_error {
        Some(error) => {
            let percent = error.saturating_mul(100).div_ceil(finding.stake().max(1));
            format!("~{amount} ±{percent}%")
        }
        None => amount,
    }
}

/// The root, and under it a line for each link.
fn chain(finding: &Finding, out: &mut Text) {
    let Some(holder) = &finding.holder else {
        return;
    };
    let when = finding.smaller_scan_ns().map(units::duration);
    let when = when.map(|it| format!(" (from the scan at {it}, which saw a part of it)"));
    out.paragraph(
        "     held: ",
        &format!("{}{}", holder.root, when.unwrap_or_default()),
    );
    for link in &holder.path {
        let what = link.block_type.as_deref().unwrap_or("blocks");
        let count = units::counted(link.blocks, "block");
        out.paragraph(
            "           > ",
            &format!("{what}, {count} from {}", link.location),
        );
    }
}

pub(super) fn section(report: &Report<'_>, out: &mut Text) {
    out.heading("Findings");
    if report.findings.is_empty() {
        out.remark("none");
        out.paragraph("  looked for: ", &report.looked_for.join(", "));
    }
    for (number, finding) in (1..).zip(report.findings.iter().take(MAX_FINDINGS)) {
        out.line(&format!("{number:>3}. {}", name(finding.title())));
        let weight = format!("{} severity, {} at stake", finding.severity, stake(finding));
        out.paragraph("     ", &weight);
        out.paragraph("     seen: ", &finding.evidence);
        chain(finding, out);
        out.paragraph("     do:   ", &finding.advice);
    }
    out.more(report.findings.len().saturating_sub(MAX_FINDINGS));
    for gap in &report.not_looked_for {
        out.paragraph("  not looked for: ", gap);
    }
}

/// The lines of the summary at exit: the first findings with the advice of the very first, or what
/// it means that there are none.
pub(super) fn in_brief(profile: &Profile) -> Vec<String> {
    let findings = findings::all(profile);
    let line = |(number, finding): (usize, &Finding)| {
        let which = match findings.len() {
            1 => "finding".into(),
            count => format!("finding {number} of {count}"),
        };
        let title = shortened(&finding.title(), TITLE_WIDTH).into_owned();
        format!("{which}: {title}, {} at stake", stake(finding))
    };
    let mut lines = Vec::from_iter((1..).zip(&findings).take(IN_BRIEF).map(line));
    if let Some(first) = findings.first() {
        // Further sentences say how to be sure.
        let advice = first.advice.split(". ").next().unwrap_or_default();
        lines.insert(1, format!("  {advice}"));
    } else {
        let coverage = findings::coverage(profile);
        let mut line = format!("findings: none of {}", coverage.looked_for.join(", "));
        if !coverage.missing.is_empty() {
            let missing = coverage.missing.join(", ");
            line += &format!("; could not look for {missing} (`memprof report` says why)");
        }
        lines.push(line);
    }
    lines
}
