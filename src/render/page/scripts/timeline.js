// The timeline section: the charts, the choice of a range, and the sites that grew in it.

function timelineSection() {
  const range = chosenRange;
  const moments = () => momentsOf(shownDomain.value);

  /** Takes positions in `moments()`, and keeps them apart and inside it. */
  const between = (from, to) => {
    to = Math.max(1, Math.min(to, moments().length - 1));
    from = Math.max(0, Math.min(from, to - 1));
    return { from: moments()[from], to: moments()[to] };
  };
  const choose = (from, to) => range.set(between(from, to));
  const nearest = (time) =>
    moments().reduce((best, it, at, all) => (Math.abs(it.time - time) <= Math.abs(all[best].time - time) ? at : best), 0);
  const betweenTimes = (from, to) => between(from > 0 ? nearest(from) : 0, nearest(to));
  const chooseTimes = (from, to) => range.set(betweenTimes(from, to));
  const upToPeak = () => (shownDomain.value.no_held ? null : between(0, moments().indexOf(shownDomain.value.peak)));
  const toPeak = () => range.set(upToPeak());
  const move = (start, end) => () => {
    if (!range.value) return;
    const [from, to] = [range.value.from, range.value.to].map((it) => moments().indexOf(it));
    if (from + start < to + end) choose(from + start, to + end);
  };
  shownDomain.watch((domain) => {
    if (domain.no_held) range.set(null);
    else if (range.value?.from.time) chooseTimes(range.value.from.time, range.value.to.time);
    else toPeak();
  });
  remember("range", range, {
    usual: upToPeak,
    write: (it) => it && `${it.from.time}-${it.to.time}`,
    read: (text) => (range.value && /^\d+-\d+$/.test(text) ? betweenTimes(...text.split("-").map(Number)) : undefined),
    isGradual: true,
  });

  const dragIn = (domain) => (from, to) => {
    shownDomain.set(domain);
    if (!domain.no_held) chooseTimes(from, to);
  };
  const charts = profile.domains.map((domain) => gaugeChart(domain, dragIn(domain)));
  const bySite = el("div");
  shownDomain.watch((domain) => fill(bySite, !domain.no_held && (domain.siteChart ??= siteChart(domain, dragIn(domain)))));
  const keys = { ArrowLeft: move(0, -1), ArrowRight: move(0, 1), "Shift+ArrowLeft": move(-1, 0), "Shift+ArrowRight": move(1, 0) };
  const label = "Timeline. Arrows move the end of the range, and with Shift its start.";
  const presets = [
    button("Up to the peak", toPeak),
    button("Second half", () => chooseTimes(profile.taken_ns / 2, profile.taken_ns)),
    button("Whole run", () => choose(0, Infinity)),
  ];
  const controls = el(".controls", momentMenus(range, choose), presets, el(".gap"), checkbox("Zoom to the range", isZoomedToRange));
  range.watch((now) => (controls.hidden = !now));
  return [
    el(
      ".card",
      el(".charts", { tabindex: 0, role: "group", "aria-label": label, onkeydown: onKeys(keys) }, charts, bySite, threadChart((from, to) => dragIn(shownDomain.value)(from, to))),
      controls,
      note("Drag across a chart to choose a range, or use the arrows, with Shift for its start. A click in a legend hides a line."),
    ),
    growthCard(range),
  ];
}

function momentMenus(range, choose) {
  const from = el("select", { id: "range-from", onchange: () => choose(from.selectedIndex, Math.max(to.selectedIndex, from.selectedIndex + 1)) });
  const to = el("select", { id: "range-to", onchange: () => choose(from.selectedIndex, to.selectedIndex) });
  let listed = null;
  range.watch((now) => {
    if (!now) return;
    const moments = momentsOf(shownDomain.value);
    if (moments !== listed) [from, to].forEach((menu) => fill(menu, moments.map((it) => el("option", momentText(it)))));
    listed = moments;
    [from.selectedIndex, to.selectedIndex] = [moments.indexOf(now.from), moments.indexOf(now.to)];
  });
  return [el("label.menu", "From", from), el("label.menu", "to", to)];
}

function growthCard(range) {
  let widest = 0;
  const level = (value) => estimate(bytes, value, sampleError(shownDomain.value, value));
  // The bound is for the worst case, in which the two moments have no block in common.
  const rise = (before, after) => estimate(signedBytes, after - before, sampleError(shownDomain.value, before + after));
  const held = (title, side) => ({
    title,
    value: (row) => row[side].bytes,
    cell: (row) => (row[side].missing ? "≥ " : "") + level(row[side].bytes),
  });
  const change = ({ before, after, change, least, most }) => [
    rise(before.bytes, after.bytes),
    least === most ? meter(change, widest, change > 0 ? "accent" : "fell") : el("small", `${signedBytes(least)} to ${signedBytes(most)}`),
  ];
  const table = new Table({
    label: "What grew",
    sortBy: "Change",
    firstRows: 6,
    details: (row) => siteDetails(row.site),
    columns: [
      siteColumn((row) => row.site.symbol),
      { title: "Change", value: (row) => row.change, cell: change },
      held("Before", "before"),
      held("After", "after"),
      { title: "Over the run", kind: "picture", cell: (row) => sparkline(row.site, range.value) },
    ],
  });
  const [title, remarks] = [el("span"), el("div")];
  const show = () => {
    const domain = shownDomain.value;
    if (domain.no_held) {
      fill(title, "What grew");
      fill(remarks);
      return table.show([], sentence(domain.no_held));
    }
    const { from, to } = range.value;
    const rows = changes(domain, from, to);
    widest = highest(rows.map((row) => Math.abs(row.change)));
    const isWhole = from.total != null && to.total != null;
    fill(title, `What grew from ${momentText(from)} to ${momentText(to)}`, isWhole && el("span.badge", `${rise(from.total, to.total)} in all`));
    fill(remarks, note(resolution(domain, from, to)));
    table.show(rows, "No listed site held more or less at the end of this range than at its start.");
  };
  range.watch(show);
  shownDomain.watch((domain) => domain.no_held && show());
  return card(title, domainPicker(), table.element, remarks);
}

/** What the growth table can and cannot know. */
function resolution(domain, from, to) {
  const moments = momentsOf(domain);
  const gap = highest(moments.slice(1).map((it, at) => it.time - moments[at].time));
  const unlisted = Math.max(from.unlisted ?? 0, to.unlisted ?? 0);
  return [
    `Sites were recorded at ${moments.length} moments, at most ${duration(gap)} apart, and a range ends at the nearest. `,
    "memprof::checkpoint adds one. ",
    [from, to].includes(domain.peak) && "The peak's time is known to one step of the chart. ",
    unlisted > 0 && `Sites that held ${bytes(unlisted)} or less were not all listed: ≥ marks a figure that can lack some, and the bounds of its change are below it.`,
  ];
}
