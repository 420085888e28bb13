// The state of the page: which edition of the trace is on show, at which tick and in which view.

import { readAddress, writeAddress } from "./address.js";
import { Chart } from "./chart.js";
import { Connection, latestOnly } from "./connection.js";
import { doubtIn, doubtOfJobs, ticksOf } from "./coverage.js";
import { Details } from "./details.js";
import { Floor } from "./floor.js";
import { foldingsOf, nextFold, showFolds } from "./folds.js";
import { clamp } from "./format.js";
import { Frame } from "./frame.js";
import { Jobs, slowestJob } from "./jobs.js";
import { showChartKey, showLegend } from "./legend.js";
import { showFlag, showNotices } from "./notices.js";
import { Operations } from "./operations.js";
import { readPalette, toggleTheme } from "./palette.js";
import { Resources } from "./resources.js";
import { Selection } from "./selection.js";
import { Outdated, openSource } from "./source.js";
import { Stage } from "./stage.js";
import { showWrongOutputs } from "./step.js";
import { showNow } from "./strip.js";
import { showSummary, showTitle } from "./summary.js";
import { Transport } from "./transport.js";
import { offers, resolve, showView } from "./views.js";

// NEWEST is the aim of a page that keeps up with a growing trace.
const NEWEST = -1n;

export class App {
  chosen = {}; // the view and the shade, once the user has set them
  aim = 0n; // the tick that the user asked for, which a trace that is being written again may not have reached
  state = { palette: readPalette(), frame: null, limit: 1, place: null, event: null, step: null, journey: null, request: null };
  connection = new Connection(() => this.showNotices());
  selection = new Selection(this);

  constructor(source) {
    const { state, selection } = this;
    const seek = (tick) => this.transport.seek(tick);
    this.stage = new Stage(state, (place, event) => (event ? selection.select(event) : selection.selectPE(place)));
    this.transport = new Transport(state, (tick) => this.goTo(tick));
    this.chart = new Chart(state, seek);
    this.operations = new Operations(seek);
    this.resources = new Resources(state, seek);
    this.jobs = new Jobs(state, selection, seek);
    this.details = new Details(state, selection);
    this.loadFrame = latestOnly(() => this.connection.track(() => this.fetchFrame()));
    this.setSource(source);
    this.restore();
    this.showAll();
    this.surveyed = this.fetchSurvey();
    if (source.isCurrent) this.connection.watch(() => this.isCurrent(), () => this.reload());
  }

  setSource(source) {
    const { run } = source;
    this.source = source;
    this.state.run = { ...run, ...ticksOf(run.ticks), losses: run.losses.map(ticksOf), gaps: run.gaps?.map(ticksOf) ?? [], foldings: foldingsOf(run) };
    Object.assign(this.state, { survey: null, frame: null });
    this.setInventory(run.inventory);
    showTitle(this.state.run);
    this.transport.setRun();
    this.operations.setRun(run);
    showWrongOutputs(run, this.selection);
  }

  // isCurrent lets the survey of a growing trace finish, or it might never.
  async isCurrent() {
    if (this.state.run.growing) await this.surveyed;
    return this.source.isCurrent();
  }

  // reload moves on to the latest edition, and keeps the page's place. It changes nothing until it has what it will show.
  async reload() {
    const source = await openSource();
    const { run } = source;
    if (run.page !== this.state.run.page) {
      location.reload();
      return;
    }
    const survey = run.growing && await source.survey();
    const tick = this.tickIn({ ...run, ...ticksOf(run.ticks) });
    const frame = await source.frame(tick);
    if (run.identity.id !== this.state.run.identity.id) this.selection.forgetValues();
    this.setSource(source);
    if (survey) this.setSurvey(survey);
    else this.surveyed = this.fetchSurvey();
    this.applyChoices();
    this.setFrame(frame, tick);
    this.seekAim();
    this.selection.restore();
    this.showAll();
  }

  // restore goes where the address says, or else to the first difference.
  restore() {
    const { tick, view, shade, wish } = readAddress();
    const { run } = this.state;
    this.chosen = { view, shade };
    this.applyChoices();
    if (tick === null && !wish.named && run.diff?.first) {
      this.selection.select(run.diff.first);
      return;
    }
    this.aim = tick ?? run.first;
    this.selection.restore(wish);
    this.seekAim();
  }

  setInventory(inventory) {
    Object.assign(this.state, { inventory, floor: new Floor(inventory.arrays) });
  }

  fetchSurvey() {
    const { source } = this;
    return this.connection.track(async () => {
      const survey = await source.survey();
      if (source !== this.source) return;
      this.setSurvey(survey);
      this.applyChoices();
      this.showAll();
      const job = this.state.view === "jobs" && !Object.values(this.selection.wish).some(Boolean) && slowestJob(survey);
      if (job) this.selection.selectJob(job, this.state.tick > this.state.run.first ? this.state.tick : undefined);
    });
  }

