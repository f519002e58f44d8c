// Which screen is shown.
//
// A screen has `keys`, and may have `enter(details)`, `update(state)`, `undo(redo)` and `assign(label)`.
// The palette of classes stands beside those that have `assign`.

import {byId, markCurrent} from "./dom.js";
import {link, notify} from "./server.js";

export const STEPS = ["teach", "review", "prove"];
const screens = new Map();
let shown = "start";

export const register = (name, screen) => screens.set(name, screen);
export const shownName = () => shown;
export const shownScreen = () => screens.get(shown);
export const shownStep = () => (shown === "audit" ? "prove" : shown);

export function goTo(step, details) {
  if (!link.state?.is_open) return;
  shown = step === "prove" && link.state.audit.stage === "labelling" ? "audit" : step;
  for (const name of screens.keys()) byId(name).hidden = name !== shown;
  for (const name of STEPS) markCurrent(byId(`to-${name}`), name === step);
  byId("palette").hidden = !shownScreen().assign;
  history.replaceState(null, "", `#${step}`);
  focusScreen();
  shownScreen().enter?.(details);
  notify();
}

/** So that the next key is the screen's, and not some button's. */
export function focusScreen() {
  byId(shown === "review" ? "grid" : "main").focus({preventScroll: true});
}
