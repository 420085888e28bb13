// The keyboard. The help dialog in index.html lists the same keys.

import { byId } from "./dom.js";

export function bindKeys(app) {
  const { transport, stage, state: { run } } = app;
  const leap = (run.last - run.first) / 20n + 1n;
  const actions = new Map(Object.entries({
    " ": () => transport.toggle(),
    arrowleft: (e) => transport.step(e.shiftKey ? -10n : -1n),
    arrowright: (e) => transport.step(e.shiftKey ? 10n : 1n),
    pageup: () => transport.step(-leap),
    pagedown: () => transport.step(leap),
    home: () => transport.seek(run.first),
    end: () => transport.seek(run.last),
    "/": () => byId("search").select(),
    "[": () => app.hop(-1),
    "]": () => app.hop(1),
    w: () => app.walk(-1, 0),
    a: () => app.walk(0, -1),
    s: () => app.walk(1, 0),
    d: () => app.walk(0, 1),
    v: () => app.setView("values"),
    u: () => app.setView("heat"),
    r: () => app.setView("resources"),
    "+": () => stage.zoom(1.5),
    "=": () => stage.zoom(1.5),
    "-": () => stage.zoom(1 / 1.5),
    f: () => stage.fit(),
    t: () => app.switchTheme(),
    "?": () => byId("keys").showModal(),
    escape: () => app.clear(),
  }));
  addEventListener("keydown", (e) => {
    const typing = e.target.matches?.("input, select");
    if (typing && e.key === "Escape") e.target.blur();
    const pressing = e.key === " " && e.target.matches?.("button, summary");
    const modified = (e.ctrlKey || e.metaKey || e.altKey) && !e.getModifierState("AltGraph");
    const action = actions.get(e.key?.toLowerCase());
    if (!action || typing || pressing || modified || byId("keys").open) return;
    e.preventDefault();
    action(e);
  });
  // A button that was clicked lets go of the focus, so that Space still plays.
  addEventListener("click", (e) => e.detail > 0 && e.target.closest?.("button")?.blur());
}
