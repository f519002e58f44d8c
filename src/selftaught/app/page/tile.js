// One tile of the grid: a sample or a stack of near-copies, and in the history what was done to it.

import {element, nameOf} from "./dom.js";
import {face, verdict} from "./sample.js";
import {store} from "./store.js";

const SOURCES = {undo: "undo", redo: "redo", python: "Python", file: "file", data: "data", "set aside": "file"};
const TIME = new Intl.DateTimeFormat(undefined, {month: "short", day: "numeric", hour: "numeric", minute: "numeric"});

export function makeTile(tile, place, size) {
  const position = {"aria-posinset": place + 1, "aria-setsize": size};
  const attributes = {class: "tile", id: `tile-${place}`, role: "option", title: tile.id, ...position};
  const parts = [tile.entry && describe(tile.entry), element("div", {class: "stack"}), verdict(tile)];
  return element("div", attributes, face(tile, "small"), ...parts);
}

function describe({time, source, before, after, is_blind: isBlind}) {
  const when = [TIME.format(new Date(time)), SOURCES[source], isBlind && "blind"].filter(Boolean).join(", ");
  const name = label => nameOf(label ?? "no label");
  return element("p", {class: "entry"}, when, element("br"), ...(before ? [name(before), " → "] : []), name(after));
}

function drawStack(stack, mates) {
  const key = mates.map(one => one.handle).join();
  if (stack.dataset.key === key) return;
  stack.dataset.key = key;
  const count = mates.length > 0 && element("b", {title: "Near-copies, labelled together"}, `×${1 + mates.length}`);
  stack.replaceChildren(...(count ? [count] : []), ...mates.filter(one => !one.fields).map(one => face(one, "small")));
}

export function redrawTile(node, tile, place) {
  if (node.tile !== tile || node.label !== tile.label) {
    node.lastChild.replaceWith(verdict(tile));
    drawStack(node.querySelector(".stack"), tile.mates);
  }
  Object.assign(node, {tile, label: tile.label});
  node.setAttribute("aria-selected", store.isAllSelected || store.selected.has(place));
  node.classList.toggle("cursor", store.showsCursor && store.cursor === place);
  node.classList.toggle("saving", store.saving.has(tile.handle));
}
