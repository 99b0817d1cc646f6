// The tabs of results, and what each holds beside the server's sections.
import { block, REPORTS } from "./blocks.js";
import { button, folder, labelled, refusalNote, textBox, tickBox } from "./controls.js";
import { h } from "./dom.js";
import { columnNamed, countSet, fieldsAt } from "./fields.js";
import { grid } from "./grid.js";
import { fileButton, upload } from "./opening.js";
import { dimmed, sectionsOf, setSettings } from "./sections.js";
import { download } from "./server.js";
import { analysis, keep, look, refuse, settingsOf, steps, take, view } from "./store.js";
import { verdictCard } from "./verdict.js";

const TABS = {
  data: "Data",
  answer: "Answer",
  tables: "Tables",
  checks: "Checks",
  compare: "Compare",
  predict: "Predict",
  report: "Report",
};
const MOST_DOUBTS = 3;

export function results(known) {
  const { tab } = view;
  const verdict = known.checked && verdictCard(known.checked, tab);
  let content;
  // An error of the fit would only repeat what the table's own error or questions say.
  const isAsking = Boolean(known.tableAnswer.error) || doubtsOf(known).some((doubt) => doubt.isUsed);
  if (tab === "data") content = [!isAsking && verdict, data(known)];
  else if (!known.checked)
    content = h(
      "div.empty",
      {},
      h("h2", {}, "Choose an outcome"),
      h("p", {}, "Pick the column to explain, and tick the predictors that may explain it."),
    );
  else
    content = [
      verdict,
      (!known.checked.error || known.checked.error.isFault) && (CONTENT[tab] ?? sectionsOf)(tab, known),
    ];
  return h(
    "main",
    { id: "results" },
    tabList(known),
    h("div.tab", { key: tab, role: "tabpanel", "aria-labelledby": `tab-${tab}` }, content),
  );
}

// The questions about the model's columns come first. Entering a column as categories settles one about its cells.
function doubtsOf({ table, outline }) {
  const forms = new Map([
    ...outline.outcome.map((name) => [name, null]),
    ...outline.predictors.map(({ name, form }) => [name, form]),
    ...outline.instruments.map(({ title }) => [title, null]),
  ]);
  const isSettled = (name) => forms.get(name) === outline.forms[1] && columnNamed(table, name)?.kind === "text";
  return (table?.doubts ?? [])
    .filter(({ columns }) => !columns.every(isSettled))
    .map((doubt) => ({ ...doubt, isUsed: doubt.columns.some((name) => forms.has(name)) }))
    .sort((a, b) => b.isUsed - a.isUsed);
}

function tabList(known) {
  const names = Object.keys(TABS);
  const counts = {
    data: doubtsOf(known).length,
    checks: known.verdict?.findings.length,
    compare: steps.now.kept.length,
  };
  const show = (tab) => {
    look({ tab, follows: false });
    document.getElementById(`tab-${tab}`).focus();
    document.getElementById("results").scrollTop = 0;
  };
  const onkeydown = (event) => {
    const at = names.indexOf(view.tab);
    const to = { ArrowRight: at + 1, ArrowLeft: at - 1, Home: 0, End: -1 }[event.key];
    if (to === undefined || event.altKey) return;
    event.preventDefault();
    show(names.at(to % names.length));
  };
  const one = (tab) => {
    const props = {
      id: `tab-${tab}`,
      role: "tab",
      "aria-selected": tab === view.tab,
      tabindex: tab === view.tab ? 0 : -1,
    };
    return button([TABS[tab], counts[tab] > 0 && h("span.count", { class: tab }, counts[tab])], () => show(tab), props);
  };
  return h("div.tabs", { role: "tablist", "aria-label": "Results", onkeydown }, names.map(one));
}

