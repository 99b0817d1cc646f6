// Controls that show a value of the state, and hand a new one to `commit`. Until that settles they show the new one.
import { retry } from "./answers.js";
import { h, redraw } from "./dom.js";
import { messages, take, view } from "./store.js";

const choosing = new Map();

export function button(label, onclick, props) {
  return h("button", { type: "button", onclick, ...props }, label);
}

export function labelled(title, control, props) {
  return h("label.field", props, h("span", {}, title), control);
}

export function checkbox(id, value, commit, props) {
  const onchange = (event) => choose(id, event.target.checked, commit);
  return h("input", { type: "checkbox", id, checked: choosing.get(id)?.value ?? value, onchange, ...props });
}

export function tickBox(id, title, value, commit) {
  return h("label.tick", { key: id }, checkbox(id, value, commit), h("span", {}, title));
}

// `choices` holds values, or pairs of a value and its title. A value that is not among them is shown all the same.
export function select(id, choices, value, commit, props) {
  const shown = choosing.has(id) ? choosing.get(id).value : (value ?? null);
  const pairs = choices.map((choice) => (Array.isArray(choice) ? choice : [choice, choice]));
  if (!pairs.some(([own]) => own === shown)) pairs.unshift([shown, shown ?? "Choose…"]);
  const keyOf = (own) => (typeof own === "string" ? own : `(${own})`);
  const onchange = (event) => choose(id, pairs[event.target.selectedIndex][0], commit);
  const options = pairs.map(([own, title]) => h("option", { key: keyOf(own), value: keyOf(own) }, title));
  return h("select", { id, value: keyOf(shown), onchange, ...props }, options);
}

// What is typed stays until `commit` has accepted it, which Enter or leaving the field asks for.
export function textBox(id, value, commit, { tag = "input", ...props } = {}) {
  const send = async () => {
    const typed = view.drafts[id];
    if (typed === undefined || choosing.get(id)?.value === typed) return;
    if (typed === value || (await choose(id, typed, commit)) !== false) {
      if (view.drafts[id] === typed) delete view.drafts[id];
      if (messages.refusal?.place === id) messages.refusal = null;
    }
    redraw();
  };
  const onkeydown = (event) => {
    if (event.key !== "Enter" || event.isComposing) return;
    event.preventDefault();
    send();
  };
  const oninput = (event) => {
    view.drafts[id] = event.target.value;
    redraw();
  };
  const state = { value: view.drafts[id] ?? value, "aria-invalid": messages.refusal?.place === id };
  return h(tag, {
    id,
    autocomplete: "off",
    spellcheck: "false",
    oninput,
    onkeydown,
    onchange: send,
    ...state,
    ...props,
  });
}

// A part that can be folded. `content` is called only while it is open.
export function folder(id, title, isOpenAtFirst, content, props) {
  const open = view.open[id] ?? isOpenAtFirst;
  const onclick = (event) => {
    event.preventDefault();
    view.open[id] = !open;
    redraw();
  };
  return h("details", { id, open, ...props }, h("summary", { onclick }, title), open && content());
}

export function followWay({ label, options }) {
  return take({ do: "apply", options }, { remedy: label });
}

// Advice as buttons. The first is the one to take, where `isRanked`.
export function wayButtons(ways, follow = followWay, isRanked = false) {
  const one = (way, at) => button(way.label, () => follow(way), { class: isRanked && !at && "primary" });
  return ways?.length > 0 && h("div.ways", {}, ways.map(one));
}

export function refusalNote({ error, question, marked, ways, canRetry }, follow, ...more) {
  return h(
    "div.callout.problem",
    { role: "alert" },
    question && h("strong.question", {}, question),
    h("p", {}, error),
    marked && h("pre", {}, marked),
    wayButtons(ways, follow),
    canRetry && h("div.ways", {}, button("Try again", retry)),
    more,
  );
}

export function refusalAt(place) {
  const follow = async (way) => {
    const step =
      place === "formula" && String(Object.keys(way.options)) === "formula"
        ? { do: "formula", text: way.options.formula }
        : { do: "apply", options: way.options };
    if (await take(step, { place })) delete view.drafts[place];
  };
  // Scrolling under a pointer that is pressing another control would make that click miss.
  const after = (note, isNew) =>
    isNew && document.activeElement.id === place && note.scrollIntoView({ block: "nearest" });
  return messages.refusal?.place === place && h("div", { after }, refusalNote(messages.refusal, follow));
}

async function choose(id, value, commit) {
  const choice = { value };
  choosing.set(id, choice);
  try {
    return await commit(value);
  } finally {
    if (choosing.get(id) === choice) choosing.delete(id);
    redraw();
  }
}
