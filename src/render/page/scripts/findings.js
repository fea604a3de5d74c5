// The findings: the first at the top of the page, and the others below the totals.

const KINDS = {
  growth: "Keeps growing",
  unreachable: "Leaked: nothing reaches it",
  backlog: "A queue filled up",
  "spare-capacity": "Capacity that holds nothing",
  "large-future": "Large futures",
  churn: "Many short-lived blocks",
  regrowth: "Grown by reallocs",
  "small-blocks": "Very many small blocks",
  untouched: "Allocated but not used",
  retention: "RSS far over the heap",
  pressure: "Near the memory limit",
  "long-scratch": "Scratch that lives long",
  unused: "Held but no longer used",
  "gpu-retained": "Retained after drop",
  "gpu-staging": "Staging piles up",
  "gpu-fragmentation": "Fragmented GPU memory",
  "gpu-recreated": "Made anew each frame",
  "gpu-small-writes": "Many small writes",
  "gpu-mappable": "Mappable working memory",
};
const OPEN_FINDINGS = 4;

function stake({ standard_error: error, bytes_at_stake: size, allocations_at_stake: allocations }) {
  return size != null ? estimate(bytes, size, error) : `${estimate(count, allocations, error)} allocation${allocations === 1 ? "" : "s"}`;
}

function showFinding({ element }) {
  element.closest("details")?.setAttribute("open", "");
  element.focus();
}

/** From the root to the blocks, with the line that made each link. The link to change stands out. */
function holderChain({ holder, blamed_link: blamed, smaller_scan_ns: scanned }) {
  const link = (it, at) =>
    el(
      at === blamed ? "li.blamed" : "li",
      { style: `--depth:${Math.min(at + 1, 6)}` },
      el("code", it.type ?? "blocks"),
      el("span", `${counted(it.blocks, "block")}, retaining ${bytes(it.retained_bytes)}`),
      el("span", "made in ", el("code", it.function), ` ${position(it)}`),
    );
  const root = holder.root === "[unreachable]" ? el("span", "No root holds them") : [el("span", "Held by"), el("code", holder.root)];
  const when = scanned != null && el("span", `from the scan at ${duration(scanned)}, which saw a part of it`);
  return el("ol.chain", el("li", root, when), holder.path.map(link));
}

function findingItem(finding) {
  const [row, inBytes] = [rowOf(finding), finding.bytes_at_stake != null];
  const more = row && el("details", el("summary", "Stacks"));
  more?.addEventListener("toggle", () => more.append(siteDetails(row)), { once: true });
  finding.element = el(
    `li.finding.${finding.severity}`,
    { tabindex: -1 },
    el(
      ".what",
      el("h4", KINDS[finding.kind] ?? finding.kind, el("span.badge", finding.severity), el("small", finding.kind, hasDomains && ` · ${finding.domain}`)),
      finding.site && symbolName(finding.site),
      el("p", sentence(finding.evidence)),
      finding.holder && holderChain(finding),
      el("p.advice", sentence(finding.advice)),
    ),
    el(".value", el("b", stake(finding)), el("small", inBytes ? "at stake" : `${percent(finding.share, 1)} of all`)),
    more,
  );
  return finding.element;
}

function firstFindingCard() {
  const [first, ...others] = profile.findings;
  if (first) {
    const more = others.length > 0 && button(`${counted(others.length, "more finding")}`, () => showFinding(others[0]));
    return card("What to change first", more, el("ol.findings", findingItem(first)));
  }
  const unseen = profile.domains[0].no_sites;
  const none = unseen ? `No findings, and none about the heap's sites could be made. ${sentence(unseen)}` : "No findings: nothing passed a threshold.";
  const looked = profile.looked_for.length > 0 && note(`Looked for: ${profile.looked_for.join(", ")}.`);
  return card("What to change first", null, el(unseen ? "p.empty" : "p.verdict", none), looked, notLookedFor());
}

function otherFindingsCard() {
  const items = profile.findings.slice(1).map(findingItem);
  if (!items.length) return profile.findings.length > 0 && profile.not_looked_for.length > 0 && el(".card", notLookedFor());
  const rest = items.splice(OPEN_FINDINGS);
  return card(
    "Other findings",
    null,
    el("ol.findings", items),
    rest.length > 0 && el("details", el("summary", `${count(rest.length)} more`), el("ol.findings", rest)),
    notLookedFor(),
  );
}

const notLookedFor = () => el("div", profile.not_looked_for.map((gap) => note(`Not looked for: ${gap}.`)));
