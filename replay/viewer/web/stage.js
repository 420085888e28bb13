// The canvas of the array: its camera, and what the pointer does there.

import { DETAILED, paintPanel, textBox } from "./cells.js";
import { byId, el, fill, oncePerFrame, surface } from "./dom.js";
import { clamp, inDomain, peText, percent, plural } from "./format.js";
import { paintJourney } from "./journey.js";
import { paintLabels } from "./labels.js";
import { paintSelection, paintWarnings } from "./rings.js";

const LARGEST_FIT = 160; // pixels between PEs
const LARGEST = 420;
const TITLE_ROOM = 50; // pixels between two panels
const DRAG = 4; // pixels that a click may wander

class Camera {
  scale = 1;
  x = 0;
  y = 0;
  toScreen = (x, y) => [this.x + x * this.scale, this.y + y * this.scale];
  toFloor = (x, y) => [(x - this.x) / this.scale, (y - this.y) / this.scale];
}

export class Stage {
  canvas = byId("array");
  camera = new Camera();
  fitted = true; // until the user moves the camera, it follows the size of the window
  arrangement = [1]; // how the panels were last fitted
  pointer = null;
  redraw = oncePerFrame(() => this.draw());

  // pick is called with the PE that was clicked, or null, and the event under the pointer.
  constructor(state, pick) {
    Object.assign(this, { state, pick });
    new ResizeObserver(() => this.draw()).observe(this.canvas);
    this.canvas.addEventListener("wheel", (e) => {
      if (!e.ctrlKey && document.documentElement.scrollHeight > innerHeight) return; // the page scrolls
      e.preventDefault();
      this.zoomAt(Math.exp(-clamp(e.deltaY * (e.deltaMode ? 30 : 1), -150, 150) * (e.ctrlKey ? 0.01 : 0.002)), e.offsetX, e.offsetY);
    }, { passive: false });
    this.canvas.onpointerdown = (e) => this.press(e);
    this.canvas.onpointermove = (e) => this.move(e);
    this.canvas.onpointerup = (e) => this.release(e);
    this.canvas.onpointerleave = this.canvas.onpointercancel = () => {
      this.pointer = this.grip = null;
      this.redraw();
    };
  }

  fit() {
    this.fitted = true;
    this.redraw();
  }

  frameAll(width, height) {
    const { floor } = this.state;
    const titled = floor.panels.some((panel) => panel.domain);
    const place = (side, top, bottom) => {
      const [across, down] = [Math.max(width - 2 * side, 20), Math.max(height - top - bottom, 20)];
      floor.arrange(across / down);
      this.arrangement = [across / down, TITLE_ROOM / Math.min(across / floor.width, down / floor.height)];
      floor.arrange(...this.arrangement);
      const scale = (this.least = Math.min(across / floor.width, down / floor.height, LARGEST_FIT));
      Object.assign(this.camera, { scale, x: (width - floor.width * scale) / 2, y: top + (down - floor.height * scale) / 2 });
      return scale;
    };
    if (place(16, titled ? 26 : 9, 4) < DETAILED) place(40, titled ? 40 : 22, 6); // room for the axes
  }

  // zoom closes in on the selected PE, or else on the middle.
  zoom(factor) {
    const { floor, place } = this.state;
    const { clientWidth: width, clientHeight: height } = this.canvas;
    const cell = place ? floor.cellOf(place) : -1;
    if (cell < 0) {
      this.zoomAt(factor, width / 2, height / 2);
      return;
    }
    const [x, y] = this.camera.toScreen(...floor.describe(cell).centre);
    this.zoomAt(factor, x, y);
    if (factor > 1) this.moveTo(this.camera.x + width / 2 - x, this.camera.y + height / 2 - y);
  }

  zoomAt(factor, x, y) {
    const { camera } = this;
    const [atX, atY] = camera.toFloor(x, y);
    camera.scale = clamp(camera.scale * factor, (this.least ?? 1) / 2, LARGEST);
    this.moveTo(x - atX * camera.scale, y - atY * camera.scale);
  }

  // moveTo keeps some of the floor in sight.
  moveTo(x, y) {
    const { camera, canvas, state: { floor } } = this;
    camera.x = clamp(x, 40 - floor.width * camera.scale, canvas.clientWidth - 40);
    camera.y = clamp(y, 40 - floor.height * camera.scale, canvas.clientHeight - 40);
    this.fitted = false;
    this.redraw();
  }

