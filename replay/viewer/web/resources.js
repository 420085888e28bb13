// The table of resources: a host's queues, and an array's links and ports.

import { shareOf } from "./chart.js";
import { doubtOfJobs } from "./coverage.js";
import { byId, el, fill, link, surface } from "./dom.js";
import { commas, inDomain, percent } from "./format.js";

const PAGE = 100;

export class Resources {
  node = byId("resources");
  shown = PAGE;

  constructor(state) {
    this.state = state;
    new ResizeObserver(() => this.paintStrips()).observe(this.node);
  }

  build() {
    const { inventory: { resources }, run } = this.state;
    const queued = run.queues.length > 0;
    this.rows = resources.slice(0, this.shown).map((resource) => ({ resource, jobs: el("td.number"), strip: el("canvas") }));
    const headings = [el("th", "Resource"), el("th", "Kind"), el("th.number", "Utilization"), el("th.number", "Arrivals"),
      el("th.number", "Completions"), el("th.number", "Peak"), queued && [el("th.number", "Jobs now"), el("th.history", "Jobs over time")]];
    const more = () => {
      this.shown += PAGE;
      this.build();
    };
    fill(this.node.firstChild ?? this.node.appendChild(el("div")),
      el("table", el("thead", el("tr", ...headings)), el("tbody", this.rows.map((r) => row(r, queued)))),
      resources.length > this.shown && el("p.hint", link(`Show more of the ${commas(resources.length)}`, more)));
    this.paintStrips();
    this.show();
  }

  paintStrips() {
    const { survey, palette } = this.state;
    for (const { resource, strip } of this.rows ?? []) {
      const means = survey?.strips[resource.queue];
      if (!means || !strip.clientWidth) continue;
      const { pen, width, height } = surface(strip);
      const most = Math.max(...means, 1);
      pen.beginPath();
      means.forEach((mean, b) => pen.rect((width * b) / means.length, height, width / means.length, (-height * Math.max(mean, 0)) / most));
      pen.fillStyle = palette.positive.css;
      pen.fill();
    }
  }

  show() {
    const { frame, run } = this.state;
    if (!frame) return;
    this.node.style.setProperty("--now", `${50 * (shareOf(run, frame.tick) + shareOf(run, frame.tick + 1n))}%`);
    const doubt = doubtOfJobs(this.state, frame.tick);
    for (const { resource, jobs } of this.rows) {
      const count = frame.jobs?.[resource.queue];
      jobs.textContent = count === undefined ? "" : !doubt ? commas(count) : count > 0 ? `${commas(count)}?` : "?";
      jobs.title = doubt && `Not known: ${doubt}`;
      jobs.classList.toggle("muted", !count);
    }
  }
}

function row({ resource: r, jobs, strip }, queued) {
  const name = inDomain(r.domain, r.name);
  const meter = el("span.meter", el("span", { style: { width: percent(r.utilization) } }));
  return el("tr",
    el("td.clip", { title: name }, el("b", name)), el("td.muted.clip", r.kind), el("td.number", percent(r.utilization), meter),
    [r.arrivals, r.completions, r.peak].map((count) => el("td.number", commas(count))),
    queued && [jobs, el("td.history", r.queue >= 0 && el("div.strip", strip))]);
}
