// Putting each kind of action before a trial learner, and turning their reply into an event.

function present(course, trial) {
  const kinds = {
    practice: practicePrompt,
    showExample: examplePrompt,
    teach: teachPrompt,
    ask: askPrompt,
    test: testPrompt,
    stop: stopPrompt,
  };
  const kind = Object.keys(kinds).find((name) => trial.action[name]);
  return kinds[kind](trial.action[kind], trial, course);
}

const shownContent = ({ id, payload: text }) => html("div", { class: "shown" }, payload(text, id));
const question = (...text) => html("p", { class: "question" }, text);
const named = (text) => html("strong", {}, html("bdi", {}, text));

/** Each reply is its text and what it does. */
const replies = (...offered) =>
  html(
    "div",
    { class: "replies" },
    offered
      .filter(Boolean)
      .map(([text, reply], n) => button(`reply-${n}`, text, () => act(reply, "", "prompt"))),
  );

/** Replies that name a class or a concept. A long list becomes a menu. */
function choices(names, choose) {
  if (names.length <= 12) return replies(...names.map((name) => [name, () => choose(name)]));
  const sorted = names.toSorted(naturally);
  const menu = html(
    "select",
    { id: "choice" },
    sorted.map((name) => html("option", {}, name)),
  );
  return [
    field("Your answer", menu),
    replies(["Answer", () => choose(sorted[menu.selectedIndex])]),
  ];
}

function practicePrompt(
  { item, skillId, skillTitle, instruction, generated, difficulty, placement },
  trial,
) {
  const skill = named(skillTitle || skillId);
  if (instruction) {
    return [
      quiet("Instruction on ", skill),
      shownContent(item),
      replies(["I have seen it", () => trial.record({ view: { itemId: item.id } })]),
    ];
  }
  const answer = (fields) => () =>
    trial.record(
      generated
        ? { skillAnswer: { skillIds: [skillId], difficulty, ...fields } }
        : { answer: { itemId: item.id, ...fields } },
    );
  return [
    quiet(placement ? "A placement question on " : "A question on ", skill),
    shownContent(generated ? { id: "A question that your platform makes up", payload: "" } : item),
    question(
      `The predicted chance of a right answer is ${percent(trial.action.pCorrect ?? 0)}. A course holds no answers, so choose how it goes.`,
    ),
    replies(
      ["Answer right", answer({ score: 1 })],
      ["Answer wrong", answer({ score: 0 })],
      placement && ["I have not learned this", answer({ notLearned: true })],
    ),
  ];
}

function examplePrompt({ example, label, explanation, contrast, features }, trial, course) {
  const picture = shownContent(
    features.length
      ? {
          id: `An example with the features ${features.map((x) => x.toPrecision(3)).join(", ")}`,
          payload: "",
        }
      : example,
  );
  if (!trial.pending.length)
    return [
      picture,
      question("What is it?"),
      choices(course.choices, (name) => trial.pending.push(name)),
    ];
  const [choice] = trial.pending;
  const exampleShown = {
    exampleId: example.id,
    choice,
    ...(features.length && { features, label }),
  };
  return [
    picture,
    question(choice === label ? "✓ Yes, it is " : "✗ No, it is ", named(label), "."),
    [explanation, contrast].filter(Boolean).map((text) => quiet(text)),
    replies(["Next", () => trial.record({ exampleShown })]),
  ];
}

const teachPrompt = ({ word, image, negative }, trial) => [
  shownContent(image),
  question(negative ? "This does not show " : "This shows ", named(word.id), "."),
  word.payload && quiet(payload(word.payload, word.id)),
  replies([
    "Next",
    () => trial.record({ wordTaught: { wordId: word.id, imageId: image.id, negative } }),
  ]),
];

function askPrompt({ word, images }, trial) {
  const choose =
    ({ id }) =>
    () =>
      trial.record({
        wordAsked: { wordId: word.id, imageIds: images.map((image) => image.id), choice: id },
      });
  return [
    html("div", { class: "side-by-side" }, images.map(shownContent)),
    question("Which fits ", named(word.id), " better?"),
    replies(...images.map((image, n) => [n ? "The second" : "The first", choose(image)])),
  ];
}

function testPrompt({ questions }, trial, course) {
  const asked = questions[trial.pending.length];
  const choose = (choice) => {
    const responses = [...trial.pending, { questionId: asked.id, choice }];
    return responses.length < questions.length
      ? (trial.pending = responses)
      : trial.record({ testTaken: { responses } });
  };
  return [
    quiet(`A test, with no feedback: question ${trial.pending.length + 1} of ${questions.length}`),
    shownContent(asked),
    question("What is it?"),
    choices(course.choices, choose),
  ];
}

const stopPrompt = ({ cause, comeBack }) => [
  html(
    "div",
    { class: "shown" },
    html(
      "span",
      { class: "text" },
      cause === "STOP_CAUSE_MASTERED" ? "✓ All done" : "The lesson has stopped",
    ),
  ),
  comeBack && quiet(`There will be more to do on ${momentOf(comeBack)}.`),
];
