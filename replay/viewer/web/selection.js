// What is selected: a PE, an event with its operands and its journey, or a job with its request.
//
// The wish is what the user asked for, as {named, event, place} or {job}. It outlives an edition of the trace, and the state
// holds what the present edition makes of it.

import { byId, fill } from "./dom.js";
import { eventKey, sameEvent } from "./event.js";
import { inDomain, peText } from "./format.js";
import { Frame } from "./frame.js";
import { offers } from "./views.js";
import { spanOf } from "./waterfall.js";

const JOB_PATTERN = /^(?:job\s*)?(\d\w*)$/i;
const PE_PATTERN = /^(.*?)[\s.]*((?:\[\s*-?\d+\s*(?:,\s*-?\d+\s*)*\])+)$/;

export class Selection {
  wish = {};
  latest = null; // the event last chosen, which the state may not hold yet

  constructor(app) {
    Object.assign(this, { app, state: app.state });
  }

  // change replaces the selection with what load returns, unless that is nothing or a later change overtakes it.
  change(load) {
    this.loading?.abort();
    const { signal } = (this.loading = new AbortController());
    return this.app.connection.track(async () => {
      const found = await load(this.app.source, signal);
      if (!found || signal.aborted) return;
      const { wish, step, request = null } = found;
      const journey = found.journey?.hops ? found.journey : null;
      if (journey) journey.keys ??= new Set(journey.hops.map(eventKey));
      this.wish = wish;
      this.latest = step?.event;
      Object.assign(this.state, { request, journey, step: step ?? (journey ? null : found.journey), event: step?.event ?? null, place: step?.event ?? (wish.place || null) });
      this.app.showSelection();
    });
  }

  // forgetValues keeps the wish, but takes away what another run made of it.
  forgetValues() {
    Object.assign(this.state, { request: null, journey: null, step: null, event: null });
    this.app.showSelection();
  }

  // restore selects what a wish names. An event that is no longer in its tick is looked for by name.
  restore(wish = this.wish) {
    this.wish = wish;
    this.change(async (source, signal) => {
      if (wish.job) {
        const request = await source.request(wish.job, signal);
        return request.error ? { wish, step: request } : { wish, request };
      }
      let step = wish.event && await source.step(wish.event, signal);
      if (step?.error) {
        const { focus } = await source.journey({ name: wish.event.to || wish.event.name, domain: wish.event.domain }, signal);
        if (focus) step = await source.step(focus, signal);
      }
      const query = wish.named || (step?.event && { event: step.event });
      return { wish, step, journey: query && await journeyOf(source, query, signal) };
    });
  }

  // select goes to an event, explains it, and follows its element.
  select(event) {
    if (event.kind === "arrival" || event.kind === "completion") {
      this.app.transport.seek(BigInt(event.tick));
      return;
    }
    const known = this.state.journey?.keys.has(eventKey(event)) && this.state.journey;
    this.visit(event);
    this.change(async (source, signal) => {
      const [step, journey] = await Promise.all([source.step(event, signal), known || journeyOf(source, { event }, signal)]);
      return { wish: { named: known ? this.wish.named : null, event }, step, journey };
    });
  }

  visit(event) {
    this.latest = event;
    if (this.state.view !== "values") this.app.setView("values");
    this.app.transport.seek(BigInt(event.tick));
  }

  // selectJob shows a job's request, and goes to a tick or else to where the request begins.
  selectJob(job, tick) {
    this.change(async (source, signal) => {
      const request = await source.request(job, signal);
      if (request.error) return complain(request.error);
      if (signal.aborted) return;
      this.app.setView("jobs");
      this.app.transport.seek(tick ?? spanOf(request, this.state.run).first);
      return { wish: { job: request.job }, request };
    });
  }

  selectPE(place) {
    this.change(async () => ({ wish: { place } }));
  }

  clear() {
    byId("search").value = "";
    complain();
    this.selectPE(null);
  }

