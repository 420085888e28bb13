// The operations timeline. Bars are placed by the clock; those that span the present tick stand out.

import { byId, el, fill } from "./dom.js";
import { commas, duration } from "./format.js";

export class Operations {
  constructor(seek) {
    this.seek = seek;
  }

  setRun({ operations, moreOperations }) {
    const end = Math.max(...operations.map((o) => o.start + o.seconds), 1e-9);
    this.rows = operations.map((o) => ({ node: row(o, end, this.seek), first: BigInt(o.first), last: BigInt(o.last) }));
    fill(byId("operations"),
      operations.length > 0 && el("h2", "Operations", el("span.muted", "by wall time")),
      this.rows.map((r) => r.node),
      moreOperations > 0 && el("p.muted", `and ${commas(moreOperations)} more; systole timeline lists them all`));
  }

  show(tick) {
    for (const { node, first, last } of this.rows) node.classList.toggle("now", first <= tick && tick <= last);
  }
}

function row(o, end, seek) {
  const name = o.tags?.name ?? o.name;
  const open = !o.instant && o.status === "unfinished";
  const wrong = !o.instant && !open && o.status !== "completed";
  const title = [o.name, `ticks ${o.first} to ${o.last}`, ...Object.entries(o.tags ?? {}).map(([key, text]) => `${key}: ${text}`)].join("\n");
  return el(`button.operation.${wrong ? "wrong" : open ? "open" : ""}`, { title, onclick: () => seek(BigInt(o.first)) },
    el("span.clip", { style: { paddingLeft: `${Math.min(o.depth, 5) * 9}px` } }, name),
    el("span", el("span.bar", { style: { marginLeft: `${(100 * o.start) / end}%`, width: `${(100 * o.seconds) / end}%` } })),
    el(`span.number.clip.${wrong ? "bad" : ""}`, o.instant ? "instant" : open ? "no end" : wrong ? o.status : duration(o.seconds)));
}
