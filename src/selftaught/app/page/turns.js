// Samples that take turns on the screen. The one that is shown changes only when the user has dealt with it.

import {change} from "./changes.js";
import {pictureAddress} from "./sample.js";

const N_PRELOADED = 3;

export class Turns {
  /** `upcoming` gives the samples that the server would ask about, and `show` takes one, or null. */
  constructor(upcoming, show) {
    Object.assign(this, {upcoming, show, current: undefined, unsaved: new Set()});
  }

  /** Fills an empty screen, and gets the next pictures ready. */
  refresh() {
    const waiting = this.waiting();
    if (!this.current && (waiting.length || this.current === undefined)) this.turnTo(waiting.shift() ?? null);
    for (const tile of waiting.slice(0, N_PRELOADED)) {
      if (!tile.fields) new Image().src = pictureAddress(tile, "large");
    }
  }

  restart() {
    this.current = undefined;
    this.refresh();
  }

  turnTo(tile) {
    this.current = tile;
    this.show(tile);
  }

  /** Goes on at once. If the change is not saved after all, its sample comes back. */
  async settle(action, details, describe) {
    const tile = this.current;
    if (!tile) return;
    this.unsaved.add(tile.row);
    this.turnTo(this.waiting()[0] ?? null);
    const answer = await change(action, {row: tile.row, ...details}, describe);
    this.unsaved.delete(tile.row);
    if (answer) this.refresh();
    else this.turnTo(tile);
  }

  waiting() {
    return this.upcoming().filter(tile => !this.unsaved.has(tile.row) && tile.row !== this.current?.row);
  }
}
