// The view of jobs with ids: one request as a waterfall, and each resource's latencies and queue.

import { gapsOf } from "./coverage.js";
import { byId, el, fill } from "./dom.js";
import { commas, inDomain, plural } from "./format.js";
import { pickable, table } from "./rows.js";
import { Strip } from "./strip.js";
import { Waterfall } from "./waterfall.js";

const LISTED = 8; // the jobs that latency.go keeps of each bar

const nameOf = (resource) => inDomain(resource.domain, resource.name);
const rangeText = ({ least, most }) => (least === most ? plural(Number(least), "tick") : `${commas(BigInt(least))}–${commas(BigInt(most))} ticks`);

// slowestOf returns the slowest stays of some bars, which are in order of latency.
const slowestOf = (bars) => bars.toReversed().flatMap((bar) => bar.stays).slice(0, LISTED);

// slowestJob returns the id of the longest stay anywhere, if any job has one.
export function slowestJob(survey) {
  const stays = survey.histograms.map((h) => slowestOf(h.bars)[0] ?? h.open.stays?.[0]).filter(Boolean);
  return stays.reduce((a, b) => (BigInt(b.ticks) > BigInt(a.ticks) ? b : a), stays[0])?.job;
}

export class Jobs {
  rows = [];
  strips = [];
  picked = null; // {queue, place}: the resource whose slowest jobs are listed, and the bar if only one's are

  constructor(state, selection, seek) {
    Object.assign(this, { state, selection, seek, waterfall: new Waterfall(state, selection, seek) });
  }

  build() {
    const { survey, inventory } = this.state;
    const histograms = survey?.histograms ?? [];
    const places = histograms.flatMap((h) => [h.bars[0], h.bars.at(-1)]).filter(Boolean).map((bar) => bar.place);
    this.axis = { first: Math.min(...places), count: Math.max(...places) - Math.min(...places) + 1 };
    const resources = new Map(inventory.resources.map((resource) => [resource.queue, resource]));
    this.rows = histograms.filter((h) => resources.has(h.queue)).map((h) => ({ ...h, resource: resources.get(h.queue) }));
    this.strips = [];
    const headings = [el("th", "Resource"), el("th.number", "Jobs"), ["p50", "p99", "Max"].map((name) => el("th.number.minor", name)),
      el("th.plot", "Latency in ticks"), el("th.plot", "Jobs over time")];
    fill(byId("latencies"), this.rows.length > 0 && el("table", el("thead", el("tr", ...headings)), el("tbody", this.rows.map((row) => this.row(row)))));
    this.showSlowest();
  }

  row(row) {
    const { resource, bars, open, queue } = row;
    const strip = new Strip(this.state, resource, this.seek);
    this.strips.push(strip);
    const count = bars.reduce((sum, bar) => sum + bar.count, 0);
    const figures = ["p50", "p99", "max"].map((name) => el("td.number.minor", resource.latency ? commas(resource.latency[name]) : ""));
    const unfinished = open.count > 0 && el("button.link.caution", { onclick: () => this.pick(queue, "open") }, `${commas(open.count)} open`);
    return el("tr",
      el("td.clip", el("button.link", { title: `The slowest jobs at ${nameOf(resource)}`, onclick: () => this.pick(queue) }, el("b", nameOf(resource)))),
      el("td.number", el("div", commas(count)), unfinished), figures, el("td.plot", this.histogram(row)), el("td.plot", strip.node));
  }

  // histogram has the same axis for every resource. A bar's height is a root of its count, so that the tail shows.
  histogram({ bars, queue }) {
    if (!bars.length) return null;
    const { first, count } = this.axis;
    const most = Math.max(...bars.map((bar) => bar.count));
    const left = (place) => `${(100 * (place - first)) / count}%`;
    const nodes = bars.map((bar) => {
      const title = `${plural(bar.count, "job")} took ${rangeText(bar)}`;
      bar.node = el("button", { title, ariaLabel: title, onclick: () => this.pick(queue, bar.place), style: { left: left(bar.place), width: `${100 / count}%` } },
        el("i", { style: { height: `${100 * Math.sqrt(bar.count / most)}%` } }));
      return bar.node;
    });
    const marks = axisMarks(first, count).map(([place, text]) => el("span", { style: { left: left(place) } }, text));
    return el("div.histogram", nodes, marks);
  }

  // pick lists the slowest jobs of a resource or of one bar, and shows the first.
  pick(queue, place) {
    this.picked = { queue, place };
    const [stay] = this.listed().stays;
    if (stay) this.selection.selectJob(stay.job, BigInt(stay.arrival));
    this.showSlowest();
  }

  listed() {
    const slowest = this.rows.length > 0 && slowestJob(this.state.survey);
    const row = this.rows.find((r) => (this.picked ? r.queue === this.picked.queue : slowestOf(r.bars)[0]?.job === slowest));
    if (!row) return { stays: [] };
    const name = nameOf(row.resource);
    if (this.picked?.place === "open" && row.open.count) return { title: `Never completed at ${name}`, count: row.open.count, stays: row.open.stays, open: true };
    const bar = row.bars.find((b) => b.place === this.picked?.place);
    if (bar) return { title: `Slowest at ${name}`, note: `of those that took ${rangeText(bar)}`, bar, stays: bar.stays };
    return { title: `Slowest at ${name}`, stays: slowestOf(row.bars) };
  }

  showSlowest() {
    const { view, request, run } = this.state;
    const { title, note, stays, bar: picked, open } = this.listed();
    for (const bar of this.rows.flatMap((row) => row.bars)) bar.node.ariaPressed = bar === picked;
    const rows = stays.map(({ job, arrival, ticks }) => Object.assign(
      pickable(() => this.selection.selectJob(job, BigInt(arrival)), el("td", job), el("td.number", arrival), el("td.number", `${commas(BigInt(ticks))}${open ? "+" : ""}`)),
      { ariaCurrent: job === request?.job ? "true" : null }));
    const doubt = gapsOf(this.state)[0]?.cause ?? run.caveats[0];
    fill(byId("slowest"), view === "jobs" && rows.length > 0 && [
      el("h2", title, note && el("span.muted", note)),
      table(["Job", "Arrived", "Ticks"], rows),
      doubt && el("p.caution", `Jobs or their visits may be missing: ${doubt}.`),
    ]);
  }

  showRequest() {
    this.waterfall.build();
    this.showSlowest();
  }

  paint() {
    for (const strip of this.strips) strip.paint();
  }
}

// axisMarks labels some powers of two along a histogram's axis, where there are four places to a doubling from 4 on.
function axisMarks(first, count) {
  const marks = [];
  for (let power = 0, last = -Infinity; power < 64; power++) {
    const place = power < 2 ? 2 ** power : 4 * (power - 1);
    if (place < first || place >= first + count || place - last < count / 5) continue;
    marks.push([place, power < 10 ? String(2 ** power) : `${2 ** (power % 10)}${" KMGTPE"[Math.floor(power / 10)]}`]);
    last = place;
  }
  return marks;
}
