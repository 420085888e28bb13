// The side panel's account of one event: its value and its operands, beside the other run's if there is one.

import { byId, el, fill } from "./dom.js";
import { commas, inDomain, peText, some } from "./format.js";
import { MOST_ROWS, eventRow, pickable, table, textCell, valueCell } from "./rows.js";

const PAST = { inject: "Injected", compute: "Computed", eject: "Ejected" };

const wantCell = (want) => valueCell({ value: want || "none", finite: true });
const markBits = (bits, others) => [...bits].map((bit, i) => (others && bit !== others[i] ? el("mark", bit) : bit));

export function showStep({ step, run: { diff } }, selection) {
  const e = step?.event;
  if (!e) {
    fill(byId("event"), step?.error && el("p.bad", { role: "alert" }, step.error));
    return;
  }
  const operands = step.operands.slice(0, MOST_ROWS).map((o) =>
    (diff ? comparedRow(selection, o) : eventRow(selection, o, textCell(o.name), textCell(o.element), el("td", o.tick))));
  const columns = diff ? ["Operand", "", "Want", "Got"] : ["Operand", "Element", "Tick", "Value"];
  const facts = [
    ["Got", step.other && [el("span.bad", e.value), el("span.muted", " in this run")]],
    ["Want", step.other && [el("b", step.other), el("span.muted", ` in ${diff.name}`)]],
    ["Type", step.type],
    [step.otherBits ? "Got bits" : "Bits", step.bits && markBits(step.bits, step.otherBits)],
    ["Want bits", step.otherBits],
    ["Signal", step.signal],
    ["Time", step.time],
  ].filter(([, content]) => content);
  fill(byId("event"),
    el(`h2.value.${e.finite && !step.other ? "" : "bad"}`, `${e.to || e.name} = ${e.value}`),
    el("p.muted", `${PAST[e.kind]} at tick ${e.tick} on PE ${inDomain(e.domain, peText(e.pe))}`),
    facts.length > 0 && el("dl.facts", facts.map(([name, content]) => [el("dt", name), el(`dd.mono.${/bits/i.test(name) ? "bits" : ""}`, content)])),
    step.equation && el("pre.equation", step.equation.split(/(\s+)/).map((word) => (word.trim() ? el("span", word) : word))),
    operands.length > 0 && table(columns, operands, { id: "operands" }),
    step.absent.length > 0 && el("p.muted", `Not in the trace: ${some(step.absent, 8)}`),
    step.note && el("p.muted", step.note));
}

// comparedRow says whether an operand agrees with the other run's.
function comparedRow(selection, operand) {
  const { name, want, agreed } = operand;
  const verdict = !want ? el("td.muted", "not compared") : agreed ? el("td.good", "agrees") : el("td.bad", "differs");
  return eventRow(selection, { ...operand, other: !agreed && want }, textCell(name), verdict, wantCell(want));
}

export function showWrongOutputs({ diff }, selection) {
  const { outputs, wrongOutputs } = diff ?? {};
  const rows = outputs?.map(({ name, want, got }) => pickable(() => selection.find(name), textCell(name), wantCell(want), valueCell({ value: got || "none" })));
  fill(byId("outputs"), rows && [
    el("h2", "Wrong outputs", el("span.muted", commas(wrongOutputs))),
    el("div.hops.few", table(["Output", "Want", "Got"], rows)),
    wrongOutputs > rows.length && el("p.muted", `These are the first ${commas(rows.length)}.`),
  ]);
}