function data(known) {
  const { table, outline, tableAnswer } = known;
  const answer = (way) => take({ do: "apply", options: way.options });
  const notices = (list) =>
    dimmed(tableAnswer.isFresh, (ifCurrent) => list.map((own) => block(own, { follow: ifCurrent(answer) })));
  const doubts = doubtsOf(known);
  const further = doubts.slice(MOST_DOUBTS);
  const count = countSet("reading", outline);
  const title = h("h2", {}, "How the file is read", count > 0 && h("span.count", {}, `${count} set`));
  const reading = () => h("div.pairs", {}, fieldsAt("reading", known));
  return [
    tableAnswer.error && refusalNote(tableAnswer.error, answer),
    doubts.length > 0 &&
      h(
        "section.card.doubts",
        { "aria-label": "Questions about the file" },
        notices(doubts.slice(0, MOST_DOUBTS)),
        further.length > 0 && folder("doubts", `${further.length} more`, false, () => notices(further)),
      ),
    table && h("section.card", { "aria-label": "The rows" }, grid(known)),
    table?.notes.length > 0 &&
      folder("notes", h("h2", {}, "What was assumed"), true, () => notices(table.notes), { class: "card" }),
    folder("reading", title, Boolean(tableAnswer.error), reading, { class: "card" }),
    table && sectionsOf("data", known, { gaps: { isHidden: !table.columns.some(({ missing }) => missing) } }),
  ];
}

function compare(tab, known) {
  const { kept, formula, options } = steps.now;
  const { outline } = known;
  const modelling = outline.fields.filter((field) => field.place !== "reading" && field.value != null);
  const own = Object.fromEntries(modelling.map(({ name }) => [name, options[name]]));
  const current = { formula, options: own, title: outline.title };
  const isKept = kept.some(
    (model) => JSON.stringify([model.formula, model.options]) === JSON.stringify([formula, own]),
  );
  const models = isKept ? kept : [...kept, current];
  const restore = (model) => {
    const cleared = Object.fromEntries(modelling.map(({ name }) => [name, null]));
    take({ do: "apply", options: { ...cleared, ...model.options, formula: model.formula } });
  };
  const line = (model, at) =>
    h(
      "li",
      {},
      h("p", {}, h("strong", {}, `Model ${at + 1}. `), model.title),
      model === current
        ? button("Keep this model", () => keep(models), { class: "primary" })
        : h(
            "div.ways",
            {},
            button("Go back to it", () => restore(model), { "aria-label": `Go back to model ${at + 1}` }),
            button("Remove", () => keep(kept.filter((other) => other !== model)), {
              "aria-label": `Remove model ${at + 1}`,
            }),
          ),
    );
  const hint =
    models.length < 2 &&
    h("p.hint", {}, "Keep a model, then change it. The kept ones stand side by side with the present one.");
  const settings = { models: models.map((model) => ({ formula: model.formula, options: model.options })) };
  return [
    h("section.card", {}, h("h2", {}, "Models"), h("ul.models", {}, models.map(line)), hint),
    models.length > 1 && sectionsOf(tab, known, { comparison: { settings } }),
  ];
}

function predict(tab, known) {
  const settings = settingsOf("file");
  const choose = ([file]) =>
    upload(file, file.name).then((key) => setSettings("file", { file: key, reading: {} }), refuse);
  const save = () => download("predictions", { ...analysis(), settings }).catch(refuse);
  const above = h(
    "div.ways",
    {},
    fileButton("Open a file of new rows", choose),
    settings.file && button("Download all the predictions", save, { class: "primary" }),
  );
  // These answers say how to read the new rows, and leave the model alone.
  const reader = (name) => (way) => setSettings(name, { reading: { ...settingsOf(name).reading, ...way.options } });
  return sectionsOf(tab, known, { row: { follow: reader("row") }, file: { above, follow: reader("file") } });
}

function report(tab, known) {
  const { title = "", teach = false, effects = false } = settingsOf("report");
  const save = (route, more) => () =>
    download(route, { ...analysis(), ...settingsOf("report"), ...more }).catch(refuse);
  const one = ([format, label]) => button(label, save("report", { format }), { class: format === "docx" && "primary" });
  return [
    h(
      "section.card",
      {},
      h("h2", {}, "The whole analysis as a document"),
      h("p", {}, "The answer, tables, figures, checks and a methods paragraph, ready to edit."),
      h(
        "div.controls",
        {},
        labelled(
          "Title",
          textBox("report-title", title, (text) => setSettings("report", { title: text }), { size: 36 }),
        ),
        tickBox("report-teach", "Add the working, step by step", teach, (on) => setSettings("report", { teach: on })),
      ),
      h("div.ways", {}, Object.entries(REPORTS).map(one), button("Save the model", save("model"), { class: "quiet" })),
      known.outline.groups.length > 0 &&
        tickBox("report-effects", "Save each group's name and effect with the model", effects, (on) =>
          setSettings("report", { effects: on }),
        ),
    ),
    sectionsOf(tab, known),
  ];
}

const CONTENT = { compare, predict, report };
