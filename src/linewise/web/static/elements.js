// Building the page. Names and values from the data go in as text nodes or properties, never as markup.
export const byId = (id) => document.getElementById(id);

export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

export const option = (value, text = value) => make("option", { value }, text);

// A button for each way on from an error, a note or a finding.
export function buttons(ways, apply) {
  return ways.map((way) => make("button", { type: "button", onclick: () => apply(way.options) }, way.label));
}

export function showError(id, error, apply) {
  const marked = error.marked ? [make("pre", {}, error.marked)] : [];
  byId(id).replaceChildren(make("p", {}, error.message), ...marked, ...buttons(error.ways ?? [], apply));
}

export function showNotes(id, notes, apply) {
  const boxes = notes.map((note) => make("div", { className: "note" }, make("p", {}, note.text), ...buttons(note.ways, apply)));
  byId(id).replaceChildren(...boxes);
}

export function histogram(counts, name) {
  const shape = (tag, attributes) => {
    const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
    for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
    return element;
  };
  const most = Math.max(...counts);
  const label = `Distribution of ${name}`;
  const svg = shape("svg", { viewBox: `0 0 ${counts.length} 1`, preserveAspectRatio: "none", role: "img", "aria-label": label });
  counts.forEach((count, at) => {
    const height = count && Math.max(count / most, 0.05);
    svg.append(shape("rect", { x: at + 0.05, y: 1 - height, width: 0.9, height }));
  });
  return svg;
}
