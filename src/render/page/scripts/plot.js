// Lines or stacked areas over the time of the run, with a legend that reads them and the chosen range.

const BYTE_STEPS = Array.from({ length: 64 }, (_, power) => 2 ** power);
const CHART_FONT = "system-ui, sans-serif";

/** Two moments of the shown domain. Null if it has no history of sites. */
const chosenRange = new Choice(null);
const isZoomedToRange = remember("range-only", new Choice(false), oneOf([true]));

function shownSpan() {
  const { from, to } = chosenRange.value ?? {};
  return isZoomedToRange.value && to?.time > from?.time ? [from.time, to.time] : [0, profile.taken_ns || 1];
}

/**
 * A line has a `name`, a `hint`, a `tone` from theme.css and a value for each of `times`. It may be
 * `hidden` at first, have a `dash`, a `fill` (an alpha) and `steps`, and a `text(value)` of its own.
 * `onDrag(from, to)` gets times, and `annotate(plot)` draws over the lines.
 */
class Plot {
  constructor({ title, times, lines, height, unit = bytes, isStacked, onDrag, annotate }) {
    Object.assign(this, { times, lines, height, unit, isStacked, onDrag, annotate });
    // Each area is drawn over the sum that includes it.
    this.drawn = isStacked ? [...lines].reverse() : lines;
    this.when = el("span.when");
    this.area = el(".plot", { style: `min-height:${height}px` });
    const legend = el(".legend", lines.map((line) => this.#key(line)), el(".gap"), this.when);
    this.element = el(isStacked ? ".chart.stacked" : ".chart", el(".chart-head", title && el("h3", title), legend), this.area);
    this.#read(null);
    onWidth(this.area, (width) => (this.plot ? this.plot.setSize({ width, height }) : this.#plot(width)));
    [chosenRange, isZoomedToRange, isDark].forEach((choice) => choice.follow(() => this.#refresh()));
  }

  #key(line) {
    const toggle = () => {
      line.hidden = !line.hidden;
      key.ariaPressed = String(!line.hidden);
      this.plot.setSeries(this.drawn.indexOf(line) + 1, { show: !line.hidden });
      this.plot.setData(this.#data());
    };
    line.readout = el("b");
    const mark = el("span.swatch", { style: `--fill:var(--${line.tone})` });
    const key = button([mark, el("span", line.name), line.readout], toggle, { title: line.hint, "aria-pressed": !line.hidden });
    return key;
  }

  /** Puts the figures of one point in the legend or, with none, the highest of each. */
  #read(at) {
    this.when.textContent = at == null ? "most over the run" : `at ${duration(this.times[at])}`;
    for (const { values, readout, text = this.unit } of this.lines) {
      const value = at == null ? highest(values) : values[at];
      readout.textContent = value == null ? "–" : text(value);
    }
  }

  #data() {
    if (!this.isStacked) return [this.times, ...this.lines.map((line) => line.values)];
    let sums = this.times.map(() => 0);
    const stacked = this.lines.map(({ values, hidden }) => (sums = sums.map((sum, at) => sum + (hidden ? 0 : (values[at] ?? 0)))));
    return [this.times, ...stacked.reverse()];
  }

  #refresh() {
    const [min, max] = shownSpan();
    this.plot?.setScale("x", { min, max });
    this.plot?.redraw(false, true);
  }

  #plot(width) {
    const axis = { stroke: () => colour("muted"), font: `11px ${CHART_FONT}`, ticks: { show: false } };
    const labels = (unit) => (_, values) => values.map((value) => (value ? trimmed(unit(value)) : "0"));
    const series = ({ tone, hidden, dash, steps, fill = this.isStacked ? "ff" : null }) => ({
      show: !hidden,
      dash,
      width: this.isStacked ? 0 : steps ? 1 : 1.75,
      stroke: () => colour(tone),
      fill: fill ? () => colour(tone) + fill : undefined,
      paths: steps ? uPlot.paths.stepped({ align: -1 }) : undefined,
      points: { show: !this.isStacked && this.times.length < 5, size: 6, fill: () => colour(tone) },
    });
    const dragged = (plot) => {
      const { left, width } = plot.select;
      plot.setSelect({ left: 0, width: 0 }, false);
      if (width > 2) this.onDrag?.(plot.posToVal(left, "x"), plot.posToVal(left + width, "x"));
    };
    const options = {
      width,
      height: this.height,
      padding: [this.annotate ? 20 : 8, 20, 0, 0],
      legend: { show: false },
      scales: { x: { time: false, range: shownSpan }, y: { range: (_, low, high) => [0, (high || 1) * 1.08] } },
      axes: [
        { ...axis, size: 28, gap: 8, space: 90, grid: { show: false }, values: labels(duration) },
        { ...axis, size: 62, incrs: BYTE_STEPS, grid: { stroke: () => colour("line"), width: 1 }, values: labels(this.unit) },
      ],
      cursor: { y: false, drag: { x: Boolean(this.onDrag), setScale: false }, bind: { dblclick: () => null }, points: { size: this.isStacked ? 0 : 6 } },
      series: [{}, ...this.drawn.map(series)],
      hooks: {
        setSelect: [dragged],
        setCursor: [({ cursor }) => this.#read(cursor.idx)],
        draw: [(plot) => this.onDrag && this.#markRange(plot), (plot) => this.annotate?.(plot)],
      },
    };
    this.plot = new uPlot(options, this.#data(), this.area);
  }

  #markRange(plot) {
    if (!chosenRange.value || isZoomedToRange.value) return;
    const [{ ctx, bbox }, pixel] = [plot, uPlot.pxRatio];
    const [left, right] = [chosenRange.value.from, chosenRange.value.to].map((it) => plot.valToPos(it.time, "x", true));
    ctx.save();
    ctx.fillStyle = `${colour("focus")}0e`;
    ctx.fillRect(left, bbox.top, right - left, bbox.height);
    ctx.fillStyle = colour("focus");
    ctx.fillRect(left, bbox.top + bbox.height + pixel, right - left, 3 * pixel);
    [left, right].forEach((x) => ctx.fillRect(Math.round(x - pixel / 2), bbox.top, pixel, bbox.height + 4 * pixel));
    ctx.restore();
  }
}
