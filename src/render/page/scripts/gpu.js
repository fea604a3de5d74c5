// The GPU section: each device's readings, the map of its blocks, its resources and transfers.

const fillStyle = (colour) => (colour.owner ? "" : `--fill:var(--series-${colour.series ?? "rest"})`);
const coloured = (tag, colour, style = "") => el(`${tag}${colour.owner ? `.owner-${colour.owner}` : ""}`, { style: `${style};${fillStyle(colour)}` });
const stateBadge = (row) => el(`span.badge.is-${row.state}`, row.state.replace("-", " "));
const labelText = (label) => label || "(no label)";
const amountColumn = (title, value) => ({
  title,
  optional: true,
  value: (row) => value(row).bytes || null,
  cell: (row) => (value(row).count ? [bytes(value(row).bytes), el("small", `× ${count(value(row).count)}`)] : "0"),
});

function gpuSection() {
  const device = (gpu) => [readingsCard(gpu), failuresCard(gpu), gpuPeakCard(gpu), mapCard(gpu), resourcesCard(gpu), transfersCard(gpu)];
  return profile.gpus.length > 0 && [profile.gpus.map(device), labelsCard()];
}

function readingsCard({ domain, adapter, readings, evidence }) {
  const column = (title, field) => ({
    title,
    value: (row) => row[field],
    cell: (row) => (row[field] == null ? absent(row.absent.join("; ")) : bytes(row[field])),
  });
  const columns = [
    textColumn("Reading", (row) => row.name),
    numberColumn("At", (row) => row.time_ns, duration),
    column("Requested", "requested_bytes"),
    column("Retained", "retained_bytes"),
    column("Allocated", "allocated_bytes"),
    column("Reserved", "reserved_bytes"),
    column("Driver's usage", "driver_usage_bytes"),
    column("Driver's budget", "driver_budget_bytes"),
  ];
  const reasons = [...new Set(readings.flatMap((row) => row.absent))].map((why) => ` Absent: ${why}.`);
  return tableCard(`${domain}: ${adapter}`, { columns, nothing: "No reading was taken." }, readings, note(evidence, reasons));
}

function gpuPeakCard({ domain, peak }) {
  if (!peak) return null;
  const [title, rows] = peak;
  const columns = [
    { title: "Label", kind: "name", value: (row) => row.label, cell: (row) => symbolName({ function: labelText(row.label), file: row.shape ?? row.kind }) },
    numberColumn("Size", (row) => row.bytes, bytes),
    numberColumn("Count", (row) => row.count, count),
    numberColumn("Each", (row) => row.bytes_each, bytes),
    textColumn("State", (row) => row.state, { cell: stateBadge }),
    textColumn("Purpose", (row) => row.purpose, { optional: true }),
    siteColumn((row) => row.site),
    textColumn("Can be held by", (row) => row.held_by, { optional: true }),
  ];
  return tableCard(`${domain} ${title}`, { columns, sortBy: "Size" }, rows);
}

function mapLegend({ legend, blocks }) {
  const hasRetained = blocks.some((block) => block.spans.some((span) => span[4] === "retained"));
  return el(
    ".legend",
    legend.map(([colour, name]) => el("span", coloured("span.swatch", colour), name)),
    hasRetained && el("span", swatch("owner-free.hatched"), "dropped but retained"),
    el("span", swatch("owner-free"), "free"),
  );
}

function mapCard({ domain, readings, telling }) {
  const mapped = readings.filter((reading) => reading.blocks.length);
  if (!mapped.length) return null;
  const chosen = new Choice(mapped.find((reading) => reading.name === telling) ?? mapped[0]);
  const [body, spans] = [el("div"), new WeakMap()];
  chosen.watch((reading) => {
    const widest = highest(reading.blocks.map((block) => block.bytes));
    const others = [{ label: "tracked resources", amount: reading.tracked }, ...reading.others].filter((row) => row.amount.count);
    const columns = [textColumn("Allocated by", (row) => labelText(row.label) + (row.owner === "untracked" ? " (not tracked)" : "")), amountColumn("Bytes", (row) => row.amount)];
    fill(
      body,
      el("p", reading.remarks.join(" ")),
      el(".block-map", { tabindex: 0, role: "group", "aria-label": "Blocks" }, reading.blocks.map((block) => blockBar(block, widest, spans))),
      mapLegend(reading),
      el("details", el("summary", "Allocations by label"), new Table({ label: "Allocations", columns, sortBy: "Bytes" }).show(others).element),
    );
  });
  withTip(body, (target) => {
    const span = spans.get(target);
    return span && [span.site != null && symbolName(profile.symbols[span.site]), el("div", `${span.name}: ${bytes(span.used)} in ${counted(span.allocations, "allocation")}${span.owner === "retained" ? ", dropped but retained" : ""}`)];
  });
  return card(`${domain}: blocks of wgpu's allocator`, picker("Reading", chosen, mapped.map((it) => [it, it.name])), body);
}

