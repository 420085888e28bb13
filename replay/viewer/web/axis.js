// Ticks along an axis. A span is {first, last}.

import { clamp } from "./format.js";

const FINE = 1n << 30n; // positions along an axis

// shareOf says how far through a span the start of a tick is.
export const shareOf = (span, tick) => Number(tick - span.first) / Number(span.last - span.first + 1n);

export const tickAt = (span, share) => span.first + (BigInt(Math.floor(clamp(share, 0, 1) * Number(FINE))) * (span.last - span.first + 1n)) / FINE;

// roundTicks returns the multiples in a span of a round number, no more than about some many.
export function roundTicks({ first, last }, most) {
  const least = (last - first) / BigInt(Math.max(Math.floor(most), 1)) + 1n;
  const unit = 10n ** BigInt(String(least).length - 1);
  const every = [1n, 2n, 5n, 10n].map((n) => n * unit).find((n) => n >= least);
  const ticks = [];
  for (let tick = ((first + every - 1n) / every) * every; tick <= last; tick += every) ticks.push(tick);
  return ticks;
}
