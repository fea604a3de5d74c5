// The holders section: a scan as a tree to open, from the roots to the blocks.

const SCANS = { fullest: "Fullest scan", last: "Last scan" };
/** A holder is open at first if it retains this share of its scan, while the tree is this short. */
const [OPEN_SHARE, OPEN_ROWS] = [0.1, 16];
/** An open holder lists this many of what it holds, and this many more on request. */
const [FIRST_HELD, MORE_HELD] = [6, 50];
const DEEPEST_INDENT = 12;

/** The node above a scan's roots. A node lists `shown` of its `children`, and none if it is closed. */
function holderTree({ rows, bytes: whole }) {
  const path = [{ depth: -1, children: [], shown: FIRST_HELD }];
  for (const [depth, name, made, blocks, own, retained, spare] of rows) {
    const node = { depth, name: profile.symbols[name].function, made: profile.symbols[made], blocks, own, retained, spare, children: [], shown: 0 };
    path[depth].children.push(node);
    path[depth + 1] = node;
  }
  for (let pending = [...path[0].children]; pending.length && listedHolders(path[0]).length < OPEN_ROWS; ) {
    const node = pending.sort((a, b) => a.retained - b.retained).pop();
    if (node.retained < whole * OPEN_SHARE) break;
    node.shown = FIRST_HELD;
    pending.push(...node.children.slice(0, FIRST_HELD));
  }
  return path[0];
}

/** The rows below a node, in order. One with `rest` stands for that node's further children. */
function listedHolders(top) {
  const rows = [];
  for (const pending = [top]; pending.length; ) {
    const node = pending.pop();
    if (node !== top) rows.push(node);
    if (!node.shown) continue;
    const others = node.children.slice(node.shown);
    const sum = (field) => others.reduce((sum, it) => sum + it[field], 0);
    if (others.length) pending.push({ rest: node, depth: node.depth + 1, others, retained: sum("retained"), spare: sum("spare") });
    pending.push(...node.children.slice(0, node.shown).reverse());
  }
  return rows;
}

function holdersSection() {
  const { trees, scans, absent: why } = profile.holders;
  if (why) return el(".card", empty(`The heap was not scanned, so nothing here says what holds a block: ${why}.`));
  const names = Object.keys(SCANS);
  const chosen = remember("scan", new Choice("fullest"), oneOf(names));
  const scan = () => trees[names.indexOf(chosen.value)];
  const draw = () => table.show(listedHolders((scan().top ??= holderTree(scan()))));
  const change = (row, node, shown) => () => {
    const at = listedHolders(scan().top).findIndex((it) => it === row || (row.rest && it.rest === row.rest));
    node.shown = shown;
    draw();
    table.body.rows[at].querySelector("button, [tabindex]").focus({ preventScroll: true });
  };
  const nameCell = (row) => {
    const { rest, children, shown } = row;
    const name = !rest && symbolName({ function: row.name });
    const content = rest
      ? button(`${count(row.others.length)} more`, change(row, rest, rest.shown + MORE_HELD), { class: "more" })
      : children.length
        ? button(name, change(row, row, shown ? 0 : FIRST_HELD), { class: "opener", "aria-expanded": shown > 0 })
        : el("span.leaf", { tabindex: -1 }, name);
    return el(row.depth ? ".branch" : ".branch.root", { style: `--depth:${Math.min(row.depth, DEEPEST_INDENT)}` }, content);
  };
  const table = new Table({
    label: "Holders",
    firstRows: Infinity,
    nothing: "The scan found no live block.",
    columns: [
      { title: "Root or type", kind: "name", cell: nameCell },
      { title: "Retained", cell: (row) => [bytes(row.retained), meter(row.retained, scan().bytes)] },
      { title: "Blocks", cell: (row) => (row.blocks ? [count(row.blocks), el("small", bytes(row.own))] : "") },
      { title: "Spare", cell: (row) => (row.spare ? bytes(row.spare) : "") },
      { title: "Made at", kind: "name", cell: (row) => (row.made ? symbolName(row.made) : "") },
    ],
  });
  const [about, remarks] = [el("span.note"), el("div")];
  const partial = el("div");
  chosen.watch(() => {
    const { time_ns: time, bytes: whole, partial: unseen, unlisted_rows: unlisted } = scan();
    fill(about, `${bytes(whole)} at ${duration(time)}, ${scans > 1 ? `one of ${count(scans)} scans` : "the only scan"}`);
    fill(partial, unseen && el("p.alerts", `This scan is partial, so it calls nothing unreachable: ${unseen}.`));
    const left = unlisted > 0 && ` ${counted(unlisted, "smaller row")} did not fit on this page; memprof report --json lists all.`;
    fill(remarks, note("Each row holds those below it. Retained is its blocks with all that they hold, and spare is the capacity in those that holds no element.", left));
    draw();
  });
  return el(".card.holders", el(".controls", trees[0].time_ns !== trees[1].time_ns && picker("Scan", chosen, Object.entries(SCANS)), about), partial, table.element, remarks);
}
