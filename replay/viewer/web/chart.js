// Activity over time, which is also the scrubber.

import { roundTicks, shareOf, tickAt } from "./axis.js";
import { gapsOf } from "./coverage.js";
import { byId, oncePerFrame, surface } from "./dom.js";
import { paintFolds } from "./folds.js";
import { clamp, commas, shorten } from "./format.js";
import { hatching } from "./palette.js";
import { spanOf } from "./waterfall.js";

const MARGIN = { left: 46, right: 6, top: 12, bottom: 18 };
const LEAST_BAR = 2; // pixels each way

export class Chart {
  canvas = byId("chart");
  redraw = oncePerFrame(() => this.draw());

  constructor(state, seek) {
    this.state = state;
    new ResizeObserver(() => this.draw()).observe(this.canvas);
    const scrub = (e) => seek(tickAt(state.run, (e.offsetX - MARGIN.left) / (this.canvas.clientWidth - MARGIN.left - MARGIN.right)));
    this.canvas.onpointerdown = (e) => {
      this.canvas.setPointerCapture(e.pointerId);
      scrub(e);
    };
    this.canvas.onpointermove = (e) => {
      if (this.canvas.hasPointerCapture(e.pointerId)) scrub(e);
    };
  }

  // paintBackdrop keeps a picture of all that does not move with the tick.
  paintBackdrop(plot) {
    const { canvas, backdrop } = this;
    const causes = [canvas.width, canvas.height, plot.run, plot.survey, plot.palette];
    if (causes.every((cause, i) => cause === backdrop?.causes[i])) {
      plot.pen.drawImage(backdrop.picture, 0, 0, canvas.width / devicePixelRatio, canvas.height / devicePixelRatio);
      return;
    }
    paintFolds(plot);
    paintActivity(plot);
    paintAxis(plot);
    paintGaps(plot);
    paintFlags(plot);
    this.backdrop = { causes, picture: new OffscreenCanvas(canvas.width, canvas.height) };
    this.backdrop.picture.getContext("2d").drawImage(canvas, 0, 0);
  }

  draw() {
    const { pen, width, height } = surface(this.canvas);
    if (!width || !height) return;
    const { run, tick } = this.state;
    const [left, right, top, bottom] = [MARGIN.left, width - MARGIN.right, MARGIN.top, height - MARGIN.bottom];
    const plot = { ...this.state, pen, left, right, top, bottom, x: (t) => left + (right - left) * clamp(shareOf(run, t), 0, 1) };
    pen.font = `11px ${plot.palette.sans}`;
    this.paintBackdrop(plot);
    paintSelectedSpan(plot);
    paintCursor(plot);
    Object.assign(this.canvas, { ariaValueMin: run.first, ariaValueMax: run.last, ariaValueNow: tick, ariaValueText: `tick ${tick}` });
  }
}

// paintActivity stacks the domains.
function paintActivity({ pen, left, right, top, bottom, x, run, survey, palette }) {
  if (!survey?.activity.length) return;
  const width = BigInt(survey.bucketWidth);
  const totals = survey.activity[0].means.map((_, b) => survey.activity.reduce((sum, a) => sum + Math.max(a.means[b], 0), 0));
  const most = Math.ceil(Math.max(...totals, 1));
  const edges = [...totals.keys(), totals.length].map((b) => x(run.first + BigInt(b) * width));
  const gap = edges[1] - edges[0] > 6 ? 1 : 0;
  const y = (level) => bottom - ((bottom - top) * level) / most;
  const levels = totals.map(() => 0);
  survey.activity.forEach(({ means }, i) => {
    pen.beginPath();
    means.forEach((mean, b) => {
      if (mean <= 0) return;
      const from = y(levels[b]);
      levels[b] += mean;
      // However sparse a host's ticks are, a bar shows where its events lie.
      const [across, up] = [edges[b + 1] - edges[b] - 2 * gap, from - y(levels[b])];
      const least = from === bottom && up < LEAST_BAR ? LEAST_BAR : 0;
      pen.rect(edges[b] + gap, from, Math.max(across, least), -Math.max(up, least));
    });
    Object.assign(pen, { fillStyle: palette.series[i % palette.series.length].css, globalAlpha: 0.7 });
    pen.fill();
  });
  Object.assign(pen, { globalAlpha: 1, fillStyle: palette.line.css });
  pen.fillRect(left, top - 1, right - left, 1);
  Object.assign(pen, { fillStyle: palette.muted.css, textAlign: "right", textBaseline: "middle" });
  pen.fillText(most < 1e5 ? commas(most) : shorten(String(most), 5), left - 6, top);
  pen.fillText("0", left - 6, bottom - 3);
}

