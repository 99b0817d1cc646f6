// The result: sentences, verdicts, figure, prediction and downloads. The server escapes the HTML that it sends.
import { buttons, byId, make, option, showError, showNotes } from "./elements.js";
import { ask, forget } from "./requests.js";

// The request behind what is on show, which may be older than what is being typed.
let shown = null;

export function showResult(request, answer, apply) {
  shown = request;
  forget("predict");
  byId("overall").textContent = answer.overall;
  byId("overall").className = answer.tone;
  byId("explanation").innerHTML = answer.explanation;
  byId("explanation").append(...buttons(answer.ways, apply));
  byId("lesson").innerHTML = answer.lesson;
  byId("printout").innerHTML = answer.printout;
  byId("findings").replaceChildren(
    ...answer.findings.map((finding) =>
      make("li", { className: finding.verdict }, make("div", {}, make("strong", {}, finding.lead), " ", finding.text), ...buttons(finding.ways, apply)),
    ),
  );
  showNotes("fit-notes", answer.notes, apply);
  showPredictors(answer.predictors);
  for (const id of ["python", "command"]) byId(id).textContent = answer[id];
  for (const id of ["prediction", "report-error"]) byId(id).replaceChildren();
  byId("result").hidden = false;
  markOutdated(false);
  drawFigure();
}

export function markOutdated(outdated) {
  byId("answer").classList.toggle("outdated", outdated);
  byId("stale").hidden = !outdated;
  byId("stale").textContent = `This is still the last model that could be fitted: ${shown?.formula}`;
}

export function hideResult() {
  forget("fit", "figure", "predict");
  byId("result").hidden = true;
}

function drawFigure() {
  const figure = byId("figure");
  const done = (element) => {
    figure.replaceChildren(element);
    figure.classList.remove("outdated");
  };
  figure.classList.add("outdated");
  const request = { ...shown, kind: byId("kind").value };
  ask(
    "figure",
    "Drawing",
    async (post) => (await post("figure", request)).json(),
    (image) => done(make("img", image)),
    (error) => done(make("p", { className: "hint" }, error.message)),
  );
}

function showPredictors(predictors) {
  const typed = Object.fromEntries(predictorFields().map((field) => [field.dataset.column, field.value]));
  const fields = predictors.flatMap(({ name, levels, range }, at) => {
    const id = `predictor-${at}`;
    const field = levels
      ? make("select", { id }, ...levels.map((level) => option(level)))
      : make("input", { id, placeholder: range, required: true, autocomplete: "off" });
    field.dataset.column = name;
    if (Object.hasOwn(typed, name) && (!levels || levels.includes(typed[name]))) field.value = typed[name];
    return [make("label", { htmlFor: id }, name), field];
  });
  byId("predictors").replaceChildren(...fields);
}

const predictorFields = () => [...byId("predictors").querySelectorAll("[data-column]")];

byId("kind").onchange = drawFigure;

byId("predict-form").onsubmit = (event) => {
  event.preventDefault();
  const values = Object.fromEntries(predictorFields().map((field) => [field.dataset.column, field.value]));
  ask(
    "predict",
    "Predicting",
    async (post) => (await post("predict", { ...shown, values })).json(),
    ({ html, warning }) => {
      byId("prediction").innerHTML = html;
      if (warning) byId("prediction").prepend(make("p", { className: "note minor" }, warning));
    },
    (error) => byId("prediction").replaceChildren(make("p", { className: "error" }, error.message)),
  );
};

for (const button of byId("downloads").children) {
  const { format } = button.dataset;
  button.onclick = () =>
    ask(
      `report ${format}`,
      "Writing the report",
      async (post) => {
        const response = await post("report", { ...shown, format });
        return [await response.blob(), response.headers.get("Content-Disposition").split('"')[1]];
      },
      ([blob, name]) => {
        const link = make("a", { href: URL.createObjectURL(blob), download: name });
        link.click();
        setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
      },
      (error) => showError("report-error", error),
    );
}
