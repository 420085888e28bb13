// The side panel: what is selected, with its journey and its PE.

import { gapsOf } from "./coverage.js";
import { byId, el, fill, link } from "./dom.js";
import { sameEvent } from "./event.js";
import { isStalled } from "./folds.js";
import { commas, inDomain, peText, percent, plural } from "./format.js";
import { MOST_ROWS, eventRow, table, textCell } from "./rows.js";
import { showStep } from "./step.js";
import { isPartial } from "./summary.js";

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

  showSelection() {
    const { journey } = this.state;
    showStep(this.state, this.selection);
    if (journey !== this.journey) this.showJourney(journey);
    this.showTick();
  }

  showJourney(journey) {
    const { state } = this;
    this.journey = journey;
    this.hops = (journey?.hops ?? []).map((hop) => {
      const name = hop.kind === "compute" ? hop.name : hop.kind === "inject" ? `in ${hop.element}` : `out ${hop.to}`;
      const place = inDomain(hop.domain, peText(hop.pe));
      return { hop, node: eventRow(this.selection, hop, el("td", hop.tick), textCell(place), textCell(name)) };
    });
    this.list = el("div.hops", table(["Tick", "PE", "Event", "Value"], this.hops.map((h) => h.node)));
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
    const rows = events.slice(0, MOST_ROWS).map((e) => eventRow(this.selection, e,
      textCell(e.kind === "compute" ? e.name : e.kind === "inject" ? `in ${e.name}` : `out ${e.to}`), textCell(e.element)));
    const jobs = frame.cellJobs.get(cell);
    const empty = !rows.length && !jobs;
    const busy = `busy ${percent(floor.describe(cell).busy)} ${isPartial(this.state) ? "in the events held" : "of the run"}`;
    fill(byId("pe"),
      el("h2", "PE ", el("span.mono", inDomain(place.domain, peText(place.pe))), el("span.muted", busy)),
      jobs && el("p", `${plural(jobs, "job")} present at tick ${frame.tick}`),
      rows.length > 0 && table([`At tick ${frame.tick}`, "Element", "Value"], rows),
      events.length > MOST_ROWS && el("p.muted", `and ${commas(events.length - MOST_ROWS)} more`),
      frame.doubt ? el("p.caution", `${empty ? `Not known at tick ${frame.tick}` : "It may have done more"}: ${frame.doubt}.`)
        : empty && el("p.muted", `${isStalled(this.state.run, place.domain, frame.tick) ? "Stalled" : "Idle"} at tick ${frame.tick}`));
  }
}
