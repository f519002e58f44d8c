// The export's form. What the last one said stays until the next.

import {change} from "./changes.js";
import {byId, counted, element, number} from "./dom.js";
import {store} from "./store.js";

const form = byId("export-form"), {part, confidence, folder, link} = form.elements;
const certified = form.querySelector("[value=certified]");

export function drawExport(server, isCertified) {
  if (isCertified && certified.disabled) part.value = "certified";
  if (!isCertified && certified.checked) part.value = "all";
  certified.disabled = !isCertified;
  folder.defaultValue = server.export_folder;
  byId("export").disabled = !server.has_model || store.nUnsaved > 0;
  byId("tracks").hidden = !server.has_sound;
  link.closest("p").hidden = !server.can_link;
}

const line = (text, kind = "") => element("p", {class: kind}, text);
const report = (...lines) => byId("exported").replaceChildren(...lines);

function describe(done) {
  const review = `${counted(done.n_for_review, "sample")} set apart for review in ${done.review_folder}.`;
  const lines = [
    `Wrote ${counted(done.n_by_people + done.n_by_model, "sample")} in ${done.folder}: ` +
      `${number(done.n_by_people)} with your label, and ${number(done.n_by_model)} model-labelled.`,
    ...(done.n_for_review ? [review] : []),
    ...done.remarks,
  ];
  return [...lines.map(text => line(text)), ...done.warnings.map(text => line(text, "caution"))];
}

certified.disabled = true;
confidence.addEventListener("input", () => { part.value = "confident"; });
form.addEventListener("submit", async event => {
  event.preventDefault();
  report(line("Exporting…"));
  const answer = await change("export", {
    folder: folder.value,
    certified: part.value === "certified",
    min_confidence: part.value === "confident" ? confidence.valueAsNumber / 100 : null,
    link: link.checked,
  }, error => report(line(`The export failed. ${error.message}`, "error")));
  if (answer) report(...describe(answer.exported));
});
