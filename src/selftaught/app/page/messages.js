// What the page has to say: quietly in the footer, or loudly over the screen.

import {byId, setText} from "./dom.js";
import {link, subscribe} from "./server.js";

const COMPLAINT_MS = 6000;
const GONE = "The server is gone, so nothing more can be saved. All that was shown as saved is safe. " +
  "Run selftaught label again, and open the address that it prints.";
let complaint = null, timer = null;

export function say(text) {
  byId("message").textContent = text;
  complaint = null;
  showAlarm();
}

export function complain(error) {
  complaint = error.message;
  clearTimeout(timer);
  timer = setTimeout(() => say(""), COMPLAINT_MS);
  showAlarm();
}

function worstNews(state) {
  if (state?.failure) return state.failure;
  if (link.isGone) return GONE;
  if (complaint) return complaint;
  if (state?.trouble) return `Your labels are saved in the run, but a file of them needs mending: ${state.trouble}`;
  return state?.model_trouble ? `Your labels are saved, but the model is stuck: ${state.model_trouble}` : "";
}

function showAlarm() {
  const text = worstNews(link.state);
  setText(byId("alarm"), text);
  byId("alarm").hidden = !text;
  document.body.classList.toggle("gone", link.isGone);
}

subscribe(showAlarm);
