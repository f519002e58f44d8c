// Undo and redo.

import {change} from "./changes.js";
import {counted} from "./dom.js";
import {say} from "./messages.js";
import {link} from "./server.js";

/** Resolves to the server's answer if anything changed. Its `tile` is the sample, if there was just one. */
export async function undo(redo, action = "undo") {
  const stage = link.state.audit.stage, answer = await change(action, {redo});
  if (!answer) return null;
  const ended = stage !== "none" && answer.state.audit.stage === "none" ? ", which ended the audit" : "";
  if (answer.is_of_audit) say(redo ? "The audit is ended again." : "The audit is back.");
  else if (answer.n_changed) say(`${redo ? "Redid" : "Undid"} ${counted(answer.n_changed, "label")}${ended}.`);
  else say(`Nothing to ${redo ? "redo" : "undo"}.`);
  return answer.n_changed ? answer : null;
}
