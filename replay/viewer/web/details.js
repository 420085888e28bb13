// The side panel: the selected event and its operands, its journey, its PE, and the run.

import { byId, el, fill, link } from "./dom.js";
import { commas, figure, inDomain, mappingText, peText, percent, plural } from "./format.js";
import { sameEvent } from "./source.js";

const PAST = { inject: "Injected", compute: "Computed", eject: "Ejected" };
const MOST_ROWS = 200;

const valueCell = (e) => el(`td.number.${e.finite ? "" : "bad"}`, { title: e.value }, figure(e.value, 21, 8));
const headings = (...names) => el("thead", el("tr", names.map((name) => el(name === "Value" ? "th.number" : "th", name))));

export class Details {
  hops = [];

  // select is called with the event of a row that was chosen.
  constructor(state, select) {
    Object.assign(this, { state, select });
  }

  row(event, ...cells) {
    const choose = () => this.select(event);
    const onkeydown = (e) => e.key === "Enter" && choose();
    return el("tr.pick", { tabIndex: 0, onclick: choose, onkeydown }, ...cells, valueCell(event));
  }

  showEvent(step) {
    const e = step?.event;
    if (!e) {
      fill(byId("event"), step?.error && el("p.bad", { role: "alert" }, step.error));
      return;
    }
    const operands = step.operands.slice(0, MOST_ROWS).map((o) =>
      this.row(o, el("td", { title: o.name }, o.name), el("td", { title: o.element }, o.element), el("td", o.tick)));
    fill(byId("event"),
      el(`h2.value.${e.finite ? "" : "bad"}`, `${e.to || e.name} = ${e.value}`),
      el("p.muted", `${PAST[e.kind]} at tick ${e.tick} on PE ${inDomain(e.domain, peText(e.pe))}`),
      step.other && el("p", el("span.bad", step.other), ` in ${this.state.run.diff.name}`),
      step.equation && el("pre.equation", step.equation.split(/(\s+)/).map((word) => (word.trim() ? el("span", word) : word))),
      operands.length > 0 && el("table.mono", { id: "operands" }, headings("Operand", "Element", "Tick", "Value"), el("tbody", operands)),
      step.absent.length > 0 && el("p.muted", `Not in the trace: ${step.absent.slice(0, 8).join(", ")}${step.absent.length > 8 ? ", …" : ""}`),
      step.note && el("p.muted", step.note));
  }

  showJourney(journey) {
    this.hops = (journey?.hops ?? []).map((hop) => {
      const name = hop.kind === "compute" ? hop.name : hop.kind === "inject" ? `in ${hop.element}` : `out ${hop.to}`;
      const place = inDomain(hop.domain, peText(hop.pe));
      return { hop, node: this.row(hop, el("td", hop.tick), el("td", { title: place }, place), el("td", { title: name }, name)) };
    });
    this.list = el("div.hops", el("table.mono", headings("Tick", "PE", "Event", "Value"), el("tbody", this.hops.map((h) => h.node))));
    fill(byId("journey"), journey && [
      el("h2", "Journey of ", el("span.mono", journey.element), el("span.muted", plural(journey.hops.length + journey.more, "hop"))),
      this.list,
      journey.more > 0 && el("p.muted", `The last ${commas(journey.more)} are left out; systole follow lists them all.`),
    ]);
  }

  // showTick updates all that depends on the tick or on the selection.
  showTick() {
    const { tick, event, place, journey } = this.state;
    const now = String(tick);
    for (const { hop, node } of this.hops) {
      node.classList.toggle("now", hop.tick === now);
      node.ariaCurrent = sameEvent(hop, event) ? "true" : null;
    }
    const current = this.hops.find((h) => h.hop.tick === now)?.node;
    if (current) {
      const { list } = this;
      const above = current.offsetTop - list.scrollTop;
      if (above < 24 || above > list.clientHeight - 24) list.scrollTop = current.offsetTop - list.clientHeight / 2;
    }
    this.showPE();
    const selected = Boolean(event || place || journey || !byId("event").hidden);
    byId("clear").hidden = !selected;
    byId("summary").hidden = selected;
  }

  showPE() {
    const { place, floor, frame } = this.state;
    const cell = place && frame ? floor.cellOf(place) : -1;
    if (cell < 0) {
      fill(byId("pe"));
      return;
    }
    const events = frame.eventsOf(cell);
    const rows = events.slice(0, MOST_ROWS).map((e) => this.row(e,
      el("td", { title: e.name }, e.kind === "compute" ? e.name : e.kind === "inject" ? `in ${e.name}` : `out ${e.to}`),
      el("td", { title: e.element }, e.element)));
    const jobs = frame.cellJobs.get(cell);
    fill(byId("pe"),
      el("h2", "PE ", el("span.mono", inDomain(place.domain, peText(place.pe))), el("span.muted", `busy ${percent(floor.describe(cell).busy)} of the run`)),
      jobs && el("p", `${plural(jobs, "job")} present at tick ${frame.tick}`),
      rows.length > 0 && el("table.mono", headings(`At tick ${frame.tick}`, "Element", "Value"), el("tbody", rows)),
      events.length > MOST_ROWS && el("p.muted", `and ${commas(events.length - MOST_ROWS)} more`),
      !rows.length && !jobs && el("p.muted", `Idle at tick ${frame.tick}`));
  }

  showSummary(find) {
    const { run, floor, resources, cycles, survey } = this.state;
    const busy = floor.panels.reduce((sum, panel) => panel.busy.reduce((a, b) => a + b, sum), 0);
    const facts = [
      ["Cycles", cycles !== "0" && commas(BigInt(cycles))],
      ["PEs", floor.count > 0 && commas(floor.count)],
      ["Utilization", floor.count > 0 && percent(busy / floor.count)],
      ["Resources", !floor.count && resources.length > 0 && commas(resources.length)],
      ...Object.entries(run.events).filter(([, n]) => n > 0).map(([kind, n]) => [kind === "lost" ? "Lost events" : `${kind[0].toUpperCase()}${kind.slice(1)} events`, commas(n)]),
      ...(run.identity.mappings ?? []).map((m) => [m.domain ?? "Mapping", mappingText(m)]),
      ["Parameters", Object.entries(run.identity.params ?? {}).map(([name, x]) => `${name} = ${x}`).join(", ")],
      ...Object.entries(run.identity.tags ?? {}).filter(([name]) => name !== "overrides"), // the parameters say it
      ["Status", run.status],
    ];
    fill(byId("summary"),
      el("h2", "This run"),
      el("dl", facts.filter(([, text]) => text).flatMap(([name, text]) => [el("dt", name), el("dd", text)])),
      run.identity.program && el("details", el("summary", "Program"), el("pre", run.identity.program)),
      survey?.example && el("p.hint", `Click a value to see ${run.identity.program ? "its operands and " : ""}its journey, or try `, link(survey.example, () => find(survey.example)), "."));
  }
}
