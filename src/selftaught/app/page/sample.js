// How a sample and its label look.

import {element, percent} from "./dom.js";

const LARGEST_PIXELATED = 48, MIN_SURE = 0.8;

export const pictureAddress = (tile, size) => `pictures/${size}/${tile.row}`;

/** A picture, a text or a table's row. */
export function face(tile, size) {
  if (!tile.fields) {
    const image = element("img", {class: "face", src: pictureAddress(tile, size), alt: tile.id, draggable: false});
    image.addEventListener("load", () => {
      image.classList.toggle("pixelated", Math.max(image.naturalWidth, image.naturalHeight) <= LARGEST_PIXELATED);
    });
    return image;
  }
  if (tile.fields.length === 1) return element("div", {class: "face text"}, tile.fields[0][1] || "(empty)");
  const cells = tile.fields.flatMap(([name, text]) => [element("dt", {}, name), element("dd", {}, text || "–")]);
  return element("dl", {class: "face record"}, ...cells);
}

/** The user's label if there is one, and otherwise the model's guess. */
export function verdict(tile) {
  const pills = [];
  if (tile.label) {
    pills.push(pill("yours", `Your label: ${tile.label}`, tile.label));
    if (tile.rival) pills.push(pill("guess doubt", `The model would say ${tile.rival}`, `${tile.rival}?`));
  } else if (tile.guess) {
    const kind = tile.confidence < MIN_SURE ? "guess doubt" : "guess";
    const share = percent(Math.min(tile.confidence, 0.99)); // it is never certain
    pills.push(pill(kind, `The model's guess: ${tile.guess}`, tile.guess, element("span", {}, share)));
  }
  return element("span", {class: "verdict"}, ...pills);
}

function pill(kind, title, name, more) {
  return element("span", {class: `pill ${kind}`, title}, element("bdi", {}, name), more);
}
