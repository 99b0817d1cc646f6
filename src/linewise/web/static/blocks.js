// The blocks that results are made of. `context.follow` takes a way on, and `context.save` downloads the block.
import { copyTable, copyText } from "./clipboard.js";
import { button, refusalNote, wayButtons } from "./controls.js";
import { h } from "./dom.js";
import { figure } from "./figure.js";
import { download } from "./server.js";
import { analysis, refuse } from "./store.js";

export const REPORTS = { docx: "Word", html: "HTML", md: "Markdown", tex: "LaTeX" };
const SIDES = { l: "left", c: "center", r: "right" };
// A shorter cell is never broken across lines.
const LONG_CELL = 28;
const SHORT_HEAD = 12;

export function block(content, context = {}) {
  return BLOCKS[content.type](content, context);
}

function table({ header, rows, align, caption, note, indented, spans, footer }, context) {
  const styles = (text, at) => [SIDES[align[at]], text.length > LONG_CELL && "long"].filter(Boolean).join(" ");
  const row = (cells, at) => {
    const marks = [indented.includes(at) && "indented", footer > 0 && at === rows.length - footer && "ruled"];
    return h(
      "tr",
      { class: marks.filter(Boolean).join(" ") },
      cells.map((text, place) => h("td", { class: styles(text, place) }, text)),
    );
  };
  const span = ([text, count]) => h("th.center", { colspan: count, class: text && "span" }, text);
  return h(
    "div.table",
    {},
    h(
      "div.scroller",
      { tabindex: 0, role: "region", "aria-label": caption || `Table of ${header.join(", ")}` },
      h(
        "table",
        {},
        caption && h("caption", {}, caption),
        h(
          "thead",
          {},
          spans?.length > 0 && h("tr", {}, spans.map(span)),
          h(
            "tr",
            {},
            header.map((text, at) =>
              h("th", { scope: "col", class: `${SIDES[align[at]]}${text.length > SHORT_HEAD ? "" : " short"}` }, text),
            ),
          ),
        ),
        h("tbody", {}, rows.map(row)),
      ),
    ),
    note && h("p.note", {}, note),
    h(
      "div.tools",
      {},
      button("Copy", (event) => copyTable(event.target.closest(".table")), { "aria-label": "Copy the table" }),
      context.save && [
        button("Word", () => context.save("docx"), { "aria-label": "Download the table for Word" }),
        button("LaTeX", () => context.save("tex"), { "aria-label": "Download the table as LaTeX" }),
      ],
    ),
  );
}

function finding({ title, tone, verdict, question, text, ways }, { follow, decline }) {
  const canDecline = decline && question && tone !== "problem";
  const asItIs = canDecline && button("Leave it as it is", () => decline(question), { class: "quiet" });
  return h(
    "div.finding",
    { key: title, class: tone },
    h("h3", {}, title, h("span.badge", {}, verdict)),
    question && h("p", {}, h("strong", {}, question)),
    h("p", {}, text),
    h("div.ways", {}, wayButtons(ways, follow, tone === "problem" && !question), asItIs),
  );
}

function notice({ question, text, ways }, { follow }) {
  return h(
    "div.notice",
    {},
    question && h("strong.question", {}, question),
    text && h("p", {}, text),
    wayButtons(ways, follow),
  );
}

function snippet({ title, text }) {
  const copy = button("Copy", () => copyText(text), { "aria-label": `Copy the ${title}` });
  return h(
    "div.snippet",
    {},
    h("h3", {}, title),
    h("pre", { id: title.toLowerCase() }, text),
    h("div.tools", {}, copy),
  );
}

const BLOCKS = {
  Heading: ({ text }) => h("h3", {}, text),
  Paragraph: ({ text }) => h("p", {}, text),
  Bullets: ({ items }) =>
    h(
      "ul.bullets",
      {},
      items.map((item) => h("li", {}, item)),
    ),
  Code: ({ text }) => h("p.equation", {}, text),
  Callout: ({ tone, lead, text }) => h("p.callout", { class: tone }, h("strong", {}, lead), " ", text),
  Grid: table,
  Figure: figure,
  Finding: finding,
  Notice: notice,
  Refusal: (content, { follow }) => refusalNote(content, follow),
  Downloads: (_, { save }) =>
    h(
      "div.tools",
      {},
      h("span", {}, "Download all this as a document"),
      Object.entries(REPORTS).map(([format, label]) =>
        button(label, () => save(format), { "aria-label": `Download the document as ${label}` }),
      ),
    ),
  Snippet: snippet,
  Save: ({ text, name }) =>
    h(
      "p",
      {},
      text,
      " ",
      button("Save the cells", () => download("pasted", analysis(), name).catch(refuse)),
    ),
};
