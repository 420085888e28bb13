// What is drawn around and over the PEs: titles, axes, warnings, the selection and a journey.

import { DETAILED, NUMBERED, SHAPED, outline, sizeOf, textBox, write } from "./cells.js";
import { clamp, ellipsis } from "./format.js";
import { DIFFERS, NON_FINITE } from "./frame.js";

const MOST_RINGS = 200;

export function paintLabels(scene, panel) {
  const { pen, camera, palette } = scene;
  const [left, top] = camera.toScreen(panel.x, panel.y);
  if (left + panel.width * camera.scale < 40 || top + panel.height * camera.scale < 20) return;
  const axes = panel.rowLabels && !panel.shear && camera.scale < DETAILED;
  if (panel.domain) {
    Object.assign(pen, { font: `700 13px ${palette.sans}`, fillStyle: palette.ink.css, textAlign: "left", textBaseline: "middle" });
    pen.fillText(ellipsis(panel.domain, Math.max(Math.floor((panel.width * camera.scale) / 8), 8)), left + 3, top - (axes ? 26 : 9));
  }
  if (!axes) return;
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

// stopsOf merges the hops that a journey makes without leaving a PE.
function stopsOf(journey, floor) {
  const stops = [];
  for (const hop of journey.hops) {
    const cell = floor.cellOf(hop);
    if (cell < 0) continue;
    if (stops.at(-1)?.cell !== cell) stops.push({ cell, centre: floor.describe(cell).centre, first: BigInt(hop.tick) });
    stops.at(-1).last = BigInt(hop.tick);
  }
  return stops;
}

// paintJourney joins the PEs that an element visits. What is still to come is paler.
export function paintJourney(scene) {
  const { pen, camera, palette, floor, frame, journey } = scene;
  if (!journey) return;
  const stops = stopsOf(journey, floor);
  const places = stops.map((stop) => camera.toScreen(...stop.centre));
  const reached = stops.findLastIndex((stop) => stop.first <= frame.tick);
  if (camera.scale < NUMBERED) {
    trail(scene, places, 0.4);
    trail(scene, places.slice(0, reached + 1), 1);
    if (stops.length) ring(scene, stops[Math.max(reached, 0)].cell, palette.journey, 2.5, -2);
    return;
  }
  stops.forEach((stop, i) => {
    pen.globalAlpha = i <= reached ? 1 : 0.5;
    if (i > 0) arrow(scene, places[i - 1], places[i]);
    ring(scene, stop.cell, palette.journey, 2);
  });
  pen.globalAlpha = 1;
  if (camera.scale >= DETAILED) {
    for (const [cell, visits] of Map.groupBy(stops, (stop) => stop.cell)) badge(scene, cell, visits[0].first, visits.at(-1).last);
  }
}

function trail({ pen, palette }, places, globalAlpha) {
  pen.beginPath();
  for (const place of places) pen.lineTo(...place);
  Object.assign(pen, { strokeStyle: palette.journey.css, lineWidth: 2.5, lineJoin: "round", globalAlpha });
  pen.stroke();
  pen.globalAlpha = 1;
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

// badge shows the ticks in which the element is at a PE.
function badge(scene, cell, first, last) {
  const { pen, camera, floor, palette } = scene;
  const { panel, centre } = floor.describe(cell);
  const [x, y] = camera.toScreen(...centre);
  const text = ellipsis(first === last ? `t${first}` : `t${first}–${last}`, 12);
  const half = sizeOf(camera.scale) / 2;
  const width = Math.max(10 + 6.1 * text.length, panel.shear ? Math.min(half, 60) : 0);
  // A hexagon has no corner to spare, so there the badge covers the label.
  const [middle, top] = panel.shear ? [x, y + textBox(panel, camera.scale).label - 2] : [x + half - width / 2 - 6, y - half];
  pen.beginPath();
  pen.roundRect(middle - width / 2, top - 7, width, 14, 7);
  pen.fillStyle = palette.journey.css;
  pen.fill();
  write(scene, text, middle, top + 1, 10, palette.journey.ink, "center", true);
}
