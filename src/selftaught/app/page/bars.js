// The bars above and beneath the grid.

import {byId, number, setText} from "./dom.js";
import {aboutList, hasOrders, isClass, titleOf} from "./sidebar.js";

export function showBars(grid, selection, state) {
  showTopBar(grid.listing.choice, state);
  showBottomBar(grid, selection, state);
  setText(byId("grid-empty"), emptyText(grid.listing.choice, state));
  byId("grid-empty").hidden = grid.size > 0;
  const cursor = selection.showsCursor && grid.nodes.get(selection.cursor);
  if (cursor) grid.frame.setAttribute("aria-activedescendant", cursor.id);
  else grid.frame.removeAttribute("aria-activedescendant");
}

function showTopBar(choice, state) {
  setText(byId("list-title"), titleOf(choice, state));
  byId("orders").hidden = !hasOrders(choice, state);
  byId("rename").hidden = byId("delete-class").hidden = !isClass(choice, state);
  for (const button of byId("orders").children) {
    button.setAttribute("aria-pressed", button.dataset.kind === choice.kind);
  }
}

function showBottomBar(grid, selection, state) {
  const seen = grid.screenful(), selected = selection.places.size && `${number(selection.places.size)} selected`;
  const where = seen.length && `${number(seen[0] + 1)}–${number(seen.at(-1) + 1)} of ${number(grid.size)}`;
  setText(byId("selected"), selected || where || "");
  setText(byId("confirm-text"), `Confirm ${selected || `these ${seen.length}`}`);
  byId("confirm").disabled = !grid.size || !state.has_model;
  byId("sort-again").disabled = state.model_version === grid.listing.modelVersion;
  byId("show-details").disabled = byId("review-alike").disabled = !selection.pointed;
}

function emptyText(choice, state) {
  if (!state.has_model && choice.kind !== "given") return "The model has no guesses until two classes have a label.";
  return aboutList(choice) ? "Nothing to check here." : "Nothing here.";
}
