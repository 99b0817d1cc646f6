// The panel that edits the model: by clicks, or as a formula.
import { button, checkbox, folder, labelled, refusalAt, select, textBox, tickBox } from "./controls.js";
import { h } from "./dom.js";
import { columnNamed, columnNames, countSet, fieldsAt, namesTable, removable } from "./fields.js";
import { groups, instruments } from "./groups.js";
import { remember, steps, take, view } from "./store.js";

const MOST_SHOWN = 150;
const SEARCH_FROM = 15;
const KINDS = { number: "numbers", text: "categories", boolean: "yes or no", date: "dates" };
const drawnBars = new WeakMap();

export function kindOf(column) {
  return KINDS[column.kind];
}

export function modelPanel(known) {
  const { outline } = known;
  const counter = (count) => count > 0 && h("span.count", {}, `${count} set`);
  const options = (place, title) => {
    const count = countSet(place, outline);
    return folder(`${place}-options`, [title, counter(count)], count > 0, () => fieldsAt(place, known));
  };
  const isNamed =
    outline.fields.some((field) => field.control === "names" && field.value) || Object.keys(steps.now.per).length > 0;
  return [
    h(
      "section",
      { "aria-label": "Outcome and kind of model" },
      outcome(known),
      h("div.kind", {}, fieldsAt("outcome", known), total(known)),
    ),
    h("section", { "aria-labelledby": "predictors-title" }, predictors(known)),
    h("section.formula", {}, formula()),
    folder(
      "terms",
      "Interactions and terms",
      outline.terms.length !== outline.variables.length || !outline.intercept || countSet("terms", outline) > 0,
      () => [terms(outline), outline.terms.length > 0 && fieldsAt("terms", known)],
    ),
    folder("groups", ["Repeated measures, panels", counter(outline.groups.length)], outline.groups.length > 0, () =>
      groups(known),
    ),
    folder("instruments", ["Instruments", counter(outline.instruments.length)], outline.instruments.length > 0, () =>
      instruments(known),
    ),
    options("rows", "Rows and missing values"),
    options("more", "Weights, clusters and errors"),
    folder("names", "Labels, units and steps", isNamed, () => namesTable(known)),
  ];
}

function outcome({ table, outline }) {
  const column = outline.outcome.slice(0, outline.outcome_total ? 1 : undefined).join(" and ") || null;
  const { kind, sort, levels } = columnNamed(table, column) ?? {};
  const hasLevels = outline.outcome_level !== null || (kind === "text" && levels?.length > 2);
  const setLevel = (level) => take({ do: "outcome", column, level });
  const hasForms =
    column &&
    !hasLevels &&
    !outline.outcome_total &&
    (outline.outcome_form !== outline.outcome_forms[0] || (kind === "number" && sort !== "two"));
  const setForm = (form) => take({ do: "outcome", column, form });
  const headings = (table?.headings ?? []).map((name) => [name, `${name}, all its replicates`]);
  return [
    h("h2", {}, h("label", { for: "outcome" }, "Outcome"), h("span.hint", {}, "what to explain")),
    h(
      "div.row",
      {},
      select(
        "outcome",
        [...headings, ...columnNames(table).filter((name) => !table.headings.includes(name))],
        column,
        (name) => take({ do: "outcome", column: name }),
      ),
      hasLevels &&
        select(
          "outcome-level",
          (levels ?? []).map((level) => [level, `is ${level}`]),
          outline.outcome_level,
          setLevel,
          { "aria-label": "Value of the outcome to explain" },
        ),
      hasForms &&
        select("outcome-form", outline.outcome_forms, outline.outcome_form, setForm, {
          "aria-label": "Transform of the outcome",
        }),
    ),
  ];
}

// For counts of events: the column of all the trials, or of those without the event.
function total({ table, outline }) {
  const [column] = outline.outcome;
  const [other = null, isTotal = true] = outline.outcome_total ?? [];
  const isCount =
    outline.is_yes_no &&
    outline.outcome_form === outline.outcome_forms[0] &&
    columnNamed(table, column)?.sort === "count";
  if (!other && !isCount) return null;
  const counts = (table?.columns ?? []).filter(({ name, kind }) => kind === "number" && name !== column);
  const set = (name, holdsAll) => take({ do: "outcome", column, other: name, is_total: holdsAll });
  const meanings = [
    [true, "All the trials"],
    [false, "Only the other trials"],
  ];
  return [
    labelled(
      "Out of",
      select("total", [[null, "None"], ...columnNames({ columns: counts })], other, (name) => set(name, isTotal)),
    ),
    other &&
      labelled(
        "Which counts",
        select("total-meaning", meanings, isTotal, (holdsAll) => set(other, holdsAll)),
      ),
  ];
}

