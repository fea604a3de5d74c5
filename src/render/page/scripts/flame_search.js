// What a search of the flamegraph adds up to. A drawn tree can lack folded and thin frames, so the
// total comes from the tree or the table that has them all.

function namesIn(view) {
  if (view.by === "stack") return [...view.domain.functions, ...view.domain.sites].map((row) => row.symbol);
  return profile.frame_lists[treeOf(view).frames].map(([symbol]) => profile.symbols[symbol]);
}

/** The whole name of a function or of a line finds that alone. Other text finds all that has it. */
function searchFor(text, symbols) {
  const wanted = text.trim();
  for (const name of [(symbol) => symbol.function, symbolText]) {
    const named = wanted && symbols.find((symbol) => name(symbol) === wanted);
    if (named) return { named, test: (symbol) => name(symbol) === wanted };
  }
  const lower = wanted.toLowerCase();
  return { test: (symbol) => lower !== "" && symbolText(symbol).toLowerCase().includes(lower) };
}

/** The `weight` and `error` of all that passes through a match, and whether that `isWhole`. */
function searchTotal(view, { named, test }) {
  const inTree = (fold) => {
    const tree = treeOf({ ...view, fold, inverted: false });
    return { ...together(searchTree(storedRoot(tree), test)), isWhole: !tree.pruned, functions: [] };
  };
  // No fold hides the user's own frames.
  const total = inTree(named?.origin === "own" ? "deps" : "none");
  if (total.isWhole || view.by !== "stack") return total;
  const rows = view.domain.functions.filter((row) => test(row.symbol));
  const figure = ({ symbol, total }) => ({ symbol, weight: total[view.metric], error: total.standard_errors?.[view.metric] });
  const functions = rows.map(figure).filter((it) => it.weight > 0).sort(widestFirst);
  if (functions.length === 1 && (named || !view.domain.unlisted_functions)) return { ...functions[0], isWhole: true, functions: [] };
  // One match can call another, so their totals do not add up.
  const [most] = [...FOLDS.map(inTree), ...functions].sort(widestFirst);
  return { ...most, isWhole: false, functions };
}
