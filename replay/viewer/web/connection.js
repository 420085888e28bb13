// Asking the source: whether the page is busy, what has failed, and watching for the trace to change.

import { Offline, Outdated } from "./source.js";

const PAUSE = 400; // milliseconds between two looks at the trace

export class Connection {
  pending = 0;
  // outage says why the trace cannot be loaded just now, and fault why a request was refused.
  outage = null;
  fault = null;

  // changed is called when either of those has.
  constructor(changed) {
    this.changed = changed;
  }

  // track runs a task that asks the source, and marks the page busy meanwhile.
  async track(task) {
    document.body.ariaBusy = ++this.pending > 0;
    try {
      await task();
    } catch (error) {
      if (error instanceof Outdated) this.wake?.();
      else if (error instanceof Offline) this.report({ outage: outageOf(error) });
      else if (error.name !== "AbortError") this.report({ fault: error.message });
      if (error.name !== "Error" && error.name !== "AbortError") reportError(error); // the page's own mistake
    }
    document.body.ariaBusy = --this.pending > 0;
  }

  report(news) {
    const before = JSON.stringify([this.outage, this.fault]);
    Object.assign(this, news);
    if (JSON.stringify([this.outage, this.fault]) !== before) this.changed();
  }

  // watch calls reload whenever isCurrent says no, and after an outage. It leaves the machine half its time.
  async watch(isCurrent, reload) {
    for (let pause = PAUSE; ; ) {
      await new Promise((resolve) => setTimeout((this.wake = resolve), pause));
      const start = performance.now();
      try {
        if (this.outage || !(await isCurrent().catch(() => false))) {
          await reload();
          this.report({ outage: null, fault: null });
        }
      } catch (error) {
        if (!(error instanceof Outdated)) this.report({ outage: outageOf(error) });
      }
      pause = Math.max(PAUSE, performance.now() - start);
    }
  }
}

export function outageOf(error) {
  if (error instanceof Offline) return { title: "No answer", text: "Is systole view still running? The page will go on when it is back." };
  return { title: "Waiting for the trace", text: error.message };
}

// latestOnly wraps load so that one call runs at a time. Of the calls made meanwhile, only the last runs.
export function latestOnly(load) {
  let running = false;
  let waiting = null;
  return async (...request) => {
    waiting = request;
    if (running) return;
    running = true;
    try {
      while (waiting) {
        const next = waiting;
        waiting = null;
        await load(...next);
      }
    } finally {
      running = false;
    }
  };
}
