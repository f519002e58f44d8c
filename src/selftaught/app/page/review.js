// Review: a list as a grid, to correct and confirm in bulk. It is sorted again only when the user acts.

import {noteLoading, noteShown} from "./attention.js";
import {drawBars} from "./bars.js";
import {confirmTiles, labelTiles} from "./bulk.js";
import {editClasses} from "./class-dialog.js";
import {byId, clamp, counted, onPress} from "./dom.js";
import {Grid} from "./grid.js";
import {Listing} from "./listing.js";
import {isChoosing} from "./options.js";
import {saveChosen} from "./palette.js";
import {goTo, keepPlace, place, register} from "./router.js";
import {Selection, selectAll, selectNothing} from "./selection.js";
import {ORDERS, aboutList, choice, drawSidebar, firstOrder, hasOrders, openNeighbour} from "./sidebar.js";
import {complain, refuse, store, update} from "./store.js";

const LETTER_WIDTH = 3.6, MAX_NAME_WIDTH = 230, ENTRY_HEIGHT = 40, PLACE_MS = 150; // a name takes up to two lines
// Tiles are mostly selected because their guesses are wrong.
const NO_CLASS_YET = "Nothing was saved: type a class for these. Shift+Enter confirms their guesses.";
const grid = new Grid(byId("grid"), () => update(), error => (error.isOutOfDate ? open(place().at) : complain(error)));
const selection = new Selection(grid);
let labelsVersion = null, lastSeen = null, placeTimer = null;
let beforeConfirming = null; // the listing that undo goes back to

async function open(at = 0) {
  const {route} = store, ticket = Symbol(), isWanted = () => store.route === route && store.isOpening === ticket;
  update({isOpening: ticket});
  const listing = await Listing.open(route, isWanted).catch(complain);
  if (isWanted()) show(listing ?? null, at);
}

function show(listing, at) {
  const [width, height] = store.server.tile_size;
  const longest = Math.max(...store.server.classes.map(one => one.name.length));
  const size = [clamp(60 + LETTER_WIDTH * longest, width, MAX_NAME_WIDTH), height];
  if (["history", "suspect"].includes(listing?.kind)) size[1] += ENTRY_HEIGHT;
  beforeConfirming = lastSeen = null;
  keepPlace({opened: listing?.opened, at});
  Object.assign(store, {listing, isOpening: false});
  grid.show(listing, size, at);
  selectNothing();
}

function enter() {
  const {opened, at} = place(), kind = firstOrder(store.server);
  if (!store.route.kind && !opened && kind !== ORDERS[0]) return vary({kind});
  grid.show(store.listing = null);
  if (opened) show(new Listing(opened), at);
  else open();
}

/** The time to look starts again whenever other tiles are in view. */
function watchScreenful() {
  const places = grid.screenful(), isDrawn = !store.isOpening && places.every(one => grid.isDrawn(one));
  const seen = isDrawn && `${places[0]} ${places.at(-1)}`;
  if (seen === lastSeen) return;
  lastSeen = seen;
  (isDrawn ? noteShown : noteLoading)();
  const {route} = store;
  clearTimeout(placeTimer); // a browser limits how often the history may be written
  if (isDrawn) placeTimer = setTimeout(() => store.route === route && keepPlace({at: places[0]}), PLACE_MS);
}

function draw(server) {
  if (labelsVersion !== server.labels_version) store.listing?.expire();
  labelsVersion = server.labels_version;
  const isIdle = !store.isOpening && !store.selected.size && !isChoosing();
  if (store.listing && !store.listing.hasModel && server.has_model && isIdle) open(place().at);
  selection.keepOnScreen();
  grid.draw();
  watchScreenful();
  drawSidebar(server);
  drawBars(grid, selection, server);
}

/** After a screenful comes the next: from the top of a list, by what has been learned meanwhile. */
async function confirm(event) {
  if (isChoosing()) return saveChosen(event);
  if (choice().kind === "suspect") return goTo("suspects");
  if (store.selected.size && event.key && !event.shiftKey) return refuse(NO_CLASS_YET);
  const {listing} = store, places = grid.screenful();
  if (!await confirmTiles(grid) || store.listing !== listing || store.route.screen !== "review") return;
  const isOfGuesses = ["least_sure", "surest", "unsure", "novel", "outlier", "uncertified"].includes(listing.kind);
  if (places[0] > 0 || !isOfGuesses) return places.at(-1) + 1 < grid.size && grid.scrollTo(places.at(-1) + 1);
  await open();
  beforeConfirming = listing;
}

function afterUndo(answer, redo) {
  if (choice().kind === "history") return open();
  beforeConfirming?.expire();
  if (beforeConfirming && !redo) show(beforeConfirming, 0);
}

function save(option) {
  beforeConfirming = null;
  labelTiles(grid, selection.targets(), option);
}

function targets() {
  if (store.isAllSelected) return `all ${counted(store.listing.n_samples, "sample")}`;
  const tiles = selection.targets().map(one => store.listing.tile(one)).filter(Boolean);
  return tiles.length > 0 && counted(tiles.reduce((sum, tile) => sum + 1 + tile.mates.length, 0), "sample");
}

function follow(screen, details) {
  keepPlace({at: grid.screenful()[0]});
  if (selection.pointed) goTo(screen, {...details, handle: selection.pointed.handle});
}

const vary = changes => goTo("review", {...choice(), ...changes}, {replace: true});
const nextOrder = () => hasOrders() && vary({kind: ORDERS[(ORDERS.indexOf(choice().kind) + 1) % ORDERS.length]});
const keys = {
  ...selection.keys,
  Enter: confirm,
  ".": () => follow("sample"),
  ",": () => follow("review", {kind: "alike"}),
  ";": () => open(),
  "'": nextOrder,
  "[": () => openNeighbour(-1),
  "]": () => openNeighbour(1),
  "+": () => grid.resize(1),
  "-": () => grid.resize(-1),
};
const focus = () => grid.frame, about = aboutList;

register("review", {id: "review", step: "review", keys, enter, draw, save, targets, afterUndo, focus, about});
for (const button of document.querySelectorAll("[data-kind]")) onPress(button, () => vary({kind: button.dataset.kind}));
byId("canvas").addEventListener("dblclick", keys["."]);
byId("larger").addEventListener("click", keys["+"]);
byId("smaller").addEventListener("click", keys["-"]);
byId("confirm").addEventListener("click", event => event.detail > 1 || confirm(event));
onPress(byId("stacks"), () => vary({unstacked: choice().unstacked ? undefined : 1}));
onPress(byId("select-all"), selectAll);
onPress(byId("sort-again"), keys[";"]);
onPress(byId("show-details"), keys["."]);
onPress(byId("review-alike"), keys[","]);
onPress(byId("edit-class"), () => editClasses(choice().name));
