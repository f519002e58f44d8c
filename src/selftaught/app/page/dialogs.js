// A question that needs its answer before anything else.

import {noteShown} from "./attention.js";
import {byId, element} from "./dom.js";
import {store} from "./store.js";

const dialog = byId("question");

/** Resolves to whether the user agreed. It may come up amid quick keys, so Enter does not. */
export function askUser({title, text, yes, no = "Cancel"}) {
  byId("question-title").textContent = title;
  byId("question-text").replaceChildren(...text.map(paragraph => element("p", {}, paragraph)));
  byId("question-yes").textContent = yes ?? "";
  byId("question-yes").hidden = !yes;
  byId("question-no").textContent = no;
  dialog.returnValue = "";
  dialog.showModal();
  byId("question-no").focus();
  return new Promise(resolve => {
    dialog.onclose = () => resolve(dialog.returnValue === "yes");
  });
}

byId("question-yes").addEventListener("click", () => dialog.close("yes"));
byId("question-no").addEventListener("click", () => dialog.close());

// A dialog hid the samples, and the Enter that closed it may be pressed twice.
const noteUncovered = () => store.shownAt === Infinity || noteShown();
for (const one of document.querySelectorAll("dialog")) {
  new MutationObserver(noteUncovered).observe(one, {attributeFilter: ["open"]});
}
