// Playing sounds, one at a time. Once a sample on its own has been played, the next ones play by themselves.

import {byId, onPress, setText} from "./dom.js";
import {refuse, store, subscribe, update} from "./store.js";

export const PLAY_KEY = "F8";
const SOUND = "img[data-sound]", audio = new Audio(), buttons = document.querySelectorAll("button.play");
let playing = null, pointed = null, lastAlone = null, goesOn = false;

const ifShown = image => (image?.isConnected && !image.closest("[hidden]") ? image : null);
const alone = () => ifShown(byId("viewer").querySelector(SOUND));

/** The pointer counts only if it has moved since the last key, or it would outvote the sample that is asked about. */
function meant() {
  const inGrid = () => byId(`tile-${store.cursor}`)?.querySelector(SOUND);
  return ifShown(pointed) ?? alone() ?? ifShown(inGrid()) ?? ifShown(byId("card").querySelector(SOUND));
}

function stop() {
  audio.pause();
  playing?.classList.remove("playing");
  playing = null;
}

function play(image) {
  stop();
  playing = image;
  image.classList.add("playing");
  audio.src = image.dataset.sound;
  audio.play().catch(error => {
    if (playing !== image || error.name === "AbortError") return;
    stop();
    refuse("This sound cannot be played. Its file may have changed.");
  });
  followPlaying(image);
}

function followPlaying(image) {
  if (playing !== image) return;
  if (!ifShown(image)) return update(); // as when its tile is scrolled away
  image.style.setProperty("--played", `${100 * (audio.currentTime / audio.duration || 0)}%`);
  requestAnimationFrame(() => followPlaying(image));
}

export function playOrStop(image = meant()) {
  const starts = image && image !== playing;
  if (!image && !playing) return hasSounds() && refuse("Point at a sound first, or move to it.");
  if (image && image === alone()) goesOn = Boolean(starts);
  if (starts) play(image);
  else stop();
  update();
}

const hasSounds = () => document.querySelector(SOUND) !== null;

subscribe(() => {
  const image = alone();
  if (playing && !ifShown(playing)) stop();
  if (image && image !== lastAlone && goesOn) play(image);
  lastAlone = image;
  for (const button of buttons) {
    button.hidden = !hasSounds();
    setText(button.firstChild, playing ? "Stop" : "Play");
  }
});
audio.addEventListener("ended", () => update(void stop()));
for (const button of buttons) onPress(button, () => playOrStop(playing ?? meant()));
document.addEventListener("pointermove", ({target}) => {
  pointed = target.closest?.(".tile")?.querySelector(SOUND) ?? null;
});
document.addEventListener("keydown", ({key}) => key === PLAY_KEY || (pointed = null));
