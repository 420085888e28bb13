// Painting the PEs, in as much detail as their size allows.
//
// A scene is {pen, width, height, camera, palette, floor, frame, view, shade, limit, …}. The camera
// takes a place on the floor to pixels, and limit is the magnitude at the ends of the colour scale.

import { eventKey, sameEvent } from "./event.js";
import { HEX_ROW } from "./floor.js";
import { clamp, ellipsis, figure, peText, plural, shorten } from "./format.js";
import { ACTIVE, DIFFERS, EJECTS, INJECTS, NON_FINITE, SHADED } from "./frame.js";
import { hatching } from "./palette.js";

// The sizes, in pixels, from which a PE is a shape, shows one value, and lists them all.
export const SHAPED = 9;
export const NUMBERED = 32;
export const DETAILED = 66;

export const GLYPH = 0.61; // the width of a monospaced character, in ems

export const sizeOf = (scale) => scale * (scale >= DETAILED ? 0.88 : 0.9);

export function outline(pen, panel, x, y, size) {
  pen.beginPath();
  if (!panel.shear) {
    pen.roundRect(x - size / 2, y - size / 2, size, size, Math.min(size / 7, 9));
    return;
  }
  for (let corner = 0; corner < 6; corner++) {
    const angle = (corner * Math.PI) / 3;
    pen.lineTo(x + (Math.sin(angle) * size) / 2 / HEX_ROW, y + (Math.cos(angle) * size) / 2 / HEX_ROW);
  }
  pen.closePath();
}

function colourOf({ palette, frame, view, floor, limit }, panel, cell) {
  if (view === "heat") return palette.heat(panel.busy[cell - panel.first] / (floor.busiest || 1));
  const flags = frame.flags[cell];
  if (flags & NON_FINITE) return palette.alarm;
  if (flags & SHADED) return palette.value(frame.shades[cell] / limit);
  if (frame.cellJobs.has(cell)) return palette.value(frame.cellJobs.get(cell) / limit);
  return flags & ACTIVE ? palette.zero : frame.doubt ? palette.doubt : palette.idle;
}

export function paintPanel(scene, panel) {
  if (scene.camera.scale < SHAPED) {
    paintPixels(scene, panel);
    return;
  }
  const { camera, width, height } = scene;
  const [[left, top], [right, bottom]] = [camera.toFloor(0, 0), camera.toFloor(width, height)];
  for (let row = Math.max(panel.rowNear(top) - 1, 0); row <= Math.min(panel.rowNear(bottom) + 1, panel.rows - 1); row++) {
    for (let col = Math.max(panel.colNear(row, left), 0); col <= Math.min(panel.colNear(row, right), panel.cols - 1); col++) {
      const cell = panel.cellAt(row, col);
      if (cell >= 0) paintCell(scene, panel, cell, ...camera.toScreen(...panel.centre(row, col)));
    }
  }
}

// paintPixels draws an image with a pixel for each PE, which is quick for any size of array.
function paintPixels(scene, panel) {
  const { pen, camera, palette, frame, view } = scene;
  panel.bitmap ??= new OffscreenCanvas(panel.cols, panel.rows).getContext("2d");
  panel.image ??= new ImageData(panel.cols, panel.rows);
  const pixels = new Uint32Array(panel.image.data.buffer);
  if (frame.doubt && view !== "heat") {
    // All the PEs are hatched, and those that are known are then drawn over.
    for (const place of panel.places) pixels[place] = palette.doubt.pixel;
    drawPixels(scene, panel);
    pen.save();
    Object.assign(pen, { globalCompositeOperation: "source-atop", fillStyle: hatching(pen, palette.caution, 0.45) });
    pen.fillRect(...camera.toScreen(panel.x, panel.y), panel.width * camera.scale, panel.height * camera.scale);
    pen.restore();
  }
  for (let i = 0; i < panel.places.length; i++) {
    const flags = view === "heat" ? 0 : frame.flags[panel.first + i];
    const port = flags & NON_FINITE ? null : flags & EJECTS ? palette.eject : flags & INJECTS ? palette.inject : null;
    const colour = port ?? colourOf(scene, panel, panel.first + i);
    pixels[panel.places[i]] = colour === palette.doubt ? 0 : (colour === palette.idle ? palette.panel : colour).pixel; // mixed hues blur to the idle grey
  }
  drawPixels(scene, panel);
}

