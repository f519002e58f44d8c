// The wait for the data and its features, and then the way to wherever the work stands.

import {byId, element, keepChildren, onPress, setText} from "./dom.js";
import {goTo, register} from "./router.js";

function nextScreen(server) {
  if (!server.is_open) return null;
  if (!server.classes.length && !server.n_given && !server.goal.find) return "classes";
  if (!server.has_features || server.is_behind) return null;
  if (server.goal.stage === "auditing") return "answer";
  if (server.queues.suspect && 2 * server.n_given >= server.n_samples) return "suspects";
  if (server.is_choosing_questions && !server.model_trouble) return null;
  return server.goal.stage !== "asking" ? "export" : server.n_given || !server.has_model ? "answer" : "classes";
}

function draw(server) {
  const doing = server.is_empty ? "Waiting for files" : server.is_open ? "Working" : "Reading the data";
  const steps = server.progress.length ? server.progress : [{title: doing}];
  keepChildren(byId("progress"), steps, step => step.title, makeBar, (bar, step) => {
    if (step.total) bar.lastChild.value = step.done / step.total;
  });
  setText(byId("wait-title"), server.is_empty ? `${server.title} is empty` : "Getting to know your data");
  setText(byId("wait-text"), server.is_empty ? "Put your files there, and they are taken in." :
    "The features are computed once and kept, so next time this is quick.");
  byId("start-now").hidden = !server.is_open;
  const next = nextScreen(server);
  if (next) goTo(next, {}, {replace: true});
}

const makeBar = step => element("label", {}, `${step.title}…`, element("progress"));

register("wait", {id: "wait", keys: {}, draw});
onPress(byId("start-now"), () => goTo("answer", {}, {replace: true}));
