// The audit: random samples, with no sign of what the model thinks, and no skipping.

import {change, mayVoidAudit} from "./changes.js";
import {byId, number, onPress} from "./dom.js";
import {undo} from "./history.js";
import {goTo, register} from "./screens.js";
import {link} from "./server.js";
import {Turns} from "./turns.js";
import {Viewer} from "./viewer.js";

const viewer = new Viewer(byId("audit-viewer"));
const turns = new Turns(() => link.state.audit.upcoming, tile => {
  if (tile) viewer.show(tile);
  else viewer.showText("That was the last one.");
});

function update({audit}) {
  if (audit.stage !== "labelling") return goTo("prove");
  const isStillOpen = audit.upcoming.some(({row}) => row === turns.current?.row);
  if (turns.current && !isStillOpen && !link.nUnsaved) turns.restart(); // another tab has answered it
  else turns.refresh();
  byId("audit-count").textContent = `Audit: ${number(audit.n_done)} of ${number(audit.n_drawn)} labelled`;
  byId("audit-progress").value = audit.n_done / audit.n_drawn;
  byId("finish-audit").disabled = audit.n_done < audit.n_drawn || link.nUnsaved > 0;
}

const finish = () => byId("finish-audit").disabled || change("finish_audit", {}, "The audit is done.");

export async function giveUpAudit() {
  if (await mayVoidAudit()) change("give_up_audit", {}, "The audit's answers are now labels.");
}

register("audit", {
  keys: {...viewer.keys, Enter: finish},
  assign: label => label && turns.settle("answer_audit", {label}, `Saved as ${label}.`),
  update,
  enter: () => turns.restart(),
  async undo(redo) {
    if (await undo(redo, "undo_answer")) turns.restart();
  },
});
onPress(byId("finish-audit"), finish);
onPress(byId("abandon-audit"), giveUpAudit);
