// The side panel: the selected event and its operands, its journey, and its PE.

import { gapsOf } from "./coverage.js";
import { byId, el, fill, link, pickable } from "./dom.js";
import { sameEvent } from "./event.js";
import { isStalled } from "./folds.js";
import { commas, figure, inDomain, peText, percent, plural, some } from "./format.js";
import { isPartial } from "./summary.js";

const PAST = { inject: "Injected", compute: "Computed", eject: "Ejected" };
const NUMERIC = ["Value", "Want", "Got"];
const MOST_ROWS = 200;

const valueCell = (e) => el(`td.number.${e.finite && !e.other ? "" : "bad"}`, { title: e.value }, figure(e.value, 21, 8));
const plainCell = (value) => valueCell({ value: value || "none", finite: true });
const markBits = (bits, others) => [...bits].map((bit, i) => (others && bit !== others[i] ? el("mark", bit) : bit));
const headings = (...names) => el("thead", el("tr", names.map((name) => el(NUMERIC.includes(name) ? "th.number" : "th", name))));

export class Details {
  hops = [];
  journey = null; // the one that is listed

  constructor(state, selection) {
    Object.assign(this, { state, selection });
    // While the run plays, a row would be replaced between the press and the release.
    byId("pe").onpointerdown = () => {
      this.pressed = true;
    };
    const release = () => this.pressed && setTimeout(() => {
      this.pressed = false;
      this.showPE();
    });
    addEventListener("pointerup", release);
    addEventListener("pointercancel", release);
  }

  row(event, ...cells) {
    return pickable(() => this.selection.select(event), ...cells, valueCell(event));
  }

  // comparedRow says whether an operand agrees with the other run's.
  comparedRow(operand, name) {
    const { want, agreed } = operand;
    const verdict = !want ? el("td.muted", "not compared") : agreed ? el("td.good", "agrees") : el("td.bad", "differs");
    return this.row({ ...operand, other: !agreed && want }, name, verdict, plainCell(want));
  }

  showOutputs() {
    const { outputs, wrongOutputs } = this.state.run.diff ?? {};
    const rows = outputs?.map(({ name, want, got }) =>
      pickable(() => this.selection.find(name), el("td", { title: name }, name), plainCell(want), valueCell({ value: got || "none" })));
    fill(byId("outputs"), rows && [
      el("h2", "Wrong outputs", el("span.muted", commas(wrongOutputs))),
      el("div.hops.few", el("table.mono", headings("Output", "Want", "Got"), el("tbody", rows))),
      wrongOutputs > rows.length && el("p.muted", `These are the first ${commas(rows.length)}.`),
    ]);
  }

  showSelection() {
    const { step, journey } = this.state;
    this.showEvent(step);
    if (journey !== this.journey) this.showJourney(journey);
    this.showTick();
  }

  showEvent(step) {
    const e = step?.event;
    if (!e) {
      fill(byId("event"), step?.error && el("p.bad", { role: "alert" }, step.error));
      return;
    }
    const { diff } = this.state.run;
    const operands = step.operands.slice(0, MOST_ROWS).map((o) => {
      const name = el("td", { title: o.name }, o.name);
      return diff ? this.comparedRow(o, name) : this.row(o, name, el("td", { title: o.element }, o.element), el("td", o.tick));
    });
    const columns = diff ? ["Operand", "", "Want", "Got"] : ["Operand", "Element", "Tick", "Value"];
    const facts = [
      ["Got", step.other && [el("span.bad", e.value), el("span.muted", " in this run")]],
      ["Want", step.other && [el("b", step.other), el("span.muted", ` in ${diff.name}`)]],
      ["Type", step.type],
      [step.otherBits ? "Got bits" : "Bits", step.bits && markBits(step.bits, step.otherBits)],
      ["Want bits", step.otherBits],
      ["Signal", step.signal],
      ["Time", step.time],
    ].filter(([, content]) => content);
    fill(byId("event"),
      el(`h2.value.${e.finite && !step.other ? "" : "bad"}`, `${e.to || e.name} = ${e.value}`),
      el("p.muted", `${PAST[e.kind]} at tick ${e.tick} on PE ${inDomain(e.domain, peText(e.pe))}`),
      facts.length > 0 && el("dl.facts", facts.flatMap(([name, text]) => [el("dt", name), el("dd.mono", text)])),
      step.equation && el("pre.equation", step.equation.split(/(\s+)/).map((word) => (word.trim() ? el("span", word) : word))),
      operands.length > 0 && el("table.mono", { id: "operands" }, headings(...columns), el("tbody", operands)),
      step.absent.length > 0 && el("p.muted", `Not in the trace: ${some(step.absent, 8)}`),
      step.note && el("p.muted", step.note));
  }

  showJourney(journey) {
    const { state } = this;
    this.journey = journey;
    this.hops = (journey?.hops ?? []).map((hop) => {
      const name = hop.kind === "compute" ? hop.name : hop.kind === "inject" ? `in ${hop.element}` : `out ${hop.to}`;
      const place = inDomain(hop.domain, peText(hop.pe));
      return { hop, node: this.row(hop, el("td", hop.tick), el("td", { title: place }, place), el("td", { title: name }, name)) };
    });
    this.list = el("div.hops", el("table.mono", headings("Tick", "PE", "Event", "Value"), el("tbody", this.hops.map((h) => h.node))));
    const doubt = gapsOf(state)[0]?.cause ?? (state.run.blindSpot || state.run.caveats[0]);
    const turn = (count, direction, word) => count > 0 && el("p", link(`${commas(count)} ${word}`, () => this.selection.turnPage(direction)));
    fill(byId("journey"), journey && [
      el("h2", "Journey of ", el("span.mono", journey.element), el("span.muted", plural(journey.before + journey.hops.length + journey.more, "hop"))),
      turn(journey.before, -1, "earlier"),
      this.list,
      turn(journey.more, 1, "later"),
      doubt && el("p.caution", `Hops may be missing: ${doubt}.`),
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
    if (this.pressed) return;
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
    const empty = !rows.length && !jobs;
    const busy = `busy ${percent(floor.describe(cell).busy)} ${isPartial(this.state) ? "in the events held" : "of the run"}`;
    fill(byId("pe"),
      el("h2", "PE ", el("span.mono", inDomain(place.domain, peText(place.pe))), el("span.muted", busy)),
      jobs && el("p", `${plural(jobs, "job")} present at tick ${frame.tick}`),
      rows.length > 0 && el("table.mono", headings(`At tick ${frame.tick}`, "Element", "Value"), el("tbody", rows)),
      events.length > MOST_ROWS && el("p.muted", `and ${commas(events.length - MOST_ROWS)} more`),
      frame.doubt ? el("p.caution", `${empty ? `Not known at tick ${frame.tick}` : "It may have done more"}: ${frame.doubt}.`)
        : empty && el("p.muted", `${isStalled(this.state.run, place.domain, frame.tick) ? "Stalled" : "Idle"} at tick ${frame.tick}`));
  }
}