function predictors({ table, outline }) {
  const uses = new Map(outline.predictors.map((use) => [use.name, use]));
  const columns = table?.columns ?? [];
  const sought = columns.length < SEARCH_FROM ? "" : (view.settings.search ?? "");
  const matching = columns.filter(({ name }) => name.toLowerCase().includes(sought.toLowerCase()));
  const listed = matching.filter(({ name }, at) => at < MOST_SHOWN || (uses.has(name) && uses.size < MOST_SHOWN));
  const absent = table ? [...uses.keys()].filter((name) => !columnNamed(table, name)).map((name) => ({ name })) : [];
  const search = (event) => remember("search", event.target.value);
  const tickAll = (label, on) =>
    button(label, () => take({ do: "all", columns: matching.map(({ name }) => name), on }), {
      class: "quiet",
      "aria-label": `${on ? "Tick" : "Untick"} all the columns that are found`,
    });
  const offered = [...absent, ...listed].filter(({ name }) => uses.has(name) || !outline.outcome.includes(name));
  return [
    h(
      "h2",
      { id: "predictors-title" },
      "Predictors",
      h("span.hint", {}, uses.size ? `${uses.size} chosen` : "what may explain it"),
    ),
    columns.length >= SEARCH_FROM &&
      h(
        "div.row",
        {},
        h("input", {
          type: "search",
          value: sought,
          oninput: search,
          placeholder: "Find a column",
          "aria-label": "Find a column",
        }),
        tickAll("All", true),
        tickAll("None", false),
      ),
    h(
      "ul.columns",
      { class: columns.length >= SEARCH_FROM && "long" },
      offered.map((column) => predictor(column, uses.get(column.name), outline)),
    ),
    table &&
      !offered.length &&
      h("p.hint", {}, sought ? "No column has that in its name." : "The table has no other column."),
    listed.length < matching.length && h("p.hint", {}, "Type part of a name to find the other columns."),
  ];
}

function predictor(column, use, outline) {
  const { name } = column;
  const tick = (on) => take({ do: on ? "add" : "remove", column: name });
  const missing = column.missing > 0 ? `, ${column.missing.toLocaleString("en")} missing` : "";
  return h(
    "li",
    { key: name, class: use && "used" },
    h(
      "label",
      {},
      checkbox(`predictor ${name}`, Boolean(use), tick, { "aria-label": `Predictor: ${name}` }),
      h("span.name", {}, name),
      h("span.hint", {}, roleOf(name, outline) ?? (column.kind ? column.holds + missing : "not in this table")),
      bars(column.bars ?? []),
    ),
    use && column.kind && h("div.row", {}, entry(column, use, outline.forms)),
  );
}

// What a column does in the model, other than being a predictor.
function roleOf(name, { groups, instruments }) {
  if (groups.some(({ columns }) => columns.includes(name))) return "groups the rows";
  return instruments.some(({ title }) => title === name) ? "an instrument" : null;
}

// How a ticked column enters: its kind or transform, and the baseline of its categories.
function entry({ name, kind, levels }, { form, baseline }, forms) {
  const [plain, categories] = forms;
  const isWords = kind === "text" || kind === "boolean";
  const hasCategories = form === categories || (isWords && form === plain);
  const setForm = (chosen) => take({ do: "form", column: name, form: chosen });
  const setBaseline = (level) =>
    take(level === null ? { do: "form", column: name, form: categories } : { do: "baseline", column: name, level });
  const baselines = [[null, "against the first"], ...(levels ?? []).map((level) => [level, `against ${level}`])];
  return [
    !(isWords && hasCategories) &&
      select(`form ${name}`, isWords ? [plain] : forms, form, setForm, { "aria-label": `How ${name} enters` }),
    hasCategories &&
      select(`baseline ${name}`, baselines, baseline, setBaseline, { "aria-label": `Baseline of ${name}` }),
  ];
}

// A histogram, cut out of one element. A description that is used again is not compared again.
function bars(counts) {
  if (drawnBars.has(counts)) return drawnBars.get(counts);
  const most = Math.max(...counts);
  const corners = counts.flatMap((count, at) => {
    const [left, right] = [`${(100 * at) / counts.length}%`, `calc(${(100 * (at + 1)) / counts.length}% - 1px)`];
    const top = `${count ? Math.min(92, Math.round(100 - (100 * count) / most)) : 100}%`;
    return [`${left} 100%`, `${left} ${top}`, `${right} ${top}`, `${right} 100%`];
  });
  const style = `clip-path:polygon(${["0 100%", ...corners]})`;
  return drawnBars.set(counts, h("span.bars", { "aria-hidden": true, style })).get(counts);
}

function terms(outline) {
  const choices = (list) => list.slice(0, MOST_SHOWN).map(({ text, title }) => [text, title]);
  const firsts = choices([
    ...outline.variables,
    ...outline.terms.filter((t) => !outline.variables.some((v) => v.text === t.text)),
  ]);
  const chosen = (name, list, at) => list.find(([text]) => text === view.settings[name])?.[0] ?? list[at]?.[0];
  const first = chosen("first", firsts, 0);
  const seconds = choices(outline.variables).filter(([text]) => text !== first);
  const second = chosen("second", seconds, 0);
  const picker = (name, list, value, label) =>
    select(name, list, value, (text) => remember(name, text), {
      "aria-label": label,
    });
  const chip = ({ text, title }) => removable(title, () => take({ do: "drop", term: text }));
  return [
    outline.terms.length > 0 && h("ul.chips", { "aria-label": "Terms" }, outline.terms.slice(0, MOST_SHOWN).map(chip)),
    second
      ? h(
          "div.row",
          {},
          picker("first", firsts, first, "First of the interaction"),
          "×",
          picker("second", seconds, second, "Second of the interaction"),
          button("Add", () => take({ do: "interact", first, second }), { "aria-label": "Add the interaction" }),
        )
      : h("p.hint", {}, "With two predictors, the effect of one can depend on the other."),
    outline.terms.length > 0 &&
      tickBox("intercept", "Fit an intercept", outline.intercept, (on) => take({ do: "intercept", on })),
  ];
}

function formula() {
  const commit = (text) => take({ do: "formula", text }, { place: "formula" });
  const props = {
    tag: "textarea",
    rows: Math.min(6, Math.ceil((steps.now.formula.length + 1) / 36)),
    placeholder: "outcome ~ predictor + predictor",
    autocapitalize: "off",
  };
  return [labelled("Formula", textBox("formula", steps.now.formula, commit, props)), refusalAt("formula")];
}
