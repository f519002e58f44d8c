// The grid of a list. Only the tiles near the screen exist, and whole rows of them fill the screen exactly.

import {clamp, element} from "./dom.js";
import {complain} from "./messages.js";
import {face, verdict} from "./sample.js";

const SCALES = [0.55, 0.75, 1, 1.4, 2];
const MIN_SEEN = 0.85; // of a row's height, for it to be part of the screenful

export const range = (start, stop) => Array.from({length: Math.max(0, stop - start)}, (_, step) => start + step);

export class Grid {
  /** `decorate(node, place)` is called for every tile at every drawing, and `onDraw()` after them. */
  constructor(frame, decorate, onDraw) {
    Object.assign(this, {frame, canvas: frame.firstElementChild, decorate, onDraw});
    Object.assign(this, {listing: null, nodes: new Map(), scale: SCALES.indexOf(1), nColumns: 1, nRows: 1, height: 1});
    frame.addEventListener("scroll", () => this.draw());
    new ResizeObserver(() => this.arrange()).observe(frame);
  }

  get size() {
    return this.listing?.size ?? 0;
  }

  show(listing, usualSize) {
    this.listing = listing;
    this.usualSize = usualSize;
    this.nodes.clear();
    this.canvas.replaceChildren();
    this.frame.scrollTop = 0;
    this.arrange();
  }

  resize(step) {
    this.scale = clamp(this.scale + step, 0, SCALES.length - 1);
    this.arrange();
  }

  arrange() {
    const {clientWidth, clientHeight, scrollTop} = this.frame;
    if (!this.listing || !clientWidth) return;
    const first = Math.round(scrollTop / this.height) * this.nColumns;
    const [width, height] = this.usualSize.map(side => side * SCALES[this.scale]);
    this.nColumns = Math.max(1, Math.round(clientWidth / width));
    this.nRows = Math.max(1, Math.round(clientHeight / height));
    this.width = clientWidth / this.nColumns;
    this.height = clientHeight / this.nRows;
    this.canvas.style.height = `${Math.ceil(this.size / this.nColumns) * this.height}px`;
    this.frame.scrollTop = Math.floor(first / this.nColumns) * this.height;
    this.draw();
  }

  /** The places of the tiles that the user can see. */
  screenful() {
    const top = this.frame.scrollTop / this.height;
    const firstRow = Math.max(0, Math.ceil(top - 1 + MIN_SEEN));
    const stopRow = Math.floor(top + this.nRows + 1 - MIN_SEEN);
    return range(firstRow * this.nColumns, Math.min(this.size, stopRow * this.nColumns));
  }

  isDrawn(place) {
    const node = this.nodes.get(place);
    return Boolean(node) && node.firstChild.complete !== false;
  }

  boxOf(place) {
    const left = (place % this.nColumns) * this.width, top = Math.floor(place / this.nColumns) * this.height;
    return {left, top, width: this.width, height: this.height};
  }

  /** The places of the tiles that a rectangle on the canvas touches. */
  placesIn({left, top, width, height}) {
    const touched = (start, length, step) => range(Math.floor(start / step), Math.floor((start + length) / step) + 1);
    const columns = touched(left, width, this.width), rows = touched(top, height, this.height);
    return rows.flatMap(row => columns.map(column => row * this.nColumns + column)).filter(place => place < this.size);
  }

  reveal(place) {
    const {top, height} = this.boxOf(place);
    this.frame.scrollTop = clamp(this.frame.scrollTop, top + height - this.frame.clientHeight, top);
  }

  scrollTo(place) {
    this.frame.scrollTop = this.boxOf(place).top;
  }

  draw() {
    if (!this.listing || !this.frame.clientWidth) return;
    const topRow = Math.floor(this.frame.scrollTop / this.height);
    const start = Math.max(0, topRow - 1) * this.nColumns;
    const stop = Math.min(this.size, (topRow + 2 * this.nRows + 1) * this.nColumns); // the next screenful is ready
    for (const [place, node] of this.nodes) {
      if (place >= start && place < stop) continue;
      node.remove();
      this.nodes.delete(place);
    }
    range(start, stop).forEach(place => this.drawTile(place));
    this.onDraw();
    this.listing.cover(start, stop).then(hasNews => hasNews && this.draw(), complain);
  }

  drawTile(place) {
    const tile = this.listing.tile(place);
    if (!tile) return;
    const node = this.nodes.get(place) ?? this.makeNode(tile, place);
    if (node.tile !== tile) node.lastChild.replaceWith(verdict(tile));
    node.tile = tile;
    setBox(node, this.boxOf(place));
    this.decorate(node, place);
  }

  makeNode(tile, place) {
    const position = {"aria-posinset": place + 1, "aria-setsize": this.size};
    const attributes = {class: "tile", id: `tile-${place}`, role: "option", title: tile.id, ...position};
    const node = element("div", attributes, face(tile, "small"), verdict(tile));
    this.nodes.set(place, node);
    this.canvas.append(node);
    return node;
  }
}

export function setBox(node, box) {
  for (const [side, length] of Object.entries(box)) node.style[side] = `${length}px`;
}
