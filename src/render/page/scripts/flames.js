// The flamegraph section: which tree is shown, and the search in it.

const flameMetric = new Choice("bytes_at_peak");
const flameBy = new Choice("stack");
const flameSearch = new Choice("");
const ORIGINS = { own: "your code", dependency: "dependencies", std: "standard library", native: "C and unnamed" };

/** Goes to the flamegraph, with a row's frames marked. */
function showInFlame(row, metric) {
  shownDomain.set(row.domain);
  flameBy.set("stack");
  flameMetric.set(metric);
  flameSearch.set(symbolText(row.symbol));
  document.getElementById("flamegraph").scrollIntoView();
  document.querySelector(".flame")?.focus({ preventScroll: true });
}

function flameSection() {
  const foldStd = new Choice(true);
  let [tree, matches] = [null, []];
  const describe = (weight) =>
    `${amount(tree.metric, weight, tree.estimated)} ${METRICS[tree.metric].words}, ${percent(weight, view.root.weight)}`;
  const view = new FlameView((node) => describe(node.weight));
  const [body, found] = [el("div"), el("span.found", { "aria-live": "polite" })];

  const search = () => {
    const text = flameSearch.value.trim();
    matches = tree ? searchTree(view.root, text) : [];
    view.element.classList.toggle("searching", matches.length > 0);
    view.draw();
    if (!tree || !text) return fill(found);
    const sum = (nodes) => nodes.reduce((sum, node) => sum + node.weight, 0);
    const weight = sum(searchTree((tree.unfolded ??= flameTree(tree.frames, false)), text));
    const words = `${tree.pruned ? "At least " : ""}${describe(weight)}${weight > sum(matches) ? ", with folded frames" : ""}`;
    fill(found, weight ? words : "No frame matches");
  };

  const show = () => {
    const [domain, metric, by] = [shownDomain.value, flameMetric.value, flameBy.value];
    tree = profile.flames.find((it) => it.domain === domain.id && it.metric === metric && it.by === by);
    if (tree) {
      const origins = new Set(by === "stack" ? tree.frames.map(([symbol]) => profile.symbols[symbol].origin) : []);
      const legend = Object.entries(ORIGINS).map(([origin, name]) => origins.has(origin) && el("span", swatch(origin), name));
      const help = "Click a frame to zoom, or use the arrows, Enter and Escape. Enter in the search box goes to the next match.";
      const slivers = tree.pruned && " The thinnest frames are merged into their callers.";
      fill(body, view.element, view.status, el(".legend", legend), note(help, slivers));
      view.show(flameTree(tree.frames, foldStd.value));
    } else {
      const why = (by === "stack" || METRICS[metric].held) && whyAbsent(domain, metric);
      fill(body, empty(why ? sentence(why) : "There is nothing in this view: its total is zero."));
    }
    search();
  };
  [shownDomain, flameMetric, flameBy, foldStd].forEach((choice) => choice.watch(show));
  flameSearch.watch(search);

  const box = searchBox("Search frames", flameSearch);
  const next = () => matches.length && view.zoom(matches[(matches.indexOf(view.zoomed) + 1) % matches.length]);
  box.addEventListener("keydown", onKeys({ Enter: next }));
  box.id = "flame-search";
  const metrics = Object.entries(METRICS).map(([metric, { title }]) => [metric, title]);
  const groupings = [["stack", "Stacks"], ["scope", "Scopes"], ["thread", "Threads"]];
  const used = groupings.filter(([by]) => by === "stack" || profile.flames.some((it) => it.by === by));
  return el(
    ".card",
    el(".controls", domainPicker(), picker("Metric", flameMetric, metrics), picker("Frames", flameBy, used)),
    el(".controls", box, found, el(".gap"), checkbox("Fold the standard library", foldStd), view.reset),
    body,
  );
}
