// The one state, with its past and future, and how it is being looked at. The tab's storage keeps all of it.
import { supply } from "./answers.js";
import { redraw } from "./dom.js";
import { CANCELLED, start } from "./server.js";

const MOST_STEPS = 200;
const LEADING = ["coefficients", "explanation"];
const EMPTY = { table: "", formula: "", options: {}, per: {}, kept: [], remedy: null };
const stored = JSON.parse(sessionStorage.getItem("linewise") ?? "{}");

export const steps = stored.steps ?? { past: [], now: EMPTY, future: [] };
// `drafts` holds what has been typed or chosen in a control, until the state has taken it.
export const view = stored.view ?? { tab: "data", open: {}, settings: {}, drafts: {}, firstRow: 0, firstColumn: 0 };
// `refusal` is the last step's error, with the `place` to show it at. `said` is what the last step also did.
export const messages = { refusal: null, said: [] };

let queue = Promise.resolve();
let waiting = 0;

export function analysis({ table, formula, options, per } = steps.now) {
  return { table, formula, options, per };
}

// The table depends only on the options that say how to read it, and on an outcome that is a heading of replicates.
export function tableRequest({ table, options }, outline) {
  const reading = outline.fields.filter(({ place, name }) => place === "reading" && name in options);
  return {
    table,
    formula: outline.reading_formula,
    options: Object.fromEntries(reading.map(({ name }) => [name, options[name]])),
  };
}

export function settingsOf(name) {
  return view.settings[`section ${name}`] ?? {};
}

export function sectionRequest(name, more = {}, narrow = false) {
  return { section: name, settings: { ...settingsOf(name), ...more }, narrow };
}

export function isStepping() {
  return waiting > 0;
}

export function look(changes) {
  Object.assign(view, changes);
  redraw();
}

export function remember(name, value) {
  look({ settings: { ...view.settings, [name]: value } });
}

// Has the server take a step, after those before it. Gives whether it did. `remedy` names a step whose effect is to be
// told, and `place` is the control that a refusal belongs beside.
export function take(step, { remedy, place, onRefusal } = {}) {
  waiting += 1;
  queue = queue.then(async () => {
    try {
      const text = step.do === "open" ? "Reading the table" : "Working";
      const sections = step.do === "open" || view.follows || view.tab === "answer" ? leadingSections() : {};
      advance(await start("edit", { ...analysis(), step, sections }, { text }).answer, remedy, sections);
      return true;
    } catch (error) {
      refuse(error, { place, ...onRefusal });
      return false;
    } finally {
      waiting -= 1;
      redraw();
    }
  });
  // After the request has left, so that the server works while the page is drawn.
  queueMicrotask(redraw);
  return queue;
}

export function refuse(error, details) {
  if (error instanceof Error) throw error;
  tell([], error === CANCELLED ? null : { ...error, ...details });
}

export function tell(said, refusal = null) {
  Object.assign(messages, { said, refusal });
  redraw();
}

export function keep(kept) {
  record({ ...steps.now, kept });
}

export function undo() {
  travel(steps.past, steps.future);
}

export function redo() {
  travel(steps.future, steps.past);
}

export function save() {
  // A long formula many times over can fill the storage. The present matters more than the past.
  for (const most of [MOST_STEPS, 0]) {
    const recent = (states) => states.slice(states.length - Math.min(most, states.length));
    const kept = { past: recent(steps.past), now: steps.now, future: recent(steps.future) };
    try {
      return sessionStorage.setItem("linewise", JSON.stringify({ steps: kept, view }));
    } catch (error) {
      if (error.name !== "QuotaExceededError") throw error;
    }
  }
}

// The requests for the answer's numbers, which the server may answer along with a step.
function leadingSections() {
  const open = LEADING.filter((name) => view.open[name] ?? true);
  return Object.fromEntries(open.map((name) => [`section ${name}`, sectionRequest(name)]));
}

function advance({ state, outline, said, fresh, renumbered, ahead }, remedy, sections) {
  const before = steps.now;
  const isSameTable = state.table === before.table && state.options.sheet === before.options.sheet;
  // Row numbers mean nothing in another table, or in one whose rows start elsewhere.
  const kept = fresh ? [] : before.kept.filter((model) => !renumbered || !model.options.exclude);
  const told = remedy && isSameTable && before.formula ? { label: remedy, before: analysis(before) } : null;
  supply("outline", state, outline);
  for (const [name, value] of Object.entries(ahead))
    supply(name, name === "table" ? tableRequest(state, outline) : { ...state, ...sections[name] }, value);
  if (JSON.stringify(state) !== JSON.stringify(analysis())) record({ ...state, kept, remedy: told });
  if (state.formula !== before.formula) delete view.drafts.formula;
  if (!isSameTable) Object.assign(view, { firstRow: 0, firstColumn: 0 });
  if (fresh) Object.assign(view, { settings: {}, drafts: {}, tab: outline.fitted ? "answer" : "data", follows: true });
  // The first whole model brings its answer forward, unless the user has chosen a tab.
  if (view.follows && outline.fitted && outline.predictors.length)
    Object.assign(view, { tab: "answer", follows: false });
  tell(said);
}

function record(state) {
  steps.past.push(steps.now);
  steps.future.length = 0;
  steps.now = state;
  redraw();
}

function travel(from, to) {
  queue = queue.then(() => {
    if (!from.length) return;
    to.push(steps.now);
    steps.now = from.pop();
    view.drafts = {};
    tell([]);
  });
}
