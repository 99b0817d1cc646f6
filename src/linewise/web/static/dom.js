// The page is described anew after each change, and the document is patched to match. Elements that stay keep their
// focus and their scrolling. Text is only ever set as text.
const PROPERTIES = ["value", "checked", "open"];
const NOT_ATTRIBUTES = new Set(["key", "after", "foreign", ...PROPERTIES]);
let describe = () => [];
let isDue = false;

// `h("p.note", {id}, ...children)`. `key` or `id` follows an element among its siblings, and `after(element, isNew)`
// runs once it is in the document.
export function h(selector, props, ...children) {
  const [tag, ...classes] = selector.split(".");
  if (props?.class) classes.push(props.class);
  const identity = `${selector}|${props?.key ?? props?.id ?? ""}`;
  return { tag, identity, props: { ...props, class: classes.join(" ") || null }, children: described(children) };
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

// Lays a description out unseen, so that the browser has compiled and loaded what it takes to show it.
export function rehearse(...children) {
  const stage = document.createElement("div");
  patchChildren(stage, described(children), []);
  document.body.append(stage);
  stage.getBoundingClientRect();
  stage.remove();
}

function described(children, nodes = []) {
  for (const child of children) {
    if (Array.isArray(child)) described(child, nodes);
    else if (child?.tag) nodes.push(child);
    else if (child != null && child !== false && child !== "") nodes.push({ text: String(child), identity: "" });
  }
  return nodes;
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

function patchChildren(parent, children, callbacks) {
  // Most children stay where they are, and need no search.
  let next = parent.firstChild;
  let kept = 0;
  for (; next && next.node.identity === children[kept]?.identity; next = next.nextSibling)
    patch(next, children[kept++], callbacks);
  if (next || kept < children.length) rearrange(parent, kept, children.slice(kept), callbacks);
}

function rearrange(parent, kept, children, callbacks) {
  const unused = Map.groupBy([...parent.childNodes].slice(kept), (element) => element.node.identity);
  const elements = children.map((child) => unused.get(child.identity)?.shift());
  for (const element of [...unused.values()].flat()) element.remove();
  let next = parent.childNodes[kept] ?? null;
  children.forEach((child, at) => {
    const element = elements[at] ?? (child.tag ? document.createElement(child.tag) : new Text());
    // A new element is filled before it joins the document, which then has one change to follow.
    patch(element, child, callbacks);
    if (element === next) next = next.nextSibling;
    else parent.insertBefore(element, next);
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
  const { props } = node;
  for (const name in old?.props) if (!(name in props)) setProp(element, name, null);
  for (const name in props)
    if ((props[name] ?? null) !== (old?.props[name] ?? null)) setProp(element, name, props[name]);
  // `foreign` makes content that is not described here, once.
  if (!props.foreign) patchChildren(element, node.children, callbacks);
  else if (!old) element.append(props.foreign());
  for (const name of PROPERTIES) if (props[name] != null && element[name] !== props[name]) element[name] = props[name];
  if (props.after) callbacks.push(() => props.after(element, !old));
}

function setProp(element, name, value) {
  if (NOT_ATTRIBUTES.has(name)) return;
  const isFlag = typeof value === "boolean" && !name.startsWith("aria-");
  if (name.startsWith("on")) element[name] = value;
  else if (value == null) element.removeAttribute(name);
  else if (isFlag) element.toggleAttribute(name, value);
  else element.setAttribute(name, value);
}
