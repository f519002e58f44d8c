// The server's state, and requests to it.

const CALM_MS = 1000, BUSY_MS = 250;
const listeners = [], collator = new Intl.Collator(undefined, {numeric: true});

export const link = {state: null, isGone: false, nUnsaved: 0};

export class Refusal extends Error {
  constructor(answer) {
    super(answer.error);
    this.voidsAudit = Boolean(answer.voids_audit);
  }
}

export function subscribe(listener) {
  listeners.push(listener);
}

export function notify() {
  if (link.state) listeners.forEach(listener => listener(link.state));
}

export async function request(action, details = {}) {
  const response = await fetch(`actions/${action}`, {method: "POST", body: JSON.stringify(details)}).catch(() => null);
  const wasGone = link.isGone;
  link.isGone = response === null || response.status === 403; // a server that was started again has another token
  if (link.isGone !== wasGone) notify();
  if (link.isGone) throw new Refusal({error: "The server is gone."});

  const answer = await response.json().catch(() => ({error: "Something went wrong. The terminal says more."}));
  if (answer.error) throw new Refusal(answer);
  if (answer.state && answer.state.number > (link.state?.number ?? -1)) {
    link.state = answer.state;
    link.state.classes?.sort((one, other) => collator.compare(one.name, other.name));
    notify();
  }
  return answer;
}

/** This is how the page learns of refits, of other tabs, and of edits to the labels file. */
export async function poll() {
  for (;;) {
    await request("state").catch(error => error instanceof Refusal || reportError(error));
    const isBusy = !link.isGone && (!link.state?.has_features || link.state.is_behind);
    await new Promise(resolve => setTimeout(resolve, isBusy ? BUSY_MS : CALM_MS));
  }
}
