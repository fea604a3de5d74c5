// The charts of the timeline: a domain's gauges with its peak and checkpoints, and its sites.

/** In the order of the legend. Each has a colour of its name in theme.css. */
const GAUGES = {
  Live: { name: "live", hint: "Allocated and not yet freed", fill: "38" },
  High: { name: "highest", hint: "The most that was live since the point before", fill: "20", steps: true },
  Resident: { name: "RSS", hint: "The resident set of the process, memprof's own memory included" },
  Allocated: { name: "allocated by wgpu", hint: "What wgpu's allocator has handed out" },
  Reserved: { name: "reserved", hint: "What wgpu's allocator holds from the driver" },
  Retained: { name: "retained", hint: "Dropped by the program, and not released" },
  Staging: { name: "staging", hint: "Staging memory for uploads" },
  DriverUsage: { name: "driver's usage", hint: "What the driver says that the process uses", dash: [5, 4] },
  DriverBudget: { name: "driver's budget", hint: "What the driver says that the process may use", dash: [2, 4] },
};
/** As many as theme.css has tones for. */
const STACKED_SITES = 7;

function gaugeChart(domain, onDrag) {
  const line = ([gauge, about]) => {
    // Nothing was live when recording started. Other gauges were not known then.
    const first = gauge === "Live" || gauge === "High" ? 0 : null;
    const values = seriesOf(domain, gauge);
    return values?.some((value) => value != null) ? [{ ...about, tone: gauge, values: [first, ...values] }] : [];
  };
  const lines = Object.entries(GAUGES).flatMap(line);
  // A budget far above all else would flatten the chart.
  const used = highest(lines.filter((it) => it.tone !== "DriverBudget").map((it) => highest(it.values)));
  lines.forEach((it) => (it.hidden = it.tone === "DriverBudget" && highest(it.values) > 3 * used));
  const [title, times, height] = [hasDomains && domain.name, [0, ...profile.timeline.times_ns], !hasDomains ? 230 : domain.id ? 140 : 190];
  const isUsed = domain.id === 0 || lines.some((it) => highest(it.values));
  return lines.length > 0 && isUsed && new Plot({ title, times, lines, height, onDrag, annotate: (plot) => markMoments(plot, domain) }).element;
}

function threadChart(onDrag) {
  const values = seriesOf(profile.domains[0], "Threads");
  if (highest(values ?? []) < 2) return null;
  const lines = [{ name: "live threads", hint: "Threads that had started and not ended", tone: "Reserved", fill: "28", values }];
  return new Plot({ title: "Threads", times: profile.timeline.times_ns, lines, height: 110, unit: count, onDrag }).element;
}

/** A domain's live bytes, stacked by the rows of sites that held most at any one moment. */
function siteChart(domain, onDrag) {
  const moments = momentsOf(domain);
  const text = (value) => estimate(bytes, value, sampleError(domain, value));
  const all = domain.sites.map((row) => ({ row, values: moments.map((moment) => moment.held(row).bytes) }));
  all.forEach((it) => (it.most = highest(it.values)));
  all.sort((a, b) => b.most - a.most);
  const largest = all.slice(0, STACKED_SITES).filter((it) => it.most > all[0].most / 200);
  if (!largest.length) return null;
  const name = ({ symbol }) => el("code", frameLabel(symbol, 44));
  const lines = largest.map(({ row, values }, at) => ({ name: name(row), hint: symbolText(row.symbol), tone: `series-${at}`, values, text }));
  const rest = moments.map((moment, at) => Math.max(0, lines.reduce((left, it) => left - it.values[at], moment.total ?? moment.live)));
  const isPartial = moments.some((it) => it.unlisted > 0);
  const hint = isPartial ? "Other lines, and the smaller stacks of these lines, which the history does not list" : "All other lines";
  if (highest(rest)) lines.push({ name: isPartial ? "other and unlisted" : "other", hint, tone: "series-rest", values: rest, text });
  const title = hasDomains ? `${domain.name} by site` : "By site";
  return new Plot({ title, times: moments.map((it) => it.time), lines, height: 200, isStacked: true, onDrag }).element;
}

function markMoments(plot, domain) {
  const [{ ctx, bbox }, pixel] = [plot, uPlot.pxRatio];
  const [min, max] = shownSpan();
  const isInside = (time) => time != null && time >= min && time <= max;
  const checkpoints = domain.history.filter((it) => it.checkpoint != null && isInside(it.time_ns));
  ctx.save();
  Object.assign(ctx, { font: `${11 * pixel}px ${CHART_FONT}`, textAlign: "left", textBaseline: "alphabetic" });
  const place = (text, x) => Math.max(0, Math.min(x - ctx.measureText(text).width / 2, ctx.canvas.width - ctx.measureText(text).width));
  let free = 0;
  for (const { checkpoint, time_ns: time } of checkpoints) {
    const x = Math.round(plot.valToPos(time, "x", true));
    const text = checkpoint.length > 24 ? `${[...checkpoint].slice(0, 23).join("")}…` : checkpoint;
    const hasRoom = place(text, x) >= free;
    ctx.fillStyle = `${colour("muted")}48`;
    ctx.fillRect(x, bbox.top, pixel, hasRoom ? bbox.height : 5 * pixel);
    if (!hasRoom) continue;
    ctx.fillStyle = colour("muted");
    ctx.fillText(text, place(text, x), bbox.top - 6 * pixel);
    free = place(text, x) + ctx.measureText(text).width + 14 * pixel;
  }
  const [x, y] = [plot.valToPos(domain.peak_ns, "x", true), plot.valToPos(domain.peak_bytes, "y", true)];
  if (isInside(domain.peak_ns) && y >= bbox.top) {
    Object.assign(ctx, { fillStyle: colour("Live"), strokeStyle: colour("card"), lineWidth: 3 * pixel });
    ctx.setLineDash([]);
    ctx.beginPath();
    ctx.arc(x, y, 4 * pixel, 0, 2 * Math.PI);
    ctx.stroke();
    ctx.fill();
    const text = `peak ${bytes(domain.peak_bytes)}`;
    Object.assign(ctx, { fillStyle: colour("ink"), font: `600 ${ctx.font}`, lineJoin: "round" });
    // The names of the checkpoints are above the chart.
    const baseline = checkpoints.length && y - 18 * pixel < bbox.top ? y + 17 * pixel : y - 8 * pixel;
    ctx.strokeText(text, place(text, x), baseline);
    ctx.fillText(text, place(text, x), baseline);
  }
  ctx.restore();
}
