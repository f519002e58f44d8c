// The lists to choose from. A choice has a `kind`, and perhaps a class's `name`, a sample's `handle`, or `words`.

import {byId, counted, element, keepChildren, markCurrent, number, onPress, setName, setText} from "./dom.js";
import {goTo} from "./router.js";
import {isAllLabelled, store} from "./store.js";

export const ORDERS = ["least_sure", "surest", "given"];
const USUAL = "Select the wrong ones, type their class and press Enter. Enter alone confirms the screenful.";
const LISTS = {
  unsure: {title: "Unsure", about: "The model doubts these."},
  novel: {title: "Unlike any label", about: "These may be of a class that has no label yet."},
  outlier: {title: "Outliers", about: "These are unlike all others. Select any junk, and press Delete, Enter."},
  suspect: {title: "Suspect labels", about: "Their neighbours or another file contradict your label, or they changed."},
  history: {title: "History", about: "Every judgement, the latest first. Select one and type a class to correct it."},
  given: {about: "Your labels, the latest first. To correct some, select them, type their class and press Enter."},
  group: {title: "A new class?", about: "Like each other, and unlike every label. Select some, and name them."},
  uncertified: {title: "Not certified"},
  lasso: {title: "From the map"},
};

export function choice() {
  const chosen = {kind: "least_sure", ...store.route};
  delete chosen.screen;
  return chosen;
}

export const firstOrder = server => (isAllLabelled(server) ? "given" : ORDERS[0]);
export const hasOrders = () => ORDERS.includes(choice().kind) && choice().name !== store.server.junk;
export const aboutList = () => LISTS[choice().kind]?.about ?? USUAL;
const keyOf = ({kind, name, handle}) => JSON.stringify([ORDERS.includes(kind) || kind, name, handle && String(handle)]);

export function titleOfList() {
  const {kind, name, words} = choice();
  if (words) return `“${words}”`;
  if (kind === "alike") return `Like ${store.listing?.tile(0)?.id ?? "one sample"}`;
  return LISTS[kind]?.title ?? (name === store.server.junk ? "Junk" : name ?? "Everything");
}

/** By the element that holds them. Classes keep the order that was last chosen for one. */
function entries(server) {
  const kind = hasOrders() ? choice().kind : firstOrder(server);
  const count = one => (kind === "given" ? one.n_given : one.n_guessed);
  const listed = (list, size) => ({title: LISTS[list].title, choice: {kind: list}, size});
  return {
    "queue-lists": [
      {title: "Everything", choice: {kind}, size: count(server)},
      ...Object.entries(server.queues).map(([list, size]) => listed(list, size)),
      listed("history"),
    ],
    "group-lists": server.groups.map(({handle, size}) => ({
      title: counted(size, "sample"),
      choice: {kind: "group", handle},
    })),
    "class-lists": [
      ...server.classes.map(one => ({title: one.name, choice: {kind, name: one.name}, size: count(one)})),
      {title: "Junk", choice: {kind: "given", name: server.junk}, size: server.n_junk},
    ],
  };
}

export function openNeighbour(step) {
  const all = Object.values(entries(store.server)).flat();
  const from = all.findIndex(entry => keyOf(entry.choice) === keyOf(choice()));
  goTo("review", all.at((from + step) % all.length).choice);
}

function makeEntry() {
  const button = element("button", {}, element("bdi", {class: "name"}), element("span", {class: "count"}));
  onPress(button, () => goTo("review", button.choice));
  return button;
}

function drawEntry(button, entry) {
  button.choice = entry.choice;
  setName(button.firstChild, entry.title);
  setText(button.lastChild, entry.size === undefined ? "" : number(entry.size));
  markCurrent(button, keyOf(entry.choice) === keyOf(choice()));
}

export function drawSidebar(server) {
  for (const [id, some] of Object.entries(entries(server))) {
    keepChildren(byId(id), some, entry => keyOf(entry.choice), makeEntry, drawEntry);
  }
  byId("groups-title").hidden = !server.groups.length;
}
