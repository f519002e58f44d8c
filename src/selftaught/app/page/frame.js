// The header and the footer.

import {change} from "./changes.js";
import {askUser} from "./dialogs.js";
import {byId, counted, markCurrent, number, onPress, setText} from "./dom.js";
import {hint} from "./hints.js";
import {STEPS, focusScreen, goTo, shownScreen} from "./router.js";
import {isAllLabelled, store, subscribe} from "./store.js";

export const showHelp = () => byId("help").showModal();
export const goalPercent = goal => Number((100 * goal.share).toPrecision(10));

export async function undo(redo) {
  const answer = await change("undo", {redo});
  if (answer) shownScreen().afterUndo?.(answer, redo);
}

function activity(server) {
  if (store.isGone) return "Not saving";
  if (store.nUnsaved) return store.route.screen === "export" ? "Working…" : "Saving…";
  if (server.is_partial) return "Reading on…";
  return server.has_features && server.is_behind ? "Learning…" : "All saved";
}

function distance(server) {
  const {goal, queues} = server;
  if (isAllLabelled(server)) return queues.suspect ? `${number(queues.suspect)} to check` : "all labelled";
  if (goal.stage === "proven") return `✓ ${goalPercent(goal)}% proven`;
  if (goal.stage === "audited") return "audited";
  if (!goal.n_remaining) return `goal: ${goalPercent(goal)}%`;
  return `${goal.stage === "asking" ? "about " : ""}${number(goal.n_remaining)} to go`;
}

function draw(server) {
  document.title = `${server.title} – selftaught`;
  setText(byId("title"), server.title);
  setText(byId("show-notes"), counted(server.notes.length, "note"));
  byId("show-notes").hidden = !server.notes.length;
  for (const step of STEPS) {
    byId(`to-${step}`).disabled = !server.is_open;
    markCurrent(byId(`to-${step}`), shownScreen().step === step);
  }
  byId("undo").disabled = !server.can_undo;
  byId("redo").disabled = !server.can_redo;
  byId("to-go").hidden = byId("search").disabled = !server.is_open;
  if (!server.is_open) return;
  const {text, next} = hint(server);
  setText(byId("hint"), text);
  setText(byId("next"), next?.title ?? "");
  byId("next").hidden = !next;
  setText(byId("message"), store.message);
  byId("message").title = store.message;
  byId("message").classList.toggle("refusal", store.isRefusal);
  setText(byId("to-go"), distance(server));
  byId("to-go").classList.toggle("proven", server.goal.stage === "proven" && !isAllLabelled(server));
  byId("to-go").title = server.goal.text;
  setText(byId("n-given"), `${number(server.n_given)} by you`);
  setText(byId("activity"), activity(server));
  byId("activity").title = `Your labels are in ${server.labels_file}, and the model in ${server.run_folder}.`;
}

subscribe(draw);
for (const step of STEPS) onPress(byId(`to-${step}`), () => goTo(step));
onPress(byId("to-go"), () => goTo("export"));
onPress(byId("next"), () => goTo(hint(store.server).next.screen));
byId("undo").addEventListener("click", () => undo(false));
byId("redo").addEventListener("click", () => undo(true));
onPress(byId("show-help"), showHelp);
onPress(byId("show-notes"), () => askUser({title: "Notes", text: store.server.notes, no: "Close"}));
byId("search-form").addEventListener("submit", event => {
  event.preventDefault();
  if (byId("search").value.trim()) goTo("review", {kind: "search", words: byId("search").value.trim()});
});
byId("search").addEventListener("keydown", event => event.key === "Escape" && focusScreen());
