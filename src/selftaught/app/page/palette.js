// The classes, as buttons with their keys, and a field for typing one.

import {byId, element, keepChildren, number, onPress, setText} from "./dom.js";
import {focusScreen, shownName, shownScreen} from "./screens.js";
import {link, subscribe} from "./server.js";

const MAX_IN_ONE_COLUMN = 13;
const LETTERS_IN_HALF_A_ROW = 11;
const input = byId("typed");

export const assign = label => shownScreen().assign?.(label);

export function startTyping() {
  if (!byId("palette").hidden) input.focus();
}

/** With Caps Lock on, a capital stands for its small letter, unless a class has the capital. */
export function classWithKey(key) {
  const classes = link.state?.classes ?? [];
  return (classes.find(one => one.key === key) ?? classes.find(one => one.key === key.toLowerCase()))?.name;
}

function completion() {
  const typed = input.value.trim().toLowerCase(), names = link.state.classes.map(one => one.name);
  if (!typed) return undefined;
  return names.find(name => name.toLowerCase() === typed) ?? names.find(name => name.toLowerCase().startsWith(typed));
}

function advice(completed) {
  const isPartial = completed && completed.toLowerCase() !== input.value.trim().toLowerCase();
  return isPartial ? `Tab completes it to ${completed}. Enter would make a new class.` : "";
}

function makeButton({name}) {
  const parts = [element("kbd"), element("bdi", {class: "name"}, name), element("span", {class: "count"})];
  const button = element("button", {title: name}, ...parts);
  onPress(button, () => assign(name));
  return button;
}

/** Two columns cut long names short, and may leave two that read the same. */
function beginAlike(classes) {
  return new Set(classes.map(one => one.name.slice(0, LETTERS_IN_HALF_A_ROW))).size < classes.length;
}

function update(state) {
  if (!state.is_open) return;
  const completed = completion();
  byId("classes").classList.toggle("many", state.classes.length > MAX_IN_ONE_COLUMN);
  byId("classes").classList.toggle("alike", beginAlike(state.classes));
  keepChildren(byId("classes"), state.classes, one => one.name, makeButton, (button, one) => {
    setText(button.firstChild, one.key || " ");
    setText(button.lastChild, number(one.n_given));
    button.classList.toggle("completion", one.name === completed);
  });
  setText(byId("typing-advice"), advice(completed));
  byId("unlabel").disabled = shownName() === "audit";
}

function finishTyping() {
  input.value = "";
  focusScreen();
  update(link.state);
}

input.addEventListener("input", () => update(link.state));
input.addEventListener("keydown", event => {
  if (event.isComposing) return;
  const typed = input.value.trim(), completed = completion();
  if (event.key === "Enter" && typed) {
    finishTyping();
    assign(typed);
  } else if (event.key === "Tab" && completed && completed !== input.value) input.value = completed;
  else if (event.key === "Escape") finishTyping();
  else return;
  event.preventDefault();
});
onPress(byId("junk"), () => assign(link.state.junk));
onPress(byId("unlabel"), () => assign(null));
subscribe(update);
