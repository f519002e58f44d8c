// Beneath a sample: its near-copies, and the samples whose sparse mix makes it up.

import {noteShown} from "./attention.js";
import {byId, counted, element, onPress, percent} from "./dom.js";
import {focusScreen} from "./router.js";
import {face, linkedTile} from "./sample.js";
import {store} from "./store.js";

let shownWhy = null, shownMates = null;

export const matesTaken = () => store.sample.mates.map(one => one.handle).filter(one => !store.leftOut.has(one));

export function drawWhy() {
  const {sample, why} = store;
  if (sample?.mates !== shownMates) drawMates(shownMates = sample?.mates);
  if (why === shownWhy) return;
  shownWhy = why;
  const parts = [], mix = why?.mix.filter(tile => tile.weight >= 0.005) ?? [];
  const title = sample?.guess ? "Why: it is nearly a mix of these" : "It is nearly a mix of these";
  if (mix.length) parts.push(...strip(`${title}. Click one to correct it`, mix));
  if (why?.nearest) parts.push(...strip("Your nearest label", [why.nearest]));
  byId("why").replaceChildren(...parts);
}

function strip(title, tiles) {
  const weight = tile => tile.weight && element("span", {class: "weight"}, percent(tile.weight));
  const made = tiles.map(tile => linkedTile(tile, weight(tile)));
  return [element("h3", {}, title), element("div", {class: "strip", role: "group", "aria-label": title}, ...made)];
}

function drawMates(mates = []) {
  const title = `Labelled with it: ${counted(mates.length, "near-copy", "near-copies")}. Click any that differs.`;
  byId("mates").hidden = !mates.length;
  byId("mates").replaceChildren(element("h3", {}, title), element("div", {}, ...mates.map(makeMate)));
}

function makeMate(tile) {
  const made = element("button", {class: "tile", title: tile.id, "aria-pressed": true}, face(tile, "small"));
  onPress(made, () => {
    if (!store.leftOut.delete(tile.handle)) store.leftOut.add(tile.handle);
    made.setAttribute("aria-pressed", !store.leftOut.has(tile.handle));
    if (!made.matches(":focus-visible")) focusScreen();
    if (store.shownAt < Infinity) noteShown();
  });
  return made;
}
