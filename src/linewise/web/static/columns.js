// The table of columns, and the formula that its choices stand for.
import { byId, histogram, make, option } from "./elements.js";

const SHOWN_AT_MOST = 2000;
const OUTCOME_FORMS = { "as it is": "%", log: "log(%)", "square root": "sqrt(%)" };
const PREDICTOR_FORMS = { ...OUTCOME_FORMS, quadratic: "poly(%, 2)", "smooth curve": "ns(%, 4)", groups: "factor(%)" };
let rows = [];

export function showColumns(columns, changed) {
  rows = columns.slice(0, SHOWN_AT_MOST).map((column) => {
    const outcome = make("input", { type: "radio", name: "outcome", ariaLabel: `Outcome: ${column.name}` });
    const predictor = make("input", { type: "checkbox", ariaLabel: `Predictor: ${column.name}` });
    const [outcomeForm, predictorForm] = [OUTCOME_FORMS, PREDICTOR_FORMS].map((forms) =>
      make("select", { ariaLabel: `Transform ${column.name}` }, ...Object.entries(forms).map(([text, form]) => option(form, text))),
    );
    const name = make("th", { scope: "row" }, column.name, make("small", {}, column.about));
    const values = make("td", {}, ...(column.counts.length ? [histogram(column.counts, column.name)] : []), make("small", {}, column.holds));
    const cells = [make("td", {}, outcome, outcomeForm), make("td", {}, predictor, predictorForm)];
    const element = make("tr", { onchange: () => (tidy(), changed()) }, name, values, ...cells);
    return { column, outcome, predictor, outcomeForm, predictorForm, element };
  });
  byId("columns").tBodies[0].replaceChildren(...rows.map((row) => row.element));
  for (const select of document.querySelectorAll("[data-columns]")) {
    const alone = select.dataset.alone ? [option("true", select.dataset.alone)] : [];
    for (const item of alone) item.dataset.alone = "true";
    select.replaceChildren(option("", "None"), ...alone, ...rows.map((row) => option(row.column.name)));
  }
  tidy();
}

export function chosenFormula() {
  const term = (row, form) => form.value.replace("%", () => row.column.quoted);
  const outcome = rows.find((row) => row.outcome.checked);
  const terms = rows.filter((row) => row.predictor.checked).map((row) => term(row, row.predictorForm));
  if (!outcome) return "";
  const sum = terms.join(" + ") || "1";
  return `${term(outcome, outcome.outcomeForm)} ~ ${byId("interact").checked && terms.length > 1 ? `(${sum})^2` : sum}`;
}

// Makes the choices follow a formula that was typed, or that a remedy changed.
export function showChoices({ outcome, variables, columns, interactions }) {
  for (const row of rows) {
    const formAmong = (select, texts) =>
      [...select.options].find((form) => texts.includes(form.value.replace("%", () => row.column.quoted)))?.value;
    const outcomeForm = formAmong(row.outcomeForm, [outcome]);
    row.outcome.checked = outcomeForm !== undefined;
    row.outcomeForm.value = outcomeForm ?? "%";
    row.predictor.checked = columns.includes(row.column.name);
    row.predictorForm.value = formAmong(row.predictorForm, variables) ?? "%";
  }
  if (variables.length > 1) byId("interact").checked = interactions;
  tidy();
}

function tidy() {
  for (const row of rows) {
    row.predictor.disabled = row.outcome.checked;
    row.predictor.checked &&= !row.outcome.checked;
    row.outcomeForm.hidden = !(row.outcome.checked && row.column.type === "number");
    row.predictorForm.hidden = !(row.predictor.checked && ["number", "date"].includes(row.column.type));
  }
}
