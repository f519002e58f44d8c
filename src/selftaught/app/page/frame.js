// The header and the footer.

import {askUser} from "./dialogs.js";
import {byId, counted, number, onPress, setText} from "./dom.js";
import {hint} from "./hints.js";
import {undo} from "./history.js";
import {STEPS, focusScreen, goTo, shownName, shownScreen} from "./screens.js";
import {link, subscribe} from "./server.js";

export const undoHere = redo => link.state?.is_open && (shownScreen().undo ?? undo)(redo);
export const showHelp = () => byId("help").showModal();

function activity(state) {
  if (link.isGone) return "Not saving";
  if (link.nUnsaved) return shownName() === "prove" ? "Working…" : "Saving…";
  return state.has_features && state.is_behind ? "Learning…" : "All saved";
}

function update(state) {
  document.title = `${state.title} – selftaught`;
  setText(byId("title"), state.title);
  setText(byId("hint"), hint(state, shownName(), shownScreen()));
  setText(byId("show-notes"), counted(state.notes.length, "note"));
  byId("show-notes").hidden = !state.notes.length;
  byId("tally").style.visibility = state.is_open ? "" : "hidden";
  for (const step of STEPS) byId(`to-${step}`).disabled = !state.is_open;
  const isAuditing = shownName() === "audit";
  byId("undo").disabled = !(isAuditing || state.can_undo);
  byId("redo").disabled = !(isAuditing || state.can_redo);
  if (!state.is_open) return;
  setText(byId("n-given"), `${number(state.n_given)} by you`);
  setText(byId("n-guessed"), `${number(state.n_guessed)} by the model`);
  setText(byId("activity"), activity(state));
  byId("activity").title = `Your labels are in ${state.labels_file}, and the model in ${state.run_folder}.`;
}

subscribe(update);
for (const step of STEPS) onPress(byId(`to-${step}`), () => goTo(step));
byId("undo").addEventListener("click", () => undoHere(false));
byId("redo").addEventListener("click", () => undoHere(true));
onPress(byId("show-help"), showHelp);
onPress(byId("show-notes"), () => askUser({title: "Notes", text: link.state.notes, yes: "Close", no: ""}));

// A click leaves no button with the focus, or the next Enter or Space would press it again.
document.addEventListener("mousedown", event => {
  if (!event.target.closest("button") || event.target.closest("dialog")) return;
  event.preventDefault();
  focusScreen();
});
