// The page's state: this tab's table, formula and options. A failed step changes none of what is on show.
import { chosenFormula, showChoices, showColumns } from "./columns.js";
import { byId, make, showError, showNotes } from "./elements.js";
import { makeFields, showOptions } from "./options.js";
import { Refusal, ask, send } from "./requests.js";
import { hideResult, markOutdated, showResult } from "./results.js";

let table = null;
let options = {};
let start = null;

// `find` gives the table: by uploading it, or at once. Options belong to a table, so a new one starts with none.
function openTable(find, wanted = {}, formula = "") {
  let found = null;
  const work = async (post) => {
    found = await find(post);
    return (await post("columns", { table: found.table, options: wanted })).json();
  };
  const show = (answer) => {
    [table, options] = [found, wanted];
    hideResult();
    byId("data-error").replaceChildren();
    byId("table-name").textContent = answer.title;
    byId("model").hidden = false;
    byId("formula").value = formula;
    showColumns(answer.columns, choicesChanged);
    showNotes("data-notes", answer.notes, apply);
    fit();
  };
  const answered = (change) => openTable(() => found, { ...wanted, ...change }, formula);
  ask("table", "Reading the table", work, show, (error) => showError("data-error", error, answered));
}

function upload(blob, name) {
  openTable(async (post) => {
    if (blob.size > start.most_bytes) {
      throw new Refusal({ error: `${name} is past the page's size limit. Give it to the command: linewise serve FILE` });
    }
    return (await post(`upload?name=${encodeURIComponent(name)}`, blob)).json();
  });
}

// Applies a remedy, or a way on from an error. A null value takes an option away.
function apply({ formula = byId("formula").value, ...change }) {
  const wanted = Object.fromEntries(Object.entries({ ...options, ...change }).filter(([, value]) => value !== null));
  if (start.options.some(({ name, reading }) => reading && name in change)) return openTable(() => table, wanted, formula);
  options = wanted;
  byId("formula").value = formula;
  fit();
}

function choicesChanged() {
  byId("formula").value = chosenFormula();
  fit();
}

function fit() {
  showOptions(options, apply);
  byId("fit-error").replaceChildren();
  const request = { table: table.table, formula: byId("formula").value, options, teach: byId("teach").checked };
  if (!request.formula.trim()) return hideResult();
  const show = (answer) => {
    showChoices(answer.choices);
    showResult(request, answer, apply);
    // The button that asked for this may be gone, and with it the keyboard's place.
    if (document.activeElement === document.body) byId("formula").focus({ preventScroll: true });
  };
  const fail = (error) => {
    showError("fit-error", error, apply);
    markOutdated(true);
    byId("fit-error").scrollIntoView({ block: "nearest" });
  };
  ask("fit", "Fitting and checking", async (post) => (await post("fit", request)).json(), show, fail);
}

function applyTyped(name, text) {
  const work = async (post) => (await post("option", { name, text })).json();
  ask(`option ${name}`, "Reading the option", work, apply, (error) => showError("fit-error", error, apply));
}

byId("interact").onchange = choicesChanged;
byId("teach").onchange = fit;
byId("formula-form").onsubmit = (event) => (event.preventDefault(), fit());
byId("example").onclick = () => openTable(() => start.example, {}, "progression ~ bmi");
byId("use-cells").onclick = () => upload(new Blob([byId("cells").value]), "pasted.txt");
byId("file").onchange = ({ target }) => {
  if (target.files.length) upload(target.files[0], target.files[0].name);
  target.value = "";
};
document.ondragover = (event) => (event.preventDefault(), byId("drop").classList.add("over"));
document.ondragleave = () => byId("drop").classList.remove("over");
document.ondrop = (event) => {
  const [file] = event.dataTransfer.files;
  byId("drop").classList.remove("over");
  if (!file) return;
  event.preventDefault();
  upload(file, file.name);
};

try {
  start = await (await send("state")).json();
  makeFields(start.options, apply, applyTyped);
  byId("limit").textContent = start.most_bytes / 2 ** 30;
  if (start.file) openTable(() => start.file);
} catch (error) {
  showError("data-error", error);
}
byId("drop").inert = start === null;
