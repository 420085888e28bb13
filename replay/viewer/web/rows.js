// The parts of the side panel's tables.

import { el } from "./dom.js";
import { figure } from "./format.js";

const NUMERIC = ["Value", "Want", "Got", "Arrived", "Ticks"];

export const MOST_ROWS = 200;

export const table = (headings, rows, properties = {}) =>
  el("table.mono", properties, el("thead", el("tr", headings.map((name) => el(NUMERIC.includes(name) ? "th.number" : "th", name)))), el("tbody", rows));

export const textCell = (text) => el("td", { title: text }, text);

// A value is red if it is not finite, or if the other run has another.
export const valueCell = ({ value, finite, other }) => el(`td.number.${finite && !other ? "" : "bad"}`, { title: value }, figure(value, 21, 8));

// pickable makes a row that a click or Enter chooses.
export const pickable = (choose, ...cells) =>
  el("tr.pick", { tabIndex: 0, onclick: choose, onkeydown: (e) => e.key === "Enter" && choose() }, ...cells);

export const eventRow = (selection, event, ...cells) => pickable(() => selection.select(event), ...cells, valueCell(event));
