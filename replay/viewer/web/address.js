// The address keeps the tick and the selection, so that a link or a reload comes back to them.

export function readAddress() {
  const fields = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  const tickOf = (text) => (/^\d{1,20}$/.test(text ?? "") ? BigInt(text) : null);
  const { view, shade, job, element, domain = "", kind = "compute", value, to = "", pe = "", in: within = "" } = fields;
  const at = tickOf(fields.at ?? fields.tick);
  const wish = {
    job,
    named: element && { name: element, domain },
    event: value && at !== null ? { tick: String(at), domain: within, kind, name: value, to, pe } : null,
    place: pe && { domain: within, pe: pe.split(",").map(Number) },
  };
  return { tick: tickOf(fields.tick), view, shade, wish };
}

let [hash, timer] = ["", 0];

// writeAddress writes only a few times a second, as browsers allow no more.
export function writeAddress({ tick, view, shade, wish: { job, named, event, place } }) {
  const fields = {
    tick: String(tick), view, shade, job,
    element: named?.name, domain: named?.domain,
    value: event?.name, kind: event?.kind === "compute" ? "" : event?.kind, to: event?.to,
    at: event?.tick === String(tick) ? "" : event?.tick,
    pe: String((event ?? place)?.pe ?? ""), in: (event ?? place)?.domain,
  };
  const encode = (text) => encodeURIComponent(text).replaceAll("%2C", ",");
  hash = Object.entries(fields).filter(([, text]) => text).map(([key, text]) => `${key}=${encode(text)}`).join("&");
  timer ||= setTimeout(() => {
    timer = 0;
    history.replaceState(null, "", `#${hash}`);
  }, 120);
}
