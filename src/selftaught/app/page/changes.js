// Changes go to the server one by one, in order. No key waits for them, and none is called done before it is saved.

import {askUser} from "./dialogs.js";
import {complain, say} from "./messages.js";
import {Refusal, link, notify, request} from "./server.js";

let last = Promise.resolve();

/** Resolves to the server's answer, or to null if nothing was changed. */
export function change(action, details, doneMessage) {
  link.nUnsaved += 1;
  notify();
  last = last.then(async () => {
    const answer = await send(action, details).catch(complain);
    if (answer && doneMessage) say(doneMessage);
    link.nUnsaved -= 1;
    notify();
    return answer ?? null;
  });
  return last;
}

async function send(action, details) {
  try {
    return await request(action, details);
  } catch (error) {
    if (!(error instanceof Refusal && error.voidsAudit)) throw error;
    return (await mayVoidAudit()) ? request(action, {...details, may_void: true}) : null;
  }
}

export function mayVoidAudit() {
  return askUser({
    title: "End the audit, and learn from it?",
    text: ["This changes the model, and an audit holds only for the one that it tested. Its answers will " +
      "become labels, the model will learn from them, and any certificate will be void."],
    yes: "End it and learn",
    no: "Keep the audit",
  });
}

addEventListener("beforeunload", event => link.nUnsaved && event.preventDefault());
