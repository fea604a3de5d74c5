// The top of the page: totals, what holds the peak, what keeps growing, and what to change first.

const KINDS = {
  growth: "Keeps growing",
  churn: "Many short-lived blocks",
  regrowth: "Grown by reallocs",
  "small-blocks": "Very many small blocks",
  untouched: "Allocated but not used",
  retention: "RSS far over the heap",
  pressure: "Near the memory limit",
  "long-scratch": "Scratch that lives long",
  unused: "Held but no longer used",
  "gpu-retained": "Retained after drop",
  "gpu-staging": "Staging piles up",
  "gpu-fragmentation": "Fragmented GPU memory",
  "gpu-recreated": "Made anew each frame",
  "gpu-small-writes": "Many small writes",
  "gpu-mappable": "Mappable working memory",
};
const FIRST_FINDINGS = 5;

function heading() {
  const started = new Date(profile.started_unix_ms).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" });
  const facts = [`${profile.mode} mode`, `${duration(profile.taken_ns)} recorded`, `pid ${profile.pid}`, started];
  const alerts = profile.alerts.map((alert) => el("li", sentence(alert)));
  return [el(".title", el("h1", profile.program), el("p", facts.join(" · "))), alerts.length > 0 && el("ul.alerts", alerts)];
}

function summarySection() {
  return [profile.domains.map(totals), el(".pair", peakCard(), growingCard()), findingsCard()];
}

const tile = (name, value, remark) => el(".tile", el("dt", name), el("dd", el("b", value), el("small", remark)));

function totals(domain) {
  const { peak_bytes: peak, live_bytes: live, peak_error_bytes: error, allocations, allocated_bytes: allocated } = domain;
  const held = (name, value, remark) => (value == null ? tile(name, "–", domain.frees_unseen) : tile(name, bytes(value), remark));
  const gauge = (gauge, name) => {
    const values = seriesOf(domain, gauge)?.filter((value) => value != null);
    return values?.length > 0 && tile(name, bytes(highest(values)), `highest of ${counted(values.length, "reading")}`);
  };
  const rate = `${count((allocations * 1e9) / (profile.taken_ns - profile.since_ns || 1))} a second`;
  const tiles = el(
    "dl.tiles",
    held("Peak", peak, `at ${duration(domain.peak_ns)}${error ? `, ±${bytes(error)}` : ""}`),
    held(METRICS.live_bytes.title, live, peak > 0 && `${percent(live, peak)} of the peak`),
    tile("Allocated", bytes(allocated), allocations > 0 && `${bytes(allocated / allocations)} on average`),
    tile("Allocations", count(allocations), rate),
    gauge("Resident", "RSS") || gauge("Reserved", "Reserved") || (domain.id === 0 && tile("RSS", "–", "the system gave none")),
  );
  return el(".card.totals", hasDomains && el("h3", domain.name), tiles);
}

/** A line of a ranking. It leads to the flamegraph. */
function rankedLine(row, metric, whole) {
  const value = el("span.value", el("b", figure(row, metric, row.domain)), el("small", percent(row[metric], whole)));
  const line = button([symbolName(row.symbol), value, meter(row[metric], whole)], () => showInFlame(row, metric));
  return el("li", line);
}

/** The first rows by a metric, without those that are nothing beside the first. */
function largest(domain, metric, limit) {
  const rows = domain.sites.filter((row) => row[metric] > 0).sort((a, b) => b[metric] - a[metric]);
  return rows.slice(0, limit).filter((row) => row[metric] >= rows[0][metric] / 100);
}

