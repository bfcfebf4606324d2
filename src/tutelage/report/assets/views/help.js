// The class view's list of who needs help, and why.

const needsHelp = (own) => own.stuck.length + own.struggling.length > 0;

function helpSection(course, school, selection) {
  const [heading, lead, none, found, header, cells] = (
    course.layout.lists_stuck ? inTrouble : furthestBehind
  )(course, school, selection);
  const [page, controls] = paged("needy", found, "learners", 8);
  const severalClasses = address().class === undefined && school.classNames.length > 1;
  const rows = page.map((own) => [
    learnerLink(school.learners[own.learner]),
    severalClasses && html("bdi", {}, school.classes[own.learner].join(", ") || "–"),
    ...cells(own),
  ]);
  const list = found.length
    ? table(heading, ["Learner", severalClasses && "Class", ...header], rows, "top")
    : empty(none);
  return section("help", heading, quiet(lead), list, controls, rules(course));
}

function inTrouble(course, school, { standings }) {
  const found = standings
    .filter(needsHelp)
    .sort((a, b) => b.stuck.length - a.stuck.length || b.struggling.length - a.struggling.length);
  const cells = ({ learner, stuck, struggling }) => {
    const counts = new Map(school.troubles[learner].map(([topic, ...rest]) => [topic, rest]));
    const entry = (state) => (topic) => {
      const [wrong, answers] = counts.get(topic);
      const trace = elsewhere("learner", {
        learner: school.learners[learner],
        skill: course.topics[topic],
      });
      const evidence = html(
        "small",
        { class: "quiet" },
        `${number(wrong)} of ${number(answers)} wrong`,
      );
      return [stateBadge(course, { state }), " ", link(trace, course.titles[topic]), " ", evidence];
    };
    const inOrder = (topics) =>
      topics.toSorted((a, b) => naturally(course.titles[a], course.titles[b]));
    return [
      firstFew([
        ...inOrder(stuck).map(entry(STUCK)),
        ...inOrder(struggling).map(entry(STRUGGLING)),
      ]),
    ];
  };
  return [
    "Who needs help",
    "Those who are stuck come first.",
    "Nobody here is stuck or struggling.",
    found,
    ["With"],
    cells,
  ];
}

function furthestBehind({ words }, school, { standings, topics }) {
  const level = (own) => own.level / own.started / 100;
  const found = standings
    .filter((own) => own.started && own.mastered < topics.length)
    .sort((a, b) => level(a) - level(b));
  const cells = (own) => [percent(level(own)), `${own.mastered} of ${topics.length}`];
  const lead = `Learners with something left to learn, by their mean ${words.level}.`;
  return [
    "Who is furthest behind",
    lead,
    "Nobody here is behind.",
    found,
    ["Mean", capital(words.mastered)],
    cells,
  ];
}
