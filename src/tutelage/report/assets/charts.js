// The two charts. Series differ in shape as well as colour, and each chart has its table.

const [WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM] = [520, 270, 56, 18, 12, 44];
const FEW = 5;

const scale = (low, high, from, to) => (value) => from + ((value - low) / (high - low || 1)) * (to - from);
const up = scale(0, 1, HEIGHT - BOTTOM, TOP);
const path = (style, points) => svg("polyline", { class: style, points: points.join(" ") });
const QUARTERS = [0, 0.25, 0.5, 0.75, 1];

/** The 95% Wilson interval of a share. */
function interval(share, count) {
  const z = 1.96 ** 2 / count;
  const reach = Math.sqrt(z * share * (1 - share) + (z * z) / 4);
  return [-reach, reach].map((side) => (share + z / 2 + side) / (1 + z));
}

function dot(x, share, count, title) {
  const [low, high] = interval(share, count);
  return svg(
    "g",
    { class: "observed" },
    svg("title", {}, title),
    svg("line", { x1: x, x2: x, y1: up(low), y2: up(high) }),
    svg("circle", { cx: x, cy: up(share), r: 3.5 }),
  );
}

/** Axes around `marks`. Each tick is an x and its label. */
function chart(xTitle, yTitle, ticks, marks) {
  const text = (x, y, anchor, words, more) => svg("text", { x, y, "text-anchor": anchor, ...more }, words);
  return svg(
    "svg",
    { class: "chart", viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": `${yTitle}. By: ${xTitle}` },
    QUARTERS.map((y) => [
      path("rule", [[LEFT, up(y)], [WIDTH - RIGHT, up(y)]]),
      text(LEFT - 6, up(y) + 4, "end", percent(y)),
    ]),
    ticks.map(([x, label]) => text(x, HEIGHT - BOTTOM + 17, "middle", label)),
    text((LEFT + WIDTH - RIGHT) / 2, HEIGHT - 6, "middle", xTitle),
    text(-up(0.5), 12, "middle", yTitle, { transform: "rotate(-90)" }),
    marks,
  );
}

function legend(...entries) {
  const sample = (style) =>
    svg(
      "svg",
      { viewBox: "0 0 24 10", "aria-hidden": true },
      style === "observed" ? svg("circle", { class: style, cx: 12, cy: 5, r: 3.5 }) : path(style, [[0, 5], [24, 5]]),
    );
  const keys = entries.filter(Boolean).map(([style, name]) => html("span", {}, sample(style), name));
  return html("p", { class: "quiet key small" }, keys);
}

const figures = (header, rows) =>
  html("details", {}, html("summary", {}, "The figures"), table("The figures", header, rows, "numbers"));

function drawCurve({ curves, layout, words }, index) {
  const errors = layout.plots_errors;
  const mean = (sum, count) => (errors ? count - sum : sum) / count;
  const all = curves[index].map(([x, answers, right, predicted, learners, level]) => ({
    x,
    answers,
    learners,
    observed: mean(right, answers),
    predicted: mean(predicted, answers),
    level: mean(level ?? NaN, 1),
  }));
  if (!all.length) return show("curve", empty("Nobody has worked on this yet."));

  // A tail that rests on a few answers is noise, unless there is nothing else.
  const solid = all.findLastIndex((point) => Math.max(point.answers, point.learners) >= FEW);
  const points = solid > 0 ? all.slice(0, solid + 1) : all;
  const [first, last] = [points[0].x, points.at(-1).x];
  const across = scale(first, last, LEFT + 14, WIDTH - RIGHT - 8);
  const stride = [1, 2, 5].find((step) => (last - first) / step <= 12);
  const ticks = [...Array(last + 1).keys()].filter((x) => x >= first && x % stride === 0);
  const least = points.some((point) => point.answers >= FEW) ? FEW : 1;
  const [asked, taught] = [points.filter((p) => p.answers >= least), points.filter((p) => p.level >= 0)];
  const share = errors ? "Wrong answers" : "Right answers";
  const level = errors ? "Mean expected error" : `Mean ${words.level}`;
  const known = (value) => (Number.isNaN(value) ? "" : percent(value));
  show(
    "curve",
    chart(words.x, errors ? "Error" : `${share}, and belief`, ticks.map((x) => [across(x), `${x}`]), [
      path("level", taught.map((p) => [across(p.x), up(p.level)])),
      path("predicted", asked.map((p) => [across(p.x), up(p.predicted)])),
      asked.map((p) => dot(across(p.x), p.observed, p.answers, `${percent(p.observed)} of ${number(p.answers)}`)),
    ]),
    legend(["observed", `${share} (95% range)`], ["predicted", "Predicted"], taught.length && ["level", level]),
    figures(
      [words.x, "Answers", share, "Predicted", ...(taught.length ? [level] : [])],
      all.map((p) => [
        p.x,
        number(p.answers),
        ...[p.observed, p.predicted, ...(taught.length ? [p.level] : [])].map(known),
      ]),
    ),
  );
}

function drawCalibration({ calibration }) {
  const across = scale(0, 1, LEFT, WIDTH - RIGHT);
  const title = (bin) => `${percent(bin.observed)} of ${number(bin.answers)}`;
  show(
    "calibration",
    chart("Predicted chance of a right answer", "Right answers", QUARTERS.map((x) => [across(x), percent(x)]), [
      path("predicted", [0, 1].map((share) => [across(share), up(share)])),
      calibration.map((bin) => dot(across(bin.predicted), bin.observed, bin.answers, title(bin))),
    ]),
    legend(["observed", "Right answers (95% range)"], ["predicted", "Perfect predictions"]),
    figures(
      ["Predicted", "Right answers", "Answers"],
      calibration.map((bin) => [percent(bin.predicted), percent(bin.observed), number(bin.answers)]),
    ),
  );
}
