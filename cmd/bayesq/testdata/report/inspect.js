// Opens each page of `reports` (name to HTML) as wide as a phone and as a desktop,
// uses it as a reader would, and leaves the findings as JSON in the body.
"use strict";

/** @param {Document} page @returns {string[]} */
function layoutProblems(page) {
  const problems = [];
  if (page.documentElement.scrollWidth > page.documentElement.clientWidth) problems.push("the page scrolls sideways");
  for (const figure of page.querySelectorAll("figure")) {
    const title = figure.querySelector("h4").textContent;
    const frame = figure.querySelector("svg").getBoundingClientRect();
    if (!figure.querySelector('path[class*=" c"][d^="M"]')) problems.push(`${title}: nothing is drawn`);
    if (!figure.querySelector("figcaption").textContent) problems.push(`${title}: no caption`);
    const labels = Array.from(figure.querySelectorAll("text"), (t) => ({ text: t.textContent, box: t.getBoundingClientRect() }));
    labels.forEach(({ text, box }, i) => {
      if (text && Math.max(frame.left - box.left, box.right - frame.right, frame.top - box.top, box.bottom - frame.bottom) > 1) {
        problems.push(`${title}: "${text}" is cut off`);
      }
      for (const other of labels.slice(0, i)) {
        const across = Math.min(box.right, other.box.right) - Math.max(box.left, other.box.left);
        const down = Math.min(box.bottom, other.box.bottom) - Math.max(box.top, other.box.top);
        if (across > 1 && down > 2) problems.push(`${title}: "${text}" overlaps "${other.text}"`);
      }
    });
  }
  return problems;
}

/** Sorts by each column of numbers, both ways. @param {HTMLTableElement} table @returns {string[]} */
function sortingProblems(table) {
  return Array.from(table.tHead.rows[0].cells).flatMap((header, column) => {
    const values = () => Array.from(table.tBodies[0].rows, (row) => Number(row.cells[column].textContent.replace(/[,%]/g, "")));
    const ascending = values().sort((a, b) => a - b);
    if (ascending.some(isNaN)) return [];
    header.querySelector("button").click();
    const up = values();
    header.querySelector("button").click();
    return `${up}` === `${ascending}` && `${values()}` === `${ascending.reverse()}` ? [] : [`sorting by ${header.textContent} fails`];
  });
}

/** @param {HTMLInputElement} input @returns {string[]} */
function filteringProblems(input) {
  const rows = Array.from(input.closest(".grid-table").querySelector("tbody").rows);
  const shown = (query) => {
    input.value = query;
    input.dispatchEvent(new Event("input"));
    return rows.filter((row) => row.getClientRects().length > 0);
  };
  const works = shown("no such thing").length === 0 && shown(rows[1].cells[0].textContent.toUpperCase()).includes(rows[1]) && shown("").length === rows.length;
  return works ? [] : ["filtering fails"];
}

/** @param {Window} view @returns {string[]} */
function savingProblems(view) {
  const button = view.document.querySelector(".save");
  let saved = "";
  view.HTMLAnchorElement.prototype.click = function () {
    saved = decodeURIComponent(this.href.slice(this.href.indexOf(",") + 1));
  };
  button?.click();
  return !button || new DOMParser().parseFromString(saved, "image/svg+xml").querySelector("svg > style ~ g path") ? [] : ["saving fails"];
}

/** @param {string} html @param {number} width @returns {Promise<{text: string, figures: string[], problems: string[]}>} */
async function inspect(html, width) {
  const frame = Object.assign(document.createElement("iframe"), { srcdoc: html, width, height: 800 });
  await new Promise((loaded) => document.body.appendChild(frame).addEventListener("load", loaded));
  const page = frame.contentDocument;
  const problems = [
    ...layoutProblems(page),
    ...Array.from(page.querySelectorAll("table")).flatMap(sortingProblems),
    ...Array.from(page.querySelectorAll("input")).flatMap(filteringProblems),
    ...savingProblems(frame.contentWindow),
  ];
  if (page.scripts.length !== 1) problems.push("a user's text became a script");
  const figures = Array.from(page.querySelectorAll("figure h4"), (h) => h.textContent);
  const text = page.body.innerText;
  frame.remove();
  return { text, figures, problems: problems.map((problem) => `at ${width} pixels, ${problem}`) };
}

(async () => {
  const findings = {};
  for (const [name, html] of Object.entries(reports)) {
    const narrow = await inspect(html, 360);
    findings[name] = await inspect(html, 1280);
    findings[name].problems.push(...narrow.problems);
  }
  document.body.replaceChildren(Object.assign(document.createElement("output"), { textContent: JSON.stringify(findings) }));
})();
