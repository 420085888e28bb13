// Drawing a journey over the PEs: rings, arrows and badges.

import { DETAILED, GLYPH, NUMBERED, sizeOf, write } from "./cells.js";
import { clamp, ellipsis } from "./format.js";
import { MOST_RINGS, ring } from "./rings.js";

const BADGE = 12; // characters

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
    (skips(floor, from, to) ? detour : arrow)(scene, place(from), place(to));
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

// headOf returns the length of an arrow's head, which is about that of the gap between two PEs.
const headOf = (camera) => clamp(camera.scale - sizeOf(camera.scale) + 1, 5, 10);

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
  const head = headOf(camera);
  pen.save();
  pen.translate(x0, y0);
  pen.rotate(Math.atan2(y1 - y0, x1 - x0));
  pen.scale(1, side);
  pen.beginPath();
  for (const corner of [[0, edge], [0, gap], [length, gap], [length, edge]]) pen.lineTo(...corner);
  Object.assign(pen, { strokeStyle: palette.journey.css, fillStyle: palette.journey.css, lineWidth: 2, lineJoin: "round" });
  pen.stroke();
  pen.beginPath();
  for (const corner of [[length, edge - 2], [length + 0.6 * head, edge - 2 + head], [length - 0.6 * head, edge - 2 + head]]) pen.lineTo(...corner);
  pen.fill();
  pen.restore();
}

// arrow runs from the edge of one PE to the edge of another. It is faint over the PEs between, so that their values show.
function arrow({ pen, camera, palette }, [x0, y0], [x1, y1]) {
  const [length, half, head] = [Math.hypot(x1 - x0, y1 - y0), sizeOf(camera.scale) / 2, headOf(camera)];
  const adjacent = length < 1.1 * camera.scale;
  const inset = adjacent ? half : (half * length) / Math.max(Math.abs(x1 - x0), Math.abs(y1 - y0));
  const shaft = [inset, -1.25, Math.max(length - 2 * inset - head, 0), 2.5];
  pen.save();
  pen.translate(x0, y0);
  pen.rotate(Math.atan2(y1 - y0, x1 - x0));
  pen.fillStyle = palette.journey.css;
  pen.beginPath();
  pen.moveTo(length - inset, 0);
  for (const side of [0.6, -0.6]) pen.lineTo(length - inset - head, side * head);
  pen.fill();
  pen.globalCompositeOperation = "destination-over";
  pen.fillRect(...shaft);
  Object.assign(pen, { globalCompositeOperation: "source-over", globalAlpha: 0.25 * pen.globalAlpha });
  pen.fillRect(...shaft);
  pen.restore();
}

// badge shows the ticks in which the element is at a PE, a visit at a time. It keeps above the PE's label.
function badge(scene, cell, visits) {
  const { pen, camera, floor, palette } = scene;
  const { panel, centre } = floor.describe(cell);
  const [x, y] = camera.toScreen(...centre);
  const ticks = visits.map(({ first, last }) => (first === last ? `${first}` : `${first}–${last}`));
  const half = sizeOf(camera.scale) / 2;
  const [font, height, lift] = half < 50 ? [9, 11, 2] : [10, 14, 0];
  const [all, room] = [`t${ticks}`, Math.min(BADGE, (2 * half - 22) / (GLYPH * font))];
  // Whole visits are left out first, since a cut number misleads.
  const cut = Math.max(all.lastIndexOf(",", room - 2), all.indexOf(","));
  const text = ellipsis(all.length > room && cut > 0 ? `${all.slice(0, cut)},…` : all, BADGE);
  const width = font + GLYPH * font * text.length;
  const [middle, level] = panel.shear ? [x, y - half] : [x + half - width / 2 - 3, y - half - lift];
  pen.beginPath();
  pen.roundRect(middle - width / 2, level - height / 2, width, height, height / 2);
  pen.fillStyle = palette.journey.css;
  pen.fill();
  write(scene, text, middle, level + 1, font, palette.journey.ink, "center", true);
}
