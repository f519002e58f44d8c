// The lists to choose from. A choice has a `kind`, and a class's `name` or the `tile` that others are like.

import {byId, element, keepChildren, markCurrent, number, setText} from "./dom.js";

export const ORDERS = ["least_sure", "surest", "given"];
const QUEUES = {
  unsure: {title: "Unsure", about: "The model doubts these."},
  novel: {title: "Unlike any label", about: "These may be of a class that has no label yet."},
  outlier: {title: "Outliers", about: "These are unlike all other samples, and may be junk."},
  suspect: {title: "Suspect labels", about: "Their neighbours contradict your label, or they changed after it."},
};

/** In the sidebar's order. Classes are shown in the given one of `ORDERS`. */
export function entries(state, order) {
  const count = one => (order === "given" ? one.n_given : one.n_guessed);
  const queues = Object.entries(QUEUES).map(([kind, {title}]) => ({title, choice: {kind}, count: state.queues[kind]}));
  const ofClass = one => ({title: one.name, choice: {kind: order, name: one.name}, count: count(one)});
  const junk = {title: "Junk", choice: {kind: "given", name: state.junk}, count: state.n_junk};
  return {
    queues: [{title: "Everything", choice: {kind: order}, count: count(state)}, ...queues],
    classes: [...state.classes.map(ofClass), junk],
  };
}

export const keyOf = ({kind, name}) => JSON.stringify([ORDERS.includes(kind) ? "class" : kind, name]);

export function titleOf({kind, name, tile}, state) {
  if (kind === "alike") return `Like ${tile.id}`;
  if (kind === "uncertified") return "Not certified";
  return QUEUES[kind]?.title ?? (name === state.junk ? "Junk" : name ?? "Everything");
}

export const isClass = ({name}, state) => state.classes.some(one => one.name === name);
export const hasOrders = ({kind, name}, state) => ORDERS.includes(kind) && name !== state.junk;
export const aboutList = ({kind}) => QUEUES[kind]?.about;

/** `open` is called with the key of the entry that is clicked. */
export function showSidebar(state, order, chosen, open) {
  const make = ({title, choice}) => {
    const name = element("bdi", {class: "name"}, title);
    const button = element("button", {title}, name, element("span", {class: "count"}));
    button.addEventListener("click", () => open(keyOf(choice)));
    return button;
  };
  const update = (button, {choice, count}) => {
    setText(button.lastChild, number(count));
    markCurrent(button, keyOf(choice) === keyOf(chosen));
  };
  const {queues, classes} = entries(state, order);
  keepChildren(byId("queue-lists"), queues, entry => keyOf(entry.choice), make, update);
  keepChildren(byId("class-lists"), classes, entry => keyOf(entry.choice), make, update);
}
