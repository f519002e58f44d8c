// A list on the server, of which only the pages near the screen are held.

import {request, requestPatiently} from "./server.js";
import {store} from "./store.js";

const PAGE = 60;

export class Listing {
  /** For a route. A search goes by the words themselves, or by their meaning if no sample holds them. */
  static async open(route, isWanted) {
    const {has_model: hasModel, has_words: hasWords, networks, has_pictures: hasPictures} = store.server;
    const details = {
      ...route,
      handle: route.handle && Number(route.handle),
      lasso: route.lasso?.split("-").map(Number),
      unstacked: Boolean(route.unstacked),
    };
    const ask = async kind => {
      const opened = await requestPatiently("open_list", {...details, kind}, isWanted);
      return opened && new Listing({...opened, kind, hasModel});
    };
    if (route.kind !== "search") return ask(route.kind ?? "least_sure");
    const listing = await ask("text"), isAtHand = hasWords && !networks.length && !hasPictures;
    return listing && !listing.size && isAtHand ? ask("meaning") : listing;
  }

  /** `opened` is plain data, which the browser's history keeps. */
  constructor(opened) {
    Object.assign(this, opened, {opened, pages: new Map(), asked: new Map()});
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
    const first = Math.floor(start / PAGE), last = Math.floor(Math.max(stop - 1, 0) / PAGE), fetches = [];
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
