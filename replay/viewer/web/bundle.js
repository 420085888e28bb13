// The source of an exported page. It gives the server's answers from what bundle.go has gathered.

import { sameEvent, sameName } from "./event.js";

const bytesOf = (base64) => Uint8Array.from(atob(base64), (c) => c.charCodeAt(0));

function unpack(base64) {
  return new Response(new Blob([bytesOf(base64)]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

// canonical spells A[1][2] and A( 1, 2 ) as A(1,2).
const canonical = (name) => name.replace(/\s/g, "").replace(/\]\[/g, ",").replace(/\[([^[]*)\]$/, "($1)").replace(/\(\)$/, "");

// nearest returns the first of some ticks that lies in a direction from one, or "".
function nearest(ticks, from, direction) {
  const isAfter = (a, b) => (direction > 0 ? a > b : a < b);
  const ahead = ticks.map(BigInt).filter((tick) => isAfter(tick, from));
  return ahead.length ? String(ahead.reduce((a, b) => (isAfter(a, b) ? b : a))) : "";
}

// requestOf lists a job's visits in order of arrival, and then those of each child in the same way.
function requestOf(all, text) {
  const job = /^(\d+|0x[\da-f]+)$/i.test(text) && String(BigInt(text));
  const inOrder = all.toSorted((a, b) => Number(BigInt(a.arrival || a.completion) - BigInt(b.arrival || b.completion)));
  const [byJob, byParent] = [Map.groupBy(inOrder, (v) => v.job), Map.groupBy(inOrder, (v) => v.parent)];
  if (!byJob.has(job) && !byParent.has(job)) return { error: `This file holds no job ${text}.` };
  const [visits, seen] = [[], new Set()];
  for (const stack = [[job, 0]]; stack.length > 0; ) {
    const [id, depth] = stack.pop();
    if (seen.has(id)) continue;
    seen.add(id);
    visits.push(...(byJob.get(id) ?? [{ job: id }]).map((visit) => ({ ...visit, depth })));
    const children = new Set(byParent.get(id)?.map((visit) => visit.job));
    stack.push(...[...children].reverse().map((child) => [child, depth + 1]));
  }
  return { job, visits, more: 0 };
}

export async function openBundle(base64) {
  const { run, survey, frames, steps, journeys, visits, markTicks } = await unpack(base64);
  const events = steps.map((step) => step.event);
  const names = new Map(Object.entries(journeys.byName).map(([name, found]) => [canonical(name), found]));
  const indexOf = (event) => {
    const exact = events.findIndex((e) => sameEvent(e, event));
    return exact >= 0 ? exact : events.findIndex((e) => sameName(e, event));
  };
  const absent = { error: "This file does not hold that event." };

  function journey({ name, domain, event, from }) {
    const at = event && indexOf(event);
    if (at < 0) return absent;
    const found = event ? { ...events[at], route: journeys.byEvent[at], focus: at } : names.get(canonical(domain ? `${domain}.${name}` : name));
    if (!found) return { error: `This file holds nothing named ${name}.` };
    const [route, most] = [journeys.routes[found.route], run.mostHops];
    const before = from ?? Math.floor(Math.max(route.indexOf(found.focus), 0) / most) * most;
    const hops = route.slice(before, before + most).map((i) => events[i]);
    return { element: found.element, domain: found.domain, focus: events[found.focus], hops, before, more: route.length - before - hops.length };
  }

  function ticksWithEvents(place) {
    if (!place) return [...events.map((e) => e.tick), ...markTicks];
    return events.filter((e) => e.domain === place.domain && String(e.pe) === String(place.pe)).map((e) => e.tick);
  }

  return {
    run,
    survey: async () => survey,
    // Each frame stands until the next, for the bundle leaves out those that repeat.
    frame: async (tick) => bytesOf(frames.findLast((f) => BigInt(f.tick) <= tick).data).buffer,
    step: async (event) => steps[indexOf(event)] ?? absent,
    journey: async (query) => journey(query),
    request: async (job) => requestOf(visits, job),
    nextTick: async (tick, direction, place) => nearest(ticksWithEvents(place), tick, direction),
    nextChange: async (tick, direction) => nearest(steps.filter((step) => step.other).map((step) => step.event.tick), tick, direction),
  };
}
