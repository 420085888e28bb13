// Telling events apart.

const nameKey = ({ tick, domain, kind, name, to }) => JSON.stringify([tick, domain, kind, name, to]);

// A host may use one name on several PEs.
export const eventKey = (e) => `${nameKey(e)}${e.pe}`;

export const sameName = (a, b) => nameKey(a) === nameKey(b);
export const sameEvent = (a, b) => Boolean(a && b) && a.tick === b.tick && eventKey(a) === eventKey(b);
