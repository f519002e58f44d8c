// The page's state. Modules change it through `update`, and draw from it when they are told to.

export const store = {
  server: null, // as it last described itself
  isGone: false,
  nUnsaved: 0,
  route: {screen: "wait"}, // the screen, and what it shows
  message: "", // of the last thing that was done, or refused
  isRefusal: false,
  complaint: "", // the error of the last change that failed
  dismissedNews: null,

  typed: "", // in the field for a class
  picked: null, // a place among that field's options
  shownAt: Infinity, // when what a label would go to came on the screen
  isTypedTooSoon: false, // whether the typing began before that
  wasDropped: false, // whether what was typed has been refused, so that a second Enter must not take the guess instead

  sample: null, // the one that is shown on its own
  withdrawnAt: -Infinity, // when the proof of the goal took a question off the screen
  why: null,
  leftOut: new Set(), // of its near-copies

  listing: null,
  isOpening: false,
  selected: new Set(), // places in the list, all on the screen
  isAllSelected: false,
  cursor: null,
  showsCursor: false,
  saving: new Set(), // handles whose labels are on their way

  examples: new Map(),
  map: null,
  view: {x: 0.5, y: 0.5, zoom: 1, colours: "classes"},
  certificate: null,
};

const listeners = [];
let isDrawing = false, hasNews = false;

/** Then nothing is left to prove. */
export const isAllLabelled = server => server.n_given >= server.n_samples && !server.goal.find;

export function subscribe(listener) {
  listeners.push(listener);
}

/** A listener may update too. All then draw again, but never inside one another. */
export function update(changes = {}) {
  Object.assign(store, changes);
  hasNews = true;
  if (isDrawing || !store.server) return;
  isDrawing = true;
  try {
    while (hasNews) {
      hasNews = false;
      listeners.forEach(listener => listener(store.server));
    }
  } finally {
    isDrawing = false;
  }
}

/** It would be untrue of whatever is done next. */
export const withoutRefusal = () => (store.isRefusal ? {message: "", isRefusal: false} : {});
export const refuse = message => update({message, isRefusal: true});
export const complain = error => update({complaint: error.message, message: ""});
