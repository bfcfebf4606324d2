// Laying out prerequisites: a column for each depth, with arrows from left to right.

const [NODE_WIDTH, GAP_ACROSS, GAP_DOWN] = [168, 52, 14];

/** The topics in columns, so that each is to the right of all that it requires. */
function columnsOf(topics, requires) {
  const [depth, columns] = [new Map(), []];
  const shown = new Set(topics);
  const needs = (topic) => requires[topic].filter((other) => shown.has(other));
  for (let left = topics; left.length; left = left.filter((topic) => !depth.has(topic))) {
    const ready = left.filter((topic) => needs(topic).every((other) => depth.has(other)));
    // Sorting by the mean row of their prerequisites keeps most arrows from crossing.
    const pull = (topic) =>
      sum(needs(topic), (other) => depth.get(other)) / (needs(topic).length || 1);
    const column = ready.map((topic) => [topic, pull(topic)]).sort((a, b) => a[1] - b[1]);
    let row = -1;
    for (const [topic, wanted] of column)
      depth.set(topic, (row = Math.max(row + 1, Math.floor(wanted))));
    columns.push(column.map(([topic]) => [topic, depth.get(topic)]));
  }
  return columns;
}

/** `node` makes a topic's box. Every box has room for `lines` lines of text. */
function graph(topics, requires, node, lines) {
  const height = 18 * lines + 16;
  const columns = columnsOf(topics, requires);
  const places = new Map(
    columns.flatMap((column, n) =>
      column.map(([topic, row]) => [
        topic,
        [n * (NODE_WIDTH + GAP_ACROSS), row * (height + GAP_DOWN) + GAP_DOWN],
      ]),
    ),
  );
  const arrow = ([fromX, fromY], [toX, toY]) => {
    const [x1, y1, x2, y2] = [fromX + NODE_WIDTH, fromY + height / 2, toX - 2, toY + height / 2];
    const bend = (x, y, nextX, nextY) =>
      `C${(x + nextX) / 2} ${y} ${(x + nextX) / 2} ${nextY} ${nextX} ${nextY}`;
    // One that skips a column runs in the gap between two rows, so that it passes no box.
    const [lane, half] = [
      fromY + (toY > fromY ? height + GAP_DOWN / 2 : -GAP_DOWN / 2),
      GAP_ACROSS - 8,
    ];
    const route =
      x2 - x1 > GAP_ACROSS
        ? `${bend(x1, y1, x1 + half, lane)} H${x2 - half} ${bend(x2 - half, lane, x2 - 6, y2)}`
        : bend(x1, y1, x2 - 6, y2);
    return svg("path", { d: `M${x1} ${y1} ${route} H${x2} m-6 -4 l6 4 l-6 4` });
  };
  const arrows = topics.flatMap((topic) =>
    requires[topic]
      .filter((other) => places.has(other))
      .map((other) => arrow(places.get(other), places.get(topic))),
  );
  const boxes = [...places].map(([topic, [x, y]]) =>
    html(
      "li",
      { style: { left: `${x}px`, top: `${y}px`, width: `${NODE_WIDTH}px`, height: `${height}px` } },
      node(topic),
    ),
  );
  const [width, tall] = [
    columns.length * (NODE_WIDTH + GAP_ACROSS) - GAP_ACROSS,
    Math.max(...[...places.values()].map(([, y]) => y)) + height + GAP_DOWN,
  ];
  const style = { width: `${width}px`, height: `${tall}px`, "--fit": Math.min(1, 660 / width) };
  const drawing = html(
    "div",
    { class: "graph", style },
    svg("svg", { "aria-hidden": true }, arrows),
    html("ul", {}, boxes),
  );
  return html(
    "div",
    { class: "scroll", tabindex: 0, role: "group", "aria-label": "Prerequisites" },
    drawing,
  );
}
