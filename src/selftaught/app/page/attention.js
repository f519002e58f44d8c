// Nothing is labelled that a person has not had the time to see.

import {refuse, store, update} from "./store.js";

export const GLANCE_MS = 300, SCREENFUL_MS = 700; // a bounce or a double press is quicker

/** What a label would go to is not on the screen yet. */
export const noteLoading = () => update({shownAt: Infinity});

/** It has just come there, or has changed. */
export const noteShown = () => update({shownAt: performance.now()});

/** Whatever is being typed was meant for another sample than this one. */
export const noteOtherSample = () => update({isTypedTooSoon: store.typed !== ""});

export const NOTHING_TYPED = {typed: "", picked: null, isTypedTooSoon: false, wasDropped: false};

/** If not, the page says so, and what was typed is dropped. */
export function wasSeen(milliseconds) {
  const isLoading = store.shownAt === Infinity, wasDropped = store.typed !== "" || store.picked !== null;
  if (!store.isTypedTooSoon && performance.now() - store.shownAt >= milliseconds) return true;
  const early = store.isTypedTooSoon ? "you began to type before this one came" : "that came too quickly";
  update({...NOTHING_TYPED, wasDropped});
  if (!isLoading) noteShown();
  refuse(`Nothing was saved: ${isLoading ? "wait for it to appear" : early}.`);
  return false;
}
