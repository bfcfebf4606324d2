// The model: its curves, calibration, warnings and parameters, all for the one topic that is chosen.

const FEW_ANSWERS = 5;

async function modelView(course) {
  const [analysis, releases] = await Promise.all([source.analysis(), ifAllowed(source.releases())]);
  const topic = chosenTopic(course);
  const index = topic === undefined ? 0 : topic + 1;
  const scores = analysis.scores[index];
  const subject = topic === undefined ? `All ${course.words.topics}` : course.titles[topic];
  return {
    filters: [source.live && classChooser(await source.classNames()), topicChooser(course)],
    status: `${subject} · ${whoseAnswers({ answers: scores?.answers ?? 0 })}`,
    content: () => [
      pair(curveSection(course, analysis.curves[index]), calibrationSection(scores)),
      trustSection(course, analysis, topic),
      releases?.length > 0 && releasesSection(releases),
    ],
  };
}

function curveSection({ layout, words }, rows) {
  const errors = layout.plots_errors;
  const heading = errors ? "Error curve" : "Learning curve";
  if (!rows.length) return section("curve", heading, empty("Nobody has worked on this yet."));
  const mean = (total, size) => (errors ? size - total : total) / size;
  const all = rows.map(([x, answers, right, predicted, learners, level]) => ({
    ...{ x, answers, learners },
    ...{
      right: mean(right, answers),
      predicted: mean(predicted, answers),
      level: mean(level ?? NaN, 1),
    },
  }));

  // A tail that rests on a few answers is noise, unless there is nothing else.
  const solid = all.findLastIndex(
    (point) => Math.max(point.answers, point.learners) >= FEW_ANSWERS,
  );
  const points = solid > 0 ? all.slice(0, solid + 1) : all;
  const x = scale(points[0].x, points.at(-1).x);
  const least = points.some((point) => point.answers >= FEW_ANSWERS) ? FEW_ANSWERS : 1;
  const [asked, taught] = [
    points.filter((p) => p.answers >= least),
    points.filter((p) => p.level >= 0),
  ];
  const [share, level] = errors
    ? ["Wrong answers", "Mean expected error"]
    : ["Right answers", `Mean ${words.level}`];
  const known = (value) => (Number.isNaN(value) ? "" : percent(value));
  return section(
    "curve",
    heading,
    quiet(
      errors
        ? "The dots are answers on the examples asked, which are often the hard ones."
        : "The dots are answers, which level off as quick learners move on.",
      " The solid line keeps everyone who started.",
    ),
    chart(
      words.x,
      errors ? "Error" : `${share}, and belief`,
      wholeTicks(points[0].x, points.at(-1).x),
      [
        line(
          "belief",
          taught.map((p) => [x(p.x), p.level]),
        ),
        line(
          "predicted",
          asked.map((p) => [x(p.x), p.predicted]),
        ),
        asked.map((p) => observed(x(p.x), p.right, p.answers)),
      ],
    ),
    legend(
      dotKey("observed", `${share} (95% range)`),
      lineKey("predicted", "Predicted"),
      taught.length && lineKey("belief", level),
    ),
    figures(
      "The curve's figures",
      [words.x, "Answers", share, "Predicted", taught.length && level],
      all.map((p) => [
        p.x,
        number(p.answers),
        known(p.right),
        known(p.predicted),
        taught.length > 0 && known(p.level),
      ]),
    ),
  );
}

function calibrationSection(scores) {
  const heading = "Can the predictions be trusted?";
  if (!scores)
    return section(
      "calibration",
      heading,
      empty("There are no answers to check them against yet."),
    );
  const { calibration, calibration_error: gap, auc, log_loss: loss, rmse } = scores;
  return section(
    "calibration",
    heading,
    quiet(
      `On the diagonal, predictions came true as often as they said. On average they were off by ${(100 * gap).toFixed(1)} points in 100.`,
    ),
    chart(
      "Predicted chance of a right answer",
      "Right answers",
      QUARTERS.map((x) => [x, percent(x)]),
      [
        line("predicted", [
          [0, 0],
          [1, 1],
        ]),
        calibration.map((bin) => observed(bin.predicted, bin.observed, bin.answers)),
      ],
    ),
    legend(
      dotKey("observed", "Right answers (95% range)"),
      lineKey("predicted", "Perfect predictions"),
    ),
    figures(
      "The calibration's figures",
      ["Predicted", "Right answers", "Answers"],
      calibration.map((bin) => [
        percent(bin.predicted),
        percent(bin.observed),
        number(bin.answers),
      ]),
    ),
    html(
      "p",
      { id: "scores", class: "quiet small" },
      auc !== null && `AUC ${auc.toFixed(3)}, `,
      `log loss ${loss.toFixed(3)}, RMSE ${rmse.toFixed(3)}. These flatter a model that was fitted on the same answers.`,
    ),
  );
}

function warningsOf(course, analysis, topic) {
  if (topic === undefined) return [...course.warnings, ...analysis.warnings];
  const gap = analysis.gaps[topic];
  return [
    ...(course.layout.parameters_by_topic ? course.topicWarnings[topic] : course.warnings),
    ...(gap
      ? [
          `learners do ${Math.round(100 * Math.abs(gap))} points in 100 ${gap < 0 ? "worse" : "better"} than predicted`,
        ]
      : []),
  ];
}

function trustSection(course, analysis, topic) {
  const { header, rows } = course.parameters;
  const warnings = warningsOf(course, analysis, topic);
  const one = course.layout.parameters_by_topic && topic !== undefined;
  const [page, controls] = paged("parameters", one ? [rows[topic]] : rows, "rows", 12);
  return section(
    "trust",
    `The model: ${course.model}`,
    html(
      "ul",
      { id: "warnings" },
      warnings.map((text) => html("li", {}, html("strong", {}, "Warning: "), text)),
    ),
    !warnings.length && empty("No warnings."),
    html("div", { id: "parameters" }, table("Parameters", header, page), controls),
  );
}
