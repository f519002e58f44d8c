// What to do next: a sentence, and perhaps a way there.

import {number, percent} from "./dom.js";
import {shownScreen} from "./router.js";
import {isAllLabelled, store} from "./store.js";

const MIN_TO_REVIEW = 20, MIN_LEFT_TO_REVIEW = 40; // labels given, and still to give, for a screenful to be quicker
const MIN_WITHOUT_A_FIND = 20; // answers in a row, after which the finds have dried up
const TO_ANSWER = {title: "Answer them", screen: "answer"}, TO_REVIEW = {title: "Review", screen: "review"};
const TO_EXPORT = {title: "Export", screen: "export"}, TO_SUSPECTS = {title: "Check them", screen: "suspects"};

export const progressText = ({title, done, total}) => `${title}: ${percent(done / total)}.`;

export const driedUp = ({n_since_find: n, stage}) => stage === "asking" && n >= MIN_WITHOUT_A_FIND &&
  `No find in your last ${number(n)} answers. You can export now; more answers only prove that none is left.`;

export function hint(server) {
  const {screen} = store.route, {goal} = server, step = server.progress.at(-1), own = shownScreen().about?.() ?? "";
  if (screen === "wait") return {text: ""};
  if (server.networks.some(one => ["asked", "failed"].includes(one.stage))) {
    return {text: "The model waits for your answer about the download, above."};
  }
  if (screen === "export" && server.is_partial) return {text: "An export must wait until the whole pile is read."};
  const isAsking = server.is_partial && screen === "answer" && store.sample;
  if (step && step.total && !isAsking) return {text: progressText(step)};
  if (!server.has_features) return {text: "The model starts once the features are ready."};
  if (["suspects", "sample", "map", "classes"].includes(screen)) return {text: own};
  if (goal.stage === "proven" || goal.stage === "audited") return whenDone(server, screen, own);
  if (driedUp(goal)) return {text: driedUp(goal), next: screen !== "export" && TO_EXPORT};
  if (screen === "answer") return whileAnswering(server);
  if (screen === "export") return {text: "More answers will prove the goal.", next: {...TO_ANSWER, title: "Go on"}};
  if (goal.is_blind) return {text: "Blind questions now bring the goal sooner than review does.", next: TO_ANSWER};
  return {text: own};
}

function whenDone(server, screen, own) {
  const {goal, queues} = server;
  if (queues.suspect && screen === "export") return {text: "Some labels look wrong.", next: TO_SUSPECTS};
  if (screen === "export") return {text: ""};
  if (isAllLabelled(server)) return {text: own || "Every sample has your label.", next: TO_EXPORT};
  const text = goal.stage === "proven" ? "The goal is proven." : "An audit stands, so the model stays as it is.";
  return {text, next: TO_EXPORT};
}

function whileAnswering({goal, classes, n_given: nGiven, has_model: hasModel}) {
  if (goal.find) return {text: `Is it ${goal.find}? Type yes or no, or a key, and press Enter.`};
  if (store.sample?.is_blind) return {text: "This one was drawn at random to test the rest, so it has no guess."};
  if (!classes.length) return {text: "Type what this is, and press Shift+Enter. That makes a class."};
  if (!hasModel) return {text: "The model starts to guess once two classes have a label."};
  if (nGiven >= MIN_TO_REVIEW && goal.n_remaining >= MIN_LEFT_TO_REVIEW && !goal.is_blind) {
    return {text: "A screenful at a time takes fewer keys.", next: TO_REVIEW};
  }
  if (store.sample && !store.sample.guess) return {text: "Type its class's key, and press Enter."};
  return {text: "Enter accepts the guess. For another class, type its key first."};
}
