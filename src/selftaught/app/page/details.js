// A close look at one tile of the grid, with the reason for its guess.

import {byId, onPress} from "./dom.js";
import {complain} from "./messages.js";
import {verdict} from "./sample.js";
import {goTo} from "./screens.js";
import {request} from "./server.js";
import {Viewer} from "./viewer.js";
import {showWhy} from "./why.js";

const dialog = byId("details"), viewer = new Viewer(byId("details-viewer"));
let shown = null;

/** `assign` takes the label, if a class's key is pressed meanwhile. */
export async function showDetails(tile, assign) {
  shown = {tile, assign};
  byId("details-name").textContent = tile.id;
  byId("details-verdict").replaceChildren(verdict(tile));
  viewer.show(tile);
  showWhy(byId("details-why"), null);
  dialog.showModal();
  const explained = await request("explain", {row: tile.row}).catch(complain);
  if (!explained || shown.tile !== tile) return;
  if (tile.fields) viewer.show(explained); // with the whole text
  showWhy(byId("details-why"), explained);
}

function showAlike() {
  dialog.close();
  goTo("review", {kind: "alike", tile: shown.tile});
}

export const details = {
  keys: {...viewer.keys, ",": showAlike, ".": () => dialog.close()},
  assign(label) {
    dialog.close();
    shown.assign(label);
  },
};
onPress(byId("details-alike"), showAlike);
onPress(byId("close-details"), () => dialog.close());
