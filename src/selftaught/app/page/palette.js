// The classes, and the field in which one is typed. Typing only chooses; Enter or a click saves.

import {NOTHING_TYPED} from "./attention.js";
import {byId, element, keepChildren, nameOf, number, onPress, setName, setText} from "./dom.js";
import {NO_LABEL, chosen, idOf, isChoosing, mayUnlabel, options} from "./options.js";
import {focusScreen, goTo, shownScreen} from "./router.js";
import {refuse, store, subscribe, update} from "./store.js";

const TYPE_AGAIN = "Type the class again, or press Esc.";
const input = byId("typed");
const isKnown = option => !option.isNew && !option.words; // Tab only completes, so that a typo makes no class
let nMade = 0;

export const stopChoosing = () => update(NOTHING_TYPED);

export function startTyping(typed = store.typed) {
  if (byId("palette").hidden) return;
  input.focus();
  update({typed});
}

function act(option) {
  if (option.words) goTo("review", {kind: "search", words: option.words});
  else shownScreen().save(option);
  if (!isChoosing()) focusScreen();
}

/** Enter, once something is typed. A new class takes a key of its own, so that no stray letter makes one. */
export function saveChosen({shiftKey}) {
  const option = (shiftKey && options().find(one => one.isNew)) || chosen();
  if (option) return act(option);
  refuse(`Nothing was saved: ${store.typed ? `“${store.typed.trim()}” is no class's name or key.` : TYPE_AGAIN}`);
}

function pick(step, among) {
  const ids = among.map(idOf), from = ids.indexOf(store.picked);
  update({picked: ids.at(from < 0 ? Math.min(step, 0) : (from + step) % ids.length) ?? null});
}

function advice() {
  const option = chosen(), [first] = options();
  if (!isChoosing()) return first ? "Type a key or a name, then Enter." : "Type a name, then Shift+Enter.";
  if (!option && !store.typed) return TYPE_AGAIN;
  if (option?.words) return "Enter searches for it.";
  if (!option && first?.isNew) return "Shift+Enter makes it a new class.";
  if (!option) return first && store.typed.trim() ? `Tab picks ${first.name}. Shift+Enter makes a new class.` : "";
  const targets = shownScreen().targets();
  if (!targets) return "Nothing is selected.";
  return option.label ? `Enter saves ${targets} as ${option.name}.` : `Enter takes your label from ${targets}.`;
}

function makeOption(option) {
  const title = option.isNew ? "New class: " : option.words ? "Search for: " : "";
  const name = element("span", {class: "name"}, title, nameOf(option.name));
  const made = element("div", {role: "option", id: `option-${nMade++}`}, element("kbd"), name, element("span"));
  onPress(made, () => {
    update({picked: idOf(option)});
    act(option);
  });
  return made;
}

function draw(server) {
  if (!server.is_open || byId("palette").hidden) return;
  if (input.value !== store.typed) input.value = store.typed;
  const chosenId = chosen() && idOf(chosen());
  input.removeAttribute("aria-activedescendant");
  keepChildren(byId("options"), options(), idOf, makeOption, (node, option) => {
    const isChosen = idOf(option) === chosenId;
    setText(node.firstChild, option.isNew ? "+" : option.key ?? "");
    setText(node.lastChild, option.n_given ? number(option.n_given) : "");
    if (isChosen) input.setAttribute("aria-activedescendant", node.id);
    if (isChosen && node.ariaSelected !== "true") node.scrollIntoView({block: "nearest"});
    node.setAttribute("aria-selected", isChosen);
  });
  byId("options").hidden = !byId("options").children.length;
  byId("unlabel").hidden = !mayUnlabel();
  input.setAttribute("aria-expanded", !byId("options").hidden);
  setName(byId("typing-advice"), advice());
}

input.addEventListener("input", () => {
  const typed = input.value.replace(/^[\s/]+/, "");
  update({typed, picked: null, ...(typed ? {wasDropped: false} : {isTypedTooSoon: false})});
});
input.addEventListener("keydown", event => {
  if (event.isComposing) return;
  if (event.key === "ArrowDown" || event.key === "ArrowUp") pick(event.key === "ArrowUp" ? -1 : 1, options());
  else if (event.key === "Tab" && store.typed) pick(event.shiftKey ? -1 : 1, options().filter(isKnown));
  else return;
  event.preventDefault();
  event.stopPropagation();
});
onPress(byId("junk"), () => act({name: store.server.junk, label: store.server.junk}));
onPress(byId("unlabel"), () => act({name: NO_LABEL, label: null}));
subscribe(draw);
