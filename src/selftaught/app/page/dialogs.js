// A question that needs its answer before anything else.

import {byId, element} from "./dom.js";

const dialog = byId("question"), input = byId("question-input");

/** Resolves to whether the user agreed; or, if a `value` is offered for editing, to that text or false. */
export function askUser({title, text, yes, no = "Cancel", value}) {
  byId("question-title").textContent = title;
  byId("question-text").replaceChildren(...text.map(paragraph => element("p", {}, paragraph)));
  byId("question-yes").textContent = yes;
  byId("question-no").textContent = no;
  byId("question-no").hidden = !no;
  input.hidden = value === undefined;
  input.value = value ?? "";
  dialog.returnValue = "";
  dialog.showModal();
  // A question may come up amid quick keys, so Enter does not agree unless there was something to type.
  if (input.hidden && no) byId("question-no").focus();
  else input.select();
  return new Promise(resolve => {
    dialog.onclose = () => resolve(dialog.returnValue === "yes" && (input.hidden || input.value));
  });
}

dialog.querySelector("form").addEventListener("submit", event => {
  event.preventDefault();
  dialog.close("yes");
});
byId("question-no").addEventListener("click", () => dialog.close());
