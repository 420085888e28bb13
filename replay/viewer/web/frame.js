// One tick's events, indexed by PE. frame.go describes the bytes.

import { ticksOf } from "./coverage.js";
import { elementText, valueText } from "./format.js";

export const ACTIVE = 1;
export const SHADED = 2;
export const INJECTS = 4;
export const EJECTS = 8;
export const NON_FINITE = 16;
export const DIFFERS = 32;

const FLAG_OF = { compute: ACTIVE, inject: INJECTS, eject: EJECTS };
const ORDER_OF = { compute: 0, eject: 1, inject: 2 };

export class Frame {
  // shade names the recurrence whose values colour the PEs.
  constructor(buffer, tick, run, floor, shade) {
    this.data = new DataView(buffer);
    const length = this.data.getUint32(0, true);
    const head = JSON.parse(new TextDecoder().decode(new Uint8Array(buffer, 4, length)));
    Object.assign(this, head, { buffer, tick, differs: new Map(head.differs?.map((d) => [d.event, d.other])) });
    Object.assign(this, { gaps: head.gaps?.map(ticksOf), unknown: new Set(head.unknown) });

    this.flags = new Uint8Array(floor.count);
    this.shades = new Float64Array(floor.count);
    this.cellJobs = new Map();
    // The events of a PE form a list: the last is in latest, and each names the one before.
    this.latest = new Int32Array(floor.count).fill(-1);
    this.before = new Int32Array(head.events);
    this.rowOf = new Int32Array(head.events);
    this.rows = [];
    this.largest = 0;
    for (let at = 4 + length, first = 0; at < buffer.byteLength; ) {
      const row = this.readRow(at, first, run.series);
      this.addRow(row, floor, shade);
      [at, first] = [row.values + 8 * row.length, first + row.length];
    }
    head.jobs?.forEach((jobs, i) => {
      const cell = run.queues[i].isPE ? floor.cellOf(run.queues[i]) : -1;
      if (cell < 0 || jobs <= 0) return;
      this.cellJobs.set(cell, jobs);
      this.flags[cell] |= ACTIVE;
    });
  }

  readRow(at, first, allSeries) {
    const series = allSeries[this.data.getUint32(at, true)];
    const count = series.ranks.reduce((a, b) => a + b);
    return { series, first, length: this.data.getUint32(at + 4, true), start: at + 8, step: at + 8 + 4 * count, values: at + 8 + 8 * count };
  }

  coordinate(row, axis, i) {
    return (this.data.getInt32(row.start + 4 * axis, true) + i * this.data.getInt32(row.step + 4 * axis, true)) | 0;
  }

  value(row, i) {
    const at = row.values + 8 * i;
    if (!row.series.isInt) return this.data.getFloat64(at, true);
    return row.series.type === "uint64" ? this.data.getBigUint64(at, true) : this.data.getBigInt64(at, true);
  }

  addRow(row, floor, shade) {
    const { domain, kind, re, ranks, isInt } = row.series;
    this.rowOf.fill(this.rows.push(row) - 1, row.first, row.first + row.length);
    const panel = floor.panelOf(domain);
    if (!panel) return;
    const flag = FLAG_OF[kind] | (kind === "compute" && re === shade ? SHADED : 0);
    const { data, flags, shades, latest, before } = this;
    const [pe, step] = [[], []];
    for (let axis = 0; axis < ranks[0]; axis++) {
      pe.push(this.coordinate(row, axis, -1));
      step.push(data.getInt32(row.step + 4 * axis, true));
    }
    const unknown = this.unknown.has(row.first); // such a value has a row to itself
    const compared = this.differs.size > 0;
    let { largest } = this;
    for (let i = 0; i < row.length; i++) {
      for (let axis = 0; axis < pe.length; axis++) pe[axis] = (pe[axis] + step[axis]) | 0;
      const cell = panel.cellOf(pe);
      if (cell < 0) continue;
      const event = row.first + i;
      const x = isInt ? Number(this.value(row, i)) : data.getFloat64(row.values + 8 * i, true);
      const finite = x - x === 0 && !unknown;
      before[event] = latest[cell];
      latest[cell] = event;
      flags[cell] |= flag | (finite ? 0 : NON_FINITE) | (compared && this.differs.has(event) ? DIFFERS : 0);
      if (flag & SHADED && finite) {
        shades[cell] = x;
        largest = Math.max(largest, Math.abs(x));
      }
    }
    this.largest = largest;
  }

  // eventsOf lists a PE's events in the form that the server gives them: computes first.
  eventsOf(cell) {
    const events = [];
    for (let event = this.latest[cell]; event >= 0; event = this.before[event]) events.push(this.describe(event));
    return events.reverse().sort((a, b) => ORDER_OF[a.kind] - ORDER_OF[b.kind] || a.series.order - b.series.order);
  }

  describe(event) {
    const row = this.rows[this.rowOf[event]];
    const { series } = row;
    const i = event - row.first;
    let axis = 0;
    const [pe, point, element, to] = series.ranks.map((rank) => Array.from({ length: rank }, () => this.coordinate(row, axis++, i)));
    const x = this.unknown.has(event) ? "x" : this.value(row, i);
    return {
      series, tick: String(this.tick), domain: series.domain, kind: series.kind, re: series.re, pe,
      name: elementText(series.re, point), element: elementText(series.element, element), to: series.to && elementText(series.to, to),
      value: valueText(x), finite: Number.isFinite(Number(x)), other: this.differs.get(event),
    };
  }
}
