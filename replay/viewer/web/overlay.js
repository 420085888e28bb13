// What is drawn around and over the PEs: titles, axes, warnings, the selection and a journey.

import { DETAILED, NUMBERED, SHAPED, outline, sizeOf, textBox, write } from "./cells.js";
import { clamp, ellipsis } from "./format.js";
import { DIFFERS, NON_FINITE } from "./frame.js";

const MOST_RINGS = 200;
const BADGE = 12; // characters

export function paintLabels(scene, panel) {
  const { pen, camera, palette } = scene;
  const [left, top] = camera.toScreen(panel.x, panel.y);
  if (left + panel.width * camera.scale < 40 || top + panel.height * camera.scale < 20) return;
  const axes = camera.scale < DETAILED;
  if (panel.domain) {
    Object.assign(pen, { font: `700 13px ${palette.sans}`, fillStyle: palette.ink.css, textAlign: "left", textBaseline: "middle" });
    pen.fillText(ellipsis(panel.domain, Math.max(Math.floor((panel.width * camera.scale) / 8), 8)), left + 3, top - (axes ? 26 : 9));
  }
  if (axes) (!panel.rowLabels ? paintListAxes : panel.shear ? paintHexagonAxes : paintGridAxes)(scene, panel);
}

// paintListAxes names the PE that begins each row of a wrapped line, and each column by how far along it is.
function paintListAxes(scene, panel) {
  const { camera, palette } = scene;
  const [left, top] = camera.toScreen(panel.x, panel.y);
  const along = (i) => (i + 0.5) * camera.scale;
  for (const col of spaced(panel.cols, camera.scale, 30)) {
    write(scene, panel.rows > 1 ? `+${col}` : panel.pes[col].join(), left + along(col), top - 8, 10, palette.muted.css, "center");
  }
  for (const row of panel.rows > 1 ? spaced(panel.rows, camera.scale, 22) : []) {
    write(scene, panel.pes[row * panel.cols].join(), left - 5, top + along(row), 10, palette.muted.css, "right");
  }
}

// paintHexagonAxes puts each label just outside the first PE of its row or its slanting column.
function paintHexagonAxes(scene, panel) {
  const { camera, palette } = scene;
  const reach = 0.6 + 9 / camera.scale;
  const label = (text, row, col) => write(scene, text, ...camera.toScreen(...panel.centre(row, col)), 10, palette.muted.css, "center");
  const [rows, cols] = [panel.rows, panel.cols].map((count) => [...Array(count).keys()]);
  for (const col of spaced(panel.cols, camera.scale, 30)) {
    label(panel.colLabels[col], rows.find((row) => panel.cellAt(row, col) >= 0) - reach, col);
  }
  for (const row of spaced(panel.rows, camera.scale, 22)) {
    const held = cols.filter((col) => panel.cellAt(row, col) >= 0);
    label(panel.rowLabels[row], row, panel.shear < 0 ? held[0] - reach : held.at(-1) + reach); // away from the columns' labels
  }
}

function paintGridAxes(scene, panel) {
  const { pen, camera, palette } = scene;
  const [left, top] = camera.toScreen(panel.x, panel.y);
  // Labels stay in sight, on a band of their own, when the array's edge has been panned away.
  const [x, y] = [Math.max(left - 5, 30), Math.max(top - 8, 9)];
  pen.fillStyle = palette.page.css;
  pen.fillRect(left, y - 9, panel.width * camera.scale, 17);
  pen.fillRect(x - 30, top, 35, panel.height * camera.scale);
  for (const col of spaced(panel.cols, camera.scale, 30)) {
    const at = left + (col + 0.5) * camera.scale;
    if (at > x + 4 && at < scene.width) write(scene, panel.colLabels[col], at, y, 10, palette.muted.css, "center");
  }
  for (const row of spaced(panel.rows, camera.scale, 22)) {
    const at = top + (row + 0.5) * camera.scale;
    if (at > y + 7 && at < scene.height) write(scene, panel.rowLabels[row], x, at, 10, palette.muted.css, "right");
  }
}

// spaced picks the first of some lines and every 2ⁿth, at least some pixels apart.
function spaced(count, scale, apart) {
  const every = 2 ** Math.max(Math.ceil(Math.log2(apart / scale)), 0);
  const lines = every > 1 ? [0] : [];
  for (let line = every - 1; line < count; line += every) lines.push(line);
  return every > 1 && (every - 1) * scale < apart * 0.7 ? lines.slice(1) : lines;
}

