// Which screen is shown. The address says what it shows, and the history's entry the place in that.
//
// A screen has an element's `id`, the `step` that it belongs to, and `keys`. It may have `enter()`, `draw(server)` and
// `afterUndo(answer, redo)`. The classes stand beside those that have `save(option)` and `targets()`.

import {NOTHING_TYPED} from "./attention.js";
import {byId} from "./dom.js";
import {store, subscribe, update, withoutRefusal} from "./store.js";

export const STEPS = ["classes", "answer", "review", "map", "export"];
const screens = new Map();

export const register = (name, screen) => screens.set(name, screen);
export const shownScreen = () => screens.get(store.route.screen);
export const place = () => history.state ?? {};
export const keepPlace = details => history.replaceState({...place(), ...details}, "");

export function goTo(screen, details = {}, {replace = false} = {}) {
  const query = new URLSearchParams(Object.entries(details).filter(([, value]) => value !== undefined)).toString();
  const address = `#${screen}${query && "?"}${query}`;
  if (replace || address === location.hash) history.replaceState({canGoBack: place().canGoBack}, "", address);
  else history.pushState({canGoBack: true}, "", address);
  followAddress();
}

export const goBack = () => (place().canGoBack ? history.back() : goTo("review"));

export function followAddress() {
  if (!store.server?.is_open) return;
  const [name, query] = location.hash.slice(1).split("?");
  const route = {...Object.fromEntries(new URLSearchParams(query)), screen: screens.has(name) ? name : "wait"};
  const screen = screens.get(route.screen);
  for (const {id} of screens.values()) byId(id).hidden = id !== screen.id;
  byId("palette").hidden = !screen.save;
  Object.assign(store, {route, ...NOTHING_TYPED, shownAt: Infinity}, withoutRefusal());
  screen.enter?.();
  if (store.route !== route) return;
  focusScreen();
  update();
}

/** So that the next key is the screen's, and not some button's. */
export const focusScreen = () => (shownScreen().focus?.() ?? byId("main")).focus({preventScroll: true});

let hasOpened = false;
subscribe(server => {
  if (server.is_open && !hasOpened) {
    hasOpened = true;
    followAddress();
  } else shownScreen().draw?.(server);
});
addEventListener("popstate", followAddress);
