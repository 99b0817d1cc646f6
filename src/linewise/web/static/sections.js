// A section of results: its own controls, and the blocks that the server gives for them.
import { need } from "./answers.js";
import { block } from "./blocks.js";
import { folder, followWay, labelled, refusalNote, select, tickBox } from "./controls.js";
import { h } from "./dom.js";
import { download, jobs } from "./server.js";
import { analysis, isStepping, refuse, remember, sectionRequest, settingsOf, view } from "./store.js";

const NARROW_PIXELS = 560;

export function setSettings(name, changes) {
  remember(`section ${name}`, { ...settingsOf(name), ...changes });
}

// The sections of a tab. By name, `extras` may give one more `settings`, content `above` it and its own `follow`,
// or say that it `isHidden`.
export function sectionsOf(tab, known, extras = {}) {
  const shown = known.outline.sections.filter((own) => own.tab === tab && !extras[own.name]?.isHidden);
  const answers = new Map();
  const ask = (own, isDue) => {
    // After an undo, the list of sections is the earlier model's for a moment.
    const when = isDue && known.isOutlined;
    const isNarrow = own.draws && innerWidth < NARROW_PIXELS;
    const request = { ...analysis(), ...sectionRequest(own.name, extras[own.name]?.settings, isNarrow) };
    const text = own.draws ? "Drawing" : "Computing";
    answers.set(own, { request, ...need(`section ${own.name}`, "section", request, { text, when }) });
  };
  const open = shown.filter((own) => view.open[own.name] ?? own.open);
  // Drawing would slow the numbers down, so it waits for them.
  for (const own of open) if (!own.draws) ask(own, true);
  const hasNumbers = known.isSettled && [...answers.values()].every((answer) => answer.isFresh);
  for (const own of open) if (own.draws) ask(own, hasNumbers);
  return shown.map((own) =>
    folder(
      own.name,
      h("h2", {}, own.title),
      own.open,
      () => content(own.name, answers.get(own), known, extras[own.name]),
      { class: "card" },
    ),
  );
}

// Results that are being replaced are dimmed, and their buttons do nothing.
export function dimmed(isFresh, describe) {
  const isCurrent = isFresh && !isStepping();
  // A quick step brings its results along, and dimming for it would only cost a frame.
  const isStale = !isFresh || (isStepping() && [...jobs].some((job) => job.isSlow));
  return h(
    "div.results",
    { class: isStale && "stale", "aria-busy": !isCurrent },
    describe(
      (act) =>
        (...given) =>
          isCurrent && act(...given),
    ),
  );
}

function content(name, { request, value, error, isFresh }, known, { above, follow = followWay } = {}) {
  const take = (way) => (way.settings ? setSettings(name, way.settings) : follow(way));
  const blocks = (ifCurrent) => {
    const save = (at) => ifCurrent((format) => download("block", { ...request, block: at, format }).catch(refuse));
    if (error) return refusalNote(error, ifCurrent(take));
    return (
      value?.blocks.map((own, at) => block(own, { known, follow: ifCurrent(take), save: save(at) })) ?? h("div.waiting")
    );
  };
  return [
    above,
    value?.controls.length > 0 &&
      h(
        "div.controls",
        {},
        value.controls.map((own) => control(name, own, isFresh)),
      ),
    dimmed(isFresh, blocks),
  ];
}

function control(section, { control: kind, name, title, value, choices, hint }, isFresh) {
  const id = `${section} ${name}`;
  const given = settingsOf(section)[name];
  const set = (chosen) => setSettings(section, { [name]: chosen });
  // The server has the last word on a choice, since the model may have lost what was chosen.
  const shown = isFresh || given === undefined ? value : given;
  if (kind === "flag") return tickBox(id, title, shown, set);
  if (kind === "choice") return labelled(title, select(id, choices, shown, set), { key: id });
  const box = h("input", {
    id,
    value: given ?? "",
    placeholder: hint,
    autocomplete: "off",
    oninput: (event) => set(event.target.value),
  });
  return labelled(title, box, { key: id });
}
