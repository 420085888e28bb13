// The style sheet's colours, resolved for the canvases.

import { el } from "./dom.js";

const NAMES = ["page", "panel", "line", "ink", "muted", "accent", "idle", "zero", "positive", "below-zero", "negative",
  "cold", "warm", "hot", "inject", "eject", "journey", "alarm", "alarm-ink", "doubt", "caution", "stall", "bar"];
const STEPS = 64;

// A colour has CSS text, the word that ImageData holds for it, and the ink that reads on it.
function colour([r, g, b]) {
  const pixel = new Uint32Array(new Uint8ClampedArray([r, g, b, 255]).buffer)[0];
  const luminance = 0.2126 * (r / 255) ** 2.2 + 0.7152 * (g / 255) ** 2.2 + 0.0722 * (b / 255) ** 2.2;
  return { rgb: [r, g, b], css: `rgb(${r} ${g} ${b})`, pixel, ink: luminance > 0.19 ? "#0b0f16" : "#ffffff" };
}

// ramp returns a function from 0…1 to the colours between two.
function ramp(from, to) {
  const colours = Array.from({ length: STEPS + 1 }, (_, i) =>
    colour(from.rgb.map((x, channel) => Math.round(x + ((to.rgb[channel] - x) * i) / STEPS))));
  return (share) => colours[Math.round(Math.min(share, 1) * STEPS)];
}

export function readPalette() {
  const probe = document.body.appendChild(el("span"));
  const palette = {};
  for (const name of NAMES) {
    probe.style.color = `var(--${name})`;
    palette[name] = colour(getComputedStyle(probe).color.match(/[\d.]+/g).map(Number));
  }
  probe.remove();
  const root = getComputedStyle(document.documentElement);
  const [above, below] = [ramp(palette.zero, palette.positive), ramp(palette["below-zero"], palette.negative)];
  const [cool, warm] = [ramp(palette.cold, palette.warm), ramp(palette.warm, palette.hot)];
  return {
    ...palette,
    // The hue gives the sign. The power keeps a few large values from washing out the rest.
    value: (x) => (x < 0 ? below((-x) ** 0.7) : above(x ** 0.7)),
    heat: (share) => (share < 0.5 ? cool(2 * share) : warm(2 * share - 1)),
    series: [palette.bar, palette.warm, palette.negative, palette.muted],
    sans: root.getPropertyValue("--sans"),
    mono: root.getPropertyValue("--mono"),
  };
}

// hatching returns a fill of slanting lines in one of the palette's colours.
export function hatching(pen, colour, globalAlpha) {
  const SIDE = 8;
  colour.hatchings ??= new Map();
  if (!colour.hatchings.has(globalAlpha)) {
    const tile = Object.assign(el("canvas", { width: SIDE, height: SIDE }).getContext("2d"), { strokeStyle: colour.css, globalAlpha });
    for (const shift of [-SIDE, 0, SIDE]) {
      tile.moveTo(shift + SIDE + 1, -1);
      tile.lineTo(shift - 1, SIDE + 1);
    }
    tile.stroke();
    colour.hatchings.set(globalAlpha, pen.createPattern(tile.canvas, "repeat"));
  }
  return colour.hatchings.get(globalAlpha);
}

// A browser may deny a page its storage, and then the theme lasts only until a reload.
function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    return null;
  }
}

export function restoreTheme() {
  const theme = withStorage((storage) => storage.getItem("systole-theme"));
  if (theme) document.documentElement.dataset.theme = theme;
}

export function toggleTheme() {
  const root = document.documentElement;
  const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = dark ? "light" : "dark";
  withStorage((storage) => storage.setItem("systole-theme", root.dataset.theme));
}
