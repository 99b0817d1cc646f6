// A figure's panels. Pointing at a dot, or moving to it with the arrow keys, shows its row.
import { need } from "./answers.js";
import { button } from "./controls.js";
import { h, redraw } from "./dom.js";
import { showRow, switchRow } from "./grid.js";
import { analysis } from "./store.js";

const REACH_PIXELS = 16;
const PIXELS_PER_INCH = 125;
const MOST_RINGS = 50;
const MOST_VALUES = 6;
const keys = new WeakMap();
// The dot at the position `at` of a `panel`. Once it is pinned by a click, it stays while the pointer moves on.
let pointed = null;

export function figure({ panels, caption }, context) {
  const save = (format) =>
    button(format.toUpperCase(), () => context.save(format), {
      "aria-label": `Download the figure as ${format.toUpperCase()}`,
    });
  return h(
    "figure",
    {},
    h(
      "div.panels",
      { class: panels.length > 1 && (panels.length === 4 ? "several four" : "several") },
      panels.map((own) => panel(own, context.known)),
    ),
    h("figcaption", {}, caption || panels.map(({ alt }) => alt).join(" ")),
    h("div.tools", {}, h("span", {}, "Download"), ["png", "svg", "pdf"].map(save)),
  );
}

function panel(own, known) {
  const { svg, alt, inches, rows, places } = own;
  if (!keys.has(own)) keys.set(own, crypto.randomUUID());
  const flagged = new Set(known.verdict?.flagged.slice(0, MOST_RINGS));
  const ring = (at, kind) => h("span.ring", { key: `${kind} ${at}`, class: kind, style: position(places[at]) });
  const mine = pointed?.panel === own ? pointed : null;
  const point = (at, isPinned) => {
    if (at === (mine?.at ?? -1) && isPinned === Boolean(mine?.isPinned)) return;
    pointed = at < 0 ? null : { panel: own, at, isPinned };
    redraw();
  };
  const events = rows.length > 0 && {
    tabindex: 0,
    onpointermove: (event) => mine?.isPinned || point(nearest(places, event), false),
    onpointerleave: () => mine?.isPinned || point(-1, false),
    onclick: (event) => event.target.closest(".tip") || point(nearest(places, event), true),
    onkeydown: (event) => {
      const step = { ArrowRight: 1, ArrowLeft: -1 }[event.key];
      if (event.key === "Escape") point(-1, false);
      if (!step) return;
      event.preventDefault();
      const order = [...places.keys()].sort((a, b) => places[a][0] - places[b][0]);
      point(order.at((order.indexOf(mine?.at) + (mine || step > 0 ? step : 0)) % order.length), true);
    },
  };
  const drawing = () => new DOMParser().parseFromString(svg, "image/svg+xml").documentElement;
  const label = rows.length ? "A panel of the figure. The left and right arrow keys move through its rows." : null;
  return h(
    "div.panel",
    { style: `max-width:${Math.round(inches * PIXELS_PER_INCH)}px`, role: "group", "aria-label": label, ...events },
    h("div.drawing", { key: keys.get(own), role: "img", "aria-label": alt, foreign: drawing }),
    rows.map((row, at) => flagged.has(row) && ring(at, "flagged")),
    mine && [ring(mine.at, "pointed"), tip(rows[mine.at], places[mine.at], known, mine.isPinned)],
  );
}

function position([x, y]) {
  return `left:${100 * x}%;top:${100 * y}%`;
}

function nearest(places, event) {
  const box = event.currentTarget.getBoundingClientRect();
  const distances = places.map(([x, y]) =>
    Math.hypot(box.left + x * box.width - event.clientX, box.top + y * box.height - event.clientY),
  );
  const least = Math.min(REACH_PIXELS, ...distances);
  return distances.indexOf(least);
}

function tip(row, [x, y], { table, outline }, isPinned) {
  // A first column of words is most often the row's name.
  const naming = table?.columns.slice(0, 1).filter(({ kind }) => kind === "text") ?? [];
  const names = [...naming.map(({ name }) => name), ...outline.outcome, ...outline.predictors.map(({ name }) => name)];
  const columns = [...new Set(names)].slice(0, MOST_VALUES);
  const { value, isFresh } = need(
    "pointed",
    "rows",
    { ...analysis(), start: row - 1, count: 1, columns },
    { text: "" },
  );
  const line = (name) => [h("dt", {}, name), h("dd", {}, isFresh ? value?.cells[0][value.columns.indexOf(name)] : "…")];
  const across = x > 0.5 ? `right:${100 - 100 * x + 3}%` : `left:${100 * x + 3}%`;
  const down = y > 0.5 ? `bottom:${100 - 100 * y}%` : `top:${100 * y}%`;
  return h(
    "div.tip",
    { role: "status", class: isPinned && "pinned", style: `${across};${down}` },
    h("strong", {}, `Row ${row}`),
    h("dl", {}, columns.map(line)),
    isPinned
      ? h(
          "div.ways",
          {},
          button("Show", () => showRow(row)),
          button("Leave out", () => switchRow(row, false)),
        )
      : h("p.hint", {}, "Click for more"),
  );
}
