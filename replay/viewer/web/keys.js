// The keyboard. The help dialog in index.html lists the same keys.

import { byId } from "./dom.js";

export function bindKeys(app) {
  const { transport, stage, selection, state } = app;
  const leap = () => (state.run.last - state.run.first) / 20n + 1n;
  const actions = new Map(Object.entries({
    " ": () => transport.toggle(),
    arrowleft: (e) => transport.step(e.shiftKey ? -10n : -1n),
    arrowright: (e) => transport.step(e.shiftKey ? 10n : 1n),
    pageup: () => transport.step(-leap()),
    pagedown: () => transport.step(leap()),
    home: () => transport.seek(state.run.first),
    end: () => transport.seek(state.run.last),
    n: () => app.seekEvent(1),
    p: () => app.seekEvent(-1),
    "/": () => byId("search").select(),
    "[": () => selection.hop(-1),
    "]": () => selection.hop(1),
    "{": () => app.seekFold(-1),
    "}": () => app.seekFold(1),
    ",": () => selection.seekDifference(-1),
    ".": () => selection.seekDifference(1),
    w: () => selection.walk(-1, 0),
    a: () => selection.walk(0, -1),
    s: () => selection.walk(1, 0),
    d: () => selection.walk(0, 1),
    v: () => app.setView("values"),
    u: () => app.setView("heat"),
    r: () => app.setView("resources"),
    j: () => app.setView("jobs"),
    "+": () => stage.zoom(1.5),
    "=": () => stage.zoom(1.5),
    "-": () => stage.zoom(1 / 1.5),
    f: () => stage.fit(),
    t: () => app.switchTheme(),
    "?": () => byId("keys").showModal(),
    escape: () => selection.clear(),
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
  // A button that was clicked or a menu that was chosen from lets go of the focus, so that Space still plays.
  addEventListener("change", (e) => e.target.matches("select") && e.target.blur());
  addEventListener("click", (e) => e.detail > 0 && e.target.closest?.("button")?.blur());
}
