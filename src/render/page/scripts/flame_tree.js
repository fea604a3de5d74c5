// The tree of a flamegraph: built from its flat list, folded, and searched.

/** A node has a `symbol`, a `weight`, a `parent`, a `depth`, and `children`, widest first. */
function flameTree(frames, foldStd) {
  const path = [];
  const all = frames.map(([symbol, depth, weight]) => {
    const node = { symbol: profile.symbols[symbol], weight, children: [], parent: path[depth - 1] };
    node.parent?.children.push(node);
    return (path[depth] = node);
  });
  for (const node of all.reverse()) {
    node.onlyStd = node.symbol.origin === "std" && node.children.every((child) => child.onlyStd);
  }
  const root = { symbol: path[0].symbol, weight: path[0].weight, depth: 0, sources: [path[0]] };
  for (const pending = [root]; pending.length; ) {
    const node = pending.pop();
    node.children = mergedChildren(node, foldStd);
    pending.push(...node.children);
  }
  return root;
}

/**
 * Folding drops the standard library's frames that only lead on to other code, and keeps the first
 * of those that end a stack, such as `Vec::push`. Equal frames that then meet are merged.
 */
function mergedChildren(parent, foldStd) {
  const merged = new Map();
  const pending = parent.sources.flatMap((it) => (foldStd && it.onlyStd ? [] : it.children));
  while (pending.length) {
    const source = pending.pop();
    const { symbol, weight } = source;
    if (foldStd && symbol.origin === "std" && !source.onlyStd) {
      pending.push(...source.children);
      continue;
    }
    // Only the user's own frames are told apart by their lines, unless every frame is shown.
    const key = foldStd && symbol.origin !== "own" ? symbol.function : symbol;
    if (!merged.has(key)) merged.set(key, { symbol, weight: 0, parent, depth: parent.depth + 1, sources: [] });
    const node = merged.get(key);
    node.weight += weight;
    node.sources.push(source);
    if (node.symbol.line !== symbol.line) node.symbol = { ...node.symbol, line: null };
  }
  return [...merged.values()].sort((a, b) => b.weight - a.weight);
}

/** Marks the nodes whose name or file has `text`. Returns the outermost of them, widest first. */
function searchTree(root, text) {
  const wanted = text.trim().toLowerCase();
  const outermost = [];
  for (const pending = [[root, false]]; pending.length; ) {
    const [node, isInside] = pending.pop();
    node.matches = wanted !== "" && symbolText(node.symbol).toLowerCase().includes(wanted);
    if (node.matches && !isInside) outermost.push(node);
    node.children.forEach((child) => pending.push([child, isInside || node.matches]));
  }
  return outermost.sort((a, b) => b.weight - a.weight);
}