  // reveal pans to a PE that is out of sight.
  reveal(place) {
    const cell = place ? this.state.floor.cellOf(place) : -1;
    if (cell < 0 || this.fitted) return;
    const { clientWidth: width, clientHeight: height } = this.canvas;
    const [x, y] = this.camera.toScreen(...this.state.floor.describe(cell).centre);
    if (x < 0 || x > width || y < 0 || y > height) this.moveTo(this.camera.x + width / 2 - x, this.camera.y + height / 2 - y);
  }

  press(e) {
    if (e.button !== 0) return;
    this.canvas.setPointerCapture(e.pointerId);
    this.grip = { x: e.offsetX, y: e.offsetY, from: { ...this.camera }, dragging: false };
  }

  move({ offsetX: x, offsetY: y }) {
    const { grip } = this;
    if (grip) grip.dragging ||= Math.hypot(x - grip.x, y - grip.y) > DRAG;
    if (grip?.dragging) this.moveTo(grip.from.x + x - grip.x, grip.from.y + y - grip.y);
    this.pointer = grip?.dragging ? null : [x, y];
    this.redraw();
  }

  release({ offsetX: x, offsetY: y }) {
    const clicked = this.grip && !this.grip.dragging;
    this.grip = null;
    if (!clicked || !this.state.frame) return;
    const cell = this.cellAt(x, y);
    const place = cell < 0 ? null : this.state.floor.describe(cell);
    this.pick(place, place && this.state.view === "values" ? this.eventAt(cell, place, y) : undefined);
  }

  cellAt(x, y) {
    return this.state.floor.cellNear(...this.camera.toFloor(x, y));
  }

  // eventAt returns the event on the line under the pointer, or else the one that colours the PE.
  eventAt(cell, { panel, centre }, y) {
    const events = this.state.frame.eventsOf(cell);
    const box = textBox(panel, this.camera.scale);
    const line = Math.floor((y - this.camera.toScreen(...centre)[1] - box.top) / box.line);
    if (this.camera.scale >= DETAILED && line < box.lines && events[line]) return events[line];
    return events.find((e) => !e.finite) ?? events.find((e) => e.re === this.state.shade) ?? events[0];
  }

  draw() {
    const paper = surface(this.canvas);
    if (!this.state.frame || !this.state.floor.count || !paper.width) return;
    if (this.fitted) this.frameAll(paper.width, paper.height);
    else this.state.floor.arrange(...this.arrangement); // a new edition has a new floor
    const hovered = this.pointer ? this.cellAt(...this.pointer) : -1;
    const scene = { ...this.state, ...paper, camera: this.camera, hovered };
    for (const panel of scene.floor.panels) {
      paintPanel(scene, panel);
      paintLabels(scene, panel);
    }
    paintWarnings(scene);
    paintSelection(scene);
    paintJourney(scene);
    this.canvas.style.cursor = this.grip?.dragging ? "grabbing" : hovered >= 0 ? "pointer" : "grab";
    this.showTooltip(this.camera.scale < DETAILED ? hovered : -1, paper);
  }

  showTooltip(cell, { width, height }) {
    const tooltip = byId("tooltip");
    tooltip.hidden = cell < 0;
    if (cell < 0) return;
    const { floor, frame, view } = this.state;
    const { domain, pe, busy } = floor.describe(cell);
    const lines = view === "heat" ? [`busy ${percent(busy)}`] : frame.eventsOf(cell).slice(0, 8).map(
      (e) => `${e.kind === "compute" ? "" : `${e.kind} `}${e.name} = ${e.value}${e.other ? `, want ${e.other}` : ""}`);
    if (view !== "heat" && frame.cellJobs.has(cell)) lines.push(plural(frame.cellJobs.get(cell), "job"));
    if (view !== "heat" && !lines.length) lines.push(frame.doubt ? "not known" : "idle");
    fill(tooltip, el("b", inDomain(domain, peText(pe))), lines.map((line) => el("div.clip", line)));
    const [x, y] = this.pointer;
    tooltip.style.left = `${clamp(x + 14, 0, width - tooltip.offsetWidth)}px`;
    tooltip.style.top = `${y + 14 + tooltip.offsetHeight > height ? y - 14 - tooltip.offsetHeight : y + 14}px`;
  }
}
