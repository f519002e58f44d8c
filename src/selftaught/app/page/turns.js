// Samples take turns on the screen. The one that is shown changes only when the user has dealt with it, or is done.

import {NOTHING_TYPED, noteLoading, noteOtherSample, noteShown} from "./attention.js";
import {change} from "./changes.js";
import {byId} from "./dom.js";
import {isChoosing} from "./options.js";
import {goBack} from "./router.js";
import {pictureAddress} from "./sample.js";
import {Refusal, request} from "./server.js";
import {complain, store, update} from "./store.js";
import {Viewer} from "./viewer.js";

const N_PRELOADED = 3, QUEUES = {answer: "upcoming", suspects: "suspects"};
export const viewer = new Viewer(byId("viewer"));
let seenVersion = null, pile = null, wasProven = false;

function waiting() {
  const queue = store.server[QUEUES[store.route.screen]] ?? [];
  const isFree = ({handle}) => !store.saving.has(handle) && handle !== store.sample?.handle;
  return queue.filter(isFree).map(tile => ({...tile, mates: tile.mates.filter(isFree)}));
}

export function turnTo(sample) {
  seenVersion = null;
  Object.assign(store, {sample, why: null, leftOut: new Set()});
  if (sample) viewer.show(sample);
  noteLoading();
  if (!sample) return;
  const appear = () => {
    if (store.sample?.mates !== sample.mates || byId("single").hidden) return;
    noteOtherSample();
    noteShown();
  };
  const images = [...byId("single").querySelectorAll("#viewer img, #mates img")];
  if (!images.length) appear();
  else Promise.all(images.map(image => image.decode())).then(appear, () => {});
}

export const turnToNext = () => turnTo(waiting()[0] ?? null);

/** The question on the screen is needless once the goal is proven. It waits only for what is being typed. */
function withdrawIfProven({goal}) {
  if (isChoosing() || wasProven === (goal.stage === "proven")) return;
  wasProven = !wasProven;
  if (!wasProven || store.route.screen !== "answer" || !store.sample || store.sample.label) return;
  store.withdrawnAt = performance.now();
  turnToNext();
}

/** Fills an empty screen, keeps the sample's label current, and gets the next pictures ready. */
export function keepUp(server) {
  withdrawIfProven(server);
  if (!store.sample && waiting().length) return turnToNext();
  const version = `${server.labels_version} ${server.has_model} ${server.pile}`;
  if (!store.sample || version === seenVersion || store.nUnsaved) return;
  seenVersion = version;
  refresh(store.sample);
  for (const tile of waiting().slice(0, N_PRELOADED)) {
    if (!tile.fields) new Image().src = pictureAddress(tile, "large");
  }
}

/** A guess stays as it was shown, unless its class has gone or the sample has been drawn at random. */
async function refresh(old) {
  const answer = await request("sample", {handle: old.handle, why: true}).catch(error => error);
  if (store.sample !== old || store.isGone) return;
  if (answer instanceof Refusal) return turnToNext();
  if (viewer.image?.complete && !viewer.image.naturalWidth && pile !== store.server.pile) turnTo(old); // it had moved
  pile = store.server.pile;
  const {tile, why} = answer, stays = !tile.is_blind && store.server.classes.some(one => one.name === old.guess);
  const sample = {...tile, mates: old.mates, ...(stays ? {guess: old.guess, confidence: old.confidence} : {})};
  update({sample, why});
  const hasChanged = ["label", "guess", "rival"].some(field => sample[field] !== old[field]);
  if (hasChanged && store.shownAt < Infinity) update({shownAt: performance.now()});
}

export async function openSample() {
  const {route} = store;
  turnTo(null);
  const answer = await request("sample", {handle: Number(route.handle)}).catch(complain);
  if (answer && store.route === route) turnTo(answer.tile);
}

/** Goes on at once. If the change is not saved after all, its sample comes back. */
export async function settle(action, details, mates = []) {
  const {sample, route} = store, handles = [sample.handle, ...mates];
  handles.forEach(handle => store.saving.add(handle));
  Object.assign(store, NOTHING_TYPED);
  turnToNext();
  const answer = await change(action, details);
  handles.forEach(handle => store.saving.delete(handle));
  if (store.route !== route) return update();
  if (!answer) turnTo(sample);
  else if (route.screen === "sample") goBack();
  else update();
}
