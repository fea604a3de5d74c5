// One domain's gauges over time, with its peak, the checkpoints and the chosen range.

/** In the order of the legend. Each has a colour of its name in theme.css. */
const GAUGES = {
  Live: { name: "live", hint: "Allocated and not yet freed" },
  High: { name: "highest", hint: "The most that was live since the point before" },
  Resident: { name: "RSS", hint: "The resident set of the process, memprof's own memory included" },
  Allocated: { name: "allocated by wgpu", hint: "What wgpu's allocator has handed out" },
  Reserved: { name: "reserved", hint: "What wgpu's allocator holds from the driver" },
  Retained: { name: "retained", hint: "Dropped by the program, and not released" },
  Staging: { name: "staging", hint: "Staging memory for uploads" },
  DriverUsage: { name: "driver's usage", hint: "What the driver says that the process uses", dash: [5, 4] },
  DriverBudget: { name: "driver's budget", hint: "What the driver says that the process may use", dash: [2, 4] },
};
const BYTE_STEPS = Array.from({ length: 64 }, (_, power) => 2 ** power);
const CHART_FONT = "system-ui, sans-serif";

const highest = (values) => values.reduce((most, value) => Math.max(most, value ?? 0), 0);

class Chart {
  /** `range` and `zoomed` are choices; `onDrag(from, to)` gets times. */
  constructor(domain, range, zoomed, onDrag) {
    Object.assign(this, { domain, range, zoomed, onDrag });
    const all = Object.entries(GAUGES).map(([gauge, about]) => ({ gauge, ...about, values: seriesOf(domain, gauge) }));
    this.lines = all.filter((line) => line.values?.some((value) => value != null));
    // A budget far above all else would flatten the chart.
    const used = highest(this.lines.filter((it) => it.gauge !== "DriverBudget").map((it) => highest(it.values)));
    this.lines.forEach((line) => (line.shown = line.gauge !== "DriverBudget" || highest(line.values) <= 3 * used));
    this.when = el("span.when");
    this.area = el(".plot");
    const legend = el(".legend", this.lines.map((line, at) => this.#key(line, at + 1)), el(".gap"), this.when);
    this.element = el(".chart", el(".chart-head", hasDomains && el("h3", domain.name), legend), this.area);
    this.#read(null);
    onWidth(this.area, (width) => (this.plot ? this.plot.setSize({ width, height: this.plot.height }) : this.#plot(width)));
    [range, zoomed, isDark].forEach((choice) => choice.watch(() => this.#refresh()));
  }

  #key(line, index) {
    const toggle = () => {
      line.shown = !line.shown;
      key.ariaPressed = String(line.shown);
      this.plot.setSeries(index, { show: line.shown });
    };
    line.readout = el("b");
    const key = button([swatch(line.gauge), line.name, line.readout], toggle, { title: line.hint, "aria-pressed": line.shown });
    return key;
  }

  /** Puts the figures of one point in the legend or, with none, the highest of each. */
  #read(at) {
    const time = profile.timeline.times_ns[at];
    this.when.textContent = time == null ? "most over the run" : `at ${duration(time)}`;
    for (const { values, readout } of this.lines) {
      const value = time == null ? highest(values) : values[at];
      readout.textContent = value == null ? "–" : bytes(value);
    }
  }

  #span() {
    const { from, to } = this.range.value ?? {};
    return this.zoomed.value && to?.time > from?.time ? [from.time, to.time] : [0, profile.taken_ns || 1];
  }

  #refresh() {
    const [min, max] = this.#span();
    this.plot?.setScale("x", { min, max });
    this.plot?.redraw(false, true);
  }

  #plot(width) {
    const axis = { stroke: () => colour("muted"), font: `11px ${CHART_FONT}`, ticks: { show: false } };
    const labels = (unit) => (_, values) => values.map((value) => (value ? trimmed(unit(value)) : "0"));
    const series = ({ gauge, shown, dash }) => ({
      show: shown,
      dash,
      width: gauge === "High" ? 1 : 1.75,
      stroke: () => colour(gauge),
      fill: { Live: () => `${colour(gauge)}38`, High: () => `${colour(gauge)}20` }[gauge],
      paths: gauge === "High" ? uPlot.paths.stepped({ align: -1 }) : undefined,
      points: { show: profile.timeline.times_ns.length < 4, size: 6, fill: () => colour(gauge) },
    });
    const dragged = (plot) => {
      const { left, width } = plot.select;
      plot.setSelect({ left: 0, width: 0 }, false);
      if (width > 2) this.onDrag(plot.posToVal(left, "x"), plot.posToVal(left + width, "x"));
    };
    const options = {
      width,
      height: hasDomains ? 200 : 260,
      padding: [20, 20, 0, 0],
      legend: { show: false },
      scales: { x: { time: false, range: () => this.#span() }, y: { range: (_, low, high) => [0, (high || 1) * 1.08] } },
      axes: [
        { ...axis, size: 28, gap: 8, space: 90, grid: { show: false }, values: labels(duration) },
        { ...axis, size: 62, incrs: BYTE_STEPS, grid: { stroke: () => colour("line"), width: 1 }, values: labels(bytes) },
      ],
      cursor: { y: false, drag: { x: true, setScale: false }, bind: { dblclick: () => null }, points: { size: 6 } },
      series: [{}, ...this.lines.map(series)],
      hooks: {
        setSelect: [dragged],
        setCursor: [({ cursor }) => this.#read(cursor.idx == null ? null : Math.max(0, cursor.idx - 1))],
        drawClear: [(plot) => this.#shade(plot)],
        draw: [(plot) => this.#annotate(plot)],
      },
    };
    // Nothing was live when recording started. Other gauges were not known then.
    const values = this.lines.map(({ gauge, values }) => [gauge === "Live" || gauge === "High" ? 0 : null, ...values]);
    this.plot = new uPlot(options, [[0, ...profile.timeline.times_ns], ...values], this.area);
  }

  #shade(plot) {
    if (!this.range.value || this.zoomed.value) return;
    const [{ ctx, bbox }, pixel] = [plot, uPlot.pxRatio];
    const [left, right] = [this.range.value.from, this.range.value.to].map((it) => plot.valToPos(it.time, "x", true));
    ctx.save();
    ctx.fillStyle = `${colour("focus")}0e`;
    ctx.fillRect(left, bbox.top, right - left, bbox.height);
    ctx.fillStyle = colour("focus");
    ctx.fillRect(left, bbox.top + bbox.height + pixel, right - left, 3 * pixel);
    [left, right].forEach((x) => ctx.fillRect(Math.round(x - pixel / 2), bbox.top, pixel, bbox.height + 4 * pixel));
    ctx.restore();
  }

  #annotate(plot) {
    const [{ ctx, bbox }, pixel, domain] = [plot, uPlot.pxRatio, this.domain];
    const [min, max] = this.#span();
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
      ctx.strokeText(text, place(text, x), y - 8 * pixel);
      ctx.fillText(text, place(text, x), y - 8 * pixel);
    }
    ctx.restore();
  }
}
