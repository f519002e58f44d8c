// A click on a spectrogram plays its sound. So does F8: the one that is asked about, or else the one pointed at.

const sounds = new Map(Object.entries(JSON.parse(document.getElementById("sounds").textContent))), audio = new Audio();
let playing = null;

function stopPlaying() {
  audio.pause();
  document.querySelectorAll(".playing").forEach(image => image.classList.remove("playing"));
  playing = null;
}

function playOrStop(image) {
  const starts = image !== playing && sounds.has(image?.alt);
  stopPlaying();
  if (!starts) return;
  playing = image;
  image.classList.add("playing");
  audio.src = sounds.get(image.alt);
  audio.play().catch(() => {}); // it was stopped before it began
}

const large = document.getElementById("large");
const asked = () => large?.querySelector(".sample");
for (const image of document.querySelectorAll("img.sample")) image.classList.add("playable");
if (large) new MutationObserver(() => playing?.isConnected || stopPlaying()).observe(large, {childList: true});
audio.onended = stopPlaying;
addEventListener("click", ({target}) => target.matches("img.sample") && playOrStop(asked() ?? target));
addEventListener("keydown", event => {
  if (event.key !== "F8" || event.repeat) return;
  event.preventDefault();
  playOrStop(asked() ?? document.querySelector("img.sample:hover"));
});
