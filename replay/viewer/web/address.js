// The address keeps the tick and the selection, so that a link or a reload comes back to them.

export function readAddress() {
  const fields = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  const tickOf = (text) => (/^\d{1,20}$/.test(text ?? "") ? BigInt(text) : null);
  const { view, shade, element = "", domain = "", kind = "compute", value, to = "", pe = "" } = fields;
  const at = tickOf(fields.at ?? fields.tick);
  const event = value && at !== null ? { tick: String(at), domain: fields.in ?? "", kind, name: value, to, pe } : null;
  return { tick: tickOf(fields.tick), view, shade, element, domain, event, pe, peDomain: fields.in ?? "" };
}

let timer;

// writeAddress waits for a pause, as browsers limit how often the address may change.
export function writeAddress({ tick, view, shade, journey, event, place }) {
  const fields = {
    tick: String(tick), view, shade,
    element: journey?.element, domain: journey?.domain,
    value: event?.name, kind: event?.kind === "compute" ? "" : event?.kind, to: event?.to,
    at: event?.tick === String(tick) ? "" : event?.tick,
    pe: place?.pe.join(), in: (event ?? place)?.domain,
  };
  const encode = (text) => encodeURIComponent(text).replaceAll("%2C", ",");
  const hash = Object.entries(fields).filter(([, text]) => text).map(([key, text]) => `${key}=${encode(text)}`).join("&");
  clearTimeout(timer);
  timer = setTimeout(() => history.replaceState(null, "", `#${hash}`), 120);
}
