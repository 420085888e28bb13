// The keys to the array and to the chart. They list only what the trace can show.

import { gapsOf } from "./coverage.js";
import { byId, el, fill } from "./dom.js";
import { percent, shorten } from "./format.js";

const entry = (kind, text) => el("span", el(`i.swatch.${kind}`), text);

function oddEntry(survey) {
  const kinds = [survey?.nonFinite.count > 0 && "not finite", survey?.unknown.count > 0 && "x or z"].filter(Boolean);
  return kinds.length > 0 && entry("alarm", kinds.join(", "));
}

function ramp(title, low, high, colours) {
  const background = `linear-gradient(to right, ${colours.map((colour) => colour.css)})`;
  return el("span", el("b.clip", { style: { maxWidth: "160px" } }, title), low, el("i.swatch.ramp", { style: { background } }), high);
}

export function showLegend({ view, palette, floor, run, survey, shade, limit, journey, frame }) {
  const followed = journey && entry("journey", "journey");
  if (view === "heat") {
    fill(byId("legend"), ramp("Busy", "0%", percent(floor.busiest), [0, 0.5, 1].map(palette.heat)), followed);
    return;
  }
  const signed = shade !== undefined && (survey?.ranges.get(shade)?.min ?? -1) < 0;
  const end = shorten(String(limit), 4);
  const steps = Array.from({ length: 41 }, (_, i) => (signed ? i / 20 - 1 : i / 40));
  fill(byId("legend"), view === "values" && [
    ramp(shade ?? "Jobs", signed ? `-${end}` : "0", end, steps.map(palette.value)),
    frame?.doubt ? entry("doubt", "not known") : entry("idle", "idle"),
    run.events.inject > 0 && entry("inject", "injected"),
    run.events.eject > 0 && entry("eject", "ejected"),
    oddEntry(survey),
    run.diff?.changed > 0 && entry("differs", "differs"),
    followed,
  ]);
}

export function showChartKey(state) {
  const { survey, palette, run } = state;
  const unit = run.blindSpot && survey?.unit === "active PEs" ? "PEs with events in the trace" : survey?.unit;
  const activity = survey?.activity ?? [];
  const swatch = (i) => el("i.swatch", { style: { background: palette.series[i % palette.series.length].css, opacity: 0.7 } });
  fill(byId("chart-key"),
    !survey ? el("span", "Reading the trace…") : activity.length > 1 && el("span", unit),
    activity.map((a, i) => el("span", swatch(i), el("span.clip", { style: { maxWidth: "220px" } }, activity.length > 1 ? a.domain : unit))),
    oddEntry(survey),
    run.foldings.length > 0 && entry("fold", "fold begins"),
    run.foldings.some((f) => f.stalls.length > 0) && entry("stall", "stall"),
    survey?.changed && entry("changed", "differs"),
    gapsOf(state).length > 0 && entry("doubt", "not known"));
}
