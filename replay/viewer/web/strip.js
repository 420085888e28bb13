// A strip: the jobs present at one resource over the whole run. A click goes to that tick.

import { shareOf, tickAt } from "./axis.js";
import { gapsOf } from "./coverage.js";
import { el, surface } from "./dom.js";
import { commas, shorten } from "./format.js";
import { hatching } from "./palette.js";

export class Strip {
  canvas = el("canvas");
  top = el("span"); // of the scale

  constructor(state, resource, seek) {
    Object.assign(this, { state, resource });
    const onclick = (e) => seek(tickAt(state.run, e.offsetX / this.node.clientWidth));
    this.node = el("div.strip", { onclick, title: `Jobs present over the run; at most ${commas(resource.peak)}` }, this.canvas, this.top);
    new ResizeObserver(() => this.paint()).observe(this.canvas);
  }

  paint() {
    const { survey, palette, run } = this.state;
    const means = survey?.strips[this.resource.queue];
    if (!means || !this.canvas.clientWidth) return;
    const { pen, width, height } = surface(this.canvas);
    const most = Math.ceil(Math.max(...means, 1));
    this.top.textContent = shorten(String(most), 4);
    const x = (b) => width * Math.min(shareOf(run, run.first + BigInt(b) * BigInt(survey.stripWidth)), 1);
    pen.beginPath();
    pen.moveTo(0, height);
    means.forEach((mean, b) => [b, b + 1].forEach((edge) => pen.lineTo(x(edge), height * (1 - Math.max(mean, 0) / most))));
    pen.lineTo(width, height);
    pen.fillStyle = palette.bar.css;
    pen.fill();
    // One missing arrival or completion puts every later count in doubt.
    const from = width * Math.min(1, ...gapsOf(this.state).map((gap) => shareOf(run, gap.first)));
    pen.fillStyle = hatching(pen, palette.caution, 0.8);
    pen.fillRect(Math.max(from, 0), 0, width, height);
  }
}

// showNow moves the line that marks the present tick on every strip inside an element.
export function showNow(node, run, tick) {
  node.style.setProperty("--now", `${50 * (shareOf(run, tick) + shareOf(run, tick + 1n))}%`);
}
