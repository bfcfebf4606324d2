// The class view's grid: classes or learners, against topics.

const COLUMNS = 12;
const [PRINTED_COLUMNS, PRINTED_GRIDS] = [10, 6];

const notStarted = () =>
  html(
    "td",
    { class: "unstarted" },
    html("span", { role: "img", "aria-label": "Not started" }, "–"),
  );

function classRow({ layout }, school, [name, members]) {
  const { started, mastered, struggling, stuck, level } = school.tally(
    members.map((own) => own.learner),
  );
  const cell = (n) => {
    if (!started[n]) return notStarted();
    const share = layout.class_means ? level[n] / started[n] / 100 : mastered[n] / members.length;
    const needy = stuck[n] + struggling[n];
    return html(
      "td",
      { class: shade(share) },
      percent(share),
      needy > 0 && html("b", { role: "img", "aria-label": `${needy} need help` }, `!${needy}`),
    );
  };
  const heading = () => [
    link(amended({ class: name, "from-rows": undefined }), className(name)),
    html("small", {}, ` (${number(members.length)})`),
  ];
  return (topics) => [heading(), ...topics.map(cell)];
}

function learnerRow(course, school, { learner }) {
  const row = school.row(learner);
  const cell = (topic) => {
    if (!row[topic].state) return notStarted();
    const { style, sign, name } = look(course, row[topic]);
    return html(
      "td",
      { class: style, title: name },
      sign && html("span", { role: "img", "aria-label": name }, sign),
      `${row[topic].level}%`,
    );
  };
  return (topics) => [learnerLink(school.learners[learner]), ...topics.map(cell)];
}

function gridKey({ words, layout }, byClasses) {
  if (!byClasses) {
    const signs =
      (layout.marks_stuck ? "! is stuck, " : "") + (layout.lists_stuck ? "? is struggling, " : "");
    return `Each learner's ${words.level}. ✓ is ${words.mastered}, ${signs}and – is not started.`;
  }
  const measure = layout.class_means
    ? `Each class's mean ${words.level}, of those who have started the ${words.topic}.`
    : `The share of each class that has mastered each ${words.topic}.`;
  return `${measure} ${layout.marks_stuck ? "“!2” means that two learners need help. " : ""}Choose a class to see its learners.`;
}

function masterySection(course, school, { classes, standings, topics }) {
  const { words } = course;
  const [columns, sideways] = paged(
    "columns",
    topics,
    words.topics,
    COLUMNS,
    PRINTED_COLUMNS * PRINTED_GRIDS,
  );
  const [entries, down] = paged("rows", classes ?? standings, classes ? "classes" : "learners", 35);
  const rows = entries.map((entry) => (classes ? classRow : learnerRow)(course, school, entry));
  // Paper cannot scroll, so there a wide grid becomes several of equal width.
  const width = printing
    ? Math.ceil(columns.length / Math.ceil(columns.length / PRINTED_COLUMNS))
    : COLUMNS;
  const grids = [];
  for (let first = 0; first < columns.length; first += width) {
    const some = columns.slice(first, first + width);
    // Chromium leaves a link out of a heading that it repeats on later sheets.
    const header = some.map((topic) =>
      printing ? html("bdi", {}, course.titles[topic]) : topicLink(course, topic),
    );
    const grid = table(
      "Mastery",
      [classes ? "Class" : "Learner", ...header],
      rows.map((row) => row(some)),
      "grid",
    );
    grids.push(fill(grid, { style: { "--columns": some.length } }, []));
  }
  const pagers = (down || sideways) && html("div", { class: "pagers" }, down, sideways);
  return section(
    "grid",
    `Mastery, by ${words.topic}`,
    quiet(gridKey(course, classes)),
    orderInWords(course),
    grids,
    pagers,
  );
}
