// A field for each option that the server declares, and the list of those in use.
import { byId, make, option } from "./elements.js";

const fields = new Map();

// `apply` takes a change to the options; `parse` has the server turn typed text into one.
export function makeFields(declared, apply, parse) {
  for (const { name, label, help, placeholder, choices, control, reading } of declared) {
    const id = `option-${name}`;
    const chosen = { id, onchange: () => apply({ [name]: field.selectedOptions[0].dataset.alone ? true : field.value || null }) };
    const typed = { id, placeholder, spellcheck: false, onchange: () => parse(name, field.value) };
    const field = {
      flag: () => make("input", { id, type: "checkbox", onchange: () => apply({ [name]: field.checked || null }) }),
      choice: () => make("select", chosen, option("", "Default"), ...choices.map((choice) => option(choice))),
      column: () => make("select", chosen),
      text: () => make("input", typed),
      lines: () => make("textarea", { ...typed, rows: 2, placeholder: `${placeholder}, one to a line` }),
    }[control]();
    field.toggleAttribute("data-columns", control === "column");
    field.setAttribute("aria-describedby", `${id}-help`);
    // A column that may be left out, as in --order alone.
    if (placeholder === "[COLUMN]") field.dataset.alone = "Yes, with no column";
    const cell = make("div", {}, field, make("small", { id: `${id}-help` }, help));
    byId(reading ? "read-options" : "fit-options").append(make("label", { htmlFor: id }, label), cell);
    fields.set(name, { field, control });
  }
}

export function showOptions(options, apply) {
  for (const [name, { field, control }] of fields) {
    if (control === "flag") field.checked = Boolean(options[name]);
    else field.value = control === "lines" ? lines(options[name] ?? []).join("\n") : (options[name] ?? "");
  }
  const items = Object.entries(options).map(([name, value]) => {
    const text = `${name}: ${typeof value === "string" ? value : JSON.stringify(value)}`;
    const undo = { type: "button", ariaLabel: `Remove ${text}`, onclick: () => apply({ [name]: null }) };
    return make("li", {}, make("button", undo, `${text} ×`));
  });
  byId("applied").replaceChildren(...items);
}

// A list, or values by column, as they would be typed.
function lines(value) {
  if (Array.isArray(value)) return value;
  return Object.entries(value).flatMap(([column, items]) => [items].flat().map((item) => `${column.replaceAll("=", "\\=")}=${item}`));
}
