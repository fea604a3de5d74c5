// What each row of sites held at the moments that the profile knows, and what grew between two.
//
// A point of the history lists only the largest sites. What it leaves out is never taken for zero:
// each figure comes with the most that could be missing from it.

/** A domain's moments in order of time: the start, the history's points, the peak and the end. */
function momentsOf(domain) {
  if (domain.moments) return domain.moments;
  const whole = (name, time, metric, total) => ({
    name,
    time,
    total,
    held: (row) => ({ bytes: row[metric] ?? 0, missing: 0 }),
  });
  // The last point is the snapshot itself, for which the rows have every site's figure.
  const points = domain.history.filter((point, at, all) => at + 1 < all.length || point.checkpoint != null);
  const inner = points.map((point) => listedMoment(domain, point));
  const end = whole(profile.moment.replace(/^at (the )?/, ""), profile.taken_ns, "live_bytes", domain.live_bytes);
  domain.peak = whole("peak", Math.min(domain.peak_ns, end.time), "bytes_at_peak", domain.peak_bytes);
  inner.push(domain.peak);
  domain.moments = [whole("start", 0, null, 0), ...inner.sort((a, b) => a.time - b.time), end];
  return domain.moments;
}

function listedMoment(domain, { time_ns: time, checkpoint, rows, unlisted_at_most: unlisted }) {
  const listed = new Map(rows.map(([row, bytes, sites]) => [row, { bytes, sites }]));
  const sum = rows.reduce((sum, [, bytes]) => sum + bytes, 0);
  const room = Math.max(0, highestAround(domain, time) - sum);
  const live = domain.sampled ? sum : Math.max(sum, readingAt(domain, "Live", time) ?? 0);
  const held = (row) => {
    const { bytes = 0, sites = 0 } = listed.get(row.at) ?? {};
    return { bytes, missing: Math.min(room, (row.sites - sites) * unlisted) };
  };
  return { name: checkpoint, isCheckpoint: checkpoint != null, time, unlisted, total: unlisted ? null : sum, live, held };
}

/** The first reading of a gauge from a time on. */
const readingAt = (domain, gauge, time) => seriesOf(domain, gauge)?.[profile.timeline.times_ns.findIndex((it) => it >= time)];

/** The most that a domain can have held at a time. */
function highestAround(domain, time) {
  const high = readingAt(domain, "High", time);
  return (domain.sampled ? Infinity : (high ?? domain.peak_bytes)) + domain.peak_error_bytes;
}

const momentText = ({ name, time }) => (name == null ? duration(time) : time ? `${duration(time)} · ${name}` : name);

/** The rows whose listed bytes differ between two moments. The true change is in `least..most`. */
function changes(domain, from, to) {
  const change = (site) => {
    const [before, after] = [from.held(site), to.held(site)];
    const change = after.bytes - before.bytes;
    return { site, before, after, change, least: change - before.missing, most: change + after.missing };
  };
  return domain.sites.map(change).filter((row) => row.change);
}

/** A row's live bytes over the run. The paler area is what unlisted sites could add. */
function sparkline(row, range) {
  if (row.domain.no_held) return null;
  const [width, height] = [120, 28];
  const points = momentsOf(row.domain).map((moment) => ({ time: moment.time, ...moment.held(row) }));
  const top = Math.max(...points.map((it) => it.bytes + it.missing));
  if (!top) return null;
  const shape = (tag, attributes) => {
    const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
    Object.entries(attributes).forEach(([name, value]) => element.setAttribute(name, value));
    return element;
  };
  const x = (time) => (width * time) / (profile.taken_ns || 1);
  const line = (value) => points.map((it) => `${x(it.time)},${height - 1 - ((height - 3) * value(it)) / top}`).join(" ");
  const area = (kind, value) => shape("polygon", { class: kind, points: `0,${height} ${line(value)} ${width},${height}` });
  const label = `Live bytes over the run, at most ${bytes(top)} at the recorded moments`;
  return fill(
    shape("svg", { class: "spark", viewBox: `0 0 ${width} ${height + 3}`, role: "img", "aria-label": label }),
    range && shape("rect", { x: x(range.from.time), width: x(range.to.time - range.from.time), y: height + 1, height: 2 }),
    points.some((it) => it.missing) && area("unsure", (it) => it.bytes + it.missing),
    area("sure", (it) => it.bytes),
    shape("polyline", { points: line((it) => it.bytes) }),
  );
}
