// Keeps the reader's choices in the URL, as `#section?name=value&…`, for reloads, links and Back.

const GRADUAL_DELAY_MS = 300;

/** By name in the URL, in the order in which they are restored. */
const remembered = new Map();
/** The section that is in view. */
const shownSection = new Choice("summary");
/** The choices as they were last written or read, and the name of the last that changed. */
let [addressed, lastChanged] = [null, null];

function addressParts() {
  const [section, query = ""] = location.hash.slice(1).split("?");
  return { section, values: new URLSearchParams(query) };
}

/**
 * `write(value)` gives a choice's text, and `read(text)` its value; one that it does not know is
 * `undefined`. The URL leaves out the `usual()` value, which is the first unless given. Changes in a
 * row of a choice that `isGradual`, such as typing, are one step of Back.
 */
function remember(name, choice, { write = String, read = String, usual, isGradual } = {}) {
  const first = choice.value;
  usual ??= () => first;
  const text = () => (write(choice.value) === write(usual()) ? null : write(choice.value));
  const restore = (text) => choice.set((text == null ? undefined : read(text)) ?? usual());
  remembered.set(name, { text, restore });
  // Browsers refuse a page that changes its history many times a second.
  const record = isGradual ? () => setTimeout(() => recordChange(name), GRADUAL_DELAY_MS) : () => queueMicrotask(() => recordChange(null));
  choice.follow(() => addressed != null && record());
  return choice;
}

/** For a choice among `values`. */
const oneOf = (values, write = String) => ({ write, read: (text) => values.find((it) => write(it) === text) });

function choicesText() {
  const pairs = [...remembered].map(([name, { text }]) => [name, text()]);
  return String(new URLSearchParams(pairs.filter(([, text]) => text != null)));
}

const addressOf = (section) => `#${section}${addressed && "?"}${addressed}`;

function recordChange(gradual) {
  if (choicesText() === addressed) return;
  addressed = choicesText();
  history[gradual && gradual === lastChanged ? "replaceState" : "pushState"](null, "", addressOf(shownSection.value));
  lastChanged = gradual;
}

function restoreChoices() {
  const { values } = addressParts();
  remembered.forEach(({ restore }, name) => restore(values.get(name)));
  [addressed, lastChanged] = [choicesText(), null];
}

/** Scrolls to a section, as one step of Back with the choices that were just made. */
function goTo(id) {
  const section = document.getElementById(id);
  if (!section) return;
  addressed = choicesText();
  if (location.hash !== addressOf(id)) history.pushState(null, "", addressOf(id));
  section.scrollIntoView();
  section.focus({ preventScroll: true });
}

/** To be called once every choice is remembered. */
function followAddress() {
  restoreChoices();
  addEventListener("popstate", restoreChoices);
  // After a reload, the browser returns to where the reader was.
  const isFirstVisit = performance.getEntriesByType("navigation")[0]?.type === "navigate";
  // Charts and flamegraphs take their height in the second frame.
  const scroll = () => document.getElementById(addressParts().section)?.scrollIntoView();
  if (isFirstVisit) requestAnimationFrame(() => requestAnimationFrame(() => requestAnimationFrame(scroll)));
}