function paintAxis({ pen, left, right, bottom, x, run, palette }) {
  pen.fillStyle = palette.line.css;
  pen.fillRect(left, bottom, right - left, 1);
  const labelWidth = pen.measureText(String(run.last)).width;
  Object.assign(pen, { fillStyle: palette.muted.css, textAlign: "center", textBaseline: "top" });
  for (const tick of roundTicks(run, (right - left) / (labelWidth + 36))) {
    const middle = (x(tick) + x(tick + 1n)) / 2;
    if (middle > labelWidth / 2 && middle + labelWidth / 2 < right + MARGIN.right) pen.fillText(String(tick), middle, bottom + 5);
  }
}

// paintGaps veils the ticks that may lack events, since their bars are only lower bounds.
function paintGaps(plot) {
  const { pen, top, bottom, x, run, palette } = plot;
  const LEAST = 5; // pixels
  pen.beginPath();
  for (const gap of gapsOf(plot)) {
    let from = Math.min(x(gap.first), x(run.last + 1n) - LEAST);
    // A gap before or after all the events, such as a flight recorder's, goes in the margin and not on a sound tick.
    if (gap.last < run.first) from -= LEAST;
    if (gap.first > run.last) from += LEAST;
    pen.rect(from, top, Math.max(x(gap.last + 1n) - from, LEAST), bottom - top);
  }
  Object.assign(pen, { fillStyle: palette.doubt.css, globalAlpha: 0.8 });
  pen.fill();
  Object.assign(pen, { fillStyle: hatching(pen, palette.caution, 0.8), globalAlpha: 1 });
  pen.fill();
}

// paintFlags marks, above the bars, the ticks with values that differ, and with those that are not finite or unknown.
function paintFlags({ pen, top, x, run, survey, palette }) {
  const flag = (buckets, colour, y, height) => {
    pen.fillStyle = colour.css;
    for (const b of buckets ?? []) {
      const [from, to] = [b, b + 1].map((edge) => x(run.first + BigInt(edge) * BigInt(survey.bucketWidth)));
      pen.fillRect(Math.floor(from), y, Math.max(Math.ceil(to - from) + 1, 3), height);
    }
  };
  flag(survey?.changed, palette["alarm-ink"], top - 4, 3);
  for (const odd of [survey?.nonFinite, survey?.unknown]) flag(odd?.buckets, palette.alarm, top - (survey?.changed ? 10 : 6), 5);
}

// paintSelectedSpan underlines the ticks of a journey, or of a request.
function paintSelectedSpan({ pen, bottom, x, journey, request, run, view, palette }) {
  const span = view === "jobs" ? request && spanOf(request, run) : journey && { first: BigInt(journey.hops[0].tick), last: BigInt(journey.hops.at(-1).tick) };
  if (!span) return;
  const [from, to] = [x(span.first), x(span.last + 1n)];
  pen.fillStyle = palette.journey.css;
  pen.fillRect(from, bottom, Math.max(to - from, 3), 3);
}

function paintCursor({ pen, top, bottom, x, tick, palette }) {
  const middle = (x(tick) + x(tick + 1n)) / 2;
  pen.fillStyle = palette.ink.css;
  pen.fillRect(middle - 1, top - 6, 2, bottom - top + 7);
  pen.beginPath();
  pen.arc(middle, top - 6, 4.5, 0, 2 * Math.PI);
  pen.fill();
}
