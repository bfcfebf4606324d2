// The class view: what the filters leave of the school, and the parts that show it.

const ORDERS = [
  [undefined, "As in the course"],
  ["name", "By name"],
  ["weakest", "Weakest first"],
];

async function classView(course) {
  const school = await source.school();
  const [{ words }, { find, topic }, selection] = [course, address(), select(course, school)];
  const learners = count(selection.standings.length, "learner") + matching(find);
  const topics = count(selection.topics.length, words.topic, words.topics) + matching(topic);
  return {
    time: school.time,
    filters: [
      classChooser(await source.classNames()),
      searcher("find", "Find a learner"),
      searcher("topic", `Find a ${words.topic}`),
      chooser("order", "Order", ORDERS),
      button("clear", "Show everything", () =>
        refine({ class: undefined, find: undefined, topic: undefined }),
      ),
    ],
    status: `${classInWords()} · ${learners} · ${topics}`,
    content: () =>
      whyEmpty(course, school, selection) ?? [
        school.experiment &&
          notice("An experiment is running. Each learner is shown as their own arm sees them."),
        classTiles(course, selection),
        // A grid of learners is long, and must not push those who need help off the screen.
        selection.classes && masterySection(course, school, selection),
        pair(helpSection(course, school, selection), totalsSection(course, selection)),
        !selection.classes && masterySection(course, school, selection),
      ],
  };
}

function select(course, school) {
  const { class: chosen, find, order } = address();
  const matches = matcher(find);
  const learners = school.members(chosen).filter((n) => matches(school.learners[n]));
  const topics = soughtTopics(course);
  const [totals, standings] = [school.tally(learners), school.standings(learners, topics)];
  const classes =
    school.classNames.length > 1 && chosen === undefined && !find
      ? byClass(school, standings)
      : null;

  if (order === "name") topics.sort((a, b) => naturally(course.titles[a], course.titles[b]));
  // What nobody in view has started goes last, or in a large course it would fill the page.
  else topics.sort((a, b) => !totals.started[a] - !totals.started[b]);
  if (order === "weakest") {
    const { started, mastered, struggling, stuck } = totals;
    const needy = (n) => stuck[n] + struggling[n];
    const unmastered = (n) =>
      started[n] ? interval(1 - mastered[n] / started[n], started[n])[0] : -1;
    const mean = (members) => sum(members, (own) => own.mastered) / members.length;
    topics.sort((a, b) => needy(b) - needy(a) || unmastered(b) - unmastered(a));
    classes?.sort(([, a], [, b]) => mean(a) - mean(b));
    standings.sort((a, b) => a.mastered - b.mastered || a.level - b.level);
  }
  return { topics, totals, standings, classes };
}

const orderInWords = ({ words }) =>
  address().order === "weakest" &&
  quiet(
    `Weakest first: the ${words.topics} on which most learners need help, and then those that fewest have ${words.mastered}, ` +
      `where a share counts for less if few have started. Learners and classes go by how many ${words.topics} they have ${words.mastered}.`,
  );

/** Each class's name, with its learners' standings. */
function byClass(school, standings) {
  const classes = new Map(school.classNames.map((name) => [name, []]));
  for (const own of standings)
    for (const name of school.classes[own.learner]) classes.get(name).push(own);
  return [...classes];
}

function whyEmpty({ words }, school, { standings, topics }) {
  const { class: chosen, find, topic } = address();
  const within = chosen === undefined ? "" : ` in ${className(chosen)}`;
  if (!school.members(chosen).length) return notice(`Nobody${within} has started this course yet.`);
  if (!standings.length) return notice(`No learner${within} matches “${find}”.`);
  return topics.length ? null : notice(`No ${words.topic} matches “${topic}”.`);
}

function classTiles({ words, layout }, { standings, topics }) {
  const needy = standings.filter(needsHelp).length;
  return tiles(
    ["Learners", number(standings.length)],
    [
      `${capital(words.topics)} ${words.mastered}`,
      percent(sum(standings, (own) => own.mastered) / standings.length / topics.length),
    ],
    [
      "Learners who are done",
      number(standings.filter((own) => own.mastered === topics.length).length),
    ],
    layout.lists_stuck && ["Learners who need help", number(needy), needy ? "alert" : ""],
  );
}

function totalsSection(course, { topics, totals, standings }) {
  const { words, layout } = course;
  const { started, mastered, struggling, stuck, level } = totals;
  const [page, controls] = paged("totals", topics, words.topics, 10);
  const rows = page.map((n) => {
    const needy = struggling[n] + stuck[n];
    const counts = {
      mastered: mastered[n],
      learning: started[n] - mastered[n] - needy,
      stuck: needy,
    };
    return [
      topicLink(course, n),
      bar(...Object.entries(counts).map(([style, size]) => [style, size / standings.length])),
      number(counts.mastered),
      number(counts.learning),
      layout.marks_stuck && number(needy),
      started[n] ? `${Math.round(level[n] / started[n])}%` : "–",
    ];
  });
  const keyed = (style, name) =>
    html("span", { class: "keyed" }, html("i", { class: style }), name);
  const header = [
    ...[
      capital(words.topic),
      "Learners",
      keyed("mastered", capital(words.mastered)),
      keyed("learning", "Learning"),
    ],
    ...[layout.marks_stuck && keyed("stuck", "Need help"), "Mean"],
  ];
  return section(
    "totals",
    `${capital(words.topic)} by ${words.topic}`,
    quiet(`The mean is of ${words.level}, over those who have started.`),
    table("Totals", header, rows, "numbers totals"),
    controls,
  );
}
