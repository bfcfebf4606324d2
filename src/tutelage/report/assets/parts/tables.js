// Tables, and windows on long lists, so that the page's size does not grow with the school's.

const PRINTED_ROWS = 300;
let printing = false;

/** A table whose first column heads its rows. A cell is its content, or a ready `td`. */
function table(label, header, rows, style = "") {
  const cell = (content, n) =>
    content instanceof HTMLTableCellElement
      ? content
      : html(n ? "td" : "th", n ? {} : { scope: "row" }, content);
  const head = html(
    "tr",
    {},
    header.filter(Boolean).map((name) => html("th", { scope: "col" }, name)),
  );
  const body = rows.map((row) =>
    html("tr", {}, row.filter((content) => content !== false).map(cell)),
  );
  return html(
    "div",
    { class: "scroll", tabindex: 0, role: "group", "aria-label": label },
    html("table", { class: style }, html("thead", {}, head), html("tbody", {}, body)),
  );
}

/** The entries in view, and the controls that move the window. Its place is in the address. */
function paged(name, entries, noun, size, printedSize = PRINTED_ROWS) {
  const [key, shown] = [`from-${name}`, printing ? printedSize : size];
  if (entries.length <= shown) return [entries, null];
  const first = Math.min(Math.max(parseInt(address()[key]) || 0, 0), entries.length - 1);
  const end = Math.min(first + shown, entries.length);
  const turn = (label, to, open) => {
    const onclick = () => open && location.replace(amended({ [key]: to > 0 ? to : undefined }));
    return button(`${name}-${label.toLowerCase()}`, label, onclick, {
      "aria-label": `${label} ${noun}`,
      "aria-disabled": !open,
    });
  };
  const controls = html(
    "p",
    { class: "pager" },
    `${capital(noun)} ${number(first + 1)}–${number(end)} of ${number(entries.length)}`,
    turn("Previous", first - size, first > 0),
    turn("Next", end, end < entries.length),
  );
  return [entries.slice(first, end), controls];
}
