// The table of functions, with what each allocated itself and with all that it called.

function functionsSection() {
  const column = (title, part, hint) => ({
    title,
    hint,
    value: (row) => row[part][shownMetric.value],
    cell: (row) => share(row[part], shownMetric.value, row.domain),
  });
  const callers = (row) => showInFlame(row, shownMetric.value, { text: row.symbol.function, inverted: true });
  const table = new Table({
    label: "Functions",
    sortBy: "Self",
    columns: [
      { ...siteColumn((row) => row.symbol, "Function"), cell: (row) => el("span.named", swatch(row.symbol.origin), symbolName(row.symbol)) },
      column("Self", "own", "Allocated by the function itself, or through the standard library"),
      column("Total", "total", "With all that it called"),
      { title: "Flamegraph", kind: "action", cell: (row) => button("Callers", () => callers(row)) },
    ],
  });
  const remarks = el("div");
  const show = () => {
    const [domain, metric] = [shownDomain.value, shownMetric.value];
    const rows = domain.functions.filter((row) => row.symbol.origin !== "std" && row.total[metric] > 0);
    table.show(rows, sentence(whyAbsent(domain, metric) ?? "there is nothing in this view: its total is zero"));
    const left = domain.unlisted_functions > 0 && ` ${counted(domain.unlisted_functions, "smaller function")} did not fit on this page.`;
    fill(remarks, rows.length > 0 && note("Self is what a function allocated itself or through the standard library. Total adds all that it called, and counts recursion once.", left));
  };
  shownDomain.follow(show);
  shownMetric.watch(show);
  return el(".card", el(".controls", domainPicker(), metricPicker(), el(".gap"), searchBox("Filter functions", table.filter)), table.element, remarks);
}
