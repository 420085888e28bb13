// The state of the page, and every way in which it changes.

import { readAddress, writeAddress } from "./address.js";
import { Chart } from "./chart.js";
import { Details } from "./details.js";
import { byId, el, fill } from "./dom.js";
import { Floor } from "./floor.js";
import { clamp, mappingText, plural } from "./format.js";
import { Frame } from "./frame.js";
import { showChartKey, showLegend } from "./legend.js";
import { showFlag, showNotices } from "./notices.js";
import { Operations } from "./operations.js";
import { readPalette, toggleTheme } from "./palette.js";
import { Resources } from "./resources.js";
import { latestOnly, sameEvent } from "./source.js";
import { Stage } from "./stage.js";
import { Transport } from "./transport.js";

const PE_PATTERN = /^(.*?)[\s.]*((?:\[\s*-?\d+\s*(?:,\s*-?\d+\s*)*\])+)$/;

export class App {
  pending = 0;
  chosen = {}; // the view and the shade, once the user has set them

  constructor(source, run) {
    const ticksOf = (range) => ({ first: BigInt(range.first), last: BigInt(range.last) });
    Object.assign(run, ticksOf(run.ticks), { losses: run.losses.map(ticksOf) });
    this.source = source;
    this.state = { run, tick: run.first, palette: readPalette(), survey: null, frame: null, limit: 1, place: null, event: null, journey: null };
    this.stage = new Stage(this.state, (place, event) => (event ? this.select(event) : this.selectPE(place)));
    this.transport = new Transport(this.state, (tick) => this.goTo(tick));
    this.chart = new Chart(this.state, (tick) => this.transport.seek(tick));
    this.operations = new Operations(run, (tick) => this.transport.seek(tick));
    this.resources = new Resources(this.state);
    this.details = new Details(this.state, (event) => this.select(event));
    this.loadFrame = latestOnly((tick) => this.track(async () => this.setFrame(await source.frame(tick), tick)));
  }

  start() {
    const { run } = this.state;
    const mappings = run.identity.mappings ?? [];
    const events = Object.entries(run.events).reduce((sum, [kind, n]) => sum + (kind === "lost" ? 0 : n), 0);
    byId("title").title = run.identity.name ?? "";
    byId("title").textContent = run.identity.name?.replace(/^[\w.:\\/ -]*[\\/]/, "") || run.name || "systole"; // without its folder
    byId("subtitle").textContent = [run.identity.name && run.name, mappings.length === 1 && mappingText(mappings[0]), plural(events, "event")].filter(Boolean).join("  ·  ");
    document.title = `${run.name || run.identity.name || "trace"} – systole`;
    fill(byId("shade"), run.shades.map((re) => el("option", { value: re }, re)));
    this.setInventory(run.inventory);
    this.restore();
    this.showAll();
    this.track(async () => this.setSurvey(await this.source.survey()));
  }

  // track runs a task that asks the source, marks the page busy meanwhile, and reports a failure.
  async track(task) {
    document.body.ariaBusy = ++this.pending > 0;
    const before = this.state.failure;
    try {
      await task();
      this.state.failure = null;
    } catch (error) {
      if (error.name !== "AbortError") this.state.failure = `${error.message}. Is systole view still running?`;
      if (error.name !== "AbortError" && !/fetch|load/i.test(error.message)) reportError(error);
    }
    if (this.state.failure !== before) showNotices(this.state, (event) => this.select(event));
    document.body.ariaBusy = --this.pending > 0;
  }

  // restore goes where the address says, or else to the first difference.
  restore() {
    const { tick, view, shade, element, domain, event, pe, peDomain } = readAddress();
    const { run } = this.state;
    this.chosen = { view, shade };
    this.applyChoices();
    if (tick === null && !element && run.diff?.first) {
      this.select(run.diff.first);
      return;
    }
    this.goTo(tick ?? run.first);
    const place = pe ? { domain: peDomain, pe: pe.split(",").map(Number) } : null;
    this.changeSelection(async (signal) => ({
      place, step: event && await this.source.step(event, signal), journey: element && await this.source.journey(element, domain, signal),
    }));
  }

  setInventory({ arrays, resources, cycles, peakJobs }) {
    Object.assign(this.state, { floor: new Floor(arrays), resources, cycles, peakJobs });
  }

  setSurvey(survey) {
    this.state.survey = { ...survey, ranges: new Map(Object.entries(survey.ranges)) };
    if (survey.inventory) this.setInventory(survey.inventory);
    this.applyChoices();
    this.showAll();
  }

  setFrame(buffer, tick) {
    const { state } = this;
    const frame = (state.frame = new Frame(buffer, tick, state.run, state.floor, state.shade));
    const range = state.survey?.ranges.get(state.shade);
    const busiest = state.shade === undefined ? state.peakJobs : frame.largest;
    const limit = (range ? Math.max(-range.min, range.max) : busiest) || 1;
    if (limit !== state.limit) showLegend(Object.assign(state, { limit }));
    showFlag(state);
    this.stage.redraw();
    this.resources.show();
    this.details.showTick();
    document.body.dataset.tick = tick;
  }

  goTo(tick) {
    const { state } = this;
    state.tick = clamp(tick, state.run.first, state.run.last);
    this.loadFrame(state.tick);
    this.transport.show();
    this.operations.show(state.tick);
    this.chart.redraw();
    this.saveAddress();
  }

