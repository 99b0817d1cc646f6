// The rows of the table. Only those in view are drawn, and a tall empty box gives the scroll bar its length.
import { need } from "./answers.js";
import { button, checkbox, labelled, select, textBox } from "./controls.js";
import { h } from "./dom.js";
import { kindOf } from "./model.js";
import { analysis, look, steps, take, view } from "./store.js";

const ROW_PIXELS = 28;
const HEAD_PIXELS = 52;
const SCROLL_BAR_PIXELS = 18;
// Browsers cap the height of a box, so that a longer table moves by several rows to the pixel.
const MOST_PIXELS = 6_000_000;
const BLOCK_ROWS = 100;
const PAGE_COLUMNS = 40;
const OUTSIDE = "Left out by the filter under “Rows and missing values”";
let mustScroll = false;

export function showRow(row) {
  mustScroll = true;
  look({ tab: "data", firstRow: Math.max(0, row - 3), chosenRow: row });
}

export function switchRow(row, on) {
  return take({ do: "row", row, on }, { remedy: on ? `Put row ${row} back` : `Leave out row ${row}` });
}

export function grid({ table, outline, verdict }) {
  const count = Math.min(table.rows, Math.max(8, Math.min(30, Math.floor((innerHeight - 380) / ROW_PIXELS))));
  const lastFirst = table.rows - count;
  const first = Math.min(view.firstRow, lastFirst);
  const firstColumn = view.firstColumn < table.columns.length ? view.firstColumn : 0;
  const columns = table.columns.slice(firstColumn, firstColumn + PAGE_COLUMNS);
  const names = columns.map(({ name }) => name);
  const request = {
    ...analysis(),
    formula: outline.reading_formula,
    start: first - (first % BLOCK_ROWS),
    count: 2 * BLOCK_ROWS,
    columns: names,
  };
  const block = need("rows", "rows", request, { text: "Reading rows" }).value;
  const cellsOf = (at) => (String(block?.columns) === String(names) && block.cells[at - block.start]) || [];
  const flagged = new Set(verdict?.flagged);
  const excluded = new Set(steps.now.options.exclude);
  const used = new Set([...outline.outcome, ...outline.predictors.map(({ name }) => name)]);

  const head = (column) =>
    h(
      "th",
      {
        scope: "col",
        class: column.kind,
        title: `${column.name}: ${column.holds}`,
        style: `width:${widthOf(column)}ch`,
      },
      h("span.name", { class: used.has(column.name) && "used" }, column.name),
      h("span.hint", {}, kindOf(column)),
    );
  const line = (_, place) => {
    const row = first + place + 1;
    const cells = cellsOf(row - 1);
    const isOutside = block?.outside[row - 1 - block.start];
    const marks = [
      flagged.has(row) && "flagged",
      excluded.has(row) && "excluded",
      isOutside && "outside",
      row === view.chosenRow && "chosen",
    ];
    const tick = checkbox(`row ${row}`, !excluded.has(row), (on) => switchRow(row, on), {
      "aria-label": `Use row ${row}`,
    });
    const flag =
      flagged.has(row) && h("span.flag", { role: "img", "aria-label": "named by a check", title: "Named by a check" });
    const cell = ({ kind }, at) =>
      h("td", { class: cells[at] === null ? `${kind} missing` : kind }, cells[at] === null ? "missing" : cells[at]);
    return h(
      "tr",
      { key: row, class: marks.filter(Boolean).join(" "), "aria-rowindex": row + 1, title: isOutside && OUTSIDE },
      h("th", { scope: "row" }, h("label", {}, tick, flag, row)),
      columns.map(cell),
    );
  };

  const height = HEAD_PIXELS + count * ROW_PIXELS + SCROLL_BAR_PIXELS;
  const reach = (box) => box.scrollHeight - box.clientHeight;
  const scrolledTo = (box) => (first / (lastFirst || 1)) * reach(box);
  const onscroll = ({ target: box }) => {
    if (Math.abs(box.scrollTop - scrolledTo(box)) > 1)
      look({ firstRow: Math.round((box.scrollTop / (reach(box) || 1)) * lastFirst) });
  };
  const after = (box, isNew) => {
    if (isNew || mustScroll) box.scrollTop = scrolledTo(box);
    mustScroll = false;
  };
  const rowHead = h("th", { scope: "col", style: `width:${String(table.rows).length + 8}ch` }, "Row");
  const cells = h(
    "table",
    { "aria-rowcount": table.rows + 1 },
    h("thead", {}, h("tr", {}, rowHead, columns.map(head))),
    h("tbody", {}, Array.from({ length: count }, line)),
  );
  const key = `${steps.now.table} ${table.sheet}`;
  const tall = `min-height:100%;height:${lastFirst && height + Math.min(MOST_PIXELS, lastFirst * ROW_PIXELS)}px`;
  return [
    tools(table, firstColumn, [...flagged]),
    h(
      "div.grid",
      { key, tabindex: 0, role: "region", "aria-label": "Rows", style: `height:${height}px`, onscroll, after },
      h("div", { style: tall }, cells),
    ),
  ];
}

// In characters. It must not depend on the rows in view, or the columns would move as they scroll.
function widthOf({ name, kind, levels }) {
  const longest = levels ? Math.max(...levels.map((level) => level.length)) : kind === "number" ? 8 : 16;
  return Math.min(28, 5 + Math.max(name.length, longest, kind === "number" ? 6 : 8));
}

function tools(table, firstColumn, flagged) {
  const total = table.columns.length;
  const pages = Array.from({ length: Math.ceil(total / PAGE_COLUMNS) }, (_, at) => at * PAGE_COLUMNS);
  const title = (start) =>
    `${table.columns[start].name} to ${table.columns[Math.min(total, start + PAGE_COLUMNS) - 1].name}`;
  const go = (text) => showRow(Math.min(table.rows, parseInt(text.replace(/\D/g, ""), 10) || 1));
  return h(
    "div.controls",
    {},
    labelled("Go to row", textBox("go-to-row", "", go, { inputmode: "numeric", size: 8 })),
    pages.length > 1 &&
      labelled(
        "Columns",
        select(
          "column-page",
          pages.map((start) => [start, title(start)]),
          firstColumn,
          (start) => look({ firstColumn: start }),
        ),
      ),
    flagged.length > 0 &&
      h(
        "div.field",
        {},
        h("span", {}, "Named by the checks"),
        h(
          "div.ways",
          {},
          flagged.slice(0, 6).map((row) => button(`Row ${row}`, () => showRow(row))),
        ),
      ),
    h(
      "p.hint",
      {},
      "Cells are shown as they were read. Untick a row to leave it out.",
      steps.now.options.where && " Pale rows are outside the filter.",
    ),
  );
}