function blockBar(block, widest, spans) {
  const share = (part) => `${(100 * part) / block.bytes}%`;
  const piece = ([offset, length, used, allocations, owner, site, colour, name]) => {
    // A span that takes in the gaps between its allocations is paler by their share.
    const style = `left:${share(offset)};width:${share(length)};opacity:${Math.max(0.25, used / length)}`;
    const element = coloured(owner === "retained" ? "span.hatched" : "span", colour, style);
    if (length > widest / 25) element.textContent = name;
    spans.set(element, { used, allocations, owner, site, name });
    return element;
  };
  const used = `${percent(block.used.bytes, block.bytes)} used by ${counted(block.used.count, "allocation")}, ${counted(block.holes, "hole")}`;
  return el(
    "div",
    el("small", el("b", bytes(block.bytes)), ` ${used}`),
    el(".block.owner-free", { style: `width:${(100 * block.bytes) / widest}%` }, block.spans.map(piece)),
  );
}

function resourcesCard({ domain, resources, unlisted_resources: unlisted }) {
  const ended = (row) => row.released_ns ?? (row.state === "handle-dropped" ? row.dropped_ns : null);
  const columns = [
    { title: "Label", kind: "name", value: (row) => row.label, cell: (row) => symbolName({ function: labelText(row.label), file: `#${row.id} ${row.shape ?? row.kind}` }) },
    numberColumn("Size", (row) => row.bytes, bytes),
    textColumn("State", (row) => row.state, { cell: stateBadge }),
    numberColumn("Made", (row) => row.made_ns, duration),
    numberColumn("Dropped", (row) => row.dropped_ns, duration, { optional: true }),
    { title: "Life", kind: "picture", cell: (row) => (row.state === "unobserved" ? null : lifeBar(row.made_ns, ended(row))) },
    siteColumn((row) => row.site),
  ];
  const details = (row) => {
    const facts = {
      Usage: row.usage,
      "Given by wgpu": row.allocated_bytes != null && bytes(row.allocated_bytes),
      Released: row.released_ns != null && duration(row.released_ns),
      "Can be held by": row.held_by,
      Uploaded: row.traffic?.uploaded.count && `${bytes(row.traffic.uploaded.bytes)} in ${counted(row.traffic.uploaded.count, "write")}`,
      Thread: row.thread,
      Scope: row.scope,
    };
    return el("dl.facts", Object.entries(facts).map(([name, value]) => value && [el("dt", name), el("dd", value)]));
  };
  const left = unlisted > 0 && note(`${counted(unlisted, "smaller resource")} did not fit on this page; memprof report --json lists them.`);
  return resources.length > 0 && tableCard(`${domain}: resources`, { columns, details, sortBy: "Size" }, resources, left);
}

function transfersCard({ domain, transfers }) {
  const columns = [
    siteColumn((row) => row.site),
    amountColumn("Uploaded", (row) => row.uploaded),
    amountColumn("Read back", (row) => row.read_back),
    amountColumn("Copied", (row) => row.copied_in),
    numberColumn("A second", (row) => row.transfers_per_second, (rate) => (rate < 100 ? rate.toFixed(2) : count(rate))),
    textColumn("Offsets", (row) => row.pattern, { optional: true }),
  ];
  const remark = note("Transfers through a tracked queue. What shaders read and write is not known.");
  return transfers.length > 0 && tableCard(`${domain}: transfers`, { columns }, transfers, remark);
}

function failuresCard({ domain, failed, failures }) {
  const columns = [
    siteColumn((row) => row.site),
    textColumn("Label", (row) => labelText(row.label)),
    numberColumn("Asked for", (row) => row.bytes, bytes),
    numberColumn("At", (row) => row.time_ns, duration),
    textColumn("Cause", (row) => row.cause),
  ];
  return failed > 0 && tableCard(`${domain}: ${counted(failed, "failed creation")}`, { columns }, failures);
}
