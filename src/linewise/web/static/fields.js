// A field for each option of the library, by the kind of control that the server names.
import { button, labelled, refusalAt, select, textBox, tickBox } from "./controls.js";
import { h } from "./dom.js";
import { remember, steps, take, view } from "./store.js";

const MOST_LISTED_COLUMNS = 2000;
const EVERY_COLUMN = "*";
const WITHOUT_STEP = ["as categories", "as exposure"];

export function columnNames(table) {
  return (table?.columns ?? []).slice(0, MOST_LISTED_COLUMNS).map((column) => column.name);
}

export function columnNamed(table, name) {
  return table?.columns.find((column) => column.name === name);
}

// `known` holds the table and the outline.
export function fieldsAt(place, known) {
  const fields = known.outline.fields.filter((field) => field.place === place && field.control !== "names");
  return fields.map((field) => h("div.option", { key: field.name }, CONTROLS[field.control](field, known)));
}

export function countSet(place, outline) {
  return outline.fields.filter((f) => f.place === place && f.control !== "names" && f.value != null).length;
}

// The labels and units of the model's columns, and the steps that their slopes are given for.
export function namesTable({ outline, table }) {
  const fields = outline.fields.filter((field) => field.control === "names");
  const named = fields.flatMap((field) => field.entries.map(([column]) => column));
  const grouped = outline.groups.flatMap((group) => group.columns);
  const columns = new Set([...outline.outcome, ...outline.predictors.map(({ name }) => name), ...grouped, ...named]);
  const box = (column, { name, title, entries }) =>
    textBox(
      `${name} ${column}`,
      entries.find(([own]) => own === column)?.[1] ?? "",
      (text) => take({ do: "entry", name, column, text }),
      { placeholder: title, "aria-label": `${title} of ${column}` },
    );
  const hasSlope = (column) =>
    columnNamed(table, column)?.kind === "number" &&
    outline.predictors.some(({ name, form }) => name === column && !WITHOUT_STEP.includes(form));
  const step = (column) => {
    const id = `per ${column}`;
    const commit = (text) => take({ do: "per", column, text }, { place: id });
    const props = { placeholder: "Per", title: "Give the slope per so many units", "aria-label": `Step of ${column}` };
    return [textBox(id, String(steps.now.per[column] ?? ""), commit, props), refusalAt(id)];
  };
  const row = (column) =>
    h(
      "div.names",
      { key: column },
      h("span", {}, column),
      fields.map((f) => box(column, f)),
      hasSlope(column) && step(column),
    );
  return columns.size ? [...columns].map(row) : h("p.hint", {}, "Choose the model's columns first.");
}

const idOf = (field) => `option-${field.name}`;
const setter = (field) => (value) => take({ do: "apply", options: { [field.name]: value } });

function choiceField(field, choices) {
  return labelled(field.title, select(idOf(field), choices, field.value ?? field.default, setter(field)));
}

function textField(field) {
  const id = idOf(field);
  const commit = (text) => take({ do: "type", name: field.name, text }, { place: id });
  const box = textBox(id, field.text, commit, { "aria-describedby": `${id}-help` });
  return [labelled(field.title, box), h("p.hint", { id: `${id}-help` }, field.help), refusalAt(id)];
}

// Values by column: choose the column, and then tick or type its values. A filter can also compare with one.
function entriesField(field, { table }, firstChoice) {
  const id = idOf(field);
  const place = `${id}-value`;
  const { name: column = firstChoice[0], kind, levels } = columnNamed(table, view.settings[id]) ?? {};
  const change = (own, text, on) => take({ do: "entry", name: field.name, column: own, text, on }, { place });
  const chip = ([own, text]) => removable(entryTitle(own, text), () => change(own, text, false));
  const has = (text) => field.entries.some((entry) => entry[0] === column && entry[1] === text);
  const tick = (level) => tickBox(`${id} ${level}`, level, has(level), (on) => change(column, level, on));

  const isFilter = field.control === "filter";
  const relations = kind === "number" || kind === "date" ? field.relations : field.relations.slice(0, 2);
  const [relation] = relations.find(([sign]) => sign === view.settings.relation) ?? relations[0];
  const add = (text) =>
    isFilter ? take({ do: "compare", column, relation, text }, { place }) : change(column, text, true);
  const typing = [
    isFilter &&
      select("relation", relations, relation, (sign) => remember("relation", sign), { "aria-label": "Comparison" }),
    textBox(place, "", add, { placeholder: "Value, then Enter", "aria-label": `${field.title}: value to add` }),
  ];
  return [
    labelled(
      field.title,
      select(id, [firstChoice, ...columnNames(table)], column, (name) => remember(id, name)),
    ),
    isFilter && levels && h("div.levels", { role: "group", "aria-label": `Values of ${column}` }, levels.map(tick)),
    column !== null && h("div.row", {}, typing),
    refusalAt(place),
    field.entries.length > 0 && h("ul.chips", {}, field.entries.map(chip)),
  ];
}

// A second list appears once the first column is chosen.
function columnsField(field, { table }) {
  const chosen = [field.value ?? []].flat();
  const list = (at, title) => {
    const set = (name) => {
      const names = chosen.toSpliced(at, 1, name).filter((own) => own !== null);
      return setter(field)(names.length ? names : null);
    };
    const others = columnNames(table).filter((name) => name === chosen[at] || !chosen.includes(name));
    return labelled(title, select(idOf(field) + (at ? "-second" : ""), [[null, "None"], ...others], chosen[at], set));
  };
  return [list(0, field.title), field.takes_two && chosen.length > 0 && list(1, "And in a second way")];
}

// A condition has no column of its own.
function entryTitle(column, text) {
  if (column === "")
    return text.replace(" >= ", " ≥ ").replace(" <= ", " ≤ ").replace(" != ", " ≠ ").replaceAll("`", "");
  return column === EVERY_COLUMN ? text : `${column}: ${text}`;
}

export function removable(title, remove) {
  return h("li", { key: title }, h("span", {}, title), button("×", remove, { "aria-label": `Remove ${title}` }));
}

const CONTROLS = {
  flag: (field) => tickBox(idOf(field), field.title, field.value ?? field.default, setter(field)),
  text: textField,
  choice: (field) => choiceField(field, field.choices),
  column: (field, { table }) => choiceField(field, [[null, "None"], ...columnNames(table), ...field.choices]),
  columns: columnsField,
  level: (field, { table, outline }) => {
    const { sort, levels } = columnNamed(table, outline.outcome[0]) ?? {};
    return (sort === "two" || field.value !== null) && choiceField(field, [[null, "Automatic"], ...(levels ?? [])]);
  },
  filter: (field, known) => entriesField(field, known, [null, "Choose a column…"]),
  cells: (field, known) => entriesField(field, known, [EVERY_COLUMN, "In every column"]),
};
