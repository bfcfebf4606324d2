// A learner's events, and what each did to the belief.

const moveInWords = (course, [topic, before, after, state]) => [
  html("bdi", {}, course.titles[topic]),
  ` ${before}% → ${after}% `,
  state !== LEARNING && stateBadge(course, { state }),
];

function outcomeInWords(answers) {
  if (answers.length > 1) return `${answers.filter(isRight).length} of ${answers.length} right`;
  return answers.map((answer) => (isRight(answer) ? "✓ Right" : "✗ Wrong"));
}

/** The history, cut down to what concerns one topic. */
function narrowed(history, topic) {
  return history
    .map(([time, text, answers, moves]) => [
      time,
      text,
      answers.filter((a) => a[2].includes(topic)),
      moves.filter((m) => m[0] === topic),
    ])
    .filter(([, , answers, moves]) => answers.length || moves.length);
}

function traceSection(course, history) {
  const topic = chosenTopic(course);
  const events = topic === undefined ? history : narrowed(history, topic);
  const steps = events
    .filter(([, , , moves]) => moves.length)
    .map(([, , answers, [[, before, after]]]) => ({
      before: before / 100,
      after: after / 100,
      right: answers.length ? answers.every(isRight) : undefined,
    }));
  const [page, controls] = paged("events", events.toReversed(), "events", 15);
  const timed = events.some(([time]) => time !== null);
  const rows = page.map(([time, text, answers, moves]) => [
    html("bdi", {}, capital(text)),
    timed && moment(time),
    outcomeInWords(answers),
    answers.length ? `${Math.round(sum(answers, (answer) => answer[1]) / answers.length)}%` : "",
    firstFew(moves.map((move) => moveInWords(course, move))),
  ]);
  return section(
    "trace",
    topic === undefined
      ? "How the belief moved"
      : ["How the belief moved: ", html("bdi", {}, course.titles[topic])],
    quiet(
      "The latest comes first. Events that were voided, or came before a fresh start, are left out. ",
      topic !== undefined &&
        link(
          amended({ skill: undefined, "from-events": undefined }),
          `Show every ${course.words.topic}`,
        ),
    ),
    topic !== undefined && steps.length > 0 && beliefChart(course.words, steps),
    rows.length
      ? table(
          "Events",
          ["What happened", timed && "When", "Answer", "Predicted", "Belief"],
          rows,
          "top events",
        )
      : empty("Nothing has happened yet."),
    controls,
  );
}
