// The filters. Each shows, and sets, one key of the address.

const field = (label, control) => html("label", {}, label, control);

/** Each option is a value and its text. The value undefined leaves the key out. */
function chooser(key, label, options) {
  const select = html(
    "select",
    { id: key, oninput: () => refine({ [key]: options[select.selectedIndex][0] }) },
    options.map(([, text]) => html("option", {}, text)),
  );
  select.selectedIndex = Math.max(
    options.findIndex(([value]) => value === address()[key]),
    0,
  );
  return field(label, select);
}

function searcher(key, label) {
  const oninput = ({ target }) => refine({ [key]: target.value || undefined }, true);
  return field(
    label,
    html("input", { id: key, type: "search", autocomplete: "off", value: address()[key], oninput }),
  );
}

/** A class that is only in the address is listed too. */
function classChooser(names) {
  const chosen = address().class;
  const listed = [...new Set([...names, ...(chosen === undefined ? [] : [chosen])])];
  if (!listed.some(Boolean) && chosen === undefined) return null;
  return chooser("class", "Class", [
    [undefined, "All classes"],
    ...listed.map((name) => [name, className(name)]),
  ]);
}

const topicsByName = ({ titles }) =>
  [...titles.keys()].sort((a, b) => naturally(titles[a], titles[b]));

function topicChooser(course) {
  const each = topicsByName(course).map((topic) => [course.topics[topic], course.titles[topic]]);
  return chooser("skill", capital(course.words.topic), [
    [undefined, `All ${course.words.topics}`],
    ...each,
  ]);
}

/** The index of the topic in the address, or undefined. */
const chosenTopic = (course) => course.index.get(address().skill);

/** The topics whose id or title matches the search for one. */
function soughtTopics({ topics, titles }) {
  const matches = matcher(address().topic);
  return [...topics.keys()].filter((topic) => matches(topics[topic]) || matches(titles[topic]));
}

const matching = (query) => (query ? ` matching “${query}”` : "");
const classInWords = () =>
  address().class === undefined ? "All classes" : className(address().class);

/** Whose answers the analysis covers. In a saved page that is everyone's. */
const whoseAnswers = (analysis) =>
  `${count(analysis.answers, "answer")} · ${source.live ? classInWords() : "Every learner in this report"}`;
