// Undo and redo.

import {change} from "./changes.js";
import {counted} from "./dom.js";
import {say} from "./messages.js";

/** Resolves to the server's answer if anything changed. Its `tile` is the sample, if there was just one. */
export async function undo(redo, action = "undo") {
  const answer = await change(action, {redo});
  if (!answer) return null;
  if (answer.is_of_audit) say(redo ? "The audit is ended again." : "The audit is back.");
  else if (answer.n_changed) say(`${redo ? "Redid" : "Undid"} ${counted(answer.n_changed, "label")}.`);
  else say(`Nothing to ${redo ? "redo" : "undo"}.`);
  return answer.n_changed ? answer : null;
}
