// Where the data comes from: the server, or a bundle inside the page. A source is one edition of the trace.

import { openBundle } from "./bundle.js";
import { byId } from "./dom.js";

// Outdated says that the trace has been written over, and Offline that the server gave no answer.
export class Outdated extends Error {}
export class Offline extends Error {}

// openSource returns the latest edition.
export function openSource() {
  const bundle = byId("bundle").textContent;
  return bundle ? openBundle(bundle) : openServer();
}

async function get(route, query, signal) {
  let response, body;
  try {
    response = await fetch(`_/${route}?${new URLSearchParams(query)}`, { signal });
    body = await response.arrayBuffer();
  } catch (error) {
    throw error.name === "AbortError" ? error : new Offline(error.message);
  }
  if (!response.ok) throw new (response.status === 409 ? Outdated : Error)(new TextDecoder().decode(body).trim());
  return body;
}

const getJSON = async (...request) => JSON.parse(new TextDecoder().decode(await get(...request)));

const keyOf = ({ tick, domain, kind, name, to, pe }) => ({ tick, domain, kind, name, to, pe });

async function openServer() {
  const run = await getJSON("run");
  const { edition } = run;
  const ask = (route, query, signal) => getJSON(route, { ...query, edition }, signal);
  return {
    run,
    isCurrent: () => ask("current"),
    survey: () => ask("survey"),
    frame: (tick) => get("frame", { tick, edition }),
    step: (event, signal) => ask("step", keyOf(event), signal),
    // A journey is asked for by {name, domain} or by {event}. With from, its hops begin there.
    journey: ({ event, ...query }, signal) => ask("journey", { ...query, ...(event && keyOf(event)) }, signal),
    request: (job, signal) => ask("request", { job }, signal),
    nextChange: (tick, direction) => ask("next", { tick, direction, changed: true }),
    nextTick: (tick, direction, place) => ask("next", { tick, direction, ...(place && { domain: place.domain, pe: place.pe }) }),
  };
}
