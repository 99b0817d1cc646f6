// The page is described anew after each change, and the document is patched to match. Elements that stay keep their
// focus and their scrolling. Text is only ever set as text.
const PROPERTIES = ["value", "checked", "open"];
let describe = () => [];
let isDue = false;

// `h("p.note", {id}, ...children)`. `key` or `id` follows an element among its siblings, and `after(element, isNew)`
// runs once it is in the document.
export function h(selector, props, ...children) {
  const [tag, ...classes] = selector.split(".");
  const names = [...classes, props?.class].filter(Boolean).join(" ");
  return { tag, selector, props: { ...props, class: names || null }, children: described(children) };
}

export function mount(description) {
  describe = description;
  redraw();
}

export function redraw() {
  if (isDue) return;
  isDue = true;
  queueMicrotask(() => {
    isDue = false;
    const focused = ancestors(document.activeElement);
    const callbacks = [];
    patchChildren(document.getElementById("page"), described(describe()), callbacks);
    for (const callback of callbacks) callback();
    if (!focused[0]?.isConnected && document.activeElement === document.body) focusNear(focused);
  });
}

function described(children) {
  const present = children.flat(Infinity).filter((child) => child != null && child !== false && child !== "");
  return present.map((child) => (child.tag ? child : { text: String(child), props: {} }));
}

function ancestors(element) {
  return element ? [element, ...ancestors(element.parentElement)] : [];
}

// When the focused control goes, the keyboard goes on from where it stood, and not from the top of the page.
function focusNear(chain) {
  const survivor = chain.find((element) => element.isConnected);
  if (!survivor.hasAttribute("tabindex")) survivor.tabIndex = -1;
  survivor.focus({ preventScroll: true });
}

function identity(node) {
  return `${node.selector}|${node.props.key ?? node.props.id ?? ""}`;
}

function patchChildren(parent, children, callbacks) {
  const unused = Map.groupBy(parent.childNodes, (element) => identity(element.node));
  const elements = children.map((child) => unused.get(identity(child))?.shift());
  for (const element of [...unused.values()].flat()) element.remove();
  let next = parent.firstChild;
  children.forEach((child, at) => {
    const element = elements[at] ?? (child.tag ? document.createElement(child.tag) : new Text());
    if (element === next) next = next.nextSibling;
    else parent.insertBefore(element, next);
    patch(element, child, callbacks);
  });
}

function patch(element, node, callbacks) {
  const old = element.node;
  if (old === node) return;
  element.node = node;
  if (!node.tag) {
    if (old?.text !== node.text) element.data = node.text;
    return;
  }
  for (const [name, value] of Object.entries({ ...blanked(old?.props), ...node.props })) {
    if (name.startsWith("on")) element[name] = value;
    else if (value !== old?.props[name] && !["key", "after", "foreign", ...PROPERTIES].includes(name)) {
      if (value == null || (value === false && !name.startsWith("aria-"))) element.removeAttribute(name);
      else element.setAttribute(name, value === true && !name.startsWith("aria-") ? "" : value);
    }
  }
  // `foreign` makes content that is not described here, once.
  if (!node.props.foreign) patchChildren(element, node.children, callbacks);
  else if (!old) element.append(node.props.foreign());
  for (const name of PROPERTIES) {
    if (node.props[name] != null && element[name] !== node.props[name]) element[name] = node.props[name];
  }
  if (node.props.after) callbacks.push(() => node.props.after(element, !old));
}

function blanked(props = {}) {
  return Object.fromEntries(Object.keys(props).map((name) => [name, null]));
}
