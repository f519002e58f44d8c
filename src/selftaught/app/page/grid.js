// The grid of a list. Only the tiles near the screen exist, and whole rows of them fill the screen exactly.

import {clamp, range, setBox} from "./dom.js";
import {makeTile, redrawTile} from "./tile.js";

const SCALES = [0.75, 1, 1.4, 2];
const MIN_SEEN = 0.85; // of a row's height, for it to be part of the screenful

export class Grid {
  /** `onChange()` is called when it has scrolled or been laid out, and when tiles or pictures have come. */
  constructor(frame, onChange, onError) {
    Object.assign(this, {frame, canvas: frame.firstElementChild, onChange, onError});
    Object.assign(this, {listing: null, nodes: new Map(), scale: SCALES.indexOf(1), nColumns: 1, nRows: 1, height: 1});
    frame.addEventListener("scroll", onChange);
    for (const event of ["load", "error"]) frame.addEventListener(event, onChange, true);
    new ResizeObserver(() => this.arrange()).observe(frame);
  }

  get size() {
    return this.listing?.size ?? 0;
  }

  show(listing, usualSize, first = 0) {
    Object.assign(this, {listing, usualSize});
    this.nodes.clear();
    this.canvas.replaceChildren();
    this.arrange(first);
  }

  resize(step) {
    this.scale = clamp(this.scale + step, 0, SCALES.length - 1);
    this.arrange();
  }

  arrange(first = Math.round(this.frame.scrollTop / this.height) * this.nColumns) {
    const {clientWidth, clientHeight} = this.frame;
    if (!this.listing || !clientWidth) return;
    const [width, height] = this.usualSize.map(side => side * SCALES[this.scale]);
    this.nColumns = Math.max(1, Math.round(clientWidth / width));
    this.nRows = Math.max(1, Math.round(clientHeight / height));
    this.width = clientWidth / this.nColumns;
    this.height = clientHeight / this.nRows;
    const nScreenfuls = Math.ceil(this.size / this.nColumns / this.nRows); // whole ones, so none is confirmed twice
    this.canvas.style.height = `${nScreenfuls * clientHeight}px`;
    this.scrollTo(first);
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
    return Boolean(node) && [...node.querySelectorAll("img")].every(image => image.complete);
  }

  /** Unless its picture has failed to load. */
  isVisible(place) {
    return this.nodes.get(place)?.firstChild.naturalWidth !== 0;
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
    this.onChange();
  }

  draw() {
    const {listing} = this;
    if (!listing || !this.frame.clientWidth) return;
    const topRow = Math.floor(this.frame.scrollTop / this.height);
    const start = Math.max(0, topRow - 1) * this.nColumns;
    const stop = Math.min(this.size, (topRow + 2 * this.nRows + 1) * this.nColumns); // the next screenful is ready
    for (const [place, node] of this.nodes) {
      if (place >= start && place < stop) continue;
      node.remove();
      this.nodes.delete(place);
    }
    range(start, stop).forEach(place => this.drawTile(place));
    const fail = error => this.listing === listing && this.onError(error);
    listing.cover(start, stop).then(hasNews => hasNews && this.onChange(), fail);
  }

  drawTile(place) {
    const tile = this.listing.tile(place);
    if (!tile) return;
    if (!this.nodes.has(place)) this.nodes.set(place, this.canvas.appendChild(makeTile(tile, place, this.size)));
    redrawTile(this.nodes.get(place), tile, place);
    setBox(this.nodes.get(place), this.boxOf(place));
  }
}