  setSurvey(survey) {
    this.state.survey = { ...survey, ranges: new Map(Object.entries(survey.ranges)), gaps: survey.gaps?.map(ticksOf) ?? [] };
    if (survey.inventory) this.setInventory(survey.inventory);
  }

  // fetchFrame loads the present tick. If it cannot, the tick goes back to that of the array.
  async fetchFrame() {
    const { source, state: { tick } } = this;
    try {
      const buffer = await source.frame(tick);
      if (source === this.source) this.setFrame(buffer, tick);
    } catch (error) {
      if (source !== this.source) return;
      const shown = this.state.frame?.tick ?? tick;
      if (!(error instanceof Outdated)) this.aim = shown;
      this.transport.setPlaying(false);
      this.showTick(shown);
      throw error;
    }
  }

  setFrame(buffer, tick) {
    const { state } = this;
    const before = [state.limit, state.frame?.doubt];
    const frame = (state.frame = new Frame(buffer, tick, state.run, state.floor, state.shade));
    frame.doubt = state.run.queues.some((queue) => queue.isPE) ? doubtOfJobs(state, tick) : doubtIn(state, tick);
    if (frame.omitted) frame.doubt ||= "this tick has too many events to draw";
    const range = state.survey?.ranges.get(state.shade);
    const busiest = state.shade === undefined ? state.inventory.peakJobs : frame.largest;
    state.limit = (range ? Math.max(-range.min, range.max) : busiest) || 1;
    if (state.limit !== before[0] || frame.doubt !== before[1]) showLegend(state);
    showFlag(state);
    showFolds(state);
    this.stage.redraw();
    this.resources.show();
    this.details.showTick();
    document.body.dataset.tick = tick;
  }

  goTo(tick) {
    const { run } = this.state;
    this.aim = run.growing && tick >= run.last ? NEWEST : clamp(tick, run.first, run.last);
    this.seekAim();
  }

  // tickIn returns the tick nearest to the aim. The last tick of a growing trace is seldom whole.
  tickIn({ first, last, growing }) {
    return clamp(this.aim !== NEWEST ? this.aim : growing ? last - 1n : last, first, last);
  }

  seekAim() {
    const { run } = this.state;
    const tick = this.tickIn(run);
    if (this.aim === NEWEST && !run.growing) this.aim = tick;
    this.showTick(tick);
    this.loadFrame();
  }

  // seekEvent goes to the next or the previous tick with an event, on the selected PE if there is one.
  seekEvent(direction) {
    this.connection.track(async () => {
      const tick = await this.source.nextTick(this.state.tick, direction, this.state.place);
      if (tick) this.transport.seek(BigInt(tick));
    });
  }

  seekFold(direction) {
    this.transport.seek(nextFold(this.state.run, this.state.tick, direction) ?? this.state.tick);
  }

  showTick(tick) {
    this.state.tick = tick;
    this.transport.show();
    this.operations.show(tick);
    this.jobs.waterfall.show();
    showNow(document.querySelector("main"), this.state.run, tick);
    this.chart.redraw();
    this.saveAddress();
  }

  saveAddress() {
    const { run, tick } = this.state;
    writeAddress({ ...this.chosen, tick: run.growing && this.aim > tick ? this.aim : tick, wish: this.selection.wish });
  }

  setView(view) {
    if (!offers(this.state, view)) return;
    this.chosen.view = view;
    this.applyChoices();
    this.saveAddress();
  }

  setShade(shade) {
    this.chosen.shade = shade;
    this.applyChoices();
    this.saveAddress();
  }

  applyChoices() {
    const { state } = this;
    const { frame } = state;
    showView(Object.assign(state, resolve(state, this.chosen)));
    this.resources.build();
    this.jobs.build();
    this.chart.redraw();
    if (frame) this.setFrame(frame.buffer, frame.tick);
    showLegend(state);
  }

  switchTheme() {
    toggleTheme();
    this.repaint();
  }

  repaint() {
    this.state.palette = readPalette();
    this.resources.paint();
    this.jobs.paint();
    this.showAll();
  }

  showNotices() {
    showNotices(this.state, this.connection, this.selection);
  }

  showAll() {
    const { state } = this;
    this.showNotices();
    showLegend(state);
    showChartKey(state);
    showSummary(state, this.selection);
    this.details.showTick();
    this.stage.redraw();
    this.chart.redraw();
  }

  showSelection() {
    this.details.showSelection();
    this.jobs.showRequest();
    this.stage.reveal(this.state.place);
    showLegend(this.state);
    this.stage.redraw();
    this.chart.redraw();
    this.saveAddress();
  }
}
