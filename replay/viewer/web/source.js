// Where the data comes from: the server, or a bundle inside the page. Both give the same answers.

import { byId } from "./dom.js";

export async function openSource() {
  const bundle = byId("bundle").textContent;
  return bundle ? bundled(await unpack(bundle)) : served();
}

function served() {
  async function get(route, query, signal) {
    const response = await fetch(`_/${route}?${new URLSearchParams(query)}`, { signal });
    if (!response.ok) throw new Error(await response.text());
    return response;
  }
  const json = async (...request) => (await get(...request)).json();
  return {
    run: () => json("run"),
    survey: () => json("survey"),
    frame: async (tick) => (await get("frame", { tick })).arrayBuffer(),
    journey: (name, domain, signal) => json("journey", { name, domain }, signal),
    step: ({ tick, domain, kind, name, to, pe }, signal) => json("step", { tick, domain, kind, name, to, pe }, signal),
  };
}

const bytesOf = (base64) => Uint8Array.from(atob(base64), (c) => c.charCodeAt(0));

function unpack(base64) {
  return new Response(new Blob([bytesOf(base64)]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

const sameName = (a, b) => ["tick", "domain", "kind", "name", "to"].every((key) => a[key] === b[key]);

// A host may use one name on several PEs.
export const sameEvent = (a, b) => Boolean(a && b) && sameName(a, b) && String(a.pe) === String(b.pe);

function bundled({ run, survey, frames, journeys, steps }) {
  const bare = (name) => name.replace(/\s/g, "").replace(/\]\[/g, ",").replace(/\[([^[]*)\]$/, "($1)").replace(/\(\)$/, "");
  return {
    run: async () => run,
    survey: async () => survey,
    // Each frame stands until the next, for the bundle leaves out those that repeat.
    frame: async (tick) => bytesOf(frames.findLast((f) => BigInt(f.tick) <= tick).data).buffer,
    async journey(name, domain) {
      const wanted = bare(name);
      const within = (e) => !domain || e.domain === domain;
      const calls = (e, text) => text && (bare(text) === wanted || bare(`${e.domain}.${text}`) === wanted);
      const own = journeys.find((j) => within(j) && calls(j, j.element));
      if (own) return own;
      const events = steps.map((s) => s.event).filter(within);
      const focus = events.findLast((e) => calls(e, e.to)) ?? events.find((e) => calls(e, e.name));
      if (!focus) return { error: `This file holds nothing named ${name}.` };
      return { ...journeys.find((j) => j.domain === focus.domain && j.element === focus.element), focus };
    },
    step: async (event) => steps.find((s) => sameEvent(s.event, event))
      ?? steps.find((s) => sameName(s.event, event))
      ?? { error: "This file does not hold that event." },
  };
}

// latestOnly wraps load so that one call runs at a time. Of the calls made meanwhile, only the last runs.
export function latestOnly(load) {
  let running = false;
  let waiting = null;
  return async (...request) => {
    waiting = request;
    if (running) return;
    running = true;
    try {
      while (waiting) {
        const next = waiting;
        waiting = null;
        await load(...next);
      }
    } finally {
      running = false;
    }
  };
}
