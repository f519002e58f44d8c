// Changes go to the server one by one, in order. No key waits for them, and none is called done before it is saved.

import {askUser} from "./dialogs.js";
import {Refusal, request} from "./server.js";
import {complain, store, update, withoutRefusal} from "./store.js";

let last = Promise.resolve();

/** Resolves to the server's answer, or to null if nothing was changed. The server says what it did. */
export function change(action, details = {}, onError = complain) {
  update({nUnsaved: store.nUnsaved + 1, ...withoutRefusal()});
  last = last.then(async () => {
    const answer = await send(action, details).catch(error => void onError(error));
    const news = answer ? {message: answer.message ?? "", isRefusal: false, complaint: ""} : {};
    update({nUnsaved: store.nUnsaved - 1, ...news});
    return answer ?? null;
  });
  return last;
}

async function send(action, details) {
  try {
    return await request(action, details);
  } catch (error) {
    if (!(error instanceof Refusal && error.voidsAudit)) throw error;
    if (await mayVoidAudit()) return request(action, {...details, may_void: true});
    throw new Refusal({error: "That was not saved, and the audit stands."});
  }
}

export function mayVoidAudit() {
  return askUser({
    title: "End the audit, and learn from it?",
    text: ["This changes the model, and an audit holds only for the one that it tested. Its answers will " +
      "become labels, the model will learn from them, and its certificate will be void."],
    yes: "End it and learn",
    no: "Keep the audit",
  });
}

addEventListener("beforeunload", event => store.nUnsaved && event.preventDefault());
