// Opens the trace and connects the controls.

import { App } from "./app.js";
import { byId } from "./dom.js";
import { bindKeys } from "./keys.js";
import { showNotices } from "./notices.js";
import { openSource } from "./source.js";

function bindControls(app) {
  for (const button of byId("views").children) button.onclick = () => app.setView(button.dataset.view);
  byId("shade").onchange = (e) => {
    app.setShade(e.target.value);
    e.target.blur();
  };
  byId("search").onkeydown = (e) => {
    if (e.key !== "Enter" || e.isComposing) return;
    app.find(e.target.value.trim());
    e.target.blur();
  };
  byId("zoom-in").onclick = () => app.stage.zoom(1.5);
  byId("zoom-out").onclick = () => app.stage.zoom(1 / 1.5);
  byId("zoom-fit").onclick = () => app.stage.fit();
  byId("clear").onclick = () => app.clear();
  byId("theme").onclick = () => app.switchTheme();
  byId("help").onclick = () => byId("keys").showModal();
  byId("close-keys").onclick = () => byId("keys").close();
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => app.repaint());
  addEventListener("hashchange", () => app.restore());
}

async function main() {
  const source = await openSource();
  const app = new App(source, await source.run());
  app.start();
  bindControls(app);
  bindKeys(app);
}

main().catch((error) => {
  showNotices({ failure: error.message });
  reportError(error);
});