function ring({ pen, camera, floor }, cell, colour, lineWidth, grow = 0) {
  const { panel, centre } = floor.describe(cell);
  const [x, y] = camera.toScreen(...centre);
  if (camera.scale < SHAPED) {
    pen.beginPath();
    pen.arc(x, y, 7 + grow / 2, 0, 2 * Math.PI);
  } else {
    outline(pen, panel, x, y, sizeOf(camera.scale) + grow);
  }
  Object.assign(pen, { strokeStyle: colour.css, lineWidth });
  pen.stroke();
}

// paintWarnings rings the PEs in trouble while they are too small to be noticed.
export function paintWarnings(scene) {
  const { camera, frame, palette, view } = scene;
  if (camera.scale >= SHAPED || view === "heat") return;
  for (let cell = 0, rings = 0; cell < frame.flags.length && rings < MOST_RINGS; cell++) {
    if (frame.flags[cell] & (NON_FINITE | DIFFERS)) {
      ring(scene, cell, palette.alarm, 1.5);
      rings++;
    }
  }
}

export function paintSelection(scene) {
  const { floor, palette, place, hovered, camera } = scene;
  const selected = place ? floor.cellOf(place) : -1;
  const grow = camera.scale >= NUMBERED ? 7 : 2;
  if (hovered >= 0) ring(scene, hovered, palette.muted, 1, grow);
  if (selected >= 0) ring(scene, selected, palette.ink, 1.5, grow);
}

// routeOf returns the moves of a journey, and its visits to each PE. An element may be injected twice or fan out,
// so hops in order of tick need not be a path. A move is known where the element was on one PE just before, or was
// ejected there by an earlier domain.
function routeOf(journey, floor) {
  const [moves, visits, strands, ejected] = [[], new Map(), new Map(), new Map()];
  let previous;
  for (const hop of journey.hops) {
    const [cell, tick, key] = [floor.cellOf(hop), BigInt(hop.tick), `${hop.domain} ${hop.element}`];
    if (cell < 0) continue;
    let strand = strands.get(key);
    if (strand?.tick !== tick) strands.set(key, (strand = { tick, before: strand?.cells.size ? strand.cells : strand?.before, cells: new Set() }));
    const from = hop.kind === "inject" ? ejected.get(hop.element) : strand.before?.size === 1 ? [...strand.before][0] : undefined;
    if (from !== undefined && from !== cell) moves.push({ from, to: cell, tick });
    if (hop.kind === "eject") ejected.set(hop.to, cell);
    else strand.cells.add(cell);

    if (!visits.has(cell)) visits.set(cell, []);
    const latest = visits.get(cell).at(-1);
    if (latest && (previous === cell || tick <= latest.last + 1n)) latest.last = tick;
    else visits.get(cell).push({ first: tick, last: tick });
    previous = cell;
  }
  return { moves, visits };
}

// paintJourney joins the PEs that an element visits. What is still to come is paler.
export function paintJourney(scene) {
  const { pen, camera, palette, floor, frame, journey } = scene;
  if (!journey) return;
  const { moves, visits } = routeOf(journey, floor);
  const place = (cell) => camera.toScreen(...floor.describe(cell).centre);
  if (camera.scale < NUMBERED) {
    const steps = [...moves, ...[...visits].map(([cell, [{ first }]]) => ({ from: cell, to: cell, tick: first }))];
    trail(scene, steps, place, 0.4);
    trail(scene, steps.filter((step) => step.tick <= frame.tick), place, 1);
    const now = (journey.hops.findLast((hop) => BigInt(hop.tick) <= frame.tick) ?? journey.hops[0])?.tick;
    for (const hop of journey.hops.filter((h) => h.tick === now && floor.cellOf(h) >= 0).slice(0, MOST_RINGS)) {
      ring(scene, floor.cellOf(hop), palette.journey, 2.5, -2);
    }
    return;
  }
  for (const { from, to, tick } of moves) {
    pen.globalAlpha = tick <= frame.tick ? 1 : 0.5;
    (camera.scale >= DETAILED && skips(floor, from, to) ? detour : arrow)(scene, place(from), place(to));
  }
  for (const [cell, [{ first }]] of visits) {
    pen.globalAlpha = first <= frame.tick ? 1 : 0.5;
    ring(scene, cell, palette.journey, 2);
  }
  pen.globalAlpha = 1;
  if (camera.scale >= DETAILED) visits.forEach((ticks, cell) => badge(scene, cell, ticks));
}

