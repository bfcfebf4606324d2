// The parts of the page that follow the filters. `view` is what main.js selected.

const className = (name) => name || "No class";
const sum = (entries, value) => entries.reduce((total, entry) => total + value(entry), 0);
const shade = (share) => `shade${Math.min(Math.floor(share * 5), 4)}`;
const NO_MATCH = "Nothing to show.";

const pagers = {
  rows: new Pager("rows", 30, 300, () => drawGrid()),
  columns: new Pager("columns", 16, 16, () => drawGrid()),
  needy: new Pager("needy", 8, 300, () => drawNeedy()),
  totals: new Pager("totals", 8, 300, () => drawTotals()),
  parameters: new Pager("parameters", 15, 300, () => drawParameters()),
};

const learnerLink = (learner) => link(school.learners[learner], () => chooseLearner(learner));
const topicLink = (topic) => link(school.topics[topic], () => chooseCurve(topic));

function drawTiles() {
  const { words, layout } = school;
  const { standings, topics } = view;
  const cells = standings.length * topics.length;
  const finished = standings.filter((own) => topics.length && own.mastered === topics.length);
  const stuck = standings.filter((own) => own.stuck.length).length;
  const tile = (name, value, style = "") => html("div", { class: style }, html("dt", {}, name), html("dd", {}, value));
  show(
    "tiles",
    tile("Learners", number(standings.length)),
    tile(capital(words.topics), number(topics.length)),
    tile(`${capital(words.topics)} ${words.mastered}`, cells ? percent(sum(standings, (own) => own.mastered) / cells) : "–"),
    tile("Learners who are done", number(finished.length)),
    layout.lists_stuck && tile("Learners who are stuck", number(stuck), stuck ? "alert" : ""),
  );
}

function classRow([name, members], topics) {
  const { started, mastered, stuck, level } = school.tally(members);
  const cells = topics.map((n) => {
    if (!started[n]) return html("td", { title: "Not started" }, "–");
    const share = school.layout.class_means ? level[n] / started[n] / 100 : mastered[n] / members.length;
    const title = `${mastered[n]} of ${members.length} ${school.words.mastered}, ${started[n]} started`;
    const flag = stuck[n] > 0 && html("b", { title: `${stuck[n]} stuck` }, `!${stuck[n]}`);
    return html("td", { class: shade(share), title }, percent(share), flag);
  });
  const size = html("small", { title: "Learners" }, `(${number(members.length)})`);
  return [[link(className(name), () => chooseClass(name)), size], ...cells];
}

function learnerRow({ learner }, topics) {
  const own = new Map();
  school.each(learner, (topic, level, state) => own.set(topic, [level, state]));
  const cells = topics.map((topic) => {
    if (!own.has(topic)) return html("td", { title: "Not started" }, "–");
    const [level, state] = own.get(topic);
    const [style, sign, title] = {
      [LEARNING]: [shade(Math.min(level / 125, 0.5)), "", "Learning"],
      [MASTERED]: ["shade4", "✓ ", capital(school.words.mastered)],
      [STUCK]: ["stuck", "! ", "Stuck"],
    }[state];
    return html("td", { class: style, title }, `${sign}${level}%`);
  });
  return [learnerLink(learner), ...cells];
}

function drawGrid() {
  const { words, layout } = school;
  const { classes } = view;
  const stuck = (text) => (layout.marks_stuck ? text : "");
  const measure =
    layout.class_means
      ? `Each class's mean ${words.level}, of those who have started the ${words.topic}.`
      : `The share of each class that has mastered each ${words.topic}.`;
  byId("grid-key").textContent = classes
    ? `${measure} ${stuck("“!2” means that two learners are stuck. ")}Choose a class to see its learners.`
    : `Each learner's ${words.level}. ✓ is ${words.mastered}, ${stuck("! is stuck, ")}and – is not started.`;
  if (!view.standings.length || !view.topics.length) return show("grid", empty(NO_MATCH));
  const [topics, across] = pagers.columns.cut(view.topics, words.topics);
  const [rows, down] = pagers.rows.cut(classes ?? view.standings, classes ? "classes" : "learners");
  const header = [classes ? "Class" : "Learner", ...topics.map(topicLink)];
  const body = rows.map((row) => (classes ? classRow : learnerRow)(row, topics));
  const controls = (across || down) && html("div", { class: "pagers" }, down, across);
  byId("grid").style.setProperty("--columns", topics.length);
  show("grid", table("Mastery", header, body, topics.length > 10 ? "grid narrow" : "grid"), controls);
}

function drawNeedy() {
  const { words, layout } = school;
  const byStuck = layout.lists_stuck;
  const level = (own) => own.level / own.started / 100;
  const found = byStuck
    ? view.standings.filter((own) => own.stuck.length).sort((a, b) => b.stuck.length - a.stuck.length)
    : view.standings.filter((own) => own.started && own.mastered < view.topics.length).sort((a, b) => level(a) - level(b));
  if (!found.length) return show("needy", empty(byStuck ? "Nobody is stuck." : "Nobody is behind."));
  const stuckOn = ({ stuck }) => [
    stuck.slice(0, 3).map((topic, n) => [n > 0 && ", ", topicLink(topic)]).flat(),
    stuck.length > 3 && ` and ${number(stuck.length - 3)} more`,
  ];
  const [page, controls] = pagers.needy.cut(found, "learners");
  const rows = page.map((own) => [
    learnerLink(own.learner),
    html("bdi", {}, school.classes[own.learner] || "–"),
    ...(byStuck ? [stuckOn(own)] : [percent(level(own)), `${own.mastered} of ${view.topics.length}`]),
  ]);
  const header = ["Learner", "Class", ...(byStuck ? ["Stuck on"] : ["Mean", capital(words.mastered)])];
  show("needy", table("Who needs help", header, rows), controls);
}

function drawTotals() {
  const { words, layout } = school;
  const { started, mastered, stuck, level } = view.totals;
  const size = view.standings.length;
  if (!size || !view.topics.length) return show("totals", empty(NO_MATCH));
  const part = (style, count) => {
    const node = html("i", { class: style });
    node.style.width = `${(100 * count) / size}%`;
    return node;
  };
  const [page, controls] = pagers.totals.cut(view.topics, words.topics);
  const rows = page.map((n) => {
    const counts = { mastered: mastered[n], learning: started[n] - mastered[n] - stuck[n], stuck: stuck[n] };
    return [
      topicLink(n),
      html("span", { class: "bar" }, Object.entries(counts).map((each) => part(...each))),
      ...Object.values(counts).slice(0, layout.lists_stuck ? 3 : 2).map(number),
      started[n] ? `${Math.round(level[n] / started[n])}%` : "–",
    ];
  });
  const mean = html("abbr", { title: `The mean ${words.level}, of those who have started` }, "Mean");
  const header = [capital(words.topic), "Learners", capital(words.mastered), "Learning", ...(layout.lists_stuck ? ["Stuck"] : []), mean];
  show("totals", table("Totals", header, rows, "numbers"), controls);
}

function drawParameters() {
  const { header, rows } = school.parameters;
  const wanted = school.layout.parameters_by_topic ? view.topics.map((topic) => rows[topic]) : rows;
  const [page, controls] = pagers.parameters.cut(wanted, "rows");
  show("parameters", table("Parameters", header, page), controls);
}
