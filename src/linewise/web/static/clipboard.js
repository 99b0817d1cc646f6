// Copying. A table goes as HTML with its rules written into it, since a word processor gets no style sheet.
import { refuse, tell } from "./store.js";

const RULE = "1px solid black";

export function copyText(text) {
  write({ "text/plain": text }, "Copied.");
}

export function copyTable(box) {
  const table = box.querySelector("table").cloneNode(true);
  const note = box.querySelector(".note")?.cloneNode(true);
  const rows = [...table.rows];
  table.style.borderCollapse = "collapse";
  for (const [at, row] of rows.entries()) {
    for (const cell of row.cells) {
      cell.style.padding = "2pt 6pt";
      cell.style.textAlign = ["right", "center"].find((side) => cell.classList.contains(side)) ?? "left";
      if (at === 0 || row.classList.contains("ruled")) cell.style.borderTop = RULE;
      if ([table.tHead.rows.length, rows.length].includes(at + 1) || cell.classList.contains("span"))
        cell.style.borderBottom = RULE;
    }
    if (row.classList.contains("indented")) row.cells[0].style.paddingLeft = "18pt";
  }
  const lines = rows.map((row) =>
    [...row.cells].map((cell) => cell.textContent + "\t".repeat(cell.colSpan - 1)).join("\t"),
  );
  const html = `<meta charset="utf-8">${table.outerHTML}${note?.outerHTML ?? ""}`;
  write(
    { "text/html": html, "text/plain": lines.join("\n") },
    "The table is copied. Paste it into Word or a spreadsheet.",
  );
}

function write(texts, confirmation) {
  const blobs = Object.entries(texts).map(([type, text]) => [type, new Blob([text], { type })]);
  navigator.clipboard.write([new ClipboardItem(Object.fromEntries(blobs))]).then(
    () => tell([{ type: "Notice", text: confirmation, isBrief: true }]),
    () => refuse({ error: "The browser did not allow copying. Select the text, and copy it by hand." }),
  );
}
