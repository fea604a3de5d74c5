// Elements and small controls. Strings only ever become text nodes.

/** `el("p.note", { title: "…", onclick }, "text", child, [more])`. Absent children are skipped. */
function el(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag || "div");
  if (classes.length) element.className = classes.join(" ");
  if (children[0]?.constructor === Object) {
    for (const [name, value] of Object.entries(children.shift())) {
      if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
      else if (value != null) element.setAttribute(name, value);
    }
  }
  return fill(element, children);
}

/** Replaces what an element holds. */
function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return element;
}

const note = (...children) => el("p.note", children);
const empty = (...children) => el("p.empty", children);
const button = (text, onclick, more = {}) => el("button", { type: "button", onclick, ...more }, text);
const swatch = (kind) => el(`span.swatch.${kind}`);

const card = (title, controls, ...children) =>
  el(".card", el(".card-head", title && el("h3", title), controls && el(".controls", controls)), children);

/** A bar that is `part / whole` full. */
function meter(part, whole, kind = "accent") {
  const width = whole > 0 ? Math.min(100, (100 * Math.abs(part)) / whole) : 0;
  return el("span.meter", el(`span.${kind}`, { style: `width:${width}%` }));
}

/** A value that several parts of the page follow. */
class Choice {
  #watchers = [];

  constructor(value) {
    this.value = value;
  }

  set(value) {
    if (value === this.value) return;
    this.value = value;
    this.#watchers.forEach((watcher) => watcher(value));
  }

  /** Calls `watcher` at each change. */
  follow(watcher) {
    this.#watchers.push(watcher);
  }

  /** Calls it now, too. */
  watch(watcher) {
    this.follow(watcher);
    watcher(this.value);
  }
}

let radioGroups = 0;

/** Radio buttons for `choice`, from pairs of value and text. Nothing if there is no choice to make. */
function picker(label, choice, options) {
  if (options.length < 2) return null;
  const name = `group-${radioGroups++}`;
  const inputs = options.map(([value]) => el("input", { type: "radio", name, onchange: () => choice.set(value) }));
  choice.watch((now) => inputs.forEach((input, at) => (input.checked = options[at][0] === now)));
  const labels = options.map(([, text], at) => el("label", inputs[at], el("span", text)));
  return el(".picker", { role: "radiogroup", "aria-label": label }, labels);
}

function checkbox(text, choice) {
  const input = el("input", { type: "checkbox", onchange: () => choice.set(input.checked) });
  choice.watch((now) => (input.checked = now));
  return el("label.check", input, text);
}

function searchBox(label, choice) {
  const attributes = { type: "search", placeholder: label, "aria-label": label, spellcheck: "false" };
  const input = el("input", { ...attributes, oninput: () => choice.set(input.value) });
  choice.watch((now) => input.value !== now && (input.value = now));
  return input;
}

/** Runs the handler that is named after a key, such as `Enter` or `Shift+ArrowLeft`. */
const onKeys = (handlers) => (event) => {
  const handler = handlers[(event.shiftKey ? "Shift+" : "") + event.key];
  if (!handler || event.ctrlKey || event.altKey || event.metaKey) return;
  event.preventDefault();
  handler();
};

/** Shows what `describe(target)` gives beside the pointer, while it is over `area`. */
function withTip(area, describe) {
  const tip = document.getElementById("tip");
  area.addEventListener("pointerleave", () => (tip.hidden = true));
  area.addEventListener("click", () => (tip.hidden = true));
  area.addEventListener("pointermove", ({ target, clientX, clientY }) => {
    const content = describe(target);
    tip.hidden = !content;
    if (!content) return;
    const { width, height } = fill(tip, content).getBoundingClientRect();
    const x = Math.max(4, Math.min(clientX + 14, document.documentElement.clientWidth - width - 8));
    const y = clientY + 18 + height > innerHeight ? clientY - height - 10 : clientY + 18;
    tip.style.transform = `translate(${x}px, ${y}px)`;
  });
  return area;
}

/** Calls `resized` once the element has a width, and whenever that changes. */
function onWidth(element, resized) {
  let known = 0;
  new ResizeObserver(() => {
    const width = element.clientWidth;
    if (width && width !== known) requestAnimationFrame(() => resized(width));
    known = width;
  }).observe(element);
}
