// The profile's data, and how its figures and names are shown everywhere.

const profile = JSON.parse(document.getElementById("data").textContent);

/** The four figures of a row from their list, which their standard errors may follow. */
function unpacked(list) {
  const named = ([bytes_at_peak, live_bytes, allocated_bytes, allocations]) => ({ bytes_at_peak, live_bytes, allocated_bytes, allocations });
  return { ...named(list), standard_errors: list.length > 4 ? named(list.slice(4)) : null };
}

profile.domains.forEach((domain, id) => {
  domain.id = id;
  domain.sites.forEach((row, at) => Object.assign(row, { at, domain, symbol: profile.symbols[row.symbol] }));
  domain.functions = domain.functions.map(([symbol, own, total]) => ({ domain, symbol: profile.symbols[symbol], own: unpacked(own), total: unpacked(total) }));
});

/** The domain that the flamegraph, the histograms and the tables of one domain show. */
const shownDomain = remember("domain", new Choice(profile.domains[0]), oneOf(profile.domains, (it) => it?.name));
const domainPicker = () => picker("Domain", shownDomain, profile.domains.map((it) => [it, it.name]));
const hasDomains = profile.domains.length > 1;

/** By their fields in the rows of tables. */
const METRICS = {
  bytes_at_peak: { name: "peak", title: "At the peak", words: "at the peak", unit: bytes, held: true },
  live_bytes: { name: "live", title: `Live ${profile.moment}`, words: `live ${profile.moment}`, unit: bytes, held: true },
  allocated_bytes: { name: "allocated", title: "Allocated", words: "allocated", unit: bytes },
  allocations: { name: "allocations", title: "Allocations", words: "allocations", unit: count },
};

/** The metric of the flamegraph and of the table of functions. */
const shownMetric = remember("metric", new Choice("bytes_at_peak"), oneOf(Object.keys(METRICS), (it) => METRICS[it].name));
const metricPicker = () => picker("Metric", shownMetric, Object.entries(METRICS).map(([metric, { title }]) => [metric, title]));

/** Why the sites of a domain lack a metric, if they do. */
const whyAbsent = (domain, metric) => (METRICS[metric].held ? domain.no_held : domain.no_sites);

const amount = (metric, value, error) => estimate(METRICS[metric].unit, value, error);

/** A bound on the standard error of some of a domain's bytes, if they come from samples. */
const sampleError = (domain, value) => (domain.sampled ? Math.ceil(Math.sqrt(Math.max(value, profile.sample_bytes) * profile.sample_bytes)) : null);

const absent = (why) => el("span.absent", { title: why && sentence(why), "aria-label": why ?? "none" }, "–");

/** One figure of a row of sites, scopes or threads. */
function figure(row, metric, domain) {
  if (row[metric] == null) return absent(whyAbsent(domain, metric));
  return amount(metric, row[metric], row.standard_errors?.[metric]);
}

/** The same over a bar of its share of the domain. */
function share(row, metric, domain) {
  const whole = domain[metric === "bytes_at_peak" ? "peak_bytes" : metric];
  return [figure(row, metric, domain), row[metric] != null && meter(row[metric], whole)];
}

const position = ({ file, line }) => (file == null ? "" : line == null ? file : `${file}:${line}`);
const symbolText = (symbol) => `${symbol.function} ${position(symbol)}`.trim();

/** A function over its file and line, and a remark. */
function symbolName(symbol, remark) {
  const where = [position(symbol), remark].filter(Boolean).join(" · ");
  return el("span.symbol", { title: symbolText(symbol) }, el("code", symbol.function), where && el("small", where));
}

const siteName = (row) => symbolName(row.symbol, row.type);

/** The row of a finding's site. */
function rowOf({ domain, site }) {
  const isSite = ({ symbol }) => symbolText(symbol) === symbolText(site);
  return site && profile.domains.find((it) => it.name === domain)?.sites.find(isSite);
}

const seriesOf = (domain, gauge) =>
  profile.timeline.series.find((it) => it.domain === domain.id && it.gauge === gauge)?.values;