function drawPixels({ pen, camera }, panel) {
  panel.bitmap.putImageData(panel.image, 0, 0);
  pen.save();
  pen.transform(camera.scale, 0, (camera.scale * panel.shear) / 2, camera.scale * panel.rowStep, ...camera.toScreen(...panel.centre(-0.5, -0.5)));
  pen.imageSmoothingEnabled = camera.scale * devicePixelRatio < 1.5;
  pen.drawImage(panel.bitmap.canvas, 0, 0);
  pen.restore();
}

function paintCell(scene, panel, cell, x, y) {
  const { pen, camera, palette, frame, view } = scene;
  const size = sizeOf(camera.scale);
  const colour = colourOf(scene, panel, cell);
  const flags = view === "heat" ? 0 : frame.flags[cell];
  outline(pen, panel, x, y, size);
  pen.fillStyle = colour.css;
  pen.fill();
  if (colour === palette.doubt && !flags) {
    pen.fillStyle = hatching(pen, palette.caution, 0.3);
    pen.fill();
  }
  if (flags & DIFFERS) {
    Object.assign(pen, { strokeStyle: palette["alarm-ink"].css, lineWidth: Math.min(size / 8, 2.5) });
    if (camera.scale >= NUMBERED) outline(pen, panel, x, y, size - 4.5); // inside a journey's ring
    pen.setLineDash([6, 3]);
    pen.stroke();
    pen.setLineDash([]);
  }
  const ink = colour === palette.idle || colour === palette.doubt ? palette.muted.css : colour.ink;
  if (camera.scale >= DETAILED) {
    const box = textBox(panel, camera.scale);
    const pe = panel.pes[cell - panel.first];
    const label = ellipsis(panel.shear && size < 110 ? pe.join() : peText(pe), Math.floor(box.width / (10 * GLYPH)));
    write(scene, label, panel.shear ? x : x - box.width / 2, y + box.label, 10, ink, panel.shear ? "center" : "left");
    if (view !== "heat" && frame.latest[cell] >= 0) {
      paintLines(scene, box, cell, x, y, colour);
      return;
    }
  }
  if (camera.scale >= NUMBERED) {
    const font = clamp(size / 4.4, 9, 16);
    write(scene, headline(scene, panel, cell, Math.floor((size - 3) / (font * GLYPH))), x, y + 1, font, ink, "center");
  }
  const [mark, reach] = camera.scale >= NUMBERED ? [3.5, size * (panel.shear ? 0.3 : 0.34)] : [size / 4.5, size / 5];
  const across = panel.shear && camera.scale >= NUMBERED ? 0 : reach;
  if (flags & INJECTS) paintPort(scene, "inject", x - across, y - reach * (across ? 1 : 1.2), mark);
  if (flags & EJECTS) paintPort(scene, "eject", x + across, y + reach * (across ? 1 : 1.2), mark);
}

// headline is the one figure that a PE shows when there is no room for more.
function headline({ frame, view, camera }, panel, cell, room) {
  if (view === "heat") return `${Math.round(100 * panel.busy[cell - panel.first])}%`;
  if (frame.flags[cell] & NON_FINITE) return frame.eventsOf(cell).find((e) => !e.finite).value;
  if (frame.flags[cell] & SHADED) return figure(String(frame.shades[cell]), room, 4);
  const jobs = frame.cellJobs.get(cell);
  if (!jobs) return frame.doubt && !frame.flags[cell] ? "?" : "";
  return camera.scale >= DETAILED ? plural(jobs, "job") : shorten(String(jobs), room);
}

