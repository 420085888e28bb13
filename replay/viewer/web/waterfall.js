// One request's tree: a row for each visit of a job or of its descendants, on an axis of ticks since the first arrival.

import { roundTicks } from "./axis.js";
import { byId, el, fill, link } from "./dom.js";
import { commas, plural } from "./format.js";

const HUES = 5; // as in the style sheet

// spanOf returns the ticks of a request. A visit with no completion lasts as long as the run.
export function spanOf({ visits }, run) {
  const ends = visits.filter((v) => v.resource).flatMap((v) => [BigInt(v.arrival || run.first), BigInt(v.completion || run.last)]);
  return { first: ends.reduce((a, b) => (b < a ? b : a), run.last), last: ends.reduce((a, b) => (b > a ? b : a), run.first) };
}

export class Waterfall {
  node = byId("waterfall");

  constructor(state, selection, seek) {
    Object.assign(this, { state, selection, seek });
  }

  build() {
    const { request, run } = this.state;
    if (!request) {
      fill(this.node, el("p.muted", "Click a bar of a histogram, or search for a job's id, to see its request."));
      return;
    }
    const { job, visits, more } = request;
    const { first, last } = (this.span = spanOf(request, run));
    const parent = visits.find((v) => v.job === job && v.parent)?.parent;
    const whole = visits.every((v) => !v.resource || (v.arrival && v.completion));
    const resources = run.queues.map((queue) => queue.label);
    const marks = roundTicks({ first: 0n, last: last - first }, 6).map((ticks) => el("span", { style: { left: this.along(first + ticks) } }, commas(ticks)));
    const extent = `${whole ? "" : "at least "}${plural(Number(last - first), "tick")} from tick ${first}`;
    fill(this.node,
      el("h2", `Job ${job}`, el("span.muted", `${extent}, ${plural(visits.filter((v) => v.resource).length + more, "visit")}`),
        parent && link(`part of job ${parent}`, () => this.selection.selectJob(parent))),
      el("div.visit.scale", el("span", "Resource"), el("span.lane", marks), el("span.number", "Ticks")),
      el("div.visits", visits.map((visit, i) => this.row(visit, visits[i - 1], resources.indexOf(visit.resource) % HUES))),
      more > 0 && el("p.muted", `and ${commas(more)} more; systole follow --job lists them all`));
    this.show();
  }

  along(tick) {
    const { first, last } = this.span;
    return `${(100 * Number(tick - first)) / Math.max(Number(last - first), 1)}%`;
  }

  row({ job, depth, resource, arrival, completion }, above, hue) {
    const { run } = this.state;
    const [from, to] = [BigInt(arrival || run.first), BigInt(completion || run.last)];
    const flaw = !resource ? "" : !completion ? "open" : !arrival ? "no arrival" : "";
    const title = resource ? `job ${job} at ${resource}: ticks ${arrival || "?"} to ${completion || "?"}` : `job ${job} is only a parent in the trace`;
    const bar = resource && el(`i.hue${hue}.${flaw && "partial"}`, { style: { left: this.along(from), right: `calc(100% - ${this.along(to)})` } });
    return el("button.visit", { title, onclick: () => resource && this.seek(BigInt(arrival || completion)) },
      el("span.clip", { style: { paddingLeft: `${Math.min(depth, 8) * 12}px` } }, resource, " ", job !== above?.job && el("span.id", job)),
      el("span.lane", bar),
      el(`span.number.${flaw && "caution"}`, flaw || (resource && commas(to - from))));
  }

  // show moves the line of the present tick.
  show() {
    const { request, tick } = this.state;
    if (!request) return;
    this.node.style.setProperty("--at", this.along(tick));
    this.node.classList.toggle("during", this.span.first <= tick && tick <= this.span.last);
  }
}
