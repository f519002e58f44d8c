// Building the page. Text only ever enters as text nodes and attributes, never as markup.

const LONG_NAME = 24;

export const byId = id => document.getElementById(id);

export function element(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children.filter(child => child || child === 0));
  return made;
}

/** Leaves the text alone if it is the same, so that a selection in it lasts. */
export function setText(target, text) {
  if (target.textContent !== text) target.textContent = text;
}

/** The same for a text with a class's name, whose lines then break after its underscores. */
export function setName(target, text) {
  const parts = () => text.split(/(?<=_)/).flatMap(part => [part, element("wbr")]);
  if (target.textContent !== text) target.replaceChildren(...parts());
  target.classList.toggle("long", text.length > LONG_NAME);
  return target;
}

export const nameOf = name => setName(element("bdi"), name);

export function markCurrent(target, isCurrent) {
  if (isCurrent) target.setAttribute("aria-current", "true");
  else target.removeAttribute("aria-current");
}

/** Gives `parent` one child for each item. A child lasts as long as its key, and so keeps the focus and a click. */
export function keepChildren(parent, items, keyOf, make, update) {
  const wanted = new Set(items.map(keyOf));
  [...parent.children].filter(child => !wanted.has(child.dataset.key)).forEach(child => child.remove());
  const kept = new Map([...parent.children].map(child => [child.dataset.key, child]));
  items.forEach((item, place) => {
    const child = kept.get(keyOf(item)) ?? make(item);
    child.dataset.key = keyOf(item);
    if (parent.children[place] !== child) parent.insertBefore(child, parent.children[place]);
    update(child, item);
  });
}

/** A double click counts once. */
export function onPress(button, act) {
  button.addEventListener("click", event => event.detail > 1 || act());
}

export function setBox(node, box) {
  for (const [side, length] of Object.entries(box)) node.style[side] = `${length}px`;
}

export const range = (start, stop) => Array.from({length: Math.max(0, stop - start)}, (_, step) => start + step);
export const clamp = (value, low, high) => Math.max(low, Math.min(high, value));
export const number = count => count.toLocaleString("en");
export const counted = (count, one, several = `${one}s`) => `${number(count)} ${count === 1 ? one : several}`;
export const percent = (share, digits = 0) => `${(100 * share).toFixed(digits)}%`;
