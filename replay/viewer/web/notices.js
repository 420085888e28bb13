// What the user must know before trusting the picture: differences, non-finite values, losses and damage.

import { byId, el, fill, link } from "./dom.js";
import { commas, plural } from "./format.js";

const notice = (tone, title, ...content) => el(`div.notice.${tone}`, el("strong", title), " ", ...content);

export function showNotices({ run, survey, failure }, select) {
  const { diff } = run ?? {};
  const nonFinite = survey?.nonFinite;
  const damage = survey?.damage || run?.damage;
  fill(byId("notices"),
    failure && notice("alarm", "No answer", failure),
    damage && notice("alarm", "Damaged", damage, ". What is shown is sound."),
    diff && notice(diff.equal ? "calm" : "alarm", diff.equal ? "No difference" : "First difference", diff.text,
      diff.first && link("Show", () => select(diff.first))),
    nonFinite?.count > 0 && notice("alarm", "Not finite",
      `${plural(nonFinite.count, "value")}; the first is ${nonFinite.first.name} = ${nonFinite.first.value} at tick ${nonFinite.first.tick}`,
      link("Show", () => select(nonFinite.first))),
    run?.caveats.map((caveat) => notice("", "Incomplete", caveat)));
}

// showFlag warns of what is missing from the tick on show.
export function showFlag({ run, frame }) {
  const lost = run.losses.some((loss) => loss.first <= frame.tick && frame.tick <= loss.last);
  fill(byId("flag"), lost ? "Events were lost here" : frame.omitted > 0 && `${commas(frame.omitted)} events not drawn`);
}
