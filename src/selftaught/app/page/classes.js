// Renaming, merging and deleting a class. Each can be undone.

import {change} from "./changes.js";
import {askUser} from "./dialogs.js";
import {link} from "./server.js";

/** Resolves to the class's name from now on, or to nothing if it was left as it is. */
export async function renameClass(old) {
  const typed = await askUser({
    title: `Rename ${old}`,
    text: ["To merge it into another class, give it that one's name."],
    yes: "Rename",
    value: old,
  });
  if (!typed || typed === old) return undefined;
  return (await change("rename_class", {old, new: typed}, `Saved: ${old} is now ${typed}.`))?.name;
}

/** Resolves to whether it is gone. */
export async function deleteClass(old) {
  const nLabels = link.state.classes.find(one => one.name === old).n_given;
  const isSure = await askUser({
    title: `Delete ${old}?`,
    text: [`Your labels for it (${nLabels}) are taken away, and the model sorts those samples into the other classes.`],
    yes: "Delete the class",
  });
  return isSure && Boolean(await change("rename_class", {old, new: null}, `Deleted ${old}.`));
}