// trail draws steps as lines, and one that stays on its PE as a dot.
function trail({ pen, palette }, steps, place, globalAlpha) {
  pen.save();
  pen.beginPath();
  for (const { from, to } of steps) {
    const [x, y] = place(to);
    pen.moveTo(...place(from));
    pen.lineTo(x + 0.01, y); // a line of no length is not drawn
  }
  Object.assign(pen, { strokeStyle: palette.journey.css, lineWidth: 2.5, lineCap: "round", globalAlpha });
  pen.stroke();
  pen.restore();
}

// skips reports whether a move along a row or a column of squares passes over a PE, as one to the next fold or domain does.
function skips(floor, from, to) {
  const [a, b] = [floor.describe(from), floor.describe(to)];
  const [across, down] = a.centre.map((x, axis) => Math.abs(x - b.centre[axis]));
  return !a.panel.shear && !b.panel.shear && Math.min(across, down) < 0.01 && across + down > 1.5;
}

// detour is an arrow that keeps to the gap beside the PEs that it passes, and off their values.
function detour({ pen, camera, palette }, [x0, y0], [x1, y1]) {
  const [length, edge, gap] = [Math.hypot(x1 - x0, y1 - y0), sizeOf(camera.scale) / 2, camera.scale / 2];
  const side = x1 < x0 || y1 > y0 ? -1 : 1; // below or to the right, away from the badges
  const head = 8;
  pen.save();
  pen.translate(x0, y0);
  pen.rotate(Math.atan2(y1 - y0, x1 - x0));
  pen.scale(1, side);
  pen.beginPath();
  for (const corner of [[0, edge], [0, gap], [length, gap], [length, edge]]) pen.lineTo(...corner);
  Object.assign(pen, { strokeStyle: palette.journey.css, fillStyle: palette.journey.css, lineWidth: 2, lineJoin: "round" });
  pen.stroke();
  pen.beginPath();
  for (const corner of [[length, edge - head], [length + 0.6 * head, edge], [length - 0.6 * head, edge]]) pen.lineTo(...corner);
  pen.fill();
  pen.restore();
}

// arrow runs from the edge of one PE to the edge of another.
function arrow({ pen, camera, palette }, [x0, y0], [x1, y1]) {
  const [length, inset] = [Math.hypot(x1 - x0, y1 - y0), sizeOf(camera.scale) / 2];
  const head = clamp(length - 2 * inset, 7, 10);
  pen.save();
  pen.translate(x0, y0);
  pen.rotate(Math.atan2(y1 - y0, x1 - x0));
  pen.beginPath();
  pen.rect(inset, -1.25, Math.max(length - 2 * inset - head, 0), 2.5);
  pen.moveTo(length - inset, 0);
  for (const side of [0.6, -0.6]) pen.lineTo(length - inset - head, side * head);
  pen.fillStyle = palette.journey.css;
  pen.fill();
  pen.restore();
}

// badge shows the ticks in which the element is at a PE, a visit at a time.
function badge(scene, cell, visits) {
  const { pen, camera, floor, palette } = scene;
  const { panel, centre } = floor.describe(cell);
  const [x, y] = camera.toScreen(...centre);
  const ticks = visits.map(({ first, last }) => (first === last ? `${first}` : `${first}–${last}`));
  const half = sizeOf(camera.scale) / 2;
  const [all, room] = [`t${ticks}`, Math.min(BADGE, (2 * half - 22) / 6.1)];
  // Whole visits are left out first, since a cut number misleads.
  const cut = Math.max(all.lastIndexOf(",", room - 2), all.indexOf(","));
  const text = ellipsis(all.length > room && cut > 0 ? `${all.slice(0, cut)},…` : all, BADGE);
  const width = Math.max(10 + 6.1 * text.length, panel.shear ? Math.min(half, 60) : 0);
  // A hexagon has no corner to spare, so there the badge covers the label.
  const [middle, top] = panel.shear ? [x, y + textBox(panel, camera.scale).label - 2] : [x + half - width / 2 - 6, y - half];
  pen.beginPath();
  pen.roundRect(middle - width / 2, top - 7, width, 14, 7);
  pen.fillStyle = palette.journey.css;
  pen.fill();
  write(scene, text, middle, top + 1, 10, palette.journey.ink, "center", true);
}
