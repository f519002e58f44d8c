// The keyboard. Letters and digits belong to the classes, so every command is on some other key.

import {details} from "./details.js";
import {byId, clamp} from "./dom.js";
import {showHelp, undoHere} from "./frame.js";
import {classWithKey, startTyping} from "./palette.js";
import {STEPS, goTo, shownScreen, shownStep} from "./screens.js";
import {link} from "./server.js";

// A Mac's "delete" key is Backspace. Elsewhere that key means a typing slip, and must not junk a sample.
const SAME_AS = {"=": "+", ...(navigator.platform.startsWith("Mac") ? {Backspace: "Delete"} : {})};
const MAY_REPEAT = /^(Arrow|Page)/;

const stepBy = step => goTo(STEPS[clamp(STEPS.indexOf(shownStep()) + step, 0, STEPS.length - 1)]);

const EVERYWHERE = {
  "/": startTyping,
  "?": showHelp,
  "<": () => stepBy(-1),
  ">": () => stepBy(1),
  "Ctrl+z": event => undoHere(event.shiftKey),
  "Ctrl+y": () => undoHere(true),
};

function nameOf(event) {
  if (event.getModifierState("AltGraph")) return event.key; // by which some keyboards type brackets
  if (event.ctrlKey || event.metaKey) return `Ctrl+${event.key.toLowerCase()}`;
  return event.altKey ? `Alt+${event.key}` : SAME_AS[event.key] ?? event.key;
}

function commandFor(name, screen) {
  const command = screen.keys[name] ?? (screen === details ? undefined : EVERYWHERE[name]);
  if (command || !screen.assign) return command;
  if (name === "Delete") return event => screen.assign(event.shiftKey ? null : link.state.junk);
  const label = classWithKey(name);
  return label && (() => screen.assign(label));
}

document.addEventListener("keydown", event => {
  const dialog = document.querySelector("dialog[open]"), name = nameOf(event);
  const pressesButton = event.target.closest("button") && (name === "Enter" || name === " ");
  if (pressesButton || event.target.closest("input") || (dialog && dialog !== byId("details"))) return;
  const command = commandFor(name, dialog ? details : shownScreen());
  if (!command) return;
  event.preventDefault();
  if (!link.isGone && (!event.repeat || MAY_REPEAT.test(name))) command(event);
});
