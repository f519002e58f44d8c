// A list on the server, of which only the pages near the screen are held.

import {request} from "./server.js";

const PAGE = 60;

export class Listing {
  static async open(choice) {
    const opened = await request("open_list", {kind: choice.kind, name: choice.name, row: choice.tile?.row});
    return new Listing(choice, opened);
  }

  constructor(choice, {list, size, model_version: modelVersion}) {
    Object.assign(this, {choice, list, size, modelVersion, pages: new Map(), asked: new Map()});
  }

  tile(place) {
    return this.pages.get(Math.floor(place / PAGE))?.[place % PAGE];
  }

  /** The labels have changed. The old tiles serve until the new ones come. */
  expire() {
    this.asked.clear();
  }

  /** Fetches what is missing from `start` to `stop`, and forgets the rest. Resolves to whether anything came. */
  async cover(start, stop) {
    const first = Math.floor(start / PAGE), last = Math.floor((stop - 1) / PAGE), fetches = [];
    for (const page of [...this.pages.keys(), ...this.asked.keys()]) {
      if (page >= first && page <= last) continue;
      this.pages.delete(page);
      this.asked.delete(page);
    }
    for (let page = first; page <= last; page++) {
      if (!this.asked.has(page)) fetches.push(this.fetch(page));
    }
    await Promise.all(fetches);
    return fetches.length > 0;
  }

  async fetch(page) {
    const ticket = Symbol();
    this.asked.set(page, ticket);
    const {tiles} = await request("list_page", {list: this.list, start: page * PAGE, size: PAGE});
    if (this.asked.get(page) === ticket) this.pages.set(page, tiles);
  }
}
