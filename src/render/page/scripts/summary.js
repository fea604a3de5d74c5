// The top of the page: the first finding, the totals, what holds the peak and what keeps growing.

// The little that std and libc take from C in any program is left to the sections below.
const mainDomains = profile.domains.filter((domain) => !domain.is_start_up);
const namesDomains = mainDomains.length > 1;

function heading() {
  const started = new Date(profile.started_unix_ms).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" });
  const facts = [`${profile.mode} mode`, `${duration(profile.taken_ns)} recorded`, `pid ${profile.pid}`, started];
  const alerts = profile.alerts.map((alert) => el("li", sentence(alert)));
  return [el(".title", el("h1", profile.program), el("p", facts.join(" · "))), alerts.length > 0 && el("ul.alerts", alerts)];
}

function summarySection() {
  return [firstFindingCard(), el(".card", mainDomains.map(totals)), el(".pair", peakCard(), growingCard()), otherFindingsCard()];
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
    (domain.id === 0 && residentTile()) || gauge("Resident", "RSS") || gauge("Reserved", "Reserved") || (domain.id === 0 && tile("RSS", "–", "the system gave none")),
  );
  return el(namesDomains ? ".totals.named-totals" : ".totals", namesDomains && el("div", el("h3", domain.name), el("small", domain.about)), tiles);
}

function residentTile() {
  const { peak } = profile.resident;
  const [largest] = [...(peak?.parts ?? [])].sort((a, b) => b.bytes - a.bytes);
  return peak && tile("Highest RSS", bytes(peak.bytes), `${percent(largest.bytes, peak.bytes)} ${largest.name}`);
}

/** A line of a ranking. It leads to the flamegraph. */
function rankedLine(row, metric, whole) {
  const value = el("span.value", el("b", figure(row, metric, row.domain)), el("small", percent(row[metric], whole)));
  const line = button([siteName(row), value, meter(row[metric], whole)], () => showInFlame(row, metric));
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
    const rows = largest(domain, "bytes_at_peak", namesDomains ? 3 : 5);
    if (!rows.length) return empty(domain.peak_bytes ? "No block of the peak was sampled." : "Nothing was held.");
    const lines = rows.map((row) => rankedLine(row, "bytes_at_peak", domain.peak_bytes));
    // A line that holds most of the peak says more with what it called.
    if (rows[0].bytes_at_peak > domain.peak_bytes / 2 && rows[0].makers.length) lines[0].append(makerList(rows[0]));
    return el("ol.ranking", lines);
  };
  return card("What holds the peak", null, mainDomains.map((domain) => (domain.id === 0 || domain.allocations > 0) && [namesDomains && el("h4", domain.name), list(domain)]));
}

function growingCard() {
  const growing = profile.findings.filter((it) => it.kind === "growth" && it.site).slice(0, 5);
  const line = (finding) => {
    const row = rowOf(finding);
    const value = el("span.value", el("b", stake(finding)), namesDomains && el("small", finding.domain));
    return el("li", button([symbolName(finding.site), row && sparkline(row), value], () => showFinding(finding)));
  };
  const seen = mainDomains.filter((domain) => !domain.no_held);
  const live = (domain) => {
    const rows = largest(domain, "live_bytes", namesDomains ? 2 : 3).filter((row) => !growing.some((it) => rowOf(it) === row));
    const lines = rows.map((row) => rankedLine(row, "live_bytes", domain.live_bytes));
    return lines.length > 0 && [el("h4", `Still live ${profile.moment}${namesDomains ? `, ${domain.name}` : ""}`), el("ol.ranking.quiet", lines)];
  };
  const lists = growing.length < 3 ? seen.map(live).filter(Boolean) : [];
  const tooShort = profile.too_short_for_growth;
  // Such a finding takes the place of the growth that it explains.
  const cause = profile.findings.find((it) => ["unreachable", "backlog", "spare-capacity", "large-future"].includes(it.kind));
  const verdict = cause ? empty(`Nothing beyond the finding “${KINDS[cause.kind]}”.`) : el("p.verdict", "No site was found to keep growing.");
  const none = tooShort ? empty(`This run was too short to tell: ${tooShort}.`) : verdict;
  return card(
    "What keeps growing",
    null,
    growing.length ? el("ol.ranking.growing", growing.map(line)) : seen.length > 0 && none,
    mainDomains.map((domain) => domain.no_held && empty(sentence(domain.no_held))),
    lists,
    lists.length > 0 && note("Memory that is still live is not by itself a leak."),
  );
}
