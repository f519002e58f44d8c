// Requests to the server.

import {store, update} from "./store.js";

const CALM_MS = 1000, BUSY_MS = 200;
const collator = new Intl.Collator(undefined, {numeric: true});
const tab = sessionStorage.tab ??= String(Math.random()); // so that no tab's lists crowd out another's

export class Refusal extends Error {
  constructor(answer) {
    super(answer.error);
    this.voidsAudit = Boolean(answer.voids_audit);
    this.isOutOfDate = Boolean(answer.is_out_of_date);
  }
}

const pause = milliseconds => new Promise(resolve => setTimeout(resolve, milliseconds));

export async function request(action, details = {}) {
  const body = JSON.stringify({...details, tab});
  const response = await fetch(`actions/${action}`, {method: "POST", body}).catch(() => null);
  const isGone = response === null || response.status === 403; // a server that was started again has another token
  if (isGone !== store.isGone) update({isGone});
  if (isGone) throw new Refusal({error: "The server is gone."});

  const answer = await response.json().catch(() => ({error: "Something went wrong. The terminal says more."}));
  if (answer.error) throw new Refusal(answer);
  if (answer.state && answer.state.number > (store.server?.number ?? -1)) {
    answer.state.classes?.sort((one, other) => collator.compare(one.name, other.name));
    update({server: answer.state});
  }
  return answer;
}

/** For slow work. Resolves to null if it is no longer wanted. */
export async function requestPatiently(action, details, isWanted) {
  for (;;) {
    const answer = await request(action, details).catch(error => (isWanted() ? Promise.reject(error) : null));
    if (!isWanted()) return null;
    if (!answer.is_pending) return answer;
    await pause(BUSY_MS);
  }
}

function isBusy({server, isGone}) {
  const isWorking = !server?.has_features || server.is_behind || server.is_choosing_questions || server.is_partial;
  return !isGone && (isWorking || server.progress.length > 0);
}

/** This is how the page learns of refits, of other tabs, and of changes to files. */
export async function poll() {
  for (;;) {
    await request("state").catch(error => error instanceof Refusal || reportError(error));
    for (let waited = 0; waited < (isBusy(store) ? BUSY_MS : CALM_MS); waited += BUSY_MS) await pause(BUSY_MS);
  }
}
