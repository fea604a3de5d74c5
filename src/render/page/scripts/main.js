// Builds the page from its sections. One with nothing to show is left out.

const SECTIONS = [
  ["summary", "Summary", summarySection],
  ["holders", "Holders", holdersSection],
  ["timeline", "Timeline", timelineSection],
  ["flamegraph", "Flamegraph", flameSection],
  ["functions", "Functions", functionsSection],
  ["sites", "Sites", sitesSection],
  ["types", "Types", typesSection],
  ["rss", "RSS", residentSection],
  ["histograms", "Histograms", histogramSection],
  ["scopes", "Scopes", scopesSection],
  ["threads", "Threads", threadsSection],
  ["managed", "Purposes and pools", managedSection],
  ["blocks", "Largest blocks", blocksSection],
  ["gpu", "GPU", gpuSection],
];

document.title = `${profile.program}: memprof`;
const [main, nav] = [document.querySelector("main"), document.querySelector("nav")];
// The links wrap in a narrow window, and a section must start below them.
onWidth(nav, () => (document.documentElement.style.scrollPaddingTop = `${nav.offsetHeight + 14}px`));
fill(main, heading());
for (const [id, title, build] of profile.domains.length ? SECTIONS : []) {
  const content = build();
  if (!content) continue;
  main.append(el("section", { id, tabindex: -1, "aria-labelledby": `${id}-title` }, el("h2", { id: `${id}-title` }, title), content));
  nav.append(el("a", { href: `#${id}`, onclick: (event) => (event.preventDefault(), goTo(id)) }, title));
}
fill(document.querySelector("footer"), profile.notes.map((it) => `${sentence(it)} `), `Recorded by memprof ${profile.memprof_version}.`);

function markSection() {
  const sections = [...main.querySelectorAll("section")];
  const at = Math.max(0, sections.findLastIndex((it) => it.getBoundingClientRect().top < innerHeight / 3));
  [...nav.children].forEach((link, position) => (link.ariaCurrent = position === at ? "true" : null));
  if (sections.length) shownSection.set(sections[at].id);
}
addEventListener("scroll", markSection, { passive: true });
markSection();
followAddress();

addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.ctrlKey || event.metaKey || event.target.matches("input[type=search], select")) return;
  event.preventDefault();
  document.getElementById("flamegraph")?.scrollIntoView();
  document.getElementById("flame-search")?.focus();
});
