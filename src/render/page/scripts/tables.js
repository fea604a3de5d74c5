// The tables of sites, scopes, threads and large blocks.

const domainNamed = (name) => profile.domains.find((domain) => domain.name === name);
const domainColumn = () => (hasDomains ? [textColumn("Domain", (row) => row.domain.name)] : []);

/** The four figures, each with its share of the row's domain. */
function figureColumns() {
  return Object.entries(METRICS).map(([metric, { title }]) => ({
    title,
    value: (row) => row[metric],
    cell: (row) => share(row, metric, row.domain),
  }));
}

/** The relative errors of the bytes and of the count, added, bound that of their ratio. */
function meanSize(row, metric = "allocated_bytes", blocks = "allocations") {
  if (!row[blocks]) return null;
  const [mean, errors] = [row[metric] / row[blocks], row.standard_errors];
  return estimate(bytes, mean, errors && (errors[metric] + mean * errors.allocations) / row[blocks]);
}

function sitesSection() {
  const table = new Table({
    label: "Sites",
    sortBy: METRICS.bytes_at_peak.title,
    firstRows: 12,
    details: siteDetails,
    columns: [
      { ...siteColumn((row) => row.symbol), value: (row) => `${symbolText(row.symbol)} ${row.type ?? ""}`, cell: siteName },
      ...figureColumns(),
      { title: "Mean size", value: (row) => (row.allocations ? row.allocated_bytes / row.allocations : null), cell: meanSize },
      { title: "Over the run", kind: "picture", cell: (row) => sparkline(row) },
    ],
  });
  const remarks = el("div");
  shownDomain.watch(({ sites, no_sites: noSites, no_held: noHeld, unlisted_rows: unlisted }) => {
    table.show(sites, noSites ? sentence(noSites) : "Nothing was allocated.");
    const left = unlisted > 0 && ` ${counted(unlisted, "smaller row")} did not fit on this page; memprof report --json lists all.`;
    fill(remarks, sites.length > 0 && note("A row is the innermost line of your own code. Open it for its stacks.", left, noHeld && ` ${sentence(noHeld)}`));
  });
  return el(".card", el(".controls", domainPicker(), searchBox("Filter sites", table.filter)), table.element, remarks);
}

function scopesSection() {
  const inDomain = (scope) => (row) => ({ ...row, name: scope.name, domain: domainNamed(row.name) });
  const rows = profile.scopes.flatMap((scope) => [{ ...scope, domain: profile.domains[0] }, ...scope.domains.map(inDomain(scope))]);
  const spread = (title, field, unit) => ({
    title,
    hint: "The mean, over the 99th percentile",
    value: (row) => row[field]?.mean,
    cell: (row) => row[field] && [unit(row[field].mean), el("small", `p99 ${unit(row[field].p99)}`)],
  });
  const reach = (row) => (row.shared_calls ? `all threads; ${counted(row.shared_calls, "call")} shared with others` : row.all_threads ? "all threads" : null);
  const inflated = (row) => row.freed_elsewhere_bytes && el("small.warning", `${bytes(row.freed_elsewhere_bytes)} freed elsewhere`);
  const columns = [
    { title: "Scope", kind: "name", value: (row) => row.name, cell: (row) => symbolName({ function: row.name, file: reach(row) }) },
    ...domainColumn(),
    numberColumn("Calls", (row) => row.calls, count),
    numberColumn("Never ended", (row) => row.open_calls || null, (calls) => el("b.warning", count(calls)), { optional: true, hint: `Calls that had not ended ${profile.moment}` }),
    {
      title: "Call peak",
      hint: "The most that one call added to the heap",
      value: (row) => row.call_peak_bytes,
      cell: (row) => row.call_peak_bytes != null && [bytes(row.call_peak_bytes), inflated(row)],
    },
    ...figureColumns(),
    spread("Bytes a call", "bytes_per_call", bytes),
    spread("Time a call", "duration_ns", duration),
  ];
  const remark = note(
    "Figures include those of the scopes inside.",
    hasDomains && " Calls are followed on the host only.",
    rows.some(inflated) && " A call peak does not subtract what other threads or tasks freed, so it may be too high; #[track_mem(all_threads)] subtracts it.",
  );
  return rows.length > 0 && [tableCard("", { label: "Scopes", columns, sortBy: "Allocated" }, rows, remark), hardwareCountersCard()];
}

