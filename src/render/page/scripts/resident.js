// The RSS section: what the resident set is made of, and how near the limit was.

const partTone = (at, { key }) => (key === "unexplained" ? "series-rest" : `series-${at % STACKED_SITES}`);

function residentSection() {
  const { peak, last } = profile.resident;
  const facts = profile.system.map(([name, text]) => [el("dt", sentence(name).slice(0, -1)), el("dd", text)]);
  const cards = [
    peak && partsCard(`at its highest, at ${duration(peak.time_ns)}`, peak.parts, peakRemarks(peak)),
    last && partsCard(profile.moment, last),
    peak?.files.length > 0 && filesCard(peak),
    facts.length > 0 && card("Limits, swap and faults", null, el("dl.facts", facts)),
  ];
  return cards.some(Boolean) && [residentChart(), el(".pair", cards), peak?.mappings.length > 0 && mappingsCard(peak)];
}

function partsCard(when, parts, remarks) {
  const whole = parts.reduce((sum, it) => sum + (it.bytes ?? 0), 0);
  const line = (part, at) =>
    part.bytes != null && el("li", { style: `--fill:var(--${partTone(at, part)})` }, el("span", part.name), el("b", bytes(part.bytes)), meter(part.bytes, whole, "plain"));
  return card(`RSS ${when}: ${bytes(whole)}`, null, el("ul.parts", parts.map(line)), remarks);
}

const peakRemarks = ({ advice, seen_bytes: seen, unexplained_bytes: unexplained }) => [
  advice && el("p", `${bytes(unexplained)} is unexplained: ${advice}.`),
  seen != null && note(`It came and went between two looks. The parts are from the nearest, at ${bytes(seen)}, with what the heaps rose by.`),
];

function residentChart() {
  const { looks, last, peak } = profile.resident;
  // A look stands for as long as little changed.
  const points = looks.flatMap(([from, until, parts]) => (until > from ? [[from, parts], [until, parts]] : [[from, parts]]));
  if (points.length < 2) return null;
  if (peak) points.push([peak.time_ns, peak.parts.map((it) => it.bytes)]);
  points.sort(([a], [b]) => a - b);
  const lines = last.map((part, at) => ({ name: part.name, tone: partTone(at, part), values: points.map(([, parts]) => parts[at]) }));
  const plot = new Plot({ times: points.map(([time]) => time), lines: lines.filter((it) => highest(it.values)), height: 220, isStacked: true });
  return card("RSS over time", null, plot.element, note(`From ${counted(looks.length, "look")} at the process's pages, with straight lines between them.`));
}

const pathColumn = (title, path) => ({ title, kind: "name", value: path, cell: (row) => symbolName({ function: path(row) }) });

function filesCard({ files, bytes: whole }) {
  const columns = [pathColumn("File", (row) => row.path), numberColumn("Resident", (row) => row.bytes, (size) => [bytes(size), meter(size, whole)])];
  return tableCard("Mapped files at the highest RSS", { columns, sortBy: "Resident", firstRows: 5 }, files);
}

function mappingsCard({ mappings }) {
  const columns = [
    siteColumn((row) => row),
    pathColumn("Of", (row) => row.path ?? "anonymous memory"),
    numberColumn("Mapped", (row) => row.mapped_bytes, bytes),
    numberColumn("Resident", (row) => row.resident_bytes, bytes),
  ];
  return tableCard("The program's mappings at the highest RSS", { columns, sortBy: "Resident" }, mappings);
}