  // find takes an element, an output, a value, a PE or a job. A name that is not found leaves the selection as it is.
  find(text) {
    complain();
    if (!text) {
      this.clear();
      return;
    }
    if (this.findPE(text)) return;
    const job = text.match(JOB_PATTERN)?.[1];
    if (job && offers(this.state, "jobs")) {
      this.selectJob(job);
      return;
    }
    this.change(async (source, signal) => {
      const named = { name: text, domain: "" };
      const journey = await journeyOf(source, named, signal);
      if (!journey.hops) return complain(journey.error);
      const event = journey.focus ?? journey.hops.find((hop) => hop.tick === String(this.state.tick)) ?? journey.hops[0];
      this.visit(event);
      return { wish: { named, event }, journey, step: await source.step(event, signal) };
    });
  }

  // findPE reports whether the text has the form of a PE.
  findPE(text) {
    const [, domain, coords] = text.match(PE_PATTERN) ?? [];
    const panels = this.state.floor.panels.filter((panel) => !domain || panel.domain === domain);
    if (!coords || !panels.length) return false;
    const pe = coords.match(/-?\d+/g).map(Number);
    const panel = panels.find((p) => p.cellOf(pe) >= 0);
    const extent = (p) => inDomain(p.domain, `${peText(p.pes[0])} to ${peText(p.pes.at(-1))}`);
    if (panel) this.selectPE({ domain: panel.domain, pe });
    else complain(`There is no PE ${inDomain(domain, peText(pe))} here. The PEs are ${panels.slice(0, 4).map(extent).join(", ")}.`);
    return true;
  }

  // hop moves along the journey, and on to the next page of a long one.
  hop(direction) {
    const { journey } = this.state;
    if (!journey) return;
    const at = journey.hops.findIndex((hop) => sameEvent(hop, this.latest));
    const next = journey.hops[at < 0 ? 0 : at + direction];
    if (next) this.select(next);
    else this.turnPage(direction);
  }

  turnPage(direction) {
    const { journey } = this.state;
    if (!(direction > 0 ? journey.more : journey.before)) return;
    const from = direction > 0 ? journey.before + journey.hops.length : Math.max(journey.before - this.state.run.mostHops, 0);
    this.change(async (source, signal) => {
      const page = await journeyOf(source, { ...journey.query, from }, signal);
      const event = page.hops.at(direction > 0 ? 0 : -1);
      this.visit(event);
      return { wish: { event }, journey: page, step: await source.step(event, signal) };
    });
  }

  // seekDifference selects the next or the previous value that differs from the other run's.
  seekDifference(direction) {
    const { run, floor, tick: now } = this.state;
    if (!run.diff?.changed) return;
    this.change(async (source, signal) => {
      const differingIn = async (tick) => {
        const frame = new Frame(await source.frame(tick), tick, run, floor);
        const order = [...frame.differs.keys()];
        return (direction > 0 ? order : order.reverse()).map((i) => frame.describe(i));
      };
      const here = await differingIn(now);
      let next = here[here.findIndex((e) => sameEvent(e, this.latest)) + 1];
      const tick = next ? next.tick : await source.nextChange(now, direction);
      if (!tick) return complain(`No ${direction > 0 ? "later" : "earlier"} value differs.`);
      next ??= (await differingIn(BigInt(tick)))[0];
      if (signal.aborted) return;
      if (next) this.select(next);
      else this.app.transport.seek(BigInt(tick)); // it is among the events that are not drawn
    });
  }

  // walk selects a neighbouring PE.
  walk(down, across) {
    const { floor, place } = this.state;
    if (!floor.count) return;
    const cell = place ? floor.cellOf(place) : -1;
    const { panel, row, col } = floor.describe(Math.max(cell, 0));
    const next = cell < 0 ? 0 : panel.cellAt(row + down, col + across);
    if (next >= 0) this.selectPE(floor.describe(next));
  }
}

const journeyOf = async (source, query, signal) => ({ ...await source.journey(query, signal), query });

// complain shows a remark under the search box, or takes it away.
export function complain(text) {
  fill(byId("complaint"), text);
}
