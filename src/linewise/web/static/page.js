// The whole page, as a function of the state and of what the server has answered.
import { dropUnneeded, need } from "./answers.js";
import { button, refusalNote } from "./controls.js";
import { h, mount, redraw } from "./dom.js";
import { messageArea } from "./messages.js";
import { modelPanel } from "./model.js";
import { dropVeil, prepareOpening, tablePanel, welcome } from "./opening.js";
import { jobs, start } from "./server.js";
import { analysis, isStepping, redo, save, steps, tableRequest, undo } from "./store.js";
import { results } from "./tabs.js";

function page() {
  const content = [header(), steps.now.table ? workbench() : welcome(), messageArea(), dropVeil()];
  dropUnneeded();
  document.body.dataset.busy = jobs.size > 0 || isStepping();
  return content;
}

function header() {
  const step = (label, act, states, keys) =>
    button(label, act, { class: "quiet", "aria-disabled": !states.length, title: keys, "aria-keyshortcuts": keys });
  const toResults = () => {
    document.querySelector("[role=tab][aria-selected=true]").focus({ preventScroll: true });
    document.getElementById("results").scrollIntoView();
  };
  return h(
    "header",
    {},
    h("h1", {}, "linewise"),
    steps.now.table && [
      button("Model", () => scrollTo(0, 0), { class: "quiet narrow", "aria-label": "To the model" }),
      button("Results", toResults, { class: "quiet skip", "aria-label": "To the results" }),
    ],
    (steps.past.length > 0 || steps.future.length > 0) &&
      h(
        "div.history",
        {},
        step("Undo", undo, steps.past, "Control+Z"),
        step("Redo", redo, steps.future, "Control+Shift+Z"),
      ),
  );
}

function workbench() {
  const state = analysis();
  const outlined = need("outline", "outline", state);
  const outline = outlined.value;
  if (outlined.error) return h("main.welcome", {}, refusalNote(outlined.error), tablePanel());
  if (!outline) return h("main");
  const tableAnswer = need("table", "table", tableRequest(state, outline), { text: "Reading the table" });
  const hasOutcome = /^\s*[^\s~]/.test(state.formula);
  const checked = hasOutcome ? need("verdict", "verdict", state, { text: "Fitting" }) : null;
  const known = {
    outline,
    isOutlined: outlined.isFresh,
    tableAnswer,
    table: tableAnswer.value,
    checked,
    verdict: checked?.value,
    isSettled: checked?.isFresh ?? true,
  };
  return h(
    "div.workbench",
    {},
    h("aside", { "aria-label": "Model" }, tablePanel(known.table), modelPanel(known)),
    results(known),
  );
}

function onKey(event) {
  const key = event.key.toLowerCase();
  const isTyping = event.target.matches?.("textarea, input:not([type=checkbox], [type=file])");
  if (isTyping || !(event.ctrlKey || event.metaKey) || !["z", "y"].includes(key)) return;
  event.preventDefault();
  if (key === "y" || event.shiftKey) redo();
  else undo();
}

start("state", undefined, { text: "" }).answer.then(
  (about) => {
    addEventListener("keydown", onKey);
    addEventListener("resize", redraw);
    addEventListener("pagehide", save);
    document.addEventListener("visibilitychange", save);
    prepareOpening(about);
    mount(page);
  },
  (error) => mount(() => [h("main.welcome", {}, refusalNote({ error: error.error }))]),
);
