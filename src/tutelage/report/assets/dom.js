// Building the page. Text only ever goes into text nodes and attributes, never through a parser.

const byId = (id) => document.getElementById(id);
const number = (value) => value.toLocaleString("en");
const capital = (text) => text[0].toUpperCase() + text.slice(1);

/** A share as a percentage, which reads 0 or 100 only if it is. */
function percent(share) {
  const whole = Math.round(share * 100);
  return `${share > 0 && share < 1 ? Math.min(Math.max(whole, 1), 99) : whole}%`;
}

function fill(node, { onclick, ...attributes }, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  if (onclick) node.addEventListener("click", onclick);
  for (const child of children.flat(2)) if (child || child === 0) node.append(child);
  return node;
}

const html = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const link = (text, onclick) =>
  html("button", { type: "button", class: "link", title: text, dir: "auto", onclick }, text);
const empty = (text) => html("p", { class: "empty" }, text);

/** A table whose first column heads its rows. A cell is its content, or a ready `td`. */
function table(label, header, rows, style = "") {
  const cell = (content, n) =>
    content instanceof HTMLTableCellElement
      ? content
      : html(n ? "td" : "th", n ? {} : { scope: "row" }, content);
  const head = html("tr", {}, header.map((name) => html("th", { scope: "col" }, name)));
  const body = rows.map((row) => html("tr", {}, row.map(cell)));
  return html(
    "div",
    { class: "scroll", tabindex: 0, role: "group", "aria-label": label },
    html("table", { class: style }, html("thead", {}, head), html("tbody", {}, body)),
  );
}

/** A window on a long list, so that the page's size does not grow with the school's. */
class Pager {
  static printing = false;

  constructor(name, size, printedSize, redraw) {
    Object.assign(this, { name, size, printedSize, redraw, first: 0 });
  }

  /** The entries in view, and the controls that move the window. */
  cut(entries, noun) {
    const size = Pager.printing ? this.printedSize : this.size;
    if (entries.length <= size) return [entries, null];
    const end = Math.min(this.first + size, entries.length);
    const turn = (label, step, open) => {
      const id = `${this.name}-${label.toLowerCase()}`;
      const onclick = () => {
        if (!open) return;
        this.first += step;
        this.redraw();
        byId(id).focus();
      };
      const named = { "aria-label": `${label} ${noun}`, "aria-disabled": !open };
      return html("button", { id, type: "button", onclick, ...named }, label);
    };
    const controls = html(
      "p",
      { class: "pager" },
      `${capital(noun)} ${number(this.first + 1)}–${number(end)} of ${number(entries.length)}`,
      turn("Previous", -size, this.first > 0),
      turn("Next", size, end < entries.length),
    );
    return [entries.slice(this.first, end), controls];
  }
}

function show(id, ...nodes) {
  byId(id)?.replaceChildren(...nodes.filter(Boolean));
}
