// How a sample and its label look.

import {element, nameOf, onPress, percent} from "./dom.js";
import {goTo} from "./router.js";

const LARGEST_PIXELATED = 48, MIN_SURE = 0.8, LONGEST_ON_A_LINE = 20;

export const pictureAddress = (tile, size) => `pictures/${size}/${tile.handle}`;

/** A picture, a sound's spectrogram, a text or a table's row. */
export function face(tile, size, loading = "eager") {
  if (!tile.fields) {
    const source = {loading, src: pictureAddress(tile, size)};
    const image = element("img", {class: "face", alt: tile.id, draggable: false, ...source});
    if (tile.has_sound) image.dataset.sound = `sounds/${tile.handle}`;
    image.addEventListener("load", () => {
      image.classList.toggle("pixelated", Math.max(image.naturalWidth, image.naturalHeight) <= LARGEST_PIXELATED);
    });
    return image;
  }
  if (tile.fields.length === 1) return element("div", {class: "face text"}, tile.fields[0][1] || "(empty)");
  const cells = tile.fields.flatMap(([name, text]) => {
    const isProse = size === "small" && text.length > LONGEST_ON_A_LINE;
    const [ofName, ofText] = isProse ? [{class: "unseen"}, {class: "prose"}] : [{}, {}];
    return [element("dt", ofName, name), element("dd", ofText, text || "–")];
  });
  return element("dl", {class: "face record"}, ...cells);
}

/** The user's label if there is one, and otherwise the model's guess. */
export function verdict(tile) {
  const pills = [];
  if (tile.label) {
    pills.push(pill("yours", "Your label", tile.label));
    if (tile.rival) pills.push(pill("guess doubt", "Likelier", tile.rival, "?"));
  } else if (tile.guess) {
    const share = element("small", {}, ` ${percent(Math.min(tile.confidence, 0.99))}`); // it is never certain
    pills.push(pill(tile.confidence < MIN_SURE ? "guess doubt" : "guess", "The model's guess", tile.guess, share));
  }
  return element("span", {class: "verdict"}, ...pills);
}

function pill(kind, role, name, more) {
  const unseen = element("span", {class: "unseen"}, `${role}: `);
  const attributes = {class: `pill ${kind}`, title: `${role}: ${name}`};
  return element("span", attributes, unseen, nameOf(name), more);
}

/** A small one, which opens its sample to be looked at or corrected. */
export function linkedTile(tile, more) {
  const made = element("button", {class: "tile", title: tile.id}, face(tile, "small", "lazy"), verdict(tile), more);
  onPress(made, () => goTo("sample", {handle: tile.handle}));
  return made;
}
