// Opens the trace and connects the controls.

import { App } from "./app.js";
import { outageOf } from "./connection.js";
import { byId, fill } from "./dom.js";
import { bindKeys } from "./keys.js";
import { notice } from "./notices.js";
import { restoreTheme } from "./palette.js";
import { complain } from "./selection.js";
import { openSource } from "./source.js";

function bindControls(app) {
  for (const button of byId("views").children) button.onclick = () => app.setView(button.dataset.view);
  byId("shade").onchange = (e) => app.setShade(e.target.value);
  byId("search").onkeydown = (e) => {
    if (e.key !== "Enter" || e.isComposing) return;
    app.selection.find(e.target.value.trim());
    e.target.blur();
  };
  byId("search").oninput = () => complain();
  addEventListener("pointerdown", () => complain());
  byId("zoom-in").onclick = () => app.stage.zoom(1.5);
  byId("zoom-out").onclick = () => app.stage.zoom(1 / 1.5);
  byId("zoom-fit").onclick = () => app.stage.fit();
  byId("previous-fold").onclick = () => app.seekFold(-1);
  byId("next-fold").onclick = () => app.seekFold(1);
  byId("clear").onclick = () => app.selection.clear();
  byId("theme").onclick = () => app.switchTheme();
  byId("help").onclick = () => byId("keys").showModal();
  byId("close-keys").onclick = () => byId("keys").close();
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => app.repaint());
  addEventListener("hashchange", () => app.restore());
}

// awaitSource keeps trying, since a trace cannot be opened for a moment while it is written again.
async function awaitSource() {
  for (;;) {
    try {
      return await openSource();
    } catch (error) {
      const { title, text } = outageOf(error);
      fill(byId("notices"), notice("alarm", title, text));
      await new Promise((resolve) => setTimeout(resolve, 500));
    }
  }
}

async function main() {
  restoreTheme();
  const app = new App(await awaitSource());
  bindControls(app);
  bindKeys(app);
}

main().catch(reportError);
