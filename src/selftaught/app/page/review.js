// Review: a list as a grid, to correct and confirm in bulk. It is sorted again only when the user acts.

import {showBars} from "./bars.js";
import {change} from "./changes.js";
import {deleteClass, renameClass} from "./classes.js";
import {showDetails} from "./details.js";
import {byId, counted, onPress} from "./dom.js";
import {Grid} from "./grid.js";
import {undo} from "./history.js";
import {Listing} from "./listing.js";
import {complain, say} from "./messages.js";
import {focusScreen, register} from "./screens.js";
import {Selection} from "./selection.js";
import {link} from "./server.js";
import {ORDERS, aboutList, entries, hasOrders, isClass, keyOf, showSidebar} from "./sidebar.js";

const grid = new Grid(byId("grid"), decorate, () => showBars(grid, selection, link.state));
const selection = new Selection(grid);
const saving = new Set(); // rows
let choice = {kind: "least_sure"}, order = "least_sure", labelsVersion = null;
let beforeConfirming = null; // the listing that undo goes back to

async function open(chosen) {
  choice = chosen;
  if (hasOrders(chosen, link.state)) order = chosen.kind;
  byId("grid").setAttribute("aria-busy", true);
  const listing = await Listing.open(chosen).catch(complain);
  if (chosen !== choice) return;
  if (listing) show(listing);
  byId("grid").removeAttribute("aria-busy");
}

function show(listing) {
  beforeConfirming = null;
  grid.show(listing, link.state.tile_size);
  selection.reset();
  update(link.state);
}

const allEntries = () => Object.values(entries(link.state, order)).flat();
const sortAgain = () => open({...choice});
const reorder = kind => hasOrders(choice, link.state) && open({...choice, kind});

function openByKey(key) {
  open(allEntries().find(entry => keyOf(entry.choice) === key).choice);
  focusScreen();
}

function openNeighbour(step) {
  const all = allEntries(), place = all.findIndex(entry => keyOf(entry.choice) === keyOf(choice));
  open(all.at((place + step) % all.length).choice);
}

function update(state) {
  showSidebar(state, order, choice, openByKey);
  if (labelsVersion !== state.labels_version) grid.listing?.expire();
  labelsVersion = state.labels_version;
  grid.draw();
}

function decorate(node, place) {
  node.setAttribute("aria-selected", selection.places.has(place));
  node.classList.toggle("cursor", selection.showsCursor && selection.cursor === place);
  node.classList.toggle("saving", saving.has(node.tile.row));
}

async function save(action, places, details, message) {
  const rows = places.map(place => grid.listing.tile(place)?.row);
  rows.forEach(row => saving.add(row));
  beforeConfirming = null;
  selection.set([]);
  const answer = await change(action, {list: grid.listing.list, places, ...details}, message);
  rows.forEach(row => saving.delete(row));
  grid.draw();
  return answer;
}

function assign(label, places = selection.targets()) {
  if (!places.length) return say("Select some tiles first.");
  const outcome = label ? `saved as ${label}` : "left without your label";
  return save("label_places", places, {label}, `${counted(places.length, "sample")} ${outcome}.`);
}

/** After a screenful comes the next: from the top of a list, by what has been learned meanwhile. */
async function confirm() {
  const {listing} = grid, isScreenful = !selection.places.size;
  const places = isScreenful ? grid.screenful() : [...selection.places];
  if (byId("confirm").disabled || grid.frame.hasAttribute("aria-busy")) return;
  if (isScreenful && !places.every(place => grid.isDrawn(place))) return say("Some of these are still loading.");
  const isSaved = await save("confirm_places", places, {}, `${counted(places.length, "label")} confirmed and saved.`);
  if (!isSaved || !isScreenful || grid.listing !== listing) return;
  if (places[0] > 0 || ["given", "alike"].includes(choice.kind)) return grid.scrollTo(places.at(-1) + 1);
  await sortAgain();
  beforeConfirming = listing;
}

function lookClosely() {
  const place = selection.cursor;
  if (selection.pointed) showDetails(selection.pointed, label => assign(label, [place]));
}

const showAlike = () => selection.pointed && open({kind: "alike", tile: selection.pointed});

async function rename() {
  const name = isClass(choice, link.state) && await renameClass(choice.name);
  if (name) open({kind: "given", name});
}

register("review", {
  keys: {
    ...selection.keys,
    Enter: confirm,
    ".": lookClosely,
    ",": showAlike,
    ";": sortAgain,
    "'": () => reorder(ORDERS[(ORDERS.indexOf(order) + 1) % ORDERS.length]),
    "[": () => openNeighbour(-1),
    "]": () => openNeighbour(1),
    "+": () => grid.resize(1),
    "-": () => grid.resize(-1),
    F2: rename,
  },
  assign,
  update,
  about: () => aboutList(choice),
  enter: chosen => open(chosen ?? (["alike", "uncertified"].includes(choice.kind) ? {kind: order} : {...choice})),
  async undo(redo) {
    const earlier = beforeConfirming;
    if (!await undo(redo) || !earlier) return;
    earlier.expire();
    show(earlier);
  },
});
for (const button of byId("orders").children) onPress(button, () => reorder(button.dataset.kind));
byId("canvas").addEventListener("dblclick", lookClosely);
byId("larger").addEventListener("click", () => grid.resize(1));
byId("smaller").addEventListener("click", () => grid.resize(-1));
onPress(byId("confirm"), confirm);
onPress(byId("sort-again"), sortAgain);
onPress(byId("show-details"), lookClosely);
onPress(byId("review-alike"), showAlike);
onPress(byId("rename"), rename);
onPress(byId("delete-class"), async () => await deleteClass(choice.name) && open({kind: order}));