  saveAddress() {
    writeAddress({ ...this.state, view: this.chosen.view, shade: this.chosen.shade });
  }

  setView(view) {
    if (!this.offers(view)) return;
    this.chosen.view = view;
    this.applyChoices();
    this.saveAddress();
  }

  setShade(shade) {
    this.chosen.shade = shade;
    this.applyChoices();
    this.saveAddress();
  }

  offers(view) {
    const { floor, resources } = this.state;
    return view === "resources" ? resources.length > 0 : (view === "values" || view === "heat") && floor.count > 0;
  }

  // applyChoices shows the view and the shade that were chosen, or else the best that the trace offers.
  applyChoices() {
    const { state, chosen } = this;
    const { run, frame } = state;
    state.view = [chosen.view, "values", "resources"].find((view) => this.offers(view));
    state.shade = run.shades.includes(chosen.shade) ? chosen.shade : run.shades[0];
    for (const button of byId("views").children) {
      Object.assign(button, { hidden: !this.offers(button.dataset.view), ariaPressed: button.dataset.view === state.view });
    }
    byId("shade").value = state.shade;
    byId("shading").hidden = state.view !== "values" || run.shades.length < 2;
    byId("stage").hidden = byId("zoom").hidden = !state.view || state.view === "resources";
    byId("resources").hidden = state.view !== "resources";
    byId("views").hidden = !state.view;
    fill(byId("empty"), !state.view && (state.survey ? "This trace holds no events." : "Reading the trace…"));
    this.resources.build();
    if (frame) this.setFrame(frame.buffer, frame.tick);
    showLegend(state);
  }

  switchTheme() {
    toggleTheme();
    this.repaint();
  }

  repaint() {
    this.state.palette = readPalette();
    this.resources.paintStrips();
    this.showAll();
  }

  showAll() {
    const { state } = this;
    byId("search").parentNode.hidden = !state.floor.count && state.resources.length > 0;
    byId("search").placeholder = `Find ${state.survey?.example || "an element"} or a PE`;
    showNotices(state, (event) => this.select(event));
    showLegend(state);
    showChartKey(state);
    this.details.showSummary((text) => this.find(text));
    this.details.showTick();
    this.stage.redraw();
    this.chart.redraw();
  }

  // changeSelection replaces the selection with what load returns, unless a later change overtakes it.
  changeSelection(load) {
    this.selecting?.abort();
    const { signal } = (this.selecting = new AbortController());
    return this.track(async () => {
      const { place, step, journey } = await load(signal);
      if (signal.aborted) return;
      const { state } = this;
      const followed = journey?.hops ? journey : null;
      if (followed !== state.journey) this.details.showJourney(followed);
      if (followed) followed.elements ??= new Set(followed.hops.map((hop) => `${hop.domain} ${hop.element}`));
      Object.assign(state, { journey: followed, event: step?.event ?? null, place: step?.event ?? place ?? null });
      this.details.showEvent(step ?? journey);
      this.details.showTick();
      if (state.place) this.stage.reveal(state.place);
      showLegend(state);
      this.stage.redraw();
      this.chart.redraw();
      this.saveAddress();
    });
  }

  // select goes to an event, explains it, and follows its element.
  select(event) {
    const known = this.state.journey?.hops.some((hop) => sameEvent(hop, event)) && this.state.journey;
    if (this.state.view !== "values") this.setView("values");
    this.transport.seek(BigInt(event.tick));
    this.changeSelection(async (signal) => {
      const [step, journey] = await Promise.all([this.source.step(event, signal), known || this.source.journey(event.element, event.domain, signal)]);
      return { step, journey };
    });
  }

  selectPE(place) {
    this.changeSelection(async () => ({ place }));
  }

  clear() {
    byId("search").value = "";
    this.selectPE(null);
  }

  // find takes an element, an output, a value or a PE.
  find(text) {
    const place = this.peNamed(text);
    if (place || !text) {
      this.selectPE(place);
      return;
    }
    this.changeSelection(async (signal) => {
      const journey = await this.source.journey(text, "", signal);
      if (!journey.hops || signal.aborted) return { journey };
      const now = journey.hops.find((hop) => hop.tick === String(this.state.tick));
      const event = journey.focus ?? now ?? journey.hops[0];
      if (this.state.view === "resources") this.setView("values");
      this.transport.seek(BigInt(event.tick));
      return { journey, step: await this.source.step(event, signal) };
    });
  }

  peNamed(text) {
    const [, domain, coords] = text.match(PE_PATTERN) ?? [];
    const pe = coords?.match(/-?\d+/g).map(Number);
    const panel = pe && this.state.floor.panels.find((p) => (!domain || p.domain === domain) && p.cellOf(pe) >= 0);
    return panel ? { domain: panel.domain, pe } : null;
  }

  hop(direction) {
    const { journey, event } = this.state;
    const next = journey?.hops[journey.hops.findIndex((hop) => sameEvent(hop, event)) + direction];
    if (next) this.select(next);
  }

  walk(down, across) {
    const { floor, place } = this.state;
    if (!floor.count) return;
    const cell = place ? floor.cellOf(place) : -1;
    const { panel, row, col } = floor.describe(Math.max(cell, 0));
    const next = cell < 0 ? 0 : panel.cellAt(row + down, col + across);
    if (next >= 0) this.selectPE(floor.describe(next));
  }
}
