// Figures as people read them, in the same form as the text report.

function threeDigits(value, unit) {
  return `${value.toFixed(value < 9.995 ? 2 : value < 99.95 ? 1 : 0)} ${unit}`;
}

function scaled(value, step, names) {
  let unit = 0;
  for (; Math.round(value) >= step && unit + 1 < names.length; unit++) value /= step;
  return unit ? threeDigits(value, names[unit]) : `${Math.round(value)} ${names[0]}`;
}

const bytes = (value) => scaled(value, 1024, ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"]);

function duration(ns) {
  const seconds = ns / 1e9;
  if (seconds < 120) return scaled(ns, 1000, ["ns", "µs", "ms", "s"]);
  return seconds < 7200 ? threeDigits(seconds / 60, "min") : threeDigits(seconds / 3600, "h");
}

const count = (value) => String(Math.round(value)).replace(/\B(?=(\d{3})+$)/g, ",");
const counted = (value, noun) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
const signedBytes = (value) => (value > 0 ? "+" : value < 0 ? "−" : "") + bytes(Math.abs(value));

const highest = (values) => values.reduce((most, value) => Math.max(most, value ?? 0), 0);

/** `1.50 MiB`, or with a standard error `~1.50 MiB ±58%`. */
function estimate(unit, value, error) {
  if (error == null) return unit(value);
  if (!error) return `~${unit(value)}`;
  return `~${unit(value)} ±${value ? `${Math.ceil((100 * error) / Math.abs(value))}%` : unit(error).replace("+", "")}`;
}

/** `4.00 KiB` as `4 KiB`, for axes. */
const trimmed = (text) => text.replace(/\.0+ |(\.\d)0 /, "$1 ");

function percent(part, whole) {
  if (!whole) return "–";
  const share = (100 * part) / whole;
  if (part > 0 && share < 0.05) return "<0.1%";
  if (part < whole && share >= 99.95) return ">99.9%";
  return part === whole ? "100%" : `${share.toFixed(1)}%`;
}

/** A clause as a sentence. One that starts with a name, such as `gpu:0`, keeps its case. */
function sentence(clause) {
  const text = clause.replace(/^(?!memprof|wgpu|glibc|host|malloc|mmap)[a-z](?=[a-z]*[ ,])/, (it) => it.toUpperCase());
  return text.endsWith(".") ? text : `${text}.`;
}
