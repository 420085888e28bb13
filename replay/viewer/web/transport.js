// The buttons that play and step.

import { byId, el } from "./dom.js";
import { commas } from "./format.js";

export class Transport {
  playing = false;

  // goTo shows a tick. It keeps it within the run.
  constructor(state, goTo) {
    Object.assign(this, { state, goTo });
    byId("first").onclick = () => this.seek(state.run.first);
    byId("last").onclick = () => this.seek(state.run.last);
    byId("back").onclick = () => this.step(-1n);
    byId("forward").onclick = () => this.step(1n);
    byId("play").onclick = () => this.toggle();
    const input = byId("tick");
    input.onchange = () => {
      const digits = input.value.replace(/[\s,_]/g, "");
      input.blur();
      this.seek(/^\d+$/.test(digits) ? BigInt(digits) : state.tick);
    };
    byId("speed").onchange = (e) => {
      this.chosenSpeed = Number(e.target.value);
    };
  }

  setRun() {
    const { first, last } = this.state.run;
    byId("last-tick").textContent = `of ${last}`;
    byId("tick").style.width = `${Math.max(String(last).length, 2) + 4}ch`;
    if (document.activeElement !== byId("speed")) this.offerSpeeds(Number(last - first));
  }

  // offerSpeeds starts with the slowest that plays the run in half a minute.
  offerSpeeds(ticks) {
    const speeds = [1, 2, 5, 10, 30, 100];
    while (speeds.at(-1) * 10 < ticks) speeds.push(speeds.at(-1) * 10);
    const usual = speeds.includes(this.chosenSpeed) ? this.chosenSpeed : speeds.find((speed) => speed > 1 && speed * 30 >= ticks);
    byId("speed").replaceChildren(...speeds.map((speed) =>
      el("option", { value: speed, selected: speed === usual }, `${commas(speed)} tick${speed > 1 ? "s" : ""}/s`)));
  }

  seek(tick) {
    this.setPlaying(false);
    this.goTo(tick);
  }

  step(ticks) {
    this.seek(this.state.tick + ticks);
  }

  toggle() {
    const { run, tick } = this.state;
    if (!this.playing && tick === run.last) this.goTo(run.first);
    this.setPlaying(!this.playing);
  }

  // Playing follows the clock, so that a slow machine skips ticks and does not fall behind.
  setPlaying(playing) {
    this.playing = playing;
    byId("play").ariaPressed = playing;
    cancelAnimationFrame(this.request);
    if (!playing) return;
    let [before, owed] = [performance.now(), 0];
    const advance = (now) => {
      owed += (Math.min(Math.max(now - before, 0), 250) / 1000) * Number(byId("speed").value);
      before = now;
      if (owed >= 1) this.goTo(this.state.tick + BigInt(Math.floor(owed)));
      owed %= 1;
      if (this.state.tick >= this.state.run.last - (this.state.run.growing ? 1n : 0n)) this.setPlaying(false);
      else this.request = requestAnimationFrame(advance);
    };
    this.request = requestAnimationFrame(advance);
  }

  show() {
    if (document.activeElement !== byId("tick")) byId("tick").value = this.state.tick;
  }
}
