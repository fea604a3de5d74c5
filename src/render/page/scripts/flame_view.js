// Draws one flamegraph, callers above callees, and zooms it by pointer or keyboard.

const FRAME_HEIGHT = 22;
/** In pixels: narrower frames are not drawn, or have no label, until the view is zoomed. */
const [NARROWEST_FRAME, NARROWEST_LABEL] = [1.5, 30];
const CHARACTER_WIDTH = 7;

class FlameView {
  #nodes = new WeakMap();
  #elements = new Map();
  #width = 0;

  /**
   * `describe(node)` gives a frame's figures in words, and `exactly(node)` its weight unrounded. The
   * reader asks to `zoom(node)`, to `enter(node, zoomed)` and to `leave()`, which `show` answers.
   */
  constructor({ describe, exactly, zoom, enter, leave }) {
    Object.assign(this, { describe, exactly });
    this.status = el("p.flame-status", { "aria-live": "polite" });
    this.frames = el(".frames");
    const step = (to) => () => this.#select(to(this.current) ?? this.current);
    const beside = (offset) => (node) => {
      const row = [...this.#elements.keys()].filter((it) => it.depth === node.depth);
      return row[row.indexOf(node) + offset];
    };
    const keys = {
      ArrowUp: step((node) => node.parent),
      ArrowDown: step((node) => node.children.find((it) => this.#elements.has(it))),
      ArrowLeft: step(beside(-1)),
      ArrowRight: step(beside(1)),
      Enter: () => enter(this.current, this.zoomed),
      Backspace: () => zoom(this.zoomed.parent),
      Escape: leave,
    };
    const label = "Flamegraph. Arrows move, Enter zooms in and opens a folded frame, Escape zooms out.";
    const onclick = ({ target }) => this.#nodes.has(target) && enter(this.#nodes.get(target), this.zoomed);
    const attributes = { tabindex: 0, role: "application", "aria-label": label, onkeydown: onKeys(keys), onclick };
    this.element = withTip(el(".flame", attributes, this.frames), (target) => {
      const node = this.#nodes.get(target);
      return node && [symbolName(node.symbol), el("div", describe(node))];
    });
    onWidth(this.frames, (width) => {
      this.#width = width;
      this.draw();
    });
  }

  /** Takes the frame that fills the width, or none. */
  show(zoomed) {
    this.zoomed = this.current = zoomed;
    this.draw();
    if (zoomed) this.element.scrollTop = (zoomed.depth - 4) * FRAME_HEIGHT;
  }

  draw() {
    if (!this.zoomed || !this.#width) return;
    this.#elements.clear();
    for (let node = this.zoomed.parent; node; node = node.parent) this.#frame(node, 0, 1).classList.add("above");
    let rows = 0;
    // Breadth first, so that each row's frames are kept from left to right.
    const pending = [[this.zoomed, 0]];
    for (let [node, left] of pending) {
      const share = node.weight / this.zoomed.weight;
      if (share * this.#width < NARROWEST_FRAME) continue;
      this.#frame(node, left, share);
      rows = node.depth + 1;
      for (const child of node.children) {
        pending.push([child, left]);
        left += child.weight / this.zoomed.weight;
      }
    }
    fill(this.frames, [...this.#elements.values()]).style.height = `${rows * FRAME_HEIGHT}px`;
    this.#mark(this.#elements.has(this.current) ? this.current : this.zoomed);
  }

  #frame(node, left, share) {
    const frame = el(`.frame.${node.symbol.origin}`);
    frame.style.cssText = `top:${node.depth * FRAME_HEIGHT}px;left:${100 * left}%;width:${100 * share}%`;
    if (node.matches) frame.classList.add("match");
    const width = share * this.#width;
    if (width >= NARROWEST_LABEL) {
      const sign = node.isOpen ? "open" : isFolded(node) && "folded";
      if (sign) frame.classList.add(sign);
      frame.textContent = frameLabel(node.symbol, (width - (sign ? 24 : 8)) / CHARACTER_WIDTH);
    }
    this.#nodes.set(frame, node);
    this.#elements.set(node, frame);
    return frame;
  }

  #mark(node) {
    this.#elements.get(this.current)?.classList.remove("current");
    this.#elements.get(node).classList.add("current");
    this.current = node;
    fill(this.status, el("code", node.symbol.function), " ", el("small", position(node.symbol)), " ", el("b", { title: this.exactly(node) }, this.describe(node)));
  }

  #select(node) {
    this.#mark(node);
    this.#elements.get(node).scrollIntoView({ block: "nearest" });
  }
}

/** The end of a name says most, so a name that is too long loses its leading modules first. */
function frameLabel(symbol, columns) {
  const label = symbol.origin === "own" && symbol.line ? `${symbol.function}:${symbol.line}` : symbol.function;
  if (label.length <= columns) return label;
  const parts = label.replace(/(?:\w+::)+(?=\w+[<> ,])/g, "").split("::");
  while (parts.length > 1 && parts.join("::").length > columns && !parts[1].startsWith("{")) parts.shift();
  return parts.join("::");
}
