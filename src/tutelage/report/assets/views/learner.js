// One learner: every topic, and how the belief came to be what it is.

async function learnerView(course) {
  const { school, learner, history } = await source.learner(address().learner);
  const [id, row, work] = [
    school.learners[learner],
    school.row(learner),
    workByTopic(course, history),
  ];
  const answers = history.flatMap(([, , own]) => own);
  const classes = school.classes[learner].filter(Boolean).join(", ");
  const needy = row.filter(({ state }) => state === STUCK || state === STRUGGLING).length;
  const { words, layout } = course;
  return {
    title: id,
    time: school.time,
    filters: [course.topics.length > 20 && searcher("topic", `Find a ${words.topic}`)],
    content: () => [
      html(
        "div",
        { class: "subject" },
        html("h2", {}, html("bdi", {}, id)),
        quiet(classes && html("bdi", {}, classes)),
        link(elsewhere("course", { learner: id }), "See them on the course's map"),
      ),
      tiles(
        [
          `${capital(words.topics)} ${words.mastered}`,
          `${number(row.filter(({ state }) => isMastered(state)).length)} of ${number(row.length)}`,
        ],
        ["Right answers", `${number(answers.filter(isRight).length)} of ${number(answers.length)}`],
        [
          "Last seen",
          day(history.findLast(([, , own]) => own.length)?.[0] ?? history.at(-1)?.[0] ?? null) ||
            "–",
        ],
        layout.marks_stuck && [
          `${capital(words.topics)} that need help`,
          number(needy),
          needy ? "alert" : "",
        ],
      ),
      standingSection(course, id, row, work),
      traceSection(course, history),
    ],
  };
}

const isRight = ([credit]) => credit > 50;

/** For each topic: the answers, how many were right, and when the first and last were given. */
function workByTopic(course, history) {
  const work = course.topics.map(() => ({ answers: 0, right: 0, first: null, last: null }));
  for (const [time, , answers] of history) {
    for (const answer of answers) {
      for (const own of answer[2].map((topic) => work[topic])) {
        own.answers++;
        own.right += isRight(answer);
        own.first ??= time;
        own.last = time;
      }
    }
  }
  return work;
}

function standingSection(course, id, row, work) {
  const { words, layout } = course;
  const markable = source.live && layout.takes_marks && !printing;
  // In a list of several pages, what needs help must be on the first.
  const rank = (topic) =>
    row.length > 50 && [STUCK, STRUGGLING].includes(row[topic].state) ? -1 : !row[topic].state;
  const topics = soughtTopics(course).sort((a, b) => rank(a) - rank(b));
  const [page, controls] = paged("topics", topics, words.topics, 50, 1000);
  const rows = page.map((topic) => {
    const { answers, right, first, last } = work[topic];
    const name = link(
      amended({ skill: course.topics[topic], "from-events": undefined }),
      course.titles[topic],
    );
    return [
      fill(name, { "aria-current": topic === chosenTopic(course) ? true : undefined }, []),
      stateBadge(
        course,
        row[topic],
        layout.takes_marks && row[topic].state === DEMONSTRATED ? ", demonstrated" : "",
      ),
      levelBar(row[topic]),
      answers ? `${number(right)} of ${number(answers)}` : "–",
      day(first) || "–",
      day(last) || "–",
      markable && markButtons(course, id, topic, row[topic].state),
    ];
  });
  const header = [
    capital(words.topic),
    "Standing",
    capital(words.level),
    "Right",
    "First answer",
    "Last answer",
    markable && "Change",
  ];
  const list = rows.length
    ? table("Standing", header, rows, "standing")
    : empty(`No ${words.topic} matches “${address().topic}”.`);
  return section(
    "standing",
    `Every ${words.topic}`,
    quiet(`Choose a ${words.topic} to see how the belief about it moved.`),
    row.length > 24 && mosaic(course, row),
    list,
    controls,
    rules(course),
  );
}

/** A square for each topic, so that a large course fits on one screen. The table says the same. */
function mosaic(course, row) {
  const square = (own, topic) => {
    const { style, sign, name } = look(course, own);
    const [href, title] = [
      amended({ skill: course.topics[topic] }),
      visible(`${course.titles[topic]}: ${name}`),
    ];
    return html("a", { href, title, class: style, tabindex: -1 }, sign.trim());
  };
  return html("div", { class: "mosaic", "aria-hidden": true }, row.map(square));
}

function markButtons(course, id, topic, state) {
  const title = course.titles[topic];
  const offer = (text, mark, done, open) => {
    const onclick = () =>
      open && act(() => source.mark(id, course.topics[topic], mark), `${title} was ${done}.`);
    return button(`${mark.toLowerCase()}-${topic}`, text, onclick, {
      "aria-label": `${text}: ${visible(title)}`,
      "aria-disabled": !open,
    });
  };
  return html(
    "span",
    { class: "actions" },
    offer("Mark mastered", "MASTERED", "marked as mastered", state !== MARKED),
    offer("Reopen", "OPEN", "reopened, and will be taught afresh", state !== NOT_STARTED),
  );
}
