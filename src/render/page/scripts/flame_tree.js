// The trees of the flamegraphs: built from their flat lists, opened where folded, and searched.

/** From the most folded to the whole stacks. */
const FOLDS = ["deps", "std", "none"];

/** The tree of a view, or why there is none. Only stacks are folded. */
function treeOf({ domain, metric, by, fold, inverted }) {
  const isView = (it) => it.domain === domain.id && it.metric === metric && it.by === by;
  return profile.flames.find((it) => isView(it) && (it.absent || (it.inverted === inverted && (it.fold ?? fold) === fold)));
}

/** A short name for a frame and its callers. It is the same in every tree, and on a later page. */
function frameId(parent, symbol) {
  let hash = 0x811c9dc5;
  for (const letter of `${parent?.id} ${symbolText(symbol)}`) hash = Math.imul(hash ^ letter.codePointAt(0), 0x1000193);
  return (hash >>> 0).toString(36);
}

const widestFirst = (a, b) => b.weight - a.weight;

/** A stored frame has a `symbol`, a `weight`, its `error` if that is an estimate, and `children`. */
function storedRoot(tree) {
  if (tree.root) return tree.root;
  const path = [];
  for (const [symbol, depth, weight, error] of profile.frame_lists[tree.frames]) {
    path[depth] = { symbol: profile.symbols[symbol], weight, error, tree, parent: path[depth - 1], children: [] };
    path[depth - 1]?.children.push(path[depth]);
  }
  return (tree.root = path[0]);
}

/** The weight of frames that share no block. */
const together = (frames) => ({
  weight: frames.reduce((sum, it) => sum + it.weight, 0),
  error: frames[0]?.error == null ? null : Math.sqrt(frames.reduce((sum, it) => sum + it.error ** 2, 0)),
});

/** The frames that are drawn. Each stands for its stored `sources`. Those in `opened` are unfolded. */
function shownRoot(tree, opened) {
  const shown = (sources, parent) => {
    const { symbol } = sources[0];
    return { ...together(sources), symbol, sources, parent, id: frameId(parent, symbol), depth: parent ? parent.depth + 1 : 0 };
  };
  const root = shown([storedRoot(tree)]);
  for (const pending = [root]; pending.length; ) {
    const node = pending.pop();
    node.isOpen = opened.includes(node.id) && isFolded(node);
    const below = (node.isOpen ? node.sources.flatMap(unfolded) : node.sources).flatMap((it) => it.children);
    const alike = new Map();
    below.forEach((it) => alike.set(it.symbol, [...(alike.get(it.symbol) ?? []), it]));
    node.children = [...alike.values()].map((sources) => shown(sources, node)).sort(widestFirst);
    pending.push(...node.children);
  }
  return root;
}

/** The origins of the frames whose runs each fold shows as their first frame. */
const FOLDED = { deps: ["dependency", "std", "native"], std: ["std"] };
const isHiddenBy = (fold, { origin }) => FOLDED[fold]?.includes(origin) ?? false;

const isFolded = (node) => node.sources.some((frame) => unfolded(frame).length > 0);

/** The frames that a folded one stands for, in the first tree that shows more below it. */
function unfolded(frame) {
  const { tree, symbol, parent } = frame;
  // Only the first frame of a run stands for the others.
  if (tree.inverted || !isHiddenBy(tree.fold, symbol) || isHiddenBy(tree.fold, parent.symbol)) return [];
  const finer = FOLDS.slice(FOLDS.indexOf(tree.fold) + 1).map((fold) => treeOf({ ...tree, domain: profile.domains[tree.domain], fold }));
  const showsMore = (frames) => frames.some((it) => it.children.some((child) => isHiddenBy(tree.fold, child.symbol)));
  return (frame.unfolded ??= finer.map((it) => counterparts(frame, it)).find(showsMore) ?? []);
}

/** The frames of the `finer` tree that have the same callers as `frame`, but for folded ones. */
function counterparts(frame, finer) {
  if (!frame.parent) return [storedRoot(finer)];
  frame.found ??= new Map();
  if (frame.found.has(finer)) return frame.found.get(finer);
  const isHidden = ({ symbol }) => isHiddenBy(frame.tree.fold, symbol);
  const isAlike = ({ symbol }) => (isHidden(frame) ? symbol.function === frame.symbol.function : symbol === frame.symbol);
  const [found, pending] = [[], counterparts(frame.parent, finer).flatMap((it) => it.children)];
  while (pending.length) {
    const next = pending.pop();
    if (isAlike(next)) found.push(next);
    else if (isHidden(frame.parent) && isHidden(next)) pending.push(...next.children);
  }
  frame.found.set(finer, found);
  return found;
}

/** Marks the frames whose symbol passes `test`. Returns the outermost of them, widest first. */
function searchTree(root, test) {
  const outermost = [];
  for (const pending = [[root, false]]; pending.length; ) {
    const [node, isInside] = pending.pop();
    node.matches = test(node.symbol);
    if (node.matches && !isInside) outermost.push(node);
    node.children.forEach((child) => pending.push([child, isInside || node.matches]));
  }
  return outermost.sort(widestFirst);
}

function frameWithId(root, id) {
  for (const pending = [root]; pending.length; ) {
    const node = pending.pop();
    if (node.id === id) return node;
    pending.push(...node.children);
  }
}
