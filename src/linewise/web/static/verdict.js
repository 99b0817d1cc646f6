// Whether the model can be trusted, with its remedies, and what the last remedy changed.
import { need } from "./answers.js";
import { block } from "./blocks.js";
import { button, followWay, refusalNote, wayButtons } from "./controls.js";
import { h } from "./dom.js";
import { dimmed } from "./sections.js";
import { analysis, look, remember, steps, undo, view } from "./store.js";

const SIGNS = { ok: "✓", problem: "!", unknown: "?" };

export function verdictCard({ value, error, isFresh }, tab) {
  if (error) {
    const back = steps.past.length > 0 && h("div.ways", {}, button("Undo the last step", undo));
    return h(
      "section",
      { id: "verdict" },
      dimmed(true, (ifCurrent) => refusalNote(error, ifCurrent(followWay), back)),
    );
  }
  const declined = view.settings.declined ?? [];
  const decline = (question) => remember("declined", [...declined, question]);
  const pressing =
    value?.findings.filter(({ tone, question }) => tone === "problem" || !declined.includes(question)) ?? [];
  const problems = value?.findings.filter(({ tone }) => tone === "problem") ?? [];
  const remedies = problems.flatMap(({ ways }) => ways.slice(0, 1));
  const content = (ifCurrent) => [
    h(
      "div.overall",
      { role: "status" },
      h("span.sign", { "aria-hidden": true }, SIGNS[value?.tone] ?? "…"),
      h(
        "p",
        {},
        h("strong", {}, value?.overall ?? "Fitting and checking the model…"),
        h("span.hint", {}, value?.title),
      ),
      value &&
        tab !== "checks" &&
        button("See the checks", () => look({ tab: "checks", follows: false }), { class: "quiet" }),
    ),
    tab === "answer" && pressing.map((finding) => block(finding, { follow: ifCurrent(followWay), decline })),
    !isDetailed(tab) && wayButtons(remedies, ifCurrent(followWay)),
  ];
  return h(
    "section.card",
    { id: "verdict", class: value?.tone, "aria-label": "Verdict" },
    dimmed(isFresh, content),
    isFresh && changes(tab),
  );
}

function isDetailed(tab) {
  return tab === "answer" || tab === "checks";
}

function changes(tab) {
  const { remedy } = steps.now;
  if (!remedy) return null;
  const { value, isFresh } = need("changed", "changed", { ...analysis(), before: remedy.before });
  const blocks = isFresh && value ? value.blocks.slice(0, isDetailed(tab) ? undefined : 1) : [];
  return h(
    "div.changes",
    { id: "changes", role: "status" },
    h("h3", {}, h("span", {}, `Done: ${remedy.label}`), button("Undo this", undo, { class: "quiet" })),
    blocks.map((own) => block(own)),
  );
}