function hardwareCountersCard() {
  const rows = profile.scopes.filter((row) => row.hardware_counters.length);
  if (!rows.length) return null;
  const eventColumn = ({ event }, at) => ({
    title: event[0].toUpperCase() + event.slice(1),
    value: (row) => row.hardware_counters[at]?.count,
    cell: ({ hardware_counters: { [at]: it } }) => (it?.count == null ? absent(it?.absent) : count(it.count)),
  });
  const columns = [
    textColumn("Scope", (row) => row.name),
    numberColumn("Calls", (row) => row.calls, count),
    numberColumn("Allocated", (row) => row.allocated_bytes, bytes),
    ...rows[0].hardware_counters.map(eventColumn),
  ];
  const reasons = rows.flatMap((row) => row.hardware_counters).flatMap((it) => (it.absent ? [` No ${it.event}: ${it.absent}.`] : []));
  return tableCard("Hardware counters", { columns }, rows, note("They cover the calling thread.", [...new Set(reasons)]));
}

function threadsSection() {
  const rows = profile.threads.map((row) => ({ ...row, domain: domainNamed(row.domain) }));
  const name = { title: "Thread", kind: "name", value: (row) => row.name, cell: (row) => symbolName({ function: row.name }) };
  const options = { label: "Threads", columns: [name, ...domainColumn(), ...figureColumns()], sortBy: "Allocated" };
  const remark = note("Memory counts for the thread that allocated it. Threads of one name share a row.");
  return rows.length > 0 && tableCard("", options, rows, remark);
}

/** When something existed, as a stretch of the run. */
function lifeBar(from, to) {
  const share = (time) => (100 * time) / (profile.taken_ns || 1);
  const style = `margin-left:${Math.min(98, share(from))}%;width:${Math.max(2, share((to ?? profile.taken_ns) - from))}%`;
  return el("span.meter.life", el("span.accent", { style }));
}

function blocksSection() {
  const rows = profile.blocks.map((row) => ({ ...row, domain: profile.domains[row.domain], symbol: profile.symbols[row.symbol] }));
  const resized = (row) => [count(row.resizes), row.resizes > 0 && el("small", `from ${bytes(row.first_bytes)}, last at ${duration(row.resized_ns)}`)];
  const freed = (row) => (row.freed_ns != null ? duration(row.freed_ns) : row.domain.frees_unseen ? absent(row.domain.frees_unseen) : "live");
  const columns = [
    siteColumn((row) => row.symbol),
    ...domainColumn(),
    numberColumn("Size", (row) => row.bytes, bytes),
    numberColumn("Untouched", (row) => row.untouched_bytes, bytes, { optional: true, hint: "Whole pages that were not resident" }),
    { title: "Resizes", value: (row) => row.resizes, cell: resized },
    numberColumn("Made", (row) => row.made_ns, duration),
    { title: "Freed", value: (row) => row.freed_ns ?? Infinity, cell: freed },
    { title: "Life", kind: "picture", cell: (row) => (row.domain.frees_unseen ? null : lifeBar(row.made_ns, row.freed_ns)) },
    textColumn("Thread and scope", (row) => `${row.thread} ${row.scope ?? ""}`, { cell: (row) => symbolName({ function: row.thread, file: row.scope }) }),
  ];
  const missing = profile.blocks_missing && sentence(profile.blocks_missing);
  const [most, least] = profile.block_limits;
  const remark = note(`Up to ${count(most)} of the largest blocks of ${trimmed(bytes(least))} or more, live or freed.`, missing && ` ${missing}`);
  if (!rows.length) return missing && el(".card", empty(missing));
  return tableCard("", { label: "Largest blocks", columns, sortBy: "Size" }, rows, remark);
}
