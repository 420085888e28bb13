// The style sheet's colours, resolved for the canvases.

import { el } from "./dom.js";

const NAMES = ["page", "panel", "line", "ink", "muted", "accent", "idle", "zero", "positive", "negative",
  "cold", "warm", "hot", "inject", "eject", "journey", "alarm", "alarm-ink"];
const STEPS = 64;

// A colour has CSS text, the word that ImageData holds for it, and the ink that reads on it.
function colour([r, g, b]) {
  const pixel = new Uint32Array(new Uint8ClampedArray([r, g, b, 255]).buffer)[0];
  const luminance = 0.2126 * (r / 255) ** 2.2 + 0.7152 * (g / 255) ** 2.2 + 0.0722 * (b / 255) ** 2.2;
  return { rgb: [r, g, b], css: `rgb(${r} ${g} ${b})`, pixel, ink: luminance > 0.19 ? "#0b0f16" : "#ffffff" };
}

// ramp returns a function from -1…1 to the colours from low through middle to high.
function ramp(low, middle, high) {
  const colours = Array.from({ length: 2 * STEPS + 1 }, (_, i) => {
    const [end, share] = [i < STEPS ? low : high, Math.abs(i - STEPS) / STEPS];
    return colour(middle.rgb.map((x, channel) => Math.round(x + (end.rgb[channel] - x) * share)));
  });
  return (x) => colours[Math.round((x < -1 ? -1 : x > 1 ? 1 : x) * STEPS) + STEPS];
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
  const heat = ramp(palette.cold, palette.warm, palette.hot);
  return {
    ...palette,
    value: ramp(palette.negative, palette.zero, palette.positive),
    heat: (share) => heat(2 * share - 1),
    series: [palette.positive, palette.warm, palette.negative, palette.muted],
    sans: root.getPropertyValue("--sans"),
    mono: root.getPropertyValue("--mono"),
  };
}

export function toggleTheme() {
  const root = document.documentElement;
  const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = dark ? "light" : "dark";
}
