"use strict";

const collator = new Intl.Collator("en", { numeric: true });

/**
 * Sorts rows by a column: numbers by size, then everything else as words.
 * @param {HTMLTableElement} table
 * @param {HTMLTableCellElement} header
 */
function sortBy(table, header) {
  const sign = header.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const th of table.tHead.rows[0].cells) th.removeAttribute("aria-sort");
  header.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");

  const body = table.tBodies[0];
  const keyed = Array.from(body.rows, (row) => {
    const text = row.cells[header.cellIndex].textContent.trim();
    return { row, text, value: text ? Number(text.replace(/[,%]/g, "").replace(/Inf$/, "Infinity")) : NaN };
  });
  keyed.sort((a, b) => {
    if (isNaN(a.value) !== isNaN(b.value)) return isNaN(a.value) ? 1 : -1;
    return sign * (isNaN(a.value) ? collator.compare(a.text, b.text) : a.value - b.value);
  });
  body.replaceChildren(); // moving rows within a long table one by one is quadratic
  for (const { row } of keyed) body.append(row);
}

/**
 * Hides the rows in which no cell contains the query.
 * @param {HTMLTableElement} table
 * @param {string} query
 * @returns {string} how many are left, in words
 */
function filterRows(table, query) {
  const wanted = query.trim().toLowerCase();
  const rows = Array.from(table.tBodies[0].rows);
  for (const row of rows) {
    row.hidden = !Array.from(row.cells).some((cell) => cell.textContent.toLowerCase().includes(wanted));
  }
  return wanted ? `${rows.filter((row) => !row.hidden).length} of ${rows.length} rows` : `${rows.length} rows`;
}

/**
 * Downloads a figure as an SVG file that needs nothing from the page.
 * @param {HTMLElement} figure
 */
function save(figure) {
  const svg = figure.querySelector("svg").cloneNode(true);
  const style = document.createElementNS(svg.namespaceURI, "style");
  style.textContent = document.getElementById("chart-style").textContent + ".chart{background:#fff}";
  svg.prepend(style);
  const link = document.createElement("a");
  link.href = "data:image/svg+xml," + encodeURIComponent(new XMLSerializer().serializeToString(svg));
  link.download = figure.querySelector("h4").textContent.replace(/[^\p{L}\p{N}]+/gu, "-") + ".svg";
  link.click();
}

for (const grid of document.querySelectorAll(".grid-table")) {
  const table = grid.querySelector("table");
  for (const th of table.tHead.rows[0].cells) th.addEventListener("click", () => sortBy(table, th));
  grid.querySelector("input")?.addEventListener("input", (event) => {
    grid.querySelector("output").value = filterRows(table, event.target.value);
  });
}
for (const button of document.querySelectorAll(".save")) {
  button.addEventListener("click", () => save(button.closest("figure")));
}