function peakCard() {
  const list = (domain) => {
    if (domain.no_held) return empty(sentence(domain.no_held));
    const rows = largest(domain, "bytes_at_peak", hasDomains ? 3 : 5);
    if (!rows.length) return empty(domain.peak_bytes ? "No block of the peak was sampled." : "Nothing was held.");
    const lines = rows.map((row) => rankedLine(row, "bytes_at_peak", domain.peak_bytes));
    // A line that holds most of the peak says more with what it called.
    if (rows[0].bytes_at_peak > domain.peak_bytes / 2 && rows[0].makers.length) lines[0].append(makerList(rows[0]));
    return el("ol.ranking", lines);
  };
  return card("What holds the peak", null, profile.domains.map((domain) => [hasDomains && el("h4", domain.name), list(domain)]));
}

function growingCard() {
  const growing = profile.findings.filter((it) => it.kind === "growth" && it.site).slice(0, 5);
  const line = (finding) => {
    const row = rowOf(finding);
    const value = el("span.value", el("b", stake(finding)), hasDomains && el("small", finding.domain));
    return el("li", button([symbolName(finding.site), row && sparkline(row), value], () => showFinding(finding)));
  };
  const seen = profile.domains.filter((domain) => !domain.no_held);
  const live = (domain) => {
    const rows = largest(domain, "live_bytes", hasDomains ? 2 : 3).filter((row) => !growing.some((it) => rowOf(it) === row));
    const lines = rows.map((row) => rankedLine(row, "live_bytes", domain.live_bytes));
    return lines.length > 0 && [el("h4", `Still live ${profile.moment}${hasDomains ? `, ${domain.name}` : ""}`), el("ol.ranking.quiet", lines)];
  };
  const lists = growing.length < 3 ? seen.map(live).filter(Boolean) : [];
  const tooShort = profile.too_short_for_growth;
  const none = tooShort ? empty(`This run was too short to tell: ${tooShort}.`) : el("p.verdict", "No site was found to keep growing.");
  return card(
    "What keeps growing",
    null,
    growing.length ? el("ol.ranking.growing", growing.map(line)) : seen.length > 0 && none,
    profile.domains.map((domain) => domain.no_held && empty(sentence(domain.no_held))),
    lists,
    lists.length > 0 && note("Memory that is still live is not by itself a leak."),
  );
}

function stake({ standard_error: error, bytes_at_stake: size, allocations_at_stake: allocations }) {
  const text = size != null ? bytes(size) : counted(allocations, "allocation");
  return error == null ? text : `~${text} ±${Math.ceil((100 * error) / (size ?? allocations))}%`;
}

function showFinding({ element }) {
  element.closest("details")?.setAttribute("open", "");
  element.focus();
}

function findingItem(finding) {
  const [row, inBytes] = [rowOf(finding), finding.bytes_at_stake != null];
  const more = row && el("details", el("summary", "Stacks"));
  more?.addEventListener("toggle", () => more.append(siteDetails(row)), { once: true });
  finding.element = el(
    `li.finding.${finding.severity}`,
    { tabindex: -1 },
    el(
      ".what",
      el("h4", KINDS[finding.kind] ?? finding.kind, el("span.badge", finding.severity), el("small", finding.kind, hasDomains && ` · ${finding.domain}`)),
      finding.site && symbolName(finding.site),
      el("p", sentence(finding.evidence)),
      el("p.advice", sentence(finding.advice)),
    ),
    el(".value", el("b", stake(finding)), el("small", inBytes ? "at stake" : `${percent(finding.share, 1)} of all`)),
    more,
  );
  return finding.element;
}

function findingsCard() {
  const items = profile.findings.map(findingItem);
  const rest = items.splice(FIRST_FINDINGS);
  const unseen = profile.domains[0].no_sites;
  const none = unseen ? `No findings, and none about the heap's sites could be made. ${sentence(unseen)}` : "No findings: nothing passed a threshold.";
  return card(
    "What to change first",
    null,
    items.length ? el("ol.findings", items) : el(unseen ? "p.empty" : "p.verdict", none),
    rest.length > 0 && el("details", el("summary", `${count(rest.length)} more`), el("ol.findings", rest)),
    profile.not_looked_for.map((gap) => note(`Not looked for: ${gap}.`)),
  );
}
