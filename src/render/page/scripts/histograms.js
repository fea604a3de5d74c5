// The histograms of sizes and lifetimes.

function histogramSection() {
  const grid = el(".pair");
  shownDomain.watch((domain) => fill(grid, domain.histograms.map(histogramCard)));
  return [hasDomains && el(".controls", domainPicker()), grid];
}

function histogramCard(chart) {
  const title = sentence(chart.title).slice(0, -1);
  if (!chart.percentiles) return card(title, null, empty(chart.is_absent ? sentence(chart.note) : "There are none."));
  const bound = chart.of_time ? duration : (value) => trimmed(bytes(value));
  const weight = (value, error) => amount(chart.metric, value, error ?? (chart.estimated ? 0 : null));
  const describe = (at) => {
    const [upper, value, error] = chart.bars[at];
    return `${at ? `Over ${bound(upper / 2)}, up` : "Up"} to ${bound(upper)}: ${weight(value, error)}, ${percent(value, chart.total)}`;
  };
  const tallest = highest(chart.bars.map(([, value]) => value));
  const labelled = Math.ceil(chart.bars.length / 5);
  const columns = chart.bars.map(([upper, value], at) =>
    el(".column", el("span", { style: `height:${value && Math.max(1, (100 * value) / tallest)}%` }), at % labelled === labelled >> 1 && el("small", `≤ ${bound(upper)}`)),
  );

  const readout = el("p.readout", { "aria-live": "polite" });
  let current = 0;
  const select = (at) => {
    if (!columns[at]) return;
    columns[current].classList.remove("current");
    columns[(current = at)].classList.add("current");
    readout.textContent = describe(at);
  };
  select(chart.bars.findIndex(([, value]) => value === tallest));
  columns.forEach((column, at) => column.addEventListener("pointerenter", () => select(at)));
  const onkeydown = onKeys({ ArrowLeft: () => select(current - 1), ArrowRight: () => select(current + 1) });
  const percentiles = Object.entries({ ...chart.percentiles, max: chart.largest });
  return card(
    title,
    null,
    el("span.percentiles", percentiles.map(([name, value]) => el("span", `${name} `, el("b", bound(value))))),
    el(".columns", { tabindex: 0, role: "group", "aria-label": `${title}. Arrows read the bars.`, onkeydown }, columns),
    readout,
    note(chart.note),
  );
}
