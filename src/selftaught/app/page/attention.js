// Nothing is labelled that a person has not had the time to see.

import {refuse, store, update} from "./store.js";

export const GLANCE_MS = 300, SCREENFUL_MS = 700; // a bounce or a double press is quicker

/** What a label would go to is not on the screen yet. */
export const noteLoading = () => update({shownAt: Infinity, isTypedTooSoon: store.typed !== ""});

/** It has just come there, or has changed. Whatever is being typed was meant for something else. */
export const noteShown = () => update({shownAt: performance.now(), isTypedTooSoon: store.typed !== ""});

/** If not, the page says so, and what was typed is dropped. */
export function wasSeen(milliseconds) {
  const isLoading = store.shownAt === Infinity;
  if (!store.isTypedTooSoon && performance.now() - store.shownAt >= milliseconds) return true;
  update({typed: "", picked: null, isTypedTooSoon: false});
  if (!isLoading) noteShown();
  refuse(isLoading ? "Nothing was saved: wait for it to appear." : "Nothing was saved: that came too quickly.");
  return false;
}
