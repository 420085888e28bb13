// Numbers and names as text. Ticks and integer values are BigInts, so that they stay exact.

export const commas = new Intl.NumberFormat("en-US", { maximumFractionDigits: 6 }).format;
export const plural = (n, noun) => `${commas(n)} ${noun}${n === 1 ? "" : "s"}`;
export const some = (items, most) => items.slice(0, most).join(", ") + (items.length > most ? ", …" : "");
export const rate = (x) => commas(x < 100 ? Number(x.toPrecision(3)) : Math.round(x));
export const percent = (share) => `${(100 * share).toFixed(1)}%`;
export const peText = (pe) => (pe.length ? pe.map((x) => `[${x}]`).join("") : "[0]");
export const inDomain = (domain, text) => (domain ? `${domain} ${text}` : text);
export const clamp = (x, least, most) => (x < least ? least : x > most ? most : x);

// elementText spells an element as the trace package does.
export function elementText(name, index) {
  return index.length || /[([]/.test(name) ? `${name}(${index})` : name;
}

export function valueText(x) {
  if (x === Infinity) return "+Inf";
  if (x === -Infinity) return "-Inf";
  return Object.is(x, -0) ? "-0" : String(x);
}

// shorten rounds the text of a value to fit some characters, or comes as near as it can.
export function shorten(text, room) {
  const x = Number(text);
  if (text.length <= room || !Number.isFinite(x)) return text;
  let short;
  for (let digits = clamp(room, 1, 15); digits > 0; digits--) {
    short = x.toPrecision(digits).replace("e+", "e");
    if (short.length <= room) break;
  }
  return short;
}

// figure is shorten for columns of values: a sign takes no digit from a fraction, and an integer stays whole if it can.
export function figure(text, room, digits) {
  if (/^-?\d+$/.test(text) && text.length <= room) return text;
  return shorten(text, Math.min(room - 1, digits) + (text.startsWith("-") ? 1 : 0));
}

export const ellipsis = (text, room) => (text.length > room ? `${text.slice(0, Math.max(room - 1, 1))}…` : text);

export function duration(seconds) {
  const [factor, unit] = seconds >= 1 ? [1, "s"] : seconds >= 1e-3 ? [1e3, "ms"] : [1e6, "µs"];
  return `${Number((seconds * factor).toPrecision(3))} ${unit}`;
}

export function bytes(count) {
  const power = clamp(Math.floor(Math.log2(count) / 10), 0, 4);
  return `${rate(count / 1024 ** power)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

export function mappingText(m) {
  const parts = [m.tau ? `τ (${m.tau})` : "free schedule", `PE (${m.pe ?? ""})`];
  if (m.array) parts.push(`folded on ${m.array.join("×")}`);
  return parts.join(", ");
}
