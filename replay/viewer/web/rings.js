// Rings around PEs: warnings, the selection and the pointer.

import { NUMBERED, SHAPED, outline, sizeOf } from "./cells.js";
import { DIFFERS, NON_FINITE } from "./frame.js";

export const MOST_RINGS = 200;

export function ring({ pen, camera, floor }, cell, colour, lineWidth, grow = 0) {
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
