// Which views a trace offers, and the controls that go with each.

import { byId, el, fill } from "./dom.js";

export function offers({ floor, inventory, survey }, view) {
  if (view === "jobs") return survey?.histograms.length > 0;
  if (view === "resources") return inventory.resources.length > 0;
  return (view === "values" || view === "heat") && floor.count > 0;
}

// resolve returns the view and the shade that were chosen, or else the best that the trace offers.
export function resolve(state, { view, shade }) {
  const { shades } = state.run;
  return { view: [view, "values", "jobs", "resources"].find((v) => offers(state, v)), shade: shades.includes(shade) ? shade : shades[0] };
}

export function showView(state) {
  const { view, shade, survey, floor, run: { shades } } = state;
  for (const button of byId("views").children) {
    Object.assign(button, { hidden: !offers(state, button.dataset.view), ariaPressed: button.dataset.view === view });
  }
  // A menu that is open stays so while the trace grows.
  if (String(shades) !== String([...byId("shade").options].map((option) => option.value))) {
    fill(byId("shade"), shades.map((re) => el("option", { value: re }, re)));
  }
  byId("shade").value = shade;
  byId("shading").hidden = view !== "values" || shades.length < 2;
  byId("stage").hidden = byId("zoom").hidden = view !== "values" && view !== "heat";
  byId("jobs").hidden = view !== "jobs";
  byId("resources").hidden = view !== "resources";
  byId("views").hidden = !view;
  fill(byId("empty"), !view && (survey ? "This trace holds no events." : "Reading the trace…"));

  const hasJobs = offers(state, "jobs");
  byId("search").parentNode.hidden = !floor.count && offers(state, "resources") && !hasJobs;
  byId("search").placeholder = hasJobs && !survey.example ? "Find a job by its id" : `Find ${survey?.example || "an element"} or a PE`;
}
