// The tables by type and by GPU label: how many blocks of each there are, and how large.

function typesSection() {
  const { rows, absent: why } = profile.types;
  const unseen = why ?? profile.domains[0].no_held;
  if (!rows.length) return unseen && el(".card", empty(sentence(profile.domains[0].no_held ?? why)));
  return breakdownCard("", "Type", profile.types);
}

const labelsCard = () => profile.labels.rows.length > 0 && breakdownCard("By label", "Label", profile.labels);

function breakdownCard(title, what, { rows, unlisted_rows: unlisted }) {
  // Live blocks are some of the allocations, so the error of those bounds theirs.
  const held = (metric, field, blocksTitle) => [
    { title: METRICS[metric].title, value: (row) => row[metric], cell: (row) => share(row, metric, row.domain) },
    { title: blocksTitle, value: (row) => row[field], cell: (row) => (row[field] ? estimate(count, row[field], row.standard_errors?.allocations) : "") },
    { title: "Mean size", value: (row) => (row[field] ? row[metric] / row[field] : null), cell: (row) => meanSize(row, metric, field) ?? "" },
  ];
  const name = (row) => row.name ?? `[unknown ${what.toLowerCase()}]`;
  const columns = [
    { title: what, kind: "name", value: name, cell: (row) => symbolName({ function: name(row) }) },
    ...(new Set(rows.map((row) => row.domain)).size > 1 ? domainColumn() : []),
    ...held("bytes_at_peak", "blocks_at_peak", "Blocks"),
    ...held("live_bytes", "live_blocks", "Live blocks"),
    { title: "Allocations", value: (row) => row.allocations, cell: (row) => figure(row, "allocations", row.domain) },
  ];
  const left = unlisted > 0 && note(`${counted(unlisted, "smaller row")} did not fit on this page; memprof report --json lists all.`);
  const named = rows.map((row) => ({ ...row, domain: domainNamed(row.domain) }));
  return tableCard(title, { label: `${what}s`, columns, sortBy: METRICS.bytes_at_peak.title }, named, left);
}
