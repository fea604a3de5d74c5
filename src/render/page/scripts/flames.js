// The flamegraph section: which tree is shown, and the search in it.

const GROUPINGS = { stack: "Stacks", scope: "Scopes", thread: "Threads", type: "Types", holder: "Holders", label: "Labels", purpose: "Purposes" };
const FOLD_TITLES = { deps: "Your code", std: "With dependencies", none: "Every frame" };
const ORIGINS = { own: "your code", dependency: "dependencies", std: "standard library", native: "C and unnamed" };
const LISTED_MATCHES = 5;

const flameBy = remember("by", new Choice("stack"), oneOf(profile.groupings));
const flameFold = remember("fold", new Choice(profile.usual_fold), oneOf(FOLDS));
const flameInverted = remember("inverted", new Choice(false), oneOf([true]));
const flameSearch = remember("search", new Choice(""), { isGradual: true });
/** The ids of the frames that were opened, with dots between them, and that of the zoomed frame. */
const flameOpened = remember("open", new Choice(""));
const flameZoom = remember("zoom", new Choice(""));

/** Goes to the flamegraph, with the frames of a row of sites or functions marked. */
function showInFlame({ domain, symbol }, metric, { text = symbolText(symbol), inverted = false } = {}) {
  shownDomain.set(domain);
  shownMetric.set(metric);
  flameBy.set("stack");
  flameFold.set(FOLDS.find((fold) => !isHiddenBy(fold, symbol)) ?? "none");
  flameInverted.set(inverted);
  flameZoom.set("");
  flameSearch.set(text);
  goTo("flamegraph");
  document.querySelector(".flame")?.focus({ preventScroll: true });
}

const chosenView = () => ({
  domain: shownDomain.value,
  metric: shownMetric.value,
  by: flameBy.value,
  fold: flameFold.value,
  inverted: flameInverted.value,
});

/** Enters a frame: zooms to it and, if it is folded, opens it. Entering it again folds it. */
function enterFrame(node, zoomed) {
  const others = flameOpened.value.split(".").filter((id) => id && id !== node.id);
  if (node.isOpen && node === zoomed) flameOpened.set(others.join("."));
  else if (node.depth >= zoomed.depth && isFolded(node)) flameOpened.set([...others, node.id].join("."));
  flameZoom.set(node.parent ? node.id : "");
}

function flameSection() {
  let [root, matches] = [null, []];
  const describe = ({ weight, error }) =>
    `${amount(shownMetric.value, weight, error)} ${METRICS[shownMetric.value].words}, ${percent(weight, root.weight)}`;
  const exactly = ({ weight }) => `${count(weight)} ${shownMetric.value === "allocations" ? "allocations" : "bytes"}`;
  const zoom = (node) => flameZoom.set(node?.parent ? node.id : "");
  const leave = () => [flameZoom, flameOpened].forEach((choice) => choice.set(""));
  const view = new FlameView({ describe, exactly, zoom, enter: enterFrame, leave });
  const reset = button("Reset zoom", () => (leave(), view.element.focus()));
  const [body, found, listed] = [el("div"), el("span.found", { "aria-live": "polite" }), el("ul.makers.matches")];

  const search = () => {
    const wanted = searchFor(flameSearch.value, root ? namesIn(chosenView()) : []);
    [found, listed].forEach((it) => fill(it));
    matches = root ? searchTree(root, wanted.test) : [];
    view.element.classList.toggle("searching", matches.length > 0);
    if (!root || !flameSearch.value.trim()) return;
    const total = searchTotal(chosenView(), wanted);
    const unseen = total.weight > together(matches).weight && `, ${matches.length ? "with" : "all in"} folded or thin frames`;
    fill(found, total.weight ? [!total.isWhole && "At least ", describe(total), unseen] : "No frame matches");
    const line = (it) => el("li", button(el("code", it.symbol.function), () => flameSearch.set(it.symbol.function)), el("span", describe(it)));
    fill(listed, total.functions.slice(0, LISTED_MATCHES).map(line));
  };
  const showZoomed = () => {
    const zoomed = root && (frameWithId(root, flameZoom.value) ?? root);
    reset.disabled = !root || (zoomed === root && !flameOpened.value);
    view.show(zoomed);
  };
  const show = () => {
    const tree = treeOf(chosenView());
    root = tree && !tree.absent ? shownRoot(tree, flameOpened.value.split(".")) : null;
    const hadFocus = document.activeElement === view.element;
    fill(body, root ? [view.element, view.status, flameNotes(tree)] : empty(sentence(tree?.absent ?? "there is nothing in this view: its total is zero")));
    if (hadFocus) view.element.focus({ preventScroll: true });
    search();
    showZoomed();
  };
  [shownDomain, shownMetric, flameBy, flameFold, flameInverted, flameOpened].forEach((choice) => choice.follow(show));
  flameZoom.follow(showZoomed);
  flameSearch.follow(() => (search(), view.draw()));
  show();

  const next = () => {
    for (const fold of root && flameBy.value === "stack" ? FOLDS.slice(FOLDS.indexOf(flameFold.value)) : []) {
      if (!matches.length && found.textContent.includes("folded")) flameFold.set(fold);
    }
    if (matches.length) zoom(matches[(matches.indexOf(view.zoomed) + 1) % matches.length]);
  };
  const box = searchBox("Search frames", flameSearch);
  box.addEventListener("keydown", onKeys({ Enter: next }));
  box.id = "flame-search";
  const folds = picker("Fold", flameFold, Object.entries(FOLD_TITLES));
  flameBy.watch((by) => (folds.hidden = by !== "stack"));
  return el(
    ".card",
    el(".controls", domainPicker(), metricPicker(), picker("Frames", flameBy, profile.groupings.map((by) => [by, GROUPINGS[by] ?? by])), el(".gap"), reset),
    el(".controls", folds, checkbox("Inverted", flameInverted), el(".gap"), box),
    el(".search-result", found, listed),
    body,
  );
}

function flameNotes(tree) {
  const origins = new Set(tree.by === "stack" ? profile.frame_lists[tree.frames].map(([symbol]) => profile.symbols[symbol].origin) : []);
  return [
    el(".legend", Object.entries(ORIGINS).map(([origin, name]) => origins.has(origin) && el("span", swatch(origin), name))),
    note(
      "Click a frame to zoom, or use the arrows, Enter and Escape. ",
      tree.fold && tree.fold !== "none" && !tree.inverted && "A frame with + is folded, and a click opens it. ",
      tree.inverted && "The first row is where the blocks were allocated, and each row below it is one step further out. ",
      "Enter in the search box goes to the next match.",
      tree.pruned && " The thinnest frames are merged into those above them.",
    ),
  ];
}
