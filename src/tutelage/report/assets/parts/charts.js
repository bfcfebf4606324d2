// Charts of shares from 0 to 1. Positions are percentages, so text keeps its size at any width.

const QUARTERS = [0, 0.25, 0.5, 0.75, 1];

const scale = (low, high) => (value) => 0.02 + (0.96 * (value - low)) / (high - low || 1);
const across = (x) => `${100 * x}%`;
const up = (y) => `${100 * (1 - y)}%`;

/** A line through points, each an x and a y from 0 to 1. */
function line(style, points) {
  const through = points.map(([x, y]) => [x, 1 - y]).join(" ");
  return svg(
    "svg",
    { viewBox: "0 0 1 1", preserveAspectRatio: "none" },
    svg("polyline", { class: style, points: through }),
  );
}

const dot = (style, x, y) => svg("circle", { class: style, cx: across(x), cy: up(y), r: 3.5 });

/** An observed share, with its 95% range. */
function observed(x, share, size) {
  const [low, high] = interval(share, size);
  const range = svg("line", {
    class: "range",
    x1: across(x),
    x2: across(x),
    y1: up(low),
    y2: up(high),
  });
  return svg(
    "g",
    {},
    svg("title", {}, `${percent(share)} of ${number(size)}`),
    range,
    dot("observed", x, share),
  );
}

/** About eight round numbers from `first` to `last`, each as an x and its label. */
function wholeTicks(first, last) {
  let stride = 1;
  for (let n = 0; (last - first) / stride > 8; n++) stride *= [2, 2.5, 2][n % 3];
  const ticks = [];
  for (let x = Math.ceil(first / stride) * stride; x <= last; x += stride)
    ticks.push([scale(first, last)(x), number(x)]);
  return ticks;
}

function chart(xTitle, yTitle, ticks, marks) {
  const rule = (y) => [
    svg("line", { class: "rule", x2: "100%", y1: up(y), y2: up(y) }),
    svg("text", { x: -6, y: up(y), dy: 4, "text-anchor": "end" }, percent(y)),
  ];
  const tick = ([x, label]) =>
    svg("text", { x: across(x), y: "100%", dy: 18, "text-anchor": "middle" }, label);
  return html(
    "div",
    { class: "chart", role: "img", "aria-label": `${yTitle}. By: ${xTitle}` },
    html("p", {}, yTitle),
    svg("svg", {}, QUARTERS.map(rule), ticks.map(tick), marks),
    html("p", {}, xTitle),
  );
}

/** Each entry is a sample of a series, and its name. */
function legend(...entries) {
  const key = ([sample, name]) =>
    html("span", {}, svg("svg", { "aria-hidden": true }, sample), name);
  return html("p", { class: "quiet key small" }, entries.filter(Boolean).map(key));
}
const dotKey = (style, name) => [dot(style, 0.5, 0.5), name];
const lineKey = (style, name) => [
  line(style, [
    [0, 0.5],
    [1, 0.5],
  ]),
  name,
];

const figures = (label, header, rows) =>
  html("details", {}, html("summary", {}, "The figures"), table(label, header, rows, "numbers"));

/** A level after each of some steps. A step has `before` and `after`, and `right` if it was an answer. */
function beliefChart(words, steps) {
  const x = scale(0, steps.length);
  const style = ({ right }) => (right === undefined ? "other" : right ? "observed" : "wrong");
  const has = (wanted) => steps.some((step) => style(step) === wanted);
  return [
    chart("Steps", capital(words.level), wholeTicks(0, steps.length), [
      line("belief", [[x(0), steps[0].before], ...steps.map((step, n) => [x(n + 1), step.after])]),
      steps.length <= 200 && steps.map((step, n) => dot(style(step), x(n + 1), step.after)),
    ]),
    legend(
      dotKey("observed", "Right"),
      dotKey("wrong", "Wrong"),
      has("other") && dotKey("other", "Anything else"),
    ),
  ];
}
