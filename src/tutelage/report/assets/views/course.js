// The course's map: its prerequisites, coloured by a class's standing or one learner's.

const MOST_DRAWN = 120;

async function courseView(course) {
  const { learner } = address();
  const colouring = await (learner ? learnerColouring(course, learner) : classColouring(course));
  return {
    time: colouring.time,
    filters: [!learner && classChooser(await source.classNames()), topicChooser(course)],
    status: colouring.status,
    content: () => mapSection(course, colouring),
  };
}

/** `of` gives a topic's style and a few words on it. */
async function learnerColouring(course, id) {
  const { school, learner } = await source.learner(id);
  const row = school.row(learner);
  const of = (topic) => {
    const { style, sign, name } = look(course, row[topic]);
    return [
      style,
      sign +
        name.split(" by ")[0] +
        (row[topic].state && !isMastered(row[topic].state) ? `, ${row[topic].level}%` : ""),
    ];
  };
  const key = [
    "Coloured by the standing of ",
    learnerLink(id),
    ". ",
    link(amended({ learner: undefined }), "Show the class"),
  ];
  return { of, key, status: id, time: school.time };
}

async function classColouring(course) {
  const school = await ifAllowed(source.school());
  const members = school?.members(address().class) ?? [];
  if (!members.length)
    return {
      of: () => ["shade0", ""],
      key: school
        ? "Nobody has started yet."
        : "This key cannot read learners, so there are no colours.",
    };
  const { started, mastered, struggling, stuck } = school.tally(members);
  const of = (n) => {
    if (!started[n]) return ["unstarted", "Not started"];
    const [share, needy] = [mastered[n] / members.length, stuck[n] + struggling[n]];
    return [
      shade(share),
      [
        `${percent(share)} ${course.words.mastered}`,
        needy > 0 && html("b", { role: "img", "aria-label": `${needy} need help` }, `!${needy}`),
      ],
    ];
  };
  const key = `The darker it is, the more of the class have ${course.words.mastered} it.${course.layout.marks_stuck ? " “!2” means that two learners need help." : ""}`;
  return {
    of,
    key,
    status: `${classInWords()} · ${count(members.length, "learner")}`,
    time: school.time,
  };
}

/** What a topic rests on and what rests on it, nearest first. */
function relatives(topic, requires) {
  const unlocks = requires.map(() => []);
  requires.forEach((own, each) => own.forEach((other) => unlocks[other].push(each)));
  const reach = (edges) => {
    const found = new Set([topic]);
    for (const each of found) for (const other of edges[each]) found.add(other);
    return [...found].slice(0, MOST_DRAWN / 2);
  };
  return [...new Set([...reach(requires), ...reach(unlocks)])];
}

function mapSection(course, { of, key }) {
  const { words, titles, requires } = course;
  const focus = chosenTopic(course);
  const linked = new Set(requires.flatMap((own, topic) => (own.length ? [topic, ...own] : [])));
  const all = [...titles.keys()];
  const [page, controls] =
    focus === undefined
      ? paged("map", all, words.topics, MOST_DRAWN, MOST_DRAWN)
      : [relatives(focus, requires), null];
  const node = (topic) => {
    const [style, note] = of(topic);
    const needs =
      requires[topic].length > 0 &&
      unseen(`. Requires ${requires[topic].map((other) => titles[other]).join(", ")}`);
    const href = amended({ skill: topic === focus ? undefined : course.topics[topic] });
    const attributes = {
      id: `node-${topic}`,
      href,
      class: `node ${style}`,
      "aria-current": topic === focus ? true : undefined,
    };
    return html(
      "a",
      attributes,
      html("strong", { dir: "auto" }, titles[topic]),
      html("span", {}, note),
      needs,
    );
  };
  const [drawn, loose] = [
    page.filter((topic) => linked.has(topic)),
    page.filter((topic) => !linked.has(topic)),
  ];
  const lines = 1 + Math.ceil(Math.max(...drawn.map((topic) => titles[topic].length)) / 17);
  const lead = linked.size
    ? `An arrow leads from a ${words.topic} to one that requires it. Choose a ${words.topic} to see only what it is connected to.`
    : `No ${words.topic} of this course requires another.`;
  return section(
    "map",
    "The course's map",
    quiet(lead),
    quiet(key),
    drawn.length > 0 && graph(drawn, requires, node, lines),
    drawn.length > 0 && loose.length > 0 && html("h3", {}, "On their own"),
    loose.length > 0 &&
      html(
        "ul",
        { class: "nodes" },
        loose.map((topic) => html("li", {}, node(topic))),
      ),
    controls,
  );
}
