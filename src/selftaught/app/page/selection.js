// Choosing tiles of the grid: by click, range, drag or keys. A tile that leaves the screen is no longer selected.

import {clamp, element, range, setBox} from "./dom.js";
import {store, update} from "./store.js";

const MIN_DRAG = 6; // pixels

export const select = (places, more) => update({selected: new Set(places), isAllSelected: false, ...more});
export const selectNothing = () => select([], {cursor: null, showsCursor: false});
export const selectAll = () => update({selected: new Set(), isAllSelected: store.listing?.size > 0});

const addRange = (from, to) => select([...store.selected, ...range(Math.min(from, to), Math.max(from, to) + 1)]);

function toggle(place) {
  if (!store.selected.delete(place)) store.selected.add(place);
  select(store.selected);
}

export class Selection {
  constructor(grid) {
    Object.assign(this, {grid, drag: null});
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
      " ": () => (store.showsCursor ? toggle(store.cursor) : this.move(0, {})),
      Escape: selectNothing,
      "Ctrl+a": selectAll,
    };
  }

  /** The tile that was last clicked or moved to. */
  get pointed() {
    return store.cursor === null ? undefined : this.grid.listing?.tile(store.cursor);
  }

  /** What a class would go to: the selected tiles, or else the one under the keyboard's cursor. */
  targets() {
    return store.selected.size || !store.showsCursor ? [...store.selected] : [store.cursor];
  }

  keepOnScreen() {
    const seen = this.grid.screenful();
    store.selected = new Set(seen.filter(place => store.selected.has(place)));
    store.showsCursor &&= seen.includes(store.cursor);
  }

  /** The first press only shows the cursor, unless it jumps. */
  move(step, {shiftKey}) {
    if (!this.grid.size) return;
    const seen = this.grid.screenful(), isSeen = seen.includes(store.cursor);
    const from = isSeen ? store.cursor : seen[0] ?? 0, isJump = Math.abs(step) > this.grid.nColumns;
    const cursor = clamp(isSeen || isJump ? from + step : from, 0, this.grid.size - 1);
    this.grid.reveal(cursor);
    update({cursor, showsCursor: true});
    if (shiftKey) addRange(from, cursor);
  }

  pointOf(event) {
    const box = this.grid.canvas.getBoundingClientRect();
    return {x: clamp(event.clientX - box.left, 0, box.width - 1), y: clamp(event.clientY - box.top, 0, box.height - 1)};
  }

  press(event) {
    if (event.button !== 0) return;
    this.grid.canvas.setPointerCapture(event.pointerId);
    this.drag = {start: this.pointOf(event), before: [...store.selected], band: null};
  }

  stretch(event) {
    if (!this.drag) return;
    const {start, before} = this.drag, end = this.pointOf(event);
    const width = Math.abs(end.x - start.x), height = Math.abs(end.y - start.y);
    if (!this.drag.band && Math.max(width, height) < MIN_DRAG) return;
    const box = {left: Math.min(start.x, end.x), top: Math.min(start.y, end.y), width, height};
    this.drag.band ??= this.grid.canvas.appendChild(element("div", {class: "band"}));
    setBox(this.drag.band, box);
    select([...before, ...this.grid.placesIn(box)]);
  }

  release(event) {
    const isClick = this.drag && !this.drag.band, {x, y} = this.pointOf(event), anchor = store.cursor;
    const [place] = this.grid.placesIn({left: x, top: y, width: 0, height: 0});
    this.endDrag();
    if (!isClick) return;
    if (place === undefined) return selectNothing();
    this.grid.reveal(place);
    Object.assign(store, {cursor: place, showsCursor: false});
    if (event.shiftKey && anchor !== null) addRange(anchor, place);
    else toggle(place);
  }

  endDrag() {
    this.drag?.band?.remove();
    this.drag = null;
  }
}
