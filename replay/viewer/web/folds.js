// The folds of a fixed array and the stalls between them: which is running, and where each lies on the chart.

import { ticksOf } from "./coverage.js";
import { byId, el, fill } from "./dom.js";
import { bytes, commas, plural, rate } from "./format.js";

export const foldingsOf = (run) => run.foldings.map((f) => ({ ...f, folds: f.folds.map(ticksOf), stalls: f.stalls.map(ticksOf) }));

const holds = (tick) => (span) => span.first <= tick && tick <= span.last;
const lengthOf = (span) => Number(span.last - span.first + 1n);
const sum = (items, amount) => items.reduce((total, item) => total + Number(amount(item)), 0);

export const isStalled = (run, domain, tick) => run.foldings.some((f) => f.domain === domain && f.stalls.some(holds(tick)));

// nextFold returns the nearest tick in a direction at which a fold begins, if there is one.
export function nextFold({ foldings }, tick, direction) {
  const starts = foldings.flatMap((f) => f.folds.map((fold) => fold.first)).sort((a, b) => Number(a - b));
  return direction > 0 ? starts.find((start) => start > tick) : starts.findLast((start) => start < tick);
}

// showFolds says what each array is doing in the present tick.
export function showFolds({ run, frame: { tick }, view }) {
  byId("folds").hidden = !run.foldings.length || view !== "values";
  const doing = run.foldings.map((f) => [f, describe(f, tick)]).filter(([, parts]) => parts.length > 0);
  const unrecorded = run.foldings.some((f) => !f.whole);
  fill(byId("fold"), doing.length > 0 ? doing.map(([{ domain }, parts]) => [domain && el("span.muted", domain), ...parts])
    : el("span.muted", unrecorded ? "The trace has no record of this tick's fold" : "No fold is running"));
}

function describe({ folds, stalls, whole }, tick) {
  const stall = stalls.find(holds(tick));
  const running = folds.filter(holds(tick));
  const waiting = stall && folds.find((fold) => fold.first > stall.last);
  const parts = running.flatMap((fold) => [
    el("b", `Fold ${fold.number}`, whole && el("span.muted", ` of 0–${folds.at(-1).number}`)),
    fold.tile && el("span.mono", fold.tile),
    running.length === 1 && !stall && fold.read && el("span.muted", trafficOf(fold)),
  ]);
  if (stall) {
    parts.push(el("b.stalled", "Stalled"), el("span", `for ${plural(lengthOf(stall), "tick")}${waiting ? ` before fold ${waiting.number}` : ""}`));
    if (waiting?.read) parts.push(el("span.muted", `which ${trafficOf(waiting)}`));
  }
  return parts.filter(Boolean);
}

const trafficOf = ({ read, written }) => `reads ${bytes(Number(read))} and writes ${bytes(Number(written))}`;

// foldFacts returns the summary's lines on folds, stalls and DRAM.
export function foldFacts({ run: { foldings }, inventory }) {
  if (!foldings.length) return [];
  const [folds, stalls] = ["folds", "stalls"].map((part) => foldings.flatMap((f) => f[part]));
  const whole = foldings.every((f) => f.whole);
  const those = whole ? "" : " in those";
  const cycles = Number(inventory.cycles);
  const traffic = (part) => {
    const total = sum(folds, (fold) => fold[part]);
    return folds[0][part] && `${bytes(total)}${whole && cycles ? `, ${rate(total / cycles)} bytes a cycle` : those}`;
  };
  return [
    ["Folds", `${commas(folds.length)}${whole ? "" : " recorded"}`],
    ["Stalled", stalls.length > 0 && `${plural(sum(stalls, lengthOf), "cycle")}${foldings.length > 1 ? ", over all arrays" : ""}${those}`],
    ["DRAM read", traffic("read")],
    ["DRAM written", traffic("written")],
  ];
}

// paintFolds shades the stalls behind the chart's bars, and marks where each fold begins if there is room.
export function paintFolds({ pen, left, right, top, bottom, x, run, palette }) {
  const [folds, stalls] = ["folds", "stalls"].map((part) => run.foldings.flatMap((f) => f[part]));
  pen.beginPath();
  for (const stall of stalls) pen.rect(x(stall.first), top, x(stall.last + 1n) - x(stall.first), bottom - top);
  pen.fillStyle = palette.stall.css;
  pen.fill();
  const shown = folds.filter((fold) => fold.first >= run.first && fold.first <= run.last);
  if (!shown.length || (x(shown.at(-1).last + 1n) - x(shown[0].first)) / shown.length < 5) return;
  Object.assign(pen, { fillStyle: palette.muted.css, textAlign: "left", textBaseline: "top" });
  let free = left;
  for (const fold of shown) {
    const at = Math.round(x(fold.first));
    pen.globalAlpha = 0.45;
    pen.fillRect(at, top - 11, 1, bottom - top + 11);
    pen.globalAlpha = 1;
    const end = at + 3 + pen.measureText(String(fold.number)).width;
    if (at < free || end > right || run.foldings.length > 1) continue;
    pen.fillText(String(fold.number), at + 3, top - 12);
    free = end + 8;
  }
}
