// Classes: naming them, and the pile as it is sorted so far.

import {change} from "./changes.js";
import {editClasses} from "./class-dialog.js";
import {byId, element, keepChildren, nameOf, number, onPress, setText} from "./dom.js";
import {answerAbout} from "./notices.js";
import {focusScreen, goTo, register} from "./router.js";
import {linkedTile} from "./sample.js";
import {request} from "./server.js";
import {store, update} from "./store.js";

let shownVersion = null;

async function fetchExamples(version) {
  shownVersion = version;
  const answer = await request("examples").catch(() => null);
  if (answer && shownVersion === version) update({examples: new Map(answer.examples)});
}

function makeClass({name}) {
  const open = element("button", {class: "plain"}, element("kbd"), nameOf(name));
  const edit = element("button", {"aria-label": `Edit ${name}`, title: "Rename, merge or delete"}, "Edit");
  onPress(open, () => goTo("review", {kind: "least_sure", name}));
  onPress(edit, () => editClasses(name));
  const head = element("div", {class: "head"}, element("h3", {}, open), element("p", {class: "aside"}), edit);
  return element("li", {}, head, element("div", {class: "strip"}));
}

function drawClass(node, one) {
  setText(node.querySelector("kbd"), one.key);
  setText(node.querySelector(".aside"), `${number(one.n_given)} by you, ${number(one.n_guessed)} by the model`);
  const tiles = store.examples.get(one.name) ?? [];
  if (node.tiles === tiles) return;
  node.tiles = tiles;
  node.lastChild.replaceChildren(...tiles.map(tile => linkedTile(tile)));
}

function makeOffer(network) {
  const button = element("button", {}, `Download ${network.name} (${network.megabytes} MB)`);
  onPress(button, () => answerAbout(network, true));
  return button;
}

function about() {
  const {has_model: hasModel, is_behind: isBehind, classes} = store.server;
  if (!classes.length) return "Naming the classes is optional. You can also make each one as you meet it.";
  if (hasModel) return "These are each class's surest samples. Answer some questions to correct and prove the rest.";
  return isBehind ? "Sorting by the names…" : "The model starts to guess once two classes have a label.";
}

function draw(server) {
  const hasClasses = server.classes.length > 0, version = `${server.model_version} ${server.labels_version}`;
  if (version !== shownVersion) fetchExamples(version);
  setText(byId("naming-title"), hasClasses ? "More classes" : `What are these ${number(server.n_samples)} samples?`);
  setText(byId("naming-text"), server.has_words ? "Name the classes if you know them, and the names alone give a " +
    "first sorting." : "Name the classes if you know them, and each gets a key.");
  setText(byId("name-classes"), hasClasses ? "Add them" : server.has_words ? "Sort by these names" : "Use these names");
  setText(byId("start-answering"), hasClasses ? "Answer questions" : "Start without names");
  byId("name-classes").classList.toggle("primary", !hasClasses);
  byId("start-answering").classList.toggle("primary", hasClasses);
  byId("classes").classList.toggle("named", hasClasses);
  keepChildren(byId("class-rows"), server.classes, one => one.name, makeClass, drawClass);
  const offers = server.networks.filter(one => one.stage === "offered");
  keepChildren(byId("offers"), offers, one => one.name, makeOffer, () => {});
  byId("networks").hidden = !offers.length;
}

const focus = () => (store.server.classes.length ? null : byId("names"));

register("classes", {id: "classes", step: "classes", keys: {}, draw, about, focus});
onPress(byId("start-answering"), () => goTo("answer"));
byId("naming").addEventListener("submit", async event => {
  event.preventDefault();
  const fail = error => setText(byId("naming-error"), error.message);
  if (!await change("name_classes", {text: byId("names").value}, fail)) return;
  byId("names").value = byId("naming-error").textContent = "";
  focusScreen();
});
