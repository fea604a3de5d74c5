// The details of a row of sites: who allocated for it, and the stacks that weigh most.

function siteDetails(row) {
  const metric = row.stacks[0]?.metric;
  const sites = row.sites > 1 && `${count(row.sites)} sites end at this line: they differ in stack, scope or thread.`;
  return el(
    ".site-details",
    el(".controls", metric && button("Show in the flamegraph", () => showInFlame(row, metric)), el("span.note", sites)),
    row.makers.length > 0 && el("div", el("h4", "Of its bytes at the peak, allocated inside dependencies"), makerList(row)),
    el(".stacks", row.stacks.map((stack) => stackList(row, stack))),
  );
}

function makerList({ makers }) {
  const item = ([name, value, error]) => el("li", el("code", { title: name }, name), el("span", amount("bytes_at_peak", value, error)));
  return el("ul.makers", makers.map(item));
}

function stackList(row, { metric, value, error, thread, scope, frames, more_frames: more }) {
  const frame = (symbol) =>
    el(`li.is-${symbol.origin}`, { title: symbolText(symbol) }, swatch(symbol.origin), el("code", symbol.function), el("small", position(symbol)));
  const figure = `${amount(metric, value, error)} ${METRICS[metric].words}`;
  return el(
    "div",
    el("h4", row.sites > 1 ? `The stack with most: ${figure}` : "Its stack, innermost first"),
    note(thread != null && `thread ${thread}`, scope != null && ` · scope ${scope}`),
    el("ol.stack", frames.map((id) => frame(profile.symbols[id])), more > 0 && el("li.is-std", `and ${counted(more, "outer frame")}`)),
  );
}
