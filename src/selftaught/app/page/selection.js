// Choosing tiles of the grid: by click, range, drag or keys.

import {clamp, element} from "./dom.js";
import {range, setBox} from "./grid.js";

const MIN_DRAG = 6, EDGE_SCROLL = 24; // pixels

export class Selection {
  constructor(grid) {
    Object.assign(this, {grid, places: new Set(), cursor: null, showsCursor: false, drag: null});
    grid.canvas.addEventListener("pointerdown", event => this.press(event));
    grid.canvas.addEventListener("pointermove", event => this.stretch(event));
    grid.canvas.addEventListener("pointerup", event => this.release(event));
    grid.canvas.addEventListener("pointercancel", () => this.endDrag());
    grid.frame.addEventListener("keyup", event => event.key === "Tab" && this.move(0, {}));
    const screen = () => grid.nColumns * grid.nRows;
    this.keys = {
      ArrowLeft: event => this.move(-1, event),
      ArrowRight: event => this.move(1, event),
      ArrowUp: event => this.move(-grid.nColumns, event),
      ArrowDown: event => this.move(grid.nColumns, event),
      PageUp: event => this.move(-screen(), event),
      PageDown: event => this.move(screen(), event),
      Home: event => this.move(-Infinity, event),
      End: event => this.move(Infinity, event),
      " ": () => (this.showsCursor ? this.toggle(this.cursor) : this.move(0, {})),
      Escape: () => this.reset(),
      "Ctrl+a": () => this.set(range(0, grid.size)),
    };
  }

  /** The tile that was last clicked or moved to. */
  get pointed() {
    return this.cursor === null ? undefined : this.grid.listing.tile(this.cursor);
  }

  /** What a key applies to: the selected tiles, or else the one under the keyboard's cursor. */
  targets() {
    if (this.places.size) return [...this.places];
    return this.showsCursor && this.grid.screenful().includes(this.cursor) ? [this.cursor] : [];
  }

  set(places) {
    this.places = new Set(places);
    this.grid.draw();
  }

  reset() {
    Object.assign(this, {cursor: null, showsCursor: false});
    this.set([]);
  }

  toggle(place) {
    if (!this.places.delete(place)) this.places.add(place);
    this.grid.draw();
  }

  addRange(from, to) {
    this.set([...this.places, ...range(Math.min(from, to), Math.max(from, to) + 1)]);
  }

  /** The first press only shows the cursor, unless it jumps. */
  move(step, {shiftKey}) {
    if (!this.grid.size) return;
    const seen = this.grid.screenful(), isSeen = seen.includes(this.cursor);
    const from = isSeen ? this.cursor : seen[0] ?? 0, isJump = Math.abs(step) > this.grid.nColumns;
    this.cursor = clamp(isSeen || isJump ? from + step : from, 0, this.grid.size - 1);
    this.showsCursor = true;
    this.grid.reveal(this.cursor);
    if (shiftKey) this.addRange(from, this.cursor);
    else this.grid.draw();
  }

  placeAt(event) {
    const {x, y} = this.pointOf(event);
    return this.grid.placesIn({left: x, top: y, width: 0, height: 0})[0];
  }

  pointOf(event) {
    const box = this.grid.canvas.getBoundingClientRect();
    return {x: clamp(event.clientX - box.left, 0, box.width - 1), y: clamp(event.clientY - box.top, 0, box.height - 1)};
  }

  press(event) {
    if (event.button !== 0) return;
    this.grid.canvas.setPointerCapture(event.pointerId);
    this.drag = {start: this.pointOf(event), before: [...this.places], band: null};
  }

  stretch(event) {
    if (!this.drag) return;
    const {start, before} = this.drag, end = this.pointOf(event), frame = this.grid.frame.getBoundingClientRect();
    const width = Math.abs(end.x - start.x), height = Math.abs(end.y - start.y);
    if (!this.drag.band && Math.max(width, height) < MIN_DRAG) return;
    if (event.clientY > frame.bottom) this.grid.frame.scrollTop += EDGE_SCROLL;
    if (event.clientY < frame.top) this.grid.frame.scrollTop -= EDGE_SCROLL;
    const box = {left: Math.min(start.x, end.x), top: Math.min(start.y, end.y), width, height};
    this.drag.band ??= this.grid.canvas.appendChild(element("div", {class: "band"}));
    setBox(this.drag.band, box);
    this.set([...before, ...this.grid.placesIn(box)]);
  }

  release(event) {
    const isClick = this.drag && !this.drag.band, place = this.placeAt(event), anchor = this.cursor;
    this.endDrag();
    if (!isClick) return;
    if (place === undefined) return this.reset();
    Object.assign(this, {cursor: place, showsCursor: false});
    if (event.shiftKey && anchor !== null) this.addRange(anchor, place);
    else this.toggle(place);
  }

  endDrag() {
    this.drag?.band?.remove();
    this.drag = null;
  }
}
