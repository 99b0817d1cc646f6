// Getting a table in: the example, a chosen or dropped file, or pasted cells.
import { block } from "./blocks.js";
import { button, labelled, select } from "./controls.js";
import { h, redraw, rehearse } from "./dom.js";
import { modelPanel } from "./model.js";
import { start } from "./server.js";
import { look, refuse, steps, take, tell, view } from "./store.js";

const FORMATS = "CSV, Excel, ODS, SPSS, Stata, SAS, Parquet or JSON";
let server = null;
let isDragging = false;

// `about` is what the server says of itself at the start.
export function prepareOpening(about) {
  server = about;
  // The event's target is the last element entered, so leaving it for no other means leaving the window.
  addEventListener("dragleave", (event) => event.relatedTarget || setDragging(false));
  addEventListener("dragover", (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    setDragging(true);
  });
  addEventListener("drop", (event) => {
    if (!event.dataTransfer.files.length) return;
    event.preventDefault();
    setDragging(false);
    openFiles([...event.dataTransfer.files]);
  });
  addEventListener("paste", (event) => {
    if (event.target.closest?.("input, textarea")) return;
    const text = event.clipboardData.getData("text/plain");
    if (text.trim().includes("\n")) openCells(text);
  });
  // Each run of the server has keys of its own.
  if (about.file && view.given !== about.file) openTable(about.file);
  else if (!about.latest) warmUp();
  view.given = about.file;
}

export async function upload(file, name, isPasted = false) {
  if (file.size > server.most_bytes) {
    throw {
      error: `The page takes files of up to ${gigabytes()}. Give a larger one to the command: linewise serve FILE`,
    };
  }
  const query = new URLSearchParams({ name, ...(isPasted && { pasted: "" }) });
  return (await start(`upload?${query}`, file, { text: `Loading ${name}` }).answer).table;
}

export function fileButton(label, onFiles, props) {
  const onchange = (event) => {
    const files = [...event.target.files];
    // So that choosing the same file again, once it is corrected, counts as a change.
    event.target.value = "";
    if (files.length) onFiles(files);
  };
  return h("label.button", props, label, h("input.unseen", { type: "file", onchange }));
}

export function welcome() {
  const { latest } = server;
  return h(
    "main.welcome",
    {},
    h("h2", {}, "From a data file to a checked regression"),
    h(
      "p.lead",
      {},
      "Open a table, choose what to explain, and read the answer in words. Your data stays on this computer.",
    ),
    h(
      "div.drop",
      {},
      h("p", {}, h("strong", {}, "Drop a file here")),
      h("p.hint", {}, `${FORMATS}, up to ${gigabytes()}`),
      h(
        "div.ways",
        {},
        fileButton("Open a file", openFiles, { class: "primary" }),
        pasteButton(),
        button("Try the example", () => openExample(server.examples[0])),
      ),
    ),
    view.isPasting && pasteForm(),
    h(
      "div.others",
      {},
      h("p.hint", {}, "Other kinds of model, on simulated data"),
      server.examples.slice(1).map((own) => button(own.title, () => openExample(own), { class: "quiet" })),
    ),
    latest &&
      h(
        "p",
        {},
        button(`Go on with ${latest.name}`, () => take({ do: "open", ...latest }), { class: "quiet" }),
      ),
  );
}

export function tablePanel(table) {
  const chooseSheet = (sheet) => openTable(steps.now.table, { sheet });
  return h(
    "section.source",
    { "aria-label": "Table" },
    h("h2", {}, h("span.name", {}, table?.name ?? "The table"), h("span.hint", {}, table?.size)),
    table?.sheets.length > 1 && labelled("Sheet", select("sheet", table.sheets, table.sheet, chooseSheet)),
    h(
      "div.ways",
      {},
      fileButton("Open a file", openFiles),
      pasteButton(),
      button("Example", () => openExample(server.examples[0])),
    ),
    view.isPasting && pasteForm(),
  );
}

export function dropVeil() {
  return isDragging && h("div.veil", {}, h("p", {}, "Drop the file to open it"));
}

function gigabytes() {
  return `${server.most_bytes / 2 ** 30} GB`;
}

function setDragging(value) {
  if (isDragging !== value) redraw();
  isDragging = value;
}

// The first fit, figure and layout load what they need, which is better done while the welcome is being read.
async function warmUp() {
  const [example] = server.examples;
  const ask = (route, more) => start(route, { ...example, ...more }, { text: "" }).answer.catch(() => null);
  const numbers = ["explanation", "coefficients"].map((section) => ask("section", { section }));
  const [outline, table, ...sections] = await Promise.all([ask("outline"), ask("table"), ...numbers]);
  if (steps.now.table || ![outline, table, ...sections].every(Boolean)) return;
  const blocks = sections.flatMap((section) => section.blocks).map((own) => block(own));
  rehearse(h("aside", {}, tablePanel(table), modelPanel({ outline, table })), h("div.card.results", {}, blocks));
  ask("section", { section: "figure" });
}

async function openExample({ table, formula, options, tab, section }) {
  if ((await take({ do: "open", table, formula, options })) && section)
    look({ tab, follows: false, open: { ...view.open, [section]: true } });
}

// If the table cannot be read, the answers to its error try again, and the present analysis stays meanwhile.
function openTable(table, options = {}) {
  const onRefusal = {
    follow: (way) => openTable(table, way.options),
    lastWay: { label: "Say how to read it", act: () => take({ do: "open", table, options, formula: "" }) },
  };
  return take({ do: "open", table, options }, { onRefusal });
}

async function openFiles(files) {
  if (files.length > 1) {
    const ways = files.slice(0, 6).map((file) => ({ label: `Open ${file.name}`, file }));
    const error = `${files.length} files were dropped, and the page works on one at a time.`;
    return refuse({ question: "Which file is meant?", error, ways }, { follow: (way) => openFiles([way.file]) });
  }
  tell([]);
  await upload(files[0], files[0].name).then(openTable, refuse);
}

async function openCells(text) {
  const name = `pasted-${crypto.randomUUID().slice(0, 6)}.tsv`;
  if (await upload(new Blob([text]), name, true).then(openTable, refuse)) look({ isPasting: false });
}

function pasteButton() {
  return button("Paste cells", () => look({ isPasting: !view.isPasting }), {
    "aria-expanded": Boolean(view.isPasting),
  });
}

function pasteForm() {
  const box = h("textarea", { id: "cells", rows: 6, wrap: "off", after: (element, isNew) => isNew && element.focus() });
  return h(
    "div.paste",
    {},
    labelled("Cells from a spreadsheet, with their names in the first row", box),
    h(
      "div.ways",
      {},
      button("Use these cells", () => openCells(document.getElementById("cells").value), { class: "primary" }),
    ),
  );
}
