// Labelling and confirming in the grid. The page sends what it showed; anything more takes a question.

import {GLANCE_MS, SCREENFUL_MS, noteShown, wasSeen} from "./attention.js";
import {change} from "./changes.js";
import {askUser} from "./dialogs.js";
import {counted, number} from "./dom.js";
import {stopChoosing} from "./palette.js";
import {select} from "./selection.js";
import {refuse, store, update} from "./store.js";

const tilesAt = (grid, places) => places.filter(place => grid.isVisible(place)).map(place => grid.listing.tile(place));
const isBeyondScreen = grid => store.isAllSelected && grid.size > grid.screenful().length;

/** The tiles whose guesses Enter would confirm. */
export function confirmable(grid) {
  const tiles = tilesAt(grid, store.selected.size ? [...store.selected] : grid.screenful());
  return tiles.filter(tile => tile?.guess && !tile.label && !store.saving.has(tile.handle));
}

function finish() {
  stopChoosing();
  select([]);
  noteShown();
}

async function send(action, tiles, labelOf, isNew) {
  const matesOf = tile => tile.mates.map(one => one.handle);
  const choices = tiles.map(tile => ({handle: tile.handle, label: labelOf(tile), mates: matesOf(tile)}));
  tiles.forEach(tile => store.saving.add(tile.handle));
  finish();
  const answer = await change(action, {choices, is_new: isNew});
  for (const tile of tiles) {
    store.saving.delete(tile.handle);
    if (answer && action === "label") Object.assign(tile, {label: labelOf(tile), rival: undefined});
  }
  update();
  return answer;
}

async function sendAll(action, details, title, yes) {
  const {list, n_samples: nSamples} = store.listing;
  finish();
  const text = [
    `Only a screenful of these ${number(nSamples)} is in view. Each becomes your label, and a proof takes ` +
      "your labels to be right.",
  ];
  if (await askUser({title, text: details.label === null ? [] : text, yes})) await change(action, {list, ...details});
  else refuse("Nothing was saved.");
}

export function labelTiles(grid, places, {label, isNew}) {
  if (!store.isAllSelected && !places.length) return refuse("Nothing was saved: select some tiles first.");
  if (!wasSeen(GLANCE_MS)) return undefined;
  if (!isBeyondScreen(grid)) {
    const tiles = tilesAt(grid, store.isAllSelected ? grid.screenful() : places);
    return tiles.length ? send("label", tiles, () => label, isNew) : refuse("Nothing was saved: it cannot be shown.");
  }
  const all = counted(store.listing.n_samples, "sample");
  const title = label ? `Label all ${all} as ${label}?` : `Take your labels from all ${all}?`;
  return sendAll("label_all", {label, is_new: isNew}, title, label ? "Label them all" : "Take them away");
}

/** Resolves to whether a screenful was confirmed. */
export async function confirmTiles(grid) {
  const isScreenful = !store.selected.size, tiles = confirmable(grid);
  if (!wasSeen(isScreenful ? SCREENFUL_MS : GLANCE_MS)) return false;
  if (isBeyondScreen(grid)) await sendAll("confirm_all", {}, "Confirm every guess in this list?", "Confirm them all");
  else if (!tiles.length) refuse("Nothing was saved: none of these has a guess to confirm.");
  else return Boolean(await send("confirm", tiles, tile => tile.guess)) && isScreenful;
  return false;
}
