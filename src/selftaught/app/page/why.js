// Why the model says what it does: the samples whose sparse mix makes up this one.

import {element, percent} from "./dom.js";
import {face, verdict} from "./sample.js";

export function showWhy(frame, explained) {
  const parts = [];
  if (explained?.mix.length) {
    const title = explained.guess ? "Why: it is nearly a mix of these, in these shares" : "It is nearly a mix of these";
    parts.push(...strip(title, explained.mix.filter(tile => tile.weight >= 0.005)));
  }
  if (explained?.nearest) parts.push(...strip("Your nearest label", [explained.nearest]));
  frame.replaceChildren(...parts);
}

function strip(title, tiles) {
  const attributes = {class: "strip", role: "group", "aria-label": title, tabindex: 0};
  return [element("h3", {}, title), element("div", attributes, ...tiles.map(small))];
}

function small(tile) {
  const weight = tile.weight && element("span", {class: "weight"}, percent(tile.weight));
  return element("div", {class: "tile", title: tile.id}, face(tile, "small"), verdict(tile), weight);
}
