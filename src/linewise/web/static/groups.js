// The parts of the model beyond its terms: groups of rows, and instruments.
import { button, labelled, select, tickBox } from "./controls.js";
import { h } from "./dom.js";
import { columnNames, fieldsAt, removable } from "./fields.js";
import { remember, take, view } from "./store.js";

const TREATMENTS = [
  ["random", "A sample (mixed model)"],
  ["absorbed", "Held fixed (fixed effects)"],
];
const MEANINGS = {
  random: "For several rows from each person or school, who stand for many more like them.",
  absorbed: "Each firm or year is compared only with itself. All that is constant within one drops out.",
};
const MOST_EFFECTS = 30;

export function groups(known) {
  const { table, outline } = known;
  const treatment =
    outline.treatment ?? view.settings.treatment ?? (outline.instruments.length ? "absorbed" : "random");
  const treat = (chosen) =>
    outline.treatment ? take({ do: "treat", treatment: chosen }) : remember("treatment", chosen);
  const others = columnNames(table).filter((name) => !outline.outcome.includes(name));
  const add = (column) => take({ do: "group", column, treatment });
  const title = outline.groups.length ? "Also grouped by" : "Rows are grouped by";
  return [
    labelled("The groups are", select("treatment", TREATMENTS, treatment, treat)),
    h("p.hint", {}, MEANINGS[treatment]),
    outline.groups.map((own) => group(own, others)),
    labelled(title, select("add-groups", others, null, add), { key: "add" }),
    fieldsAt("groups", known),
  ];
}

function group({ columns: groups, title, effects, correlated }, others) {
  const inner = groups.at(-1);
  const outers = others.filter((name) => name !== inner).map((name) => [name, `within ${name}`]);
  const nest = (outer) => take({ do: "nest", groups, outer });
  const effect = ([term, label, isOn]) =>
    tickBox(`effect ${title} ${term}`, label, isOn, (on) => take({ do: "vary", groups, term, on }));
  const correlate = (on) => take({ do: "correlate", groups, on });
  return h(
    "div.group",
    { key: inner, role: "group", "aria-label": `Groups by ${title}` },
    h(
      "div.row",
      {},
      h("strong", {}, groups.length > 2 ? title : inner),
      groups.length <= 2 &&
        select(`outer ${title}`, [["", "by itself"], ...outers], groups.at(-2) ?? "", nest, {
          "aria-label": `What ${inner} is nested in`,
        }),
      button("×", () => take({ do: "ungroup", groups }), {
        class: "quiet",
        "aria-label": `Remove the groups by ${title}`,
      }),
    ),
    effects.filter(([, , isOn], at) => isOn || at < MOST_EFFECTS).map(effect),
    effects.filter(([, , isOn]) => isOn).length > 1 &&
      tickBox(`correlated ${title}`, "These may be correlated", correlated, correlate),
  );
}

export function instruments({ table, outline }) {
  if (!outline.terms.length) return h("p.hint", {}, "Choose the predictors first.");
  const terms = outline.terms.map(({ text, title }) => [text, title]);
  const [term] = terms.find(([text]) => text === view.settings.confounded) ?? terms[0];
  const taken = [...outline.outcome, ...outline.instrumented.map(({ title }) => title), term];
  const others = columnNames(table).filter((name) => !taken.includes(name));
  const chips = (title, list) =>
    list.length > 0 &&
    h(
      "ul.chips",
      { "aria-label": title },
      list.map((own) => removable(`${title}: ${own.title}`, () => take({ do: "uninstrument", term: own.text }))),
    );
  return [
    h("p.hint", {}, "An instrument moves a confounded predictor, and reaches the outcome in no other way."),
    labelled(
      "Confounded predictor",
      select("confounded", terms, term, (text) => remember("confounded", text)),
    ),
    labelled(
      "Add its instrument",
      select("add-instrument", others, null, (column) => take({ do: "instrument", term, column })),
    ),
    chips("Confounded", outline.instrumented),
    chips("Instrument", outline.instruments),
  ];
}
