// The map: the whole pile, with like samples close together. A lasso opens what it holds as a list.

import {byId, clamp, element, keepChildren, nameOf, number, onPress, setText} from "./dom.js";
import {Plot, SIDE, classColour, doubtColour} from "./plot.js";
import {goTo, keepPlace, place, register} from "./router.js";
import {face, verdict} from "./sample.js";
import {request, requestPatiently} from "./server.js";
import {store, update} from "./store.js";

const MAX_ZOOM = 200, KEY_ZOOM = 1.5, WHEEL_ZOOM = 1.002, KEY_STEP = 80, MIN_DRAG = 6, MAX_CORNERS = 60, HOVER_MS = 40;
const DOUBTS = {"Your label": -1, Sure: 0, "Some doubt": 20, "In doubt": 50};
const canvas = byId("plot"), card = byId("card"), pointerOf = event => [event.offsetX, event.offsetY];
let fetched = null, failure = "", lasso = [], frame = 0, hovered, hoverTimer = null;

async function fetchMap(version) {
  const {route} = store, isWanted = () => store.route === route && fetched === version;
  fetched = version;
  const points = await requestPatiently("pile_map", {}, isWanted).catch(error => void (failure = error.message));
  if (points) store.map = new Plot(canvas, points, store.server.classes.map(one => one.name));
  update();
}

function paint() {
  frame ||= requestAnimationFrame(() => {
    frame = 0;
    store.map?.draw(store.view, lasso);
  });
}

function look(changes) {
  store.view = {...store.view, ...changes};
  card.hidden = true;
  paint();
}

function pan(across, down) {
  const side = SIDE * (store.map?.frame(store.view).scale ?? 1), {x, y} = store.view;
  look({x: clamp(x + across / side, 0, 1), y: clamp(y + down / side, 0, 1)});
}

/** What is under the pointer stays there. */
function zoomBy(factor, pointer = [canvas.clientWidth / 2, canvas.clientHeight / 2]) {
  if (!store.map) return;
  const {x, y, zoom: before} = store.view, zoom = clamp(before * factor, 1, MAX_ZOOM);
  const [across, down] = store.map.unproject(store.view, pointer).map(length => length / SIDE);
  const towards = (own, other) => (zoom === 1 ? 0.5 : other + (own - other) * before / zoom);
  look({zoom, x: towards(x, across), y: towards(y, down)});
}

function leaveFor(screen, details) {
  keepPlace({view: store.view});
  goTo(screen, details);
}

function openInside(corners) {
  const step = Math.ceil(corners.length / MAX_CORNERS), few = corners.filter((_, one) => one % step === 0);
  const lengths = few.flatMap(corner => store.map.unproject(store.view, corner));
  leaveFor("review", {kind: "lasso", lasso: lengths.map(one => Math.round(clamp(one, 0, SIDE))).join("-")});
}

function openView() {
  const {clientWidth: width, clientHeight: height} = canvas;
  if (store.map) openInside([[0, 0], [width, 0], [width, height], [0, height]]);
}

async function showCard(handle, [across, down]) {
  const answer = await request("sample", {handle}).catch(() => null);
  if (!answer || hovered !== handle) return;
  card.replaceChildren(face(answer.tile, "small"), verdict(answer.tile));
  card.hidden = false;
  const beside = (at, size, room) => `${at + size + 28 > room ? at - size - 14 : at + 14}px`;
  card.style.left = beside(across, card.offsetWidth, canvas.clientWidth);
  card.style.top = beside(down, card.offsetHeight, canvas.clientHeight);
}

function hover(pointer) {
  const handle = pointer && store.map.nearest(store.view, pointer);
  if (handle === hovered) return;
  hovered = handle;
  clearTimeout(hoverTimer);
  card.hidden = true;
  if (handle !== undefined) hoverTimer = setTimeout(() => showCard(handle, pointer), HOVER_MS);
}

function release(event) {
  const corners = lasso;
  const isClick = corners.every(([x, y]) => Math.hypot(x - event.offsetX, y - event.offsetY) < MIN_DRAG);
  lasso = [];
  paint();
  const handle = corners.length && isClick ? store.map.nearest(store.view, corners[0]) : undefined;
  if (handle !== undefined) leaveFor("sample", {handle});
  else if (!isClick) openInside(corners);
}

function makeKey({name, isClass}) {
  const made = element(isClass ? "button" : "p", {class: "plain"}, element("i"), nameOf(name));
  if (isClass) onPress(made, () => leaveFor("review", {kind: "least_sure", name}));
  return made;
}

function draw(server) {
  const version = `${server.model_version} ${server.labels_version}`, names = server.classes.map(one => one.name);
  if (version !== fetched) fetchMap(version);
  const keys = store.view.colours === "classes" ?
    names.map(name => ({name, isClass: true, colour: classColour(name, names)})) :
    Object.entries(DOUBTS).map(([name, doubt]) => ({name, colour: doubtColour(doubt)}));
  keepChildren(byId("legend"), keys, key => `${key.isClass} ${key.name}`, makeKey, (node, {colour}) => {
    node.firstChild.style.background = colour;
  });
  for (const one of byId("colours").children) one.setAttribute("aria-pressed", one.value === store.view.colours);
  setText(byId("map-title"), store.map ? `${number(store.map.points.x.length)} samples` : "Map");
  setText(byId("map-empty"), store.map ? "" : failure || "Laying out the map…");
  paint();
}

function enter() {
  [fetched, failure, hovered, card.hidden] = [null, "", undefined, true];
  store.view = place().view ?? store.view;
}

const keys = {Enter: openView, "+": () => zoomBy(KEY_ZOOM), "-": () => zoomBy(1 / KEY_ZOOM)};
for (const [name, [across, down]] of Object.entries({Left: [-1, 0], Right: [1, 0], Up: [0, -1], Down: [0, 1]})) {
  keys[`Arrow${name}`] = () => pan(KEY_STEP * across, KEY_STEP * down);
}
const about = () => "Draw round some samples to open them. Scroll to zoom, and Shift+drag to move.";

register("map", {id: "map", step: "map", keys, enter, draw, about, focus: () => canvas});
canvas.addEventListener("pointerdown", event => {
  canvas.setPointerCapture(event.pointerId);
  lasso = store.map && event.button === 0 && !event.shiftKey ? [pointerOf(event)] : [];
});
canvas.addEventListener("pointermove", event => {
  if (!store.map) return;
  hover(event.buttons ? undefined : pointerOf(event));
  if (lasso.length) paint(lasso.push(pointerOf(event)));
  else if (event.buttons) pan(-event.movementX, -event.movementY);
});
canvas.addEventListener("pointerup", release);
canvas.addEventListener("pointerleave", () => hover());
canvas.addEventListener("wheel", event => zoomBy(WHEEL_ZOOM ** -event.deltaY, pointerOf(event)), {passive: true});
new ResizeObserver(paint).observe(canvas);
addEventListener("pagehide", () => store.route.screen === "map" && keepPlace({view: store.view}));
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => update(void (fetched = null)));
for (const one of byId("colours").children) onPress(one, () => update({view: {...store.view, colours: one.value}}));
onPress(byId("open-view"), openView);
byId("zoom-in").addEventListener("click", keys["+"]);
byId("zoom-out").addEventListener("click", keys["-"]);
