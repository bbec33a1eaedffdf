// Builds elements. Strings only ever become text nodes and attribute values, never markup.

export const byId = (id) => document.getElementById(id);

function fill(element, { style, ...attributes }, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  Object.assign(element.style, style);
  element.append(...children.flat().filter(Boolean));
  return element;
}

export const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const percent = (part, whole) => `${whole > 0 ? (100 * part) / whole : 0}%`;

export function table(headings, rows) {
  return html("table", {},
    html("thead", {}, html("tr", {}, headings.map((heading) => html("th", { scope: "col" }, heading)))),
    html("tbody", {}, rows.map((cells) => html("tr", {}, cells.map((cell) => html("td", {}, cell))))));
}

/** Makes `parent` hold one child per item, in order. Children are kept by key, and with them focus and selected text. */
export function reconcile(parent, items, { key, create, update }) {
  const wanted = new Map(items.map((item) => [key(item), item]));
  const kept = new Map();
  for (const child of [...parent.children]) {
    if (wanted.has(child.dataset.key)) kept.set(child.dataset.key, child);
    else child.remove();
  }
  let next = parent.firstElementChild;
  for (const [name, item] of wanted) {
    const child = kept.get(name) ?? create(item);
    child.dataset.key = name;
    if (child === next) next = next.nextElementSibling;
    else parent.insertBefore(child, next);
    update?.(child, item);
  }
}

const drawn = new WeakMap();

/** Replaces the children of `element` with `draw()`, unless they were drawn from the same `version`. */
export function redraw(element, version, draw) {
  if (drawn.get(element) === version) return;
  drawn.set(element, version);
  element.replaceChildren(...[draw()].flat().filter(Boolean));
}

const STEPS = { ArrowLeft: -1, ArrowUp: -1, ArrowRight: 1, ArrowDown: 1, Home: -Infinity, End: Infinity };

/** Lets the arrow keys move between the buttons of a group. */
export function onArrowKey(event) {
  const group = event.target.closest("[role=group]");
  if (!group || !(event.key in STEPS)) return;
  event.preventDefault();
  const buttons = [...group.querySelectorAll("button")];
  const index = buttons.indexOf(event.target) + STEPS[event.key];
  buttons[Math.max(0, Math.min(index, buttons.length - 1))].focus();
}

/** Leaves one stop for the Tab key in a group: its focused button, else its last. */
export function keepOneTabStop(group) {
  const buttons = [...group.querySelectorAll("button")];
  const stop = buttons.includes(document.activeElement) ? document.activeElement : buttons.at(-1);
  for (const button of buttons) button.tabIndex = button === stop ? 0 : -1;
}
