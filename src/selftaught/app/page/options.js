// What the text in the class field stands for. An option has a `label`, null to take one away, or `words` to find.

import {store} from "./store.js";

export const NO_LABEL = "(no label)";
const MIN_FOR_A_TYPO = 4;

/** A question has no label to take away. */
export const mayUnlabel = () => store.route.screen !== "answer" || Boolean(store.sample?.label);

function known() {
  const {classes, junk} = store.server;
  const extras = [{name: junk, label: junk, key: ""}];
  if (mayUnlabel()) extras.push({name: NO_LABEL, label: null, key: ""});
  return [...classes.map(one => ({...one, label: one.name})), ...extras];
}

// A dash at either end counts, as in -1 or A-.
const plain = text => text.trim().toLowerCase().replace(/(?<=[^\s_-])[\s_-]+/g, " ");

/** Those whose whole name or key it is. Case counts only where it tells two apart. */
function exactly(text) {
  const strictly = known().filter(one => one.name === text || one.key === text);
  if (strictly.length) return strictly;
  const loosely = known().filter(one => [one.name, one.key].map(plain).includes(plain(text)));
  const meant = store.server.goal.yes_and_no[["yes", "no"].indexOf(plain(text))];
  return loosely.length ? loosely : known().filter(one => one.name === meant);
}

/** Whether the texts differ by one letter, or by two that are swapped. */
function isTypo(one, other) {
  let start = 0, end = 0;
  const shorter = Math.min(one.length, other.length);
  while (start < shorter && one[start] === other[start]) start++;
  while (end < shorter - start && one.at(-1 - end) === other.at(-1 - end)) end++;
  const [a, b] = [one, other].map(text => text.slice(start, text.length - end));
  return (a.length <= 1 && b.length <= 1) || (a.length === 2 && b === a[1] + a[0]);
}

function rank(name, text) {
  if (name.startsWith(text)) return 1;
  if (` ${name}`.includes(` ${text}`)) return 2;
  if (text.split(" ").every(word => name.includes(word))) return 3;
  return text.length >= MIN_FOR_A_TYPO && isTypo(name, text) ? 4 : Infinity;
}

/** The best first. With nothing typed, every class. */
export function options() {
  const text = store.typed.trim();
  if (!plain(text)) return known().slice(0, store.server.classes.length);
  const exact = exactly(text).map(one => one.name);
  const rankOf = ({name}) => (exact.includes(name) ? Number(name !== text) - 1 : rank(plain(name), plain(text)));
  const matches = known().filter(one => rankOf(one) < Infinity).sort((one, other) => rankOf(one) - rankOf(other));
  const isKnown = matches.some(({name}) => name === text || (text.length > 1 && plain(name) === plain(text)));
  return [...matches, ...(isKnown ? [] : [{name: text, label: text, isNew: true}, {name: text, words: text}])];
}

export const isChoosing = () => store.typed !== "" || store.picked !== null || store.wasDropped;

/** What Enter would act on. A part of a name is never enough, since it may be the whole of a new one. */
export function chosen() {
  if (store.picked !== null) return options().find(option => idOf(option) === store.picked);
  const exact = plain(store.typed) ? exactly(store.typed.trim()) : [];
  return exact.length === 1 ? exact[0] : undefined;
}

export const idOf = option => JSON.stringify([option.name, Boolean(option.isNew), Boolean(option.words)]);