// textBox says where a detailed PE has its label and its lines, from its centre.
export function textBox(panel, scale) {
  const size = sizeOf(scale);
  const font = clamp(size / 8.5, 10, 14);
  const pad = clamp(size / 13, 4, 12);
  const line = font * (size < 100 ? 1.2 : 1.4);
  const label = panel.shear ? -size * 0.32 : -size / 2 + pad + 4;
  const [top, bottom] = [label + 5 + pad / 4, panel.shear ? size * 0.38 : size / 2 - pad / 4];
  return { font, line, label, top, width: size - 2 * pad, lines: Math.max(Math.floor((bottom - top) / line), 1) };
}

function paintLines(scene, box, cell, x, y, colour) {
  const { pen, palette, frame, journey, event: selected } = scene;
  const events = frame.eventsOf(cell);
  const ink = colour === palette.idle ? palette.ink.css : colour.ink;
  const [left, right] = [x - box.width / 2, x + box.width / 2];
  const room = Math.floor(box.width / (box.font * GLYPH));
  events.slice(0, box.lines).forEach((e, i) => {
    const middle = y + box.top + (i + 0.5) * box.line;
    const followed = sameEvent(e, selected) || journey?.keys.has(eventKey(e));
    if (followed) {
      pen.beginPath();
      pen.roundRect(left - 3, middle - box.line / 2, box.width + 6, box.line, 3);
      pen.fillStyle = palette.journey.css;
      pen.fill();
    }
    const lineInk = followed ? palette.journey.ink : ink;
    const indent = e.kind === "compute" ? 0 : 1.4;
    const name = ellipsis(e.re, Math.max(Math.floor(room / 2 - indent), 2));
    if (indent) paintPort(scene, e.kind, left + box.font * 0.3, middle, box.font * 0.3, followed && lineInk);
    write(scene, name, left + indent * box.font * GLYPH, middle + 1, box.font, lineInk, "left");
    const value = figure(e.value, Math.max(Math.floor(room - indent - name.length - 0.6), 3), box.width > 180 ? 24 : 5);
    write(scene, value, right, middle + 1, box.font, lineInk, "right", e.re === scene.shade || !e.finite);
  });
  if (events.length > box.lines) paintOverflow(scene, events.slice(box.lines), left, y);
}

// paintOverflow counts the events that have no line, on the PE's lower edge.
function paintOverflow(scene, events, left, y) {
  const { pen, palette, camera } = scene;
  const text = `+${events.length}`;
  const middle = y + sizeOf(camera.scale) / 2 + 1;
  const ports = ["inject", "eject"].filter((kind) => events.some((e) => e.kind === kind));
  const width = 8 + 9 * GLYPH * text.length + 8 * ports.length;
  const x = left + width / 2; // away from the badge of the PE below
  pen.beginPath();
  pen.roundRect(x - width / 2, middle - 5.5, width, 11, 5.5);
  pen.fillStyle = palette.panel.css;
  pen.fill();
  ports.forEach((kind, i) => paintPort(scene, kind, x - width / 2 + 7 + 8 * i, middle, 3));
  write(scene, text, x + width / 2 - 4, middle + 1, 9, palette.ink.css, "right");
}

// paintPort draws the legend's mark for an injection or an ejection.
function paintPort({ pen, palette }, kind, x, y, r, ink) {
  const corners = kind === "inject" ? [[-0.8, -1], [1, 0], [-0.8, 1]] : [[0, -1.1], [1.1, 0], [0, 1.1], [-1.1, 0]];
  pen.beginPath();
  for (const [dx, dy] of corners) pen.lineTo(x + dx * r, y + dy * r);
  pen.fillStyle = ink || palette[kind].css;
  pen.fill();
}

export function write({ pen, palette }, text, x, y, size, fillStyle, textAlign, bold) {
  Object.assign(pen, { font: `${bold ? 700 : 400} ${size}px ${palette.mono}`, fillStyle, textAlign, textBaseline: "middle" });
  pen.fillText(text, x, y);
}
