// Each item's statistics, with the suspect ones first.

const SUSPICIONS = {
  miskeyed: "Probably miskeyed",
  wrong_skill: "Probably under the wrong skill",
  uninformative: "Tells nothing",
};

const ITEM_ORDERS = [
  [
    undefined,
    "Suspect first",
    (item) => (SUSPICIONS[item.suspicion] ? Object.keys(SUSPICIONS).indexOf(item.suspicion) : 9),
  ],
  ["hardest", "Hardest first", (item) => item.right_share],
  [
    "surprise",
    "Furthest from the prediction",
    (item) => -Math.abs(item.right_share - item.predicted_share) * Math.sqrt(item.learners),
  ],
  ["discrimination", "Least discriminating", (item) => item.discrimination ?? 2],
  ["slowest", "Slowest first", (item) => -(item.median_seconds ?? -1)],
];

async function questionsView(course) {
  const analysis = await source.analysis();
  const [{ words }, { find, order }, topic] = [course, address(), chosenTopic(course)];
  const [matches, [, , rank]] = [
    matcher(find),
    ITEM_ORDERS.find(([key]) => key === order) ?? ITEM_ORDERS[0],
  ];
  const items = analysis.items
    .map((item, n) => ({ ...item, payload: analysis.payloads[n] }))
    .filter(
      (item) =>
        (topic === undefined || item.topics.includes(course.topics[topic])) &&
        (matches(item.id) || matches(item.payload)),
    )
    .sort((a, b) => rank(a) - rank(b) || naturally(a.id, b.id));
  const onTopic = topic === undefined ? "" : ` on ${course.titles[topic]}`;
  return {
    filters: [
      source.live && classChooser(await source.classNames()),
      topicChooser(course),
      searcher("find", "Find by id or text"),
      chooser("order", "Order", ITEM_ORDERS),
    ],
    status: `${whoseAnswers(analysis)} · ${count(items.length, words.item)}${onTopic}${matching(find)}`,
    content: () => {
      if (!analysis.items.length) return notice(`No ${words.item} has been answered yet.`);
      if (!items.length)
        return notice(`No ${words.item}${onTopic}${matching(find)} has been answered.`);
      return [analysis.judged && suspectsSection(course, items), itemsSection(course, items)];
    },
  };
}

const suspicionBadge = ({ suspicion }) =>
  SUSPICIONS[suspicion] && html("span", { class: "badge stuck" }, SUSPICIONS[suspicion]);

function suspectsSection(course, items) {
  const [page, controls] = paged(
    "suspects",
    items.filter((item) => SUSPICIONS[item.suspicion]),
    "suspects",
    6,
  );
  const card = (item) =>
    html(
      "li",
      {},
      html("h3", {}, html("bdi", {}, item.id), " ", suspicionBadge(item)),
      item.payload && html("p", { class: "asked" }, payload(item.payload, item.id)),
      quiet(item.reason),
    );
  const few = Math.max(...items.slice(0, 10_000).map((item) => item.learners)) < 60;
  return section(
    "suspects",
    "Worth a look",
    quiet(
      "Judged by how the same learners did on other questions. Check the question itself before you change it.",
    ),
    page.length
      ? html("ul", { class: "cards" }, page.map(card))
      : empty("None stands out.", few && " With so few learners, only a glaring fault would."),
    controls,
  );
}

function itemsSection(course, items) {
  const { words } = course;
  const [page, controls] = paged("items", items, `${words.item}s`, 25);
  const [timed, shown] = [
    items.some((item) => item.median_seconds !== null),
    items.some((item) => item.payload),
  ];
  const rows = page.map((item) => [
    [html("bdi", {}, item.id), " ", suspicionBadge(item)],
    shown && html("td", { class: "words" }, item.payload && payload(item.payload, item.id)),
    html(
      "td",
      { class: "words" },
      item.topics.map((id, n) => [n > 0 && ", ", topicLink(course, course.index.get(id))]),
    ),
    number(item.answers),
    number(item.learners),
    percent(item.right_share),
    percent(item.predicted_share),
    item.discrimination?.toFixed(2).replace("-", "−") ?? "–",
    timed && (item.median_seconds === null ? "–" : `${number(Math.round(item.median_seconds))} s`),
  ]);
  const header = [
    ...[
      capital(words.item),
      shown && html("span", { class: "words" }, "Content"),
      html("span", { class: "words" }, capital(words.topic)),
    ],
    ...["Answers", "Learners", "Right", "Predicted", "Discrimination", timed && "Median time"],
  ];
  return section(
    "items",
    `Every ${words.item}`,
    quiet(
      "The figures are of each learner's first answer. Discrimination is its correlation with how they did on the others: " +
        "near 0 it tells little, and below 0 the stronger learners do worse.",
    ),
    table(`Every ${words.item}`, header, rows, "numbers items"),
    controls,
  );
}
