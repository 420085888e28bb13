// The tables of resources: a host's queues, and the traffic through an array's memory ports and links.

import { doubtOfJobs } from "./coverage.js";
import { byId, el, fill, link } from "./dom.js";
import { commas, inDomain, percent, rate } from "./format.js";
import { Strip } from "./strip.js";

const PAGE = 100;

const table = (kind, headings, rows) => rows.length > 0 && el(`div.sheet.${kind}`, el("table", el("thead", el("tr", ...headings)), el("tbody", rows)));
const numbers = (...names) => names.map((name) => el("th.number", name));

function nameCell({ domain, name }) {
  return el("td.clip", { title: inDomain(domain, name) }, el("b", inDomain(domain, name)));
}

export class Resources {
  shown = PAGE;
  rows = [];

  constructor(state, seek) {
    Object.assign(this, { state, seek });
  }

  build() {
    const { inventory: { resources }, run } = this.state;
    const queued = run.queues.length > 0;
    const isTraffic = (resource) => resource.traffic && resource.queue < 0;
    const queues = resources.filter((resource) => !isTraffic(resource));
    this.rows = queues.slice(0, this.shown).map((resource) =>
      ({ resource, jobs: el("td.number"), strip: resource.queue >= 0 && new Strip(this.state, resource, this.seek) }));
    const headings = [el("th", "Resource"), el("th", "Kind"), numbers("Utilization", "Arrivals", "Completions", "Peak"),
      queued && [el("th.number", "Jobs now"), el("th.plot", "Jobs over time")]];
    const traffic = (title, kind) => table("traffic", [el("th", title), numbers("Words", "Words a cycle", "At most")],
      resources.filter((resource) => isTraffic(resource) && resource.kind === kind).map(trafficRow));
    const more = () => {
      this.shown += PAGE;
      this.build();
    };
    fill(byId("sheets"),
      table("queues", headings, this.rows.map((row) => queueRow(row, queued))),
      queues.length > this.shown && el("p.hint", link(`Show more of the ${commas(queues.length)}`, more)),
      traffic("Memory traffic", "port"),
      traffic("Traffic between PEs", "link"));
    this.show();
  }

  paint() {
    for (const { strip } of this.rows) if (strip) strip.paint();
  }

  show() {
    const { frame } = this.state;
    if (!frame) return;
    const doubt = doubtOfJobs(this.state, frame.tick);
    for (const { resource, jobs } of this.rows) {
      const count = frame.jobs?.[resource.queue];
      jobs.textContent = count === undefined ? "" : !doubt ? commas(count) : count > 0 ? `${commas(count)}?` : "?";
      jobs.title = doubt && `Not known: ${doubt}`;
      jobs.classList.toggle("muted", !count);
    }
  }
}

function queueRow({ resource: r, jobs, strip }, queued) {
  const meter = el("span.meter", el("span", { style: { width: percent(r.utilization) } }));
  return el("tr",
    nameCell(r), el("td.muted.clip", [r.kind, r.servers].filter(Boolean).join(", ")), el("td.number", percent(r.utilization), meter),
    [r.arrivals, r.completions, r.peak].map((count) => el("td.number", commas(count))),
    queued && [jobs, el("td.plot", strip?.node)]);
}

function trafficRow(resource) {
  const { words, mean, peak } = resource.traffic;
  return el("tr", nameCell(resource), [commas(words), rate(mean), commas(peak)].map((text) => el("td.number", text)));
}
