// The keyboard. Letters and digits only ever type, and every command is on some other key.

import {editClasses} from "./class-dialog.js";
import {byId, clamp} from "./dom.js";
import {showHelp, undo} from "./frame.js";
import {NO_LABEL, isChoosing, mayUnlabel} from "./options.js";
import {saveChosen, startTyping, stopChoosing} from "./palette.js";
import {PLAY_KEY, playOrStop} from "./player.js";
import {STEPS, focusScreen, goTo, shownScreen} from "./router.js";
import {store} from "./store.js";

const MAY_REPEAT = /^(Arrow|Page)/, STARTS_A_NAME = /^([\p{L}\p{N}(]|Dead|Process)$/u;

const stepBy = step => goTo(STEPS[clamp(STEPS.indexOf(shownScreen().step) + step, 0, STEPS.length - 1)]);

const EVERYWHERE = {
  "/": () => startTyping(),
  Delete: event => (event.shiftKey ? mayUnlabel() && startTyping(NO_LABEL) : startTyping(store.server.junk)),
  "?": showHelp,
  "<": () => stepBy(-1),
  ">": () => stepBy(1),
  F2: () => editClasses(store.route.name ?? store.sample?.label ?? store.sample?.guess),
  "Ctrl+f": () => byId("search").select(),
  "Ctrl+z": event => undo(event.shiftKey),
  "Ctrl+y": () => undo(true),
};

function cancel() {
  stopChoosing();
  focusScreen();
}

// While a class is being typed, every other key belongs to its name.
const WHILE_CHOOSING = {Enter: saveChosen, "Ctrl+z": cancel};

function nameOf(event) {
  if (event.getModifierState("AltGraph")) return event.key; // by which some keyboards type brackets
  if (event.ctrlKey || event.metaKey) return `Ctrl+${event.key.toLowerCase()}`;
  return event.altKey ? `Alt+${event.key}` : event.key === "=" ? "+" : event.key;
}

/** A sign that begins some class's name, as in -1 or <50, is no command. */
function startsAName({key}, name) {
  return STARTS_A_NAME.test(name) || (name.length === 1 && store.server.classes.some(one => one.name[0] === key));
}

function commandFor(name, event) {
  const {target} = event;
  const isInField = target.id !== "typed" && target.closest("input, textarea, select");
  if (name === PLAY_KEY) return () => playOrStop(); // even while a class is being typed
  if (isInField || (target.closest("button, summary") && (name === "Enter" || name === " "))) return undefined;
  const isTyping = isChoosing() || target.id === "typed";
  if (shownScreen().save && (isTyping ? name.length === 1 || name === "Backspace" : startsAName(event, name))) {
    startTyping(); // and the key goes on into the field
    return undefined;
  }
  if (isTyping && name === "Escape") return cancel;
  return isChoosing() ? WHILE_CHOOSING[name] : shownScreen().keys[name] ?? EVERYWHERE[name];
}

document.addEventListener("keydown", event => {
  if (event.repeat && event.key === "Enter") return event.preventDefault();
  if (!store.server?.is_open || event.isComposing || document.querySelector("dialog[open]")) return;
  const name = nameOf(event), command = commandFor(name, event);
  if (!command) return;
  event.preventDefault();
  if (!store.isGone && (!event.repeat || MAY_REPEAT.test(name))) command(event);
});

// A click leaves no button with the focus, or the next Enter or Space would press it again.
document.addEventListener("mousedown", event => {
  if (!event.target.closest("button, #options > *") || event.target.closest("dialog")) return;
  event.preventDefault();
  focusScreen();
});
