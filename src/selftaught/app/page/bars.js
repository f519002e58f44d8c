// The bars above and beneath the grid.

import {confirmable} from "./bulk.js";
import {byId, counted, number, setName, setText} from "./dom.js";
import {chosen, isChoosing} from "./options.js";
import {choice, hasOrders, titleOfList} from "./sidebar.js";
import {store} from "./store.js";

export function drawBars(grid, selection, server) {
  drawTopBar(server);
  drawBottomBar(grid, selection, server);
  setText(byId("grid-empty"), emptyText(server));
  byId("grid-empty").hidden = grid.size > 0;
  grid.frame.setAttribute("aria-busy", store.shownAt === Infinity);
  const cursor = store.showsCursor && grid.nodes.get(store.cursor);
  if (cursor) grid.frame.setAttribute("aria-activedescendant", cursor.id);
  else grid.frame.removeAttribute("aria-activedescendant");
}

function drawTopBar(server) {
  const {name, words, unstacked} = choice(), kind = store.listing?.kind ?? choice().kind;
  setName(byId("list-title"), titleOfList());
  byId("orders").hidden = !hasOrders();
  byId("searches").hidden = !words || !server.has_words;
  byId("edit-class").hidden = !server.classes.some(one => one.name === name);
  byId("stacks").hidden = ["history", "given", "suspect"].includes(kind);
  byId("stacks").setAttribute("aria-pressed", !unstacked);
  for (const button of document.querySelectorAll("[data-kind]")) {
    button.setAttribute("aria-pressed", button.dataset.kind === kind);
  }
}

function titleOfEnter(grid) {
  const option = chosen(), nGuesses = confirmable(grid).reduce((sum, tile) => sum + 1 + tile.mates.length, 0);
  if (option?.words) return "Search";
  if (isChoosing()) return option && (option.label ? `Save as ${option.name}` : "Take my label away");
  if (choice().kind === "suspect") return grid.size > 0 && "Go through them";
  if (store.isAllSelected && grid.size > grid.screenful().length) return "Confirm the whole list";
  return nGuesses > 0 && `Confirm ${counted(nGuesses, "guess", "guesses")}`;
}

function drawBottomBar(grid, selection, server) {
  const seen = grid.screenful(), nSelected = store.isAllSelected ? grid.size : store.selected.size;
  const where = seen.length && `${number(seen[0] + 1)}–${number(seen.at(-1) + 1)} of ${number(grid.size)}`;
  const title = store.listing && titleOfEnter(grid);
  setText(byId("selected"), nSelected ? `${number(nSelected)} selected` : where || "");
  setName(byId("confirm-text"), title || (isChoosing() ? "Save" : "Confirm"));
  setText(byId("confirm").lastChild, store.selected.size && !isChoosing() ? "⇧Enter" : "Enter");
  byId("confirm").disabled = !title;
  byId("select-all").disabled = !grid.size;
  byId("sort-again").disabled = server.model_version === store.listing?.model_version;
  byId("show-details").disabled = byId("review-alike").disabled = !selection.pointed;
}

function emptyText(server) {
  const {kind, words} = choice();
  if (store.isOpening) return words ? "Searching…" : "";
  if (words && store.listing?.kind === "text") {
    return `No name or text holds “${words}”.${server.has_words ? " Try “By meaning”, above." : ""}`;
  }
  const needsModel = !words && !["given", "history"].includes(kind);
  return needsModel && !server.has_model ? "The model has no guesses until two classes have a label." : "Nothing here.";
}
