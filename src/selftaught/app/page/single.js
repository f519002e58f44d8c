// One sample at a time: the goal's questions, the suspect labels, or one that was opened from elsewhere.

import {GLANCE_MS, wasSeen} from "./attention.js";
import {byId, counted, onPress, setName, setText} from "./dom.js";
import {chosen, isChoosing} from "./options.js";
import {saveChosen, stopChoosing} from "./palette.js";
import {goBack, goTo, register} from "./router.js";
import {verdict} from "./sample.js";
import {refuse, store} from "./store.js";
import {keepUp, openSample, settle, turnTo, turnToNext, viewer} from "./turns.js";
import {drawWhy, matesTaken} from "./why.js";

const SECOND_LOOKS = {edited: "Changed since you labelled it: ", disputed: "Labelled in two ways: "};
let drawn = null;

function send(action, label, isNew) {
  const mates = matesTaken();
  settle(action, {choices: [{handle: store.sample.handle, label, mates}], is_new: isNew}, mates);
}

const isOver = () => !store.sample && Boolean(ending(store.server).next);
const save = ({label, isNew}) => (isOver() ? stopChoosing() : wasSeen(GLANCE_MS) && send("label", label, isNew));
const keep = () => settle("keep", {handle: store.sample.handle});
const leave = () => (store.route.screen === "sample" ? goBack() : turnToNext());
const showAlike = () => store.sample && goTo("review", {kind: "alike", handle: store.sample.handle});

/** What Enter does while nothing is typed. */
function proposal({label, guess, rival, second_look: secondLook}) {
  if (!label) return guess && {title: `Save as ${guess}`, act: () => send("confirm", guess)};
  if (rival) return {title: `Change to ${rival}`, act: () => send("label", rival)};
  return secondLook ? {title: `Keep ${label}`, act: keep} : {title: "Go on", act: leave};
}

/** And Space. */
function alternative({label, rival, handle}) {
  if (label) return rival && {title: "Keep my label", act: keep};
  return store.route.screen === "answer" && {title: "Skip", act: () => settle("skip", {handle})};
}

function ending(server) {
  const {goal, has_features: hasFeatures, has_model: hasModel, is_behind: isBehind, is_partial: isPartial} = server;
  const onward = {title: "Go on to export", screen: "export"};
  if (store.route.screen === "sample" || store.nUnsaved) return {text: ""};
  if (!hasFeatures) return {text: "Taking in the data…"};
  if (store.route.screen === "suspects") {
    if (isBehind) return {text: "Checking the labels…"};
    const toOutliers = {title: "Go on to the outliers", screen: "review", list: {kind: "outlier"}};
    const last = server.queues.outlier ? toOutliers : onward;
    const next = goal.stage === "asking" ? {title: "Go on to the questions", screen: "answer"} : last;
    return {text: hasModel ? "No label looks wrong now." : "It takes two classes to check labels.", next};
  }
  if (isPartial) return {text: "More questions come by themselves, as more of the pile is read."};
  if (goal.stage === "proven") return {text: `Done: no more answers are needed. ${goal.text}`, next: onward};
  if (goal.stage === "audited") return {text: "The audit is complete.", next: {...onward, title: "See its result"}};
  return {text: goal.stage === "auditing" ? "Working out the result…" : "Choosing the next question…"};
}

function accept(event) {
  if (isChoosing()) return saveChosen(event);
  const {next} = ending(store.server);
  if (isOver()) return performance.now() - store.withdrawnAt >= GLANCE_MS && goTo(next.screen, next.list);
  if (!wasSeen(GLANCE_MS)) return;
  const offer = proposal(store.sample);
  if (offer) offer.act();
  else refuse("Nothing was saved: this one has no guess. Type its class first.");
}

/** A picture that cannot be shown can still be skipped. */
function pass() {
  const offer = store.sample && alternative(store.sample);
  if (offer && (!store.sample.label || wasSeen(GLANCE_MS))) offer.act();
}

function titleOfEnter(server) {
  const option = chosen();
  if (!store.sample) return ending(server).next?.title;
  if (!isChoosing()) return proposal(store.sample)?.title;
  if (option?.words) return "Search";
  return option && (option.label ? `Save as ${option.name}` : "Take my label away");
}

function draw(server) {
  keepUp(server);
  const {sample} = store, title = titleOfEnter(server), other = sample && alternative(sample);
  if (!sample) viewer.showText(ending(server).text);
  if (sample !== drawn) byId("single-verdict").replaceChildren(verdict(sample ?? {}));
  drawn = sample;
  setText(byId("single-name"), `${SECOND_LOOKS[sample?.second_look] ?? ""}${sample?.id ?? ""}`);
  byId("viewer").setAttribute("aria-busy", Boolean(sample) && store.shownAt === Infinity);
  setName(byId("accept-text"), title || "Save");
  setText(byId("pass-text"), other?.title ?? "");
  byId("accept").disabled = !title;
  byId("pass").hidden = !other;
  byId("single-alike").disabled = !sample || Boolean(sample.is_blind);
  byId("back").hidden = store.route.screen !== "sample";
  drawWhy();
}

function afterUndo({tile}, redo) {
  if (store.route.screen === "sample") openSample();
  else if (tile && !redo) turnTo(tile);
  else if (tile?.handle === store.sample?.handle) turnToNext();
}

function enter() {
  store.sample = null;
  turnToNext();
}

const targets = () => store.sample && (matesTaken().length ? `these ${1 + matesTaken().length}` : "it");
const keys = {...viewer.keys, Enter: accept, " ": pass, ",": () => byId("single-alike").disabled || showAlike()};
const shared = {id: "single", step: "answer", keys, save, targets, draw, afterUndo, enter};

function aboutSuspects() {
  const nLeft = store.server.queues.suspect;
  return nLeft ? `${counted(nLeft, "label looks", "labels look")} wrong. Enter takes the likelier class.` : "";
}

register("answer", shared);
register("suspects", {...shared, step: "review", about: aboutSuspects});
register("sample", {...shared, step: "review", enter: openSample, keys: {...keys, Escape: goBack, ".": goBack}});
byId("accept").addEventListener("click", event => event.detail > 1 || accept(event));
onPress(byId("pass"), pass);
onPress(byId("single-alike"), showAlike);
onPress(byId("back"), goBack);
