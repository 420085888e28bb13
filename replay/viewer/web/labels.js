// The titles and the axes of the arrays. PEs that are large enough carry their own coordinates.

import { DETAILED, write } from "./cells.js";
import { ellipsis } from "./format.js";

export function paintLabels(scene, panel) {
  const { pen, camera, palette } = scene;
  const [left, top] = camera.toScreen(panel.x, panel.y);
  if (left + panel.width * camera.scale < 40 || top + panel.height * camera.scale < 20) return;
  const axes = camera.scale < DETAILED;
  if (panel.domain) {
    Object.assign(pen, { font: `700 13px ${palette.sans}`, fillStyle: palette.ink.css, textAlign: "left", textBaseline: "middle" });
    pen.fillText(ellipsis(panel.domain, Math.max(Math.floor((panel.width * camera.scale) / 8), 8)), left + 3, top - (axes ? 26 : 12));
  }
  if (axes) (!panel.rowLabels ? paintListAxes : panel.shear ? paintHexagonAxes : paintGridAxes)(scene, panel);
}

// paintListAxes names the PE that begins each row of a wrapped line, and each column by how far along it is.
function paintListAxes(scene, panel) {
  const { camera, palette } = scene;
  const [left, top] = camera.toScreen(panel.x, panel.y);
  const along = (i) => (i + 0.5) * camera.scale;
  for (const col of spaced(panel.cols, camera.scale, 30, 0)) {
    write(scene, panel.rows > 1 ? `+${col}` : panel.pes[col].join(), left + along(col), top - 8, 10, palette.muted.css, "center");
  }
  for (const row of panel.rows > 1 ? spaced(panel.rows, camera.scale, 14, 0) : []) {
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
  for (const col of spaced(panel.cols, camera.scale, 30, panel.colLabels[0] === "0" ? 0 : 1)) {
    const at = left + (col + 0.5) * camera.scale;
    if (at > x + 4 && at < scene.width) write(scene, panel.colLabels[col], at, y, 10, palette.muted.css, "center");
  }
  for (const row of spaced(panel.rows, camera.scale, 22, panel.rowLabels[0] === "0" ? 0 : 1)) {
    const at = top + (row + 0.5) * camera.scale;
    if (at > y + 6 && at < scene.height) write(scene, panel.rowLabels[row], x, at, 10, palette.muted.css, "right");
  }
}

// spaced picks the first of some lines and every 2ⁿth, at least some pixels apart. The lines count from base.
function spaced(count, scale, apart, base = 1) {
  const every = 2 ** Math.max(Math.ceil(Math.log2(apart / scale)), 0);
  const lines = (every - base) * scale < apart * 0.7 ? [] : [0];
  for (let line = every - base; line < count; line += every) lines.push(line);
  return lines;
}
