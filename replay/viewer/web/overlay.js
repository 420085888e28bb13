// What is drawn around and over the PEs: titles, axes, warnings, the selection and a journey.

import { DETAILED, NUMBERED, SHAPED, outline, sizeOf, write } from "./cells.js";
import { ellipsis } from "./format.js";
import { DIFFERS, NON_FINITE } from "./frame.js";

const MOST_RINGS = 200;

export function paintLabels(scene, panel) {
  const { pen, camera, palette } = scene;
  const [left, top] = camera.toScreen(panel.x, panel.y);
  const axes = panel.rowLabels && !panel.shear && camera.scale < DETAILED;
  if (panel.domain) {
    Object.assign(pen, { font: `700 13px ${palette.sans}`, fillStyle: palette.ink.css, textAlign: "left", textBaseline: "middle" });
    pen.fillText(ellipsis(panel.domain, Math.max(Math.floor((panel.width * camera.scale) / 8), 8)), left + 3, top - (axes ? 26 : 9));
  }
  if (!axes) return;
  // Labels stay in sight when the array's edge has been panned away.
  const label = (text, x, y, align) => {
    Object.assign(pen, { font: `10px ${palette.mono}`, textAlign: align, textBaseline: "middle", strokeStyle: palette.page.css, lineWidth: 4, lineJoin: "round" });
    pen.strokeText(text, x, y);
    write(scene, text, x, y, 10, palette.muted.css, align);
  };
  for (const col of spaced(panel.cols, camera.scale, 30)) {
    label(panel.colLabels[col], left + (col + 0.5) * camera.scale, Math.max(top - 8, 8), "center");
  }
  for (const row of spaced(panel.rows, camera.scale, 22)) {
    label(panel.rowLabels[row], Math.max(left - 5, 28), top + (row + 0.5) * camera.scale, "right");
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
  const roomy = camera.scale >= NUMBERED;
  stops.forEach((stop, i) => {
    pen.globalAlpha = stop.first <= frame.tick ? 1 : 0.5;
    if (i > 0) arrow(scene, camera.toScreen(...stops[i - 1].centre), camera.toScreen(...stop.centre), roomy);
    if (roomy) ring(scene, stop.cell, palette.journey, 2);
  });
  pen.globalAlpha = 1;
  if (camera.scale >= DETAILED) {
    for (const [cell, visits] of Map.groupBy(stops, (stop) => stop.cell)) badge(scene, cell, visits[0].first, visits.at(-1).last);
  }
  const now = stops.findLast((stop) => stop.first <= frame.tick) ?? stops[0];
  if (now && !roomy) ring(scene, now.cell, palette.journey, 2.5, -2);
}

// arrow runs between the edges of large PEs, and between the centres of small ones.
function arrow({ pen, camera, palette }, [x0, y0], [x1, y1], roomy) {
  const [length, angle] = [Math.hypot(x1 - x0, y1 - y0), Math.atan2(y1 - y0, x1 - x0)];
  const inset = roomy ? sizeOf(camera.scale) / 2 : 0;
  const head = roomy ? Math.min(Math.max(length - 2 * inset, 7), 10) : 0;
  pen.save();
  pen.translate(x0, y0);
  pen.rotate(angle);
  Object.assign(pen, { strokeStyle: palette.journey.css, fillStyle: palette.journey.css, lineWidth: 2.5 });
  pen.beginPath();
  pen.moveTo(inset, 0);
  pen.lineTo(length - inset - head / 2, 0);
  pen.stroke();
  pen.beginPath();
  for (const [back, side] of [[0, 0], [1, 0.6], [1, -0.6]]) pen.lineTo(length - inset - back * head, side * head);
  pen.fill();
  pen.restore();
}

// badge shows the ticks in which the element is at a PE.
function badge(scene, cell, first, last) {
  const { pen, camera, floor, palette } = scene;
  const { panel, centre } = floor.describe(cell);
  const [x, y] = camera.toScreen(...centre);
  const text = ellipsis(first === last ? `t${first}` : `t${first}–${last}`, 12);
  const [half, width] = [sizeOf(camera.scale) / 2, 10 + 6.1 * text.length];
  const [middle, top] = panel.shear ? [x, y - half * 1.08] : [x + half - width / 2 - 6, y - half];
  pen.beginPath();
  pen.roundRect(middle - width / 2, top - 7, width, 14, 7);
  pen.fillStyle = palette.journey.css;
  pen.fill();
  write(scene, text, middle, top + 1, 10, palette.journey.ink, "center", true);
}
