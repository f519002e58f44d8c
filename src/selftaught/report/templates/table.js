// Filling labels into the text of a labels file. Every other row and cell stays as it is.
/* exported fillIn */

/** Rows of cells as they were typed, quotation marks and all. */
function splitTable(text, delimiter) {
  const rows = [[]], cell = new RegExp(`( *"(?:[^"]|"")*")?[^${delimiter}\\r\\n]*([${delimiter}]|\\r\\n?|\\n|$)`, "gy");
  for (const [whole, , end] of text.replace(/[\r\n]+$/, "").matchAll(cell)) {
    rows.at(-1).push(whole.slice(0, whole.length - end.length));
    if (!end) break;
    if (end !== delimiter) rows.push([]);
  }
  return rows;
}

/** `labels` maps ids to labels. Where the file has a label that `mayReplace` denies, it stays, and is counted. */
function fillIn(text, layout, labels, mayReplace) {
  const {delimiter, id_column: idColumn, label_column: labelColumn, folder_column: folderColumn, width} = layout;
  const formula = new RegExp(`^${layout.formula}`);
  const write = cell => `"${(formula.test(cell) ? `'${cell}` : cell).replaceAll('"', '""')}"`;
  const read = (cell = "") => {
    const bare = cell.trim().replace(/^"(.*)"$/s, (_, inside) => inside.replaceAll('""', '"'));
    return bare.startsWith("'") && formula.test(bare) ? bare.slice(1) : bare;
  };
  const idIn = row => [read(row[folderColumn]).replace(/[/\\]+$/, ""), read(row[idColumn])].filter(Boolean).join("/");
  const rows = splitTable(text, delimiter), rowOf = new Map(rows.map(row => [idIn(row), row]));
  const nFound = [...labels.keys()].filter(id => rowOf.has(id)).length;
  let nKept = 0;
  for (const [id, label] of labels) {
    if (!label) continue;
    const row = rowOf.get(id) ?? rows[rows.push([]) - 1], earlier = read(row[labelColumn]);
    while (row.length < width) row.push("");
    row[idColumn] ||= write(id);
    if (!earlier || mayReplace(id, earlier)) row[labelColumn] = write(label);
    else nKept += earlier !== label;
  }
  return {text: rows.map(row => `${row.join(delimiter)}\n`).join(""), nFound, nKept};
}
