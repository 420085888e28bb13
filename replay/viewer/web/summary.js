// What run this is: the title, and the side panel while nothing is selected.

import { byId, el, fill, link } from "./dom.js";
import { foldFacts } from "./folds.js";
import { commas, mappingText, percent, plural } from "./format.js";

export function showTitle({ identity, name, events }) {
  const mappings = identity.mappings ?? [];
  const count = Object.entries(events).reduce((sum, [kind, n]) => sum + (kind === "lost" ? 0 : n), 0);
  byId("title").title = identity.name ?? "";
  byId("title").textContent = identity.name?.replace(/^[\w.:\\/ -]*[\\/]/, "") || name || "systole"; // without its folder
  byId("subtitle").textContent = [identity.name && name, mappings.length === 1 && mappingText(mappings[0]), plural(count, "event")].filter(Boolean).join("  ·  ");
  document.title = `${name || identity.name || "trace"} – systole`;
}

// isPartial reports whether the run's figures were counted from events of which some may be missing.
export function isPartial({ run, survey, inventory }) {
  return !inventory.exact && Boolean(run.caveats.length || run.blindSpot || run.damage || survey?.damage);
}

function figuresOf(state) {
  const { floor, inventory: { cycles, pes, utilization, resources } } = state;
  const others = floor.count - pes;
  const drawn = others > 0 ? ` (${commas(others)} more only took in or gave out values)` : others < 0 ? ` (${commas(floor.count)} shown)` : "";
  const partial = isPartial(state) ? " in the events held" : "";
  return [
    ["Cycles", cycles !== "0" && commas(BigInt(cycles)) + partial],
    ["PEs", pes > 0 && commas(pes) + (partial || drawn)],
    ["Utilization", pes > 0 && percent(utilization) + partial],
    ["Resources", !floor.count && resources.length > 0 && commas(resources.length)],
  ];
}

export function showSummary(state, selection) {
  const { run, survey } = state;
  const { mappings = [], tags = {}, program, source } = run.identity;
  const facts = [
    ...figuresOf(state),
    ...foldFacts(state),
    ...Object.entries(run.events).filter(([, n]) => n > 0).map(([kind, n]) => [`${kind[0].toUpperCase()}${kind.slice(1)} events`, commas(n)]),
    ...mappings.map((m) => [m.domain ?? "Mapping", mappingText(m)]),
    ["Parameters", Object.entries(run.params).map(([name, x]) => `${name}\u00a0=\u00a0${x}`).join(", ")],
    ...Object.entries(tags).filter(([name]) => name !== "overrides"), // the parameters say it
    ["Imported from", source?.file],
    ["Status", run.growing ? "running" : run.status],
  ];
  const open = byId("summary").querySelector("details")?.open ?? false;
  fill(byId("summary"),
    el("h2", "This run"),
    el("dl", facts.filter(([, text]) => text).flatMap(([name, text]) => [el("dt", name), el("dd", text)])),
    program && el("details", { open }, el("summary", "Program"), el("pre", program)),
    survey?.example && el("p.hint", `Click a value to see ${program ? "its operands and " : ""}its journey, or try `, link(survey.example, () => selection.find(survey.example)), "."));
}
