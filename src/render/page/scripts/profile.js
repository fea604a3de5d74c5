// The profile's data, and how its figures and names are shown everywhere.

const profile = JSON.parse(document.getElementById("data").textContent);
profile.domains.forEach((domain, id) => {
  domain.id = id;
  domain.sites.forEach((row, at) => Object.assign(row, { at, domain, symbol: profile.symbols[row.symbol] }));
});

/** The domain that the growth table, the flamegraph, the histograms and the sites show. */
const shownDomain = new Choice(profile.domains[0]);
const domainPicker = () => picker("Domain", shownDomain, profile.domains.map((it) => [it, it.name]));
const hasDomains = profile.domains.length > 1;

/** By their fields in the rows of tables. */
const METRICS = {
  bytes_at_peak: { title: "At the peak", words: "at the peak", unit: bytes, held: true },
  live_bytes: { title: `Live ${profile.moment}`, words: `live ${profile.moment}`, unit: bytes, held: true },
  allocated_bytes: { title: "Allocated", words: "allocated", unit: bytes },
  allocations: { title: "Allocations", words: "allocations", unit: count },
};

/** Why the sites of a domain lack a metric, if they do. */
const whyAbsent = (domain, metric) => (METRICS[metric].held ? domain.no_held : domain.no_sites);

/** `1.50 MiB`, or from samples `~1.50 MiB ±58%`. */
function amount(metric, value, sampled) {
  const text = METRICS[metric].unit(value);
  if (!sampled) return text;
  if (metric === "allocations" || !value) return `~${text}`;
  return `~${text} ±${Math.ceil(100 * Math.sqrt(profile.sample_bytes / value))}%`;
}

const absent = (why) => el("span.absent", { title: why && sentence(why), "aria-label": why ?? "none" }, "–");

/** One figure of a row of sites, scopes or threads. */
function figure(row, metric, domain) {
  if (row[metric] == null) return absent(whyAbsent(domain, metric));
  const errors = row.standard_errors;
  return amount(metric, row[metric], errors && (METRICS[metric].held || errors.allocated_bytes != null));
}

const position = ({ file, line }) => (file == null ? "" : line == null ? file : `${file}:${line}`);
const symbolText = (symbol) => `${symbol.function} ${position(symbol)}`.trim();

/** A function over its file and line. */
function symbolName(symbol) {
  const where = position(symbol);
  return el("span.symbol", { title: symbolText(symbol) }, el("code", symbol.function), where && el("small", where));
}

/** The row of a finding's site. */
function rowOf({ domain, site }) {
  const isSite = ({ symbol }) => symbolText(symbol) === symbolText(site);
  return site && profile.domains.find((it) => it.name === domain)?.sites.find(isSite);
}

const seriesOf = (domain, gauge) =>
  profile.timeline.series.find((it) => it.domain === domain.id && it.gauge === gauge)?.values;
