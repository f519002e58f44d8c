// One sample, large. A picture can be zoomed, and then follows the pointer or the arrows. A click plays a sound.

import {clamp, element} from "./dom.js";
import {playOrStop} from "./player.js";
import {face, pictureAddress} from "./sample.js";

const CLICK_ZOOM = 3, MAX_ZOOM = 12, KEY_ZOOM = 1.6, WHEEL_ZOOM = 1.002, KEY_STEP = 0.12, SCROLL_STEP = 80;

export class Viewer {
  constructor(frame) {
    this.frame = frame;
    this.image = null;
    frame.addEventListener("pointermove", event => this.follow(event));
    frame.addEventListener("click", event => {
      if (this.image?.dataset.sound) return void playOrStop(this.image);
      this.follow(event);
      this.zoomTo(this.zoom > 1 ? 1 : CLICK_ZOOM);
    });
    frame.addEventListener("wheel", event => this.zoomTo(this.zoom * WHEEL_ZOOM ** -event.deltaY), {passive: true});
    this.keys = {
      "+": () => this.zoomTo(this.zoom * KEY_ZOOM),
      "-": () => this.zoomTo(this.zoom / KEY_ZOOM),
      ArrowLeft: () => this.move(-1, 0),
      ArrowRight: () => this.move(1, 0),
      ArrowUp: () => this.move(0, -1),
      ArrowDown: () => this.move(0, 1),
    };
  }

  show(tile) {
    const shown = face(tile, "large");
    Object.assign(this, {tile, image: tile.fields ? null : shown, zoom: 1, x: 0.5, y: 0.5});
    if (tile.fields) shown.tabIndex = 0; // it may scroll
    this.frame.dataset.id = tile.id;
    this.frame.replaceChildren(shown);
  }

  showText(text) {
    if (!this.frame.dataset.id && this.frame.textContent === text) return;
    this.image = null;
    delete this.frame.dataset.id;
    this.frame.replaceChildren(element("p", {class: "empty", role: "status"}, text));
  }

  zoomTo(zoom) {
    if (!this.image) return;
    if (this.zoom === 1 && zoom > 1) this.image.src = pictureAddress(this.tile, "full");
    this.zoom = clamp(zoom, 1, MAX_ZOOM);
    this.image.classList.toggle("zoomed", this.zoom > 1);
    this.image.style.scale = this.zoom;
  }

  follow(event) {
    const box = this.frame.getBoundingClientRect();
    this.aim((event.clientX - box.left) / box.width, (event.clientY - box.top) / box.height);
  }

  move(across, down) {
    if (this.image) this.aim(this.x + across * KEY_STEP, this.y + down * KEY_STEP);
    else this.frame.firstChild?.scrollBy(0, down * SCROLL_STEP);
  }

  aim(x, y) {
    if (!this.image) return;
    this.x = clamp(x, 0, 1);
    this.y = clamp(y, 0, 1);
    this.image.style.transformOrigin = `${100 * this.x}% ${100 * this.y}%`;
  }
}
