// What the program said of its memory: purposes, pools and declared domains.

function managedSection() {
  const cards = [acrossDomainsCard(), purposesCard(), poolsCard(), ...profile.declared.flatMap(declaredCards)].filter(Boolean);
  return cards.length > 0 && cards;
}

function acrossDomainsCard() {
  if (!profile.purposes_across_domains) return null;
  const { domains, rows } = profile.purposes_across_domains;
  const all = rows.reduce((sum, row) => sum + row.total_bytes, 0);
  const columns = [
    textColumn("Purpose", (row) => row.purpose ?? "(untagged)"),
    { title: "Total", value: (row) => row.total_bytes, cell: (row) => [estimate(bytes, row.total_bytes, row.standard_error), meter(row.total_bytes, all)] },
    ...domains.map((name, at) => numberColumn(name, (row) => row.bytes_at_peak[at], bytes)),
  ];
  return tableCard("Purposes, with each domain at its peak", { columns }, rows);
}

function purposesCard() {
  const held = (title, metric, at) => ({
    title,
    value: (row) => row[metric],
    cell: (row) => [amount(metric, row[metric], row.standard_errors?.[at]), meter(row[metric], row.peak_bytes)],
  });
  const under = (ns) => `< ${duration(ns)}`;
  const saving = (title, field) => numberColumn(title, (row) => row[field], (value) => `~${bytes(value)}`, { optional: true });
  const columns = [
    textColumn("Purpose", (row) => row.purpose ?? "(untagged)"),
    textColumn("Domain", (row) => row.domain),
    held(METRICS.bytes_at_peak.title, "bytes_at_peak", 0),
    held(METRICS.live_bytes.title, "live_bytes", 1),
    numberColumn("Median lifetime", (row) => row.lifetime_ns?.p50, under),
    numberColumn("p99 lifetime", (row) => row.lifetime_ns?.p99, under),
    numberColumn("Oldest live", (row) => row.oldest_live_ns, under),
    saving("f16 would save", "estimated_f16_saving_bytes"),
    saving("int8 would save", "estimated_int8_saving_bytes"),
  ];
  const rows = profile.purposes;
  const estimates = rows.some((row) => row.estimated_f16_saving_bytes != null);
  const remark = estimates && note("Savings are estimates from the tagged element types, at the peak.");
  return rows.length > 0 && tableCard("Purposes", { columns }, rows, remark);
}

function poolsCard() {
  const columns = [
    textColumn("Pool", (row) => row.name),
    textColumn("Domain", (row) => row.domain),
    numberColumn("Hits", (row) => row.hits, count),
    numberColumn("Misses", (row) => row.misses, count),
    numberColumn("Reuse", (row) => row.reuse_rate, (rate) => [`${(100 * rate).toFixed(1)}%`, meter(rate, 1)]),
    numberColumn("Discarded", (row) => row.discarded, count, { hint: "Freed for the cap, or trimmed" }),
    numberColumn("Idle", (row) => row.idle_bytes, bytes),
    numberColumn("Most idle", (row) => row.most_idle_bytes, bytes),
    numberColumn("Cap", (row) => row.cap_bytes, bytes),
  ];
  return profile.pools.length > 0 && tableCard("Pools", { columns }, profile.pools);
}

function declaredCards({ name, backing_words: backing, uses, blocks }) {
  const moved = (title, field) => ({
    title,
    value: (row) => row[field].bytes,
    cell: (row) => [bytes(row[field].bytes), el("small", counted(row[field].count, "time"))],
  });
  const made = siteColumn((row) => row.site, "Made at");
  const traffic = [moved("Read", "read"), moved("Written", "written")];
  const columns = [
    made,
    numberColumn("Size", (row) => row.bytes, bytes),
    textColumn("Purpose", (row) => row.purpose, { optional: true }),
    textColumn("Shape", (row) => row.shape, { optional: true }),
    numberColumn("Made", (row) => row.made_ns, duration),
    numberColumn("Last use", (row) => row.last_use_ns, duration, { optional: true }),
    ...traffic,
  ];
  const options = { columns, sortBy: "Size", nothing: `None is live ${profile.moment}.` };
  return [
    tableCard(`Live blocks of ${name}`, options, blocks, note(`This domain is ${backing}.`)),
    uses.length > 0 && tableCard(`Noted uses of ${name}`, { columns: [made, ...traffic] }, uses),
  ];
}
