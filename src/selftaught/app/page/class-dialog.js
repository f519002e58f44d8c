// Renaming, merging and deleting a class, from any screen. Each can be undone.

import {change} from "./changes.js";
import {byId, counted, element, onPress, setText} from "./dom.js";
import {goTo} from "./router.js";
import {store} from "./store.js";

const dialog = byId("class-dialog"), edited = byId("edited"), into = byId("merge-into");
const asOptions = classes => classes.map(({name}) => element("option", {value: name}, name));

export function editClasses(name) {
  const {classes} = store.server;
  if (!classes.length) return;
  edited.replaceChildren(...asOptions(classes));
  if (classes.some(one => one.name === name)) edited.value = name;
  showClass();
  dialog.showModal();
  byId("new-name").select();
}

function showClass() {
  const {classes} = store.server, nGiven = classes.find(one => one.name === edited.value)?.n_given ?? 0;
  const others = classes.filter(one => one.name !== edited.value);
  into.replaceChildren(element("option", {value: ""}, "Choose a class"), ...asOptions(others));
  byId("new-name").value = edited.value;
  setText(byId("delete-class"), `Delete it, and your ${counted(nGiven, "label")}`);
  setText(byId("class-error"), "");
}

/** A list of that class goes on under its new name. */
async function apply(action, details) {
  const old = edited.value, fail = error => setText(byId("class-error"), error.message);
  const answer = await change(action, {old, ...details}, fail);
  if (!answer) return;
  dialog.close();
  const {screen, ...choice} = store.route;
  if (choice.name === old) goTo(screen, {...choice, name: answer.name ?? undefined}, {replace: true});
}

edited.addEventListener("change", showClass);
byId("rename-form").addEventListener("submit", event => {
  event.preventDefault();
  if (byId("new-name").value === edited.value) dialog.close();
  else apply("rename_class", {new: byId("new-name").value});
});
byId("merge-form").addEventListener("submit", event => {
  event.preventDefault();
  apply("merge_class", {into: into.value});
});
onPress(byId("delete-class"), () => apply("merge_class", {into: null}));
onPress(byId("close-class-dialog"), () => dialog.close());
