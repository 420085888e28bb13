// What the user must know before trusting the picture: differences, non-finite values, losses and damage.

import { damageOf, gapIn } from "./coverage.js";
import { byId, el, fill, link } from "./dom.js";
import { commas, plural, some } from "./format.js";

export const notice = (tone, title, ...content) => el(`div.notice.${tone}`, el("strong", title), " ", ...content);

export function showNotices(state, { outage, fault }, selection) {
  const { run, survey } = state;
  const oddities = (title, found) => found?.count > 0 && notice("alarm", title,
    `${plural(found.count, "value")}; the first is ${found.first.name} = ${found.first.value} at tick ${found.first.tick}`,
    link("Show", () => selection.select(found.first)));
  fill(byId("notices"),
    outage && notice("alarm", outage.title, outage.text),
    fault && notice("alarm", "Failed", fault),
    run.growing ? notice("calm", "Still running", "The page follows the trace as it grows. Press End to keep up with it.") : damageNotice(state),
    run.diff && diffNotices(run.diff, selection),
    oddities("Not finite", survey?.nonFinite),
    oddities("Unknown (x or z)", survey?.unknown),
    run.caveats.map((caveat) => notice("", "Incomplete", caveat)));
}

function diffNotices({ equal, text, first, changed, caveats, name }, selection) {
  const seek = (label, direction, key) => Object.assign(link(label, () => selection.seekDifference(direction)), { title: `${label} difference (${key})` });
  return [
    notice(equal ? "calm" : "alarm", equal ? "No difference" : first ? "First difference" : "Not the same", text,
      first && link("Show", () => selection.select(first)),
      changed > 1 && [seek("Previous", -1, ","), seek("Next", 1, ".")]),
    caveats && notice("", "Compared in part", `${caveats.join("; ")} (want is ${name})`),
  ];
}

function damageNotice(state) {
  const damage = state.survey?.damage || state.run.damage;
  if (!damage) return null;
  const ticks = [...new Set(damageOf(state).map((gap) => gap.ticks))];
  const known = ticks.length ? `Events may be missing from ${some(ticks, 6)}.` : state.survey ? "No event of this run is missing." : "Events may be missing.";
  return notice("alarm", damage.includes("is damaged") ? "Damaged" : "Cut short", known, " ", el("span.muted", damage));
}

// showFlag warns of what is missing from the tick on show.
export function showFlag(state) {
  const { tick, omitted } = state.frame;
  const gap = gapIn(state, tick, tick);
  fill(byId("flag"), gap ? "Events may be missing here" : omitted > 0 && `${commas(omitted)} events not drawn`);
  byId("flag").title = gap?.cause ?? "";
}
