// The labelling page. Its labels are kept in the browser until they are saved, and after.
/* global fillIn */

const byId = id => document.getElementById(id);
const page = JSON.parse(byId("facts").textContent), figures = [...byId("samples").children], input = byId("label");
const storeKey = `selftaught ${location.pathname} ${page.fingerprint}`;
const {labels = page.ids.map(() => ""), saved = []} = recall(); // `saved` has each sample's labels in earlier saves
let current = 0, isUnsaved = false; // `current` is past the last sample at the end

function recall() {
  try {
    return JSON.parse(localStorage.getItem(storeKey)) ?? {};
  } catch {
    return {}; // storage is off, so closing the page will warn instead
  }
}

function remember() {
  try {
    localStorage.setItem(storeKey, JSON.stringify({labels, saved}));
  } catch {
    isUnsaved = true;
  }
}

function classes(except) {
  return [...new Set([...page.classes, ...labels.filter((_, place) => place !== except)])].filter(Boolean).sort();
}

function keep(typed) {
  if (current === labels.length || typed === labels[current]) return;
  const twin = classes(current).find(name => name.length > 1 && name.toLowerCase() === typed.toLowerCase());
  labels[current] = twin ?? typed;
  remember();
}

function goTo(place, typed = input.value.trim()) {
  keep(typed);
  show(Math.max(0, Math.min(labels.length, place)));
}

function show(place) {
  const isAtEnd = place === labels.length, nSkipped = labels.filter(label => !label).length;
  current = place;
  figures.forEach((figure, own) => {
    figure.classList.toggle("current", own === current);
    figure.lastElementChild.textContent = labels[own];
  });
  byId("classes").replaceChildren(...classes().map(classButton));
  byId("progress").textContent = `${labels.length - nSkipped} of ${labels.length} labelled`;
  byId("large").hidden = input.disabled = isAtEnd;
  byId("end").hidden = !isAtEnd;
  byId("skipped").hidden = !nSkipped;
  byId("skipped").textContent = `Go to the ${nSkipped} skipped`;
  input.value = labels[current] ?? "";
  if (isAtEnd) return byId(nSkipped ? "skipped" : "save").focus();
  const caption = Object.assign(document.createElement("figcaption"), {textContent: page.ids[current]});
  byId("large").replaceChildren(figures[current].firstElementChild.cloneNode(true), caption);
  figures[current].scrollIntoView({block: "nearest"});
  input.focus();
  input.select();
}

function classButton(name) {
  const onclick = event => event.detail > 1 || goTo(nextPlace(), name);
  const onmousedown = event => event.preventDefault(); // the field keeps the focus
  return Object.assign(document.createElement("button"), {textContent: name, onclick, onmousedown});
}

/** The next sample without a label, or else the end. */
function nextPlace() {
  const place = labels.indexOf("", current + 1);
  return place < 0 ? labels.length : place;
}

function save(text) {
  goTo(current);
  const given = new Map(page.ids.map((id, place) => [id, labels[place]]));
  const filled = fillIn(text, page.table, given, (id, label) => saved[page.ids.indexOf(id)]?.includes(label));
  if (text !== page.table.text && (!filled.nFound || text.includes("\ufffd"))) {
    byId("notice").textContent = `That is not this page's ${page.file_name}, saved as CSV in UTF-8. Nothing was saved.`;
    return;
  }
  const file = new Blob([`\ufeff${filled.text}`], {type: "text/csv"});
  Object.assign(document.createElement("a"), {href: URL.createObjectURL(file), download: page.file_name}).click();
  labels.forEach((label, place) => { saved[place] = [...new Set([...saved[place] ?? [], label])]; });
  remember();
  isUnsaved = false;
  byId("notice").textContent = text === page.table.text
    ? `Warning: this copy lacks any edit made to ${page.file_name} since this page was written. To keep edits, merge.`
    : `Merged. Labels that differ in your file, and were left as they are there: ${filled.nKept}.`;
}

input.onkeydown = event => {
  const typed = input.value.trim(), isComposing = event.isComposing || event.keyCode === 229; // as Safari tells it
  const starting = classes(current).filter(name => name.toLowerCase().startsWith(typed.toLowerCase()));
  if (isComposing) return;
  if (event.key === "Enter") goTo(nextPlace());
  else if (event.key === "Tab" && !event.shiftKey && typed !== labels[current]) input.value = starting[0] ?? typed;
  else if (event.key === "ArrowDown") goTo(current + 1);
  else if (event.key === "ArrowUp") goTo(current - 1);
  else return;
  event.preventDefault();
};
figures.forEach((figure, place) => { figure.onclick = () => goTo(place); });
byId("skipped").onclick = () => show(labels.indexOf(""));
byId("save").onclick = () => save(page.table.text);
byId("merge").onclick = () => byId("file").click();
byId("file").onchange = async ({target}) => {
  save(await target.files[0].text());
  target.value = "";
};
addEventListener("beforeunload", event => {
  keep(input.value.trim());
  if (isUnsaved) event.preventDefault();
});
show(labels.includes("") ? labels.indexOf("") : labels.length);
