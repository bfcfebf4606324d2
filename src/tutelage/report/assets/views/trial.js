// Taking a lesson as a trial learner. Their events are kept here, and the server stores none.

const trials = new Map(); // by course

class Trial {
  events = [];
  turns = []; // for each event: the action that led to it, and its step of the trace
  pending = []; // what has been answered of the present action

  static async begin() {
    const trial = new Trial();
    await trial.#advance([]);
    return trial;
  }

  async #advance(events) {
    const { decision, step, marks } = await source.trial(events);
    if (step) this.turns.push({ action: this.action, step });
    Object.assign(this, {
      events,
      marks,
      action: decision.action,
      pending: [],
      shown: performance.now(),
    });
  }

  /** Takes the event's interaction, such as `{ view: { itemId } }`. */
  record(interaction) {
    const duration = `${Math.min((performance.now() - this.shown) / 1000, 600).toFixed(3)}s`;
    return this.#advance([
      ...this.events,
      { id: `${this.events.length + 1}`, duration, ...interaction },
    ]);
  }
}

async function trialView(course) {
  const key = address().course;
  if (!trials.has(key)) trials.set(key, await Trial.begin());
  const trial = trials.get(key);
  return {
    status: `A trial learner, after ${count(trial.events.length, "step")}. Nothing is recorded.`,
    content: () => [
      pair(lessonSection(course, trial), trialBeliefSection(course, trial)),
      reasonsSection(course, trial),
    ],
  };
}

function lessonSection(course, trial) {
  const again = () => act(() => trials.delete(address().course));
  const secret = trial.action.showExample && !trial.pending.length; // its reason names its label
  return section(
    "lesson",
    "The lesson",
    html("div", { id: "prompt", class: "prompt", tabindex: -1 }, present(course, trial)),
    html(
      "p",
      { id: "reason", class: "reason" },
      html("strong", {}, "Why: "),
      secret ? "answer first, since the reason gives it away" : trial.action.reason,
    ),
    trial.events.length > 0 && html("p", { class: "pager" }, button("again", "Start again", again)),
  );
}

const trialMoves = (course, { moves }) => moves.filter((move) => course.index.has(move.topic));

function trialBeliefSection(course, { marks, turns }) {
  const { words } = course;
  const levels = new Map(Object.entries(marks.levels));
  const latest = new Map(
    turns.length ? turns.at(-1).step.moves.map((move) => [move.topic, move]) : [],
  );
  const topics = [...course.topics.keys()];
  if (topics.length > 12)
    topics.sort(
      (a, b) =>
        latest.has(course.topics[b]) - latest.has(course.topics[a]) ||
        levels.has(course.topics[b]) - levels.has(course.topics[a]),
    );
  const [page, controls] = paged("beliefs", topics, words.topics, 12);
  const rows = page.map((topic) => {
    const id = course.topics[topic];
    const mastered = marks.bases[id] === "MASTERY_BASIS_INFERRED" ? INFERRED : DEMONSTRATED;
    const state = marks.mastered.includes(id)
      ? mastered
      : marks.stuck.includes(id)
        ? STUCK
        : levels.has(id)
          ? LEARNING
          : NOT_STARTED;
    const standing = { state, level: Math.round(100 * (levels.get(id) ?? 0)) };
    const change = latest.has(id)
      ? Math.round(100 * latest.get(id).after) - Math.round(100 * latest.get(id).before)
      : 0;
    return [
      html("bdi", {}, course.titles[topic]),
      stateBadge(course, standing),
      levelBar(standing),
      change ? `${change > 0 ? "▲ +" : "▼ −"}${Math.abs(change)}` : "",
    ];
  });
  const size = (move) => Math.abs(move.after - move.before);
  const lastMoves = turns
    .map(({ step }) => trialMoves(course, step))
    .findLast((moves) => moves.length);
  const moved = lastMoves?.toSorted((a, b) => size(b) - size(a))[0].topic;
  const steps = turns.flatMap(({ step }) =>
    step.moves
      .filter((move) => move.topic === moved)
      .map((move) => ({ ...move, right: step.correct.length === 1 ? step.correct[0] : undefined })),
  );
  return section(
    "belief",
    "What Tutelage believes",
    table(
      "Belief",
      [capital(words.topic), "Standing", capital(words.level), "Last step"],
      rows,
      "standing",
    ),
    controls,
    moved !== undefined && [
      html("h3", {}, html("bdi", {}, course.titles[course.index.get(moved)]), ", step by step"),
      beliefChart(words, steps),
    ],
  );
}

function reasonsSection(course, { turns }) {
  if (!turns.length) return null;
  const [page, controls] = paged("turns", [...turns.entries()].reverse(), "steps", 10);
  const rows = page.map(([n, { action, step }]) => [
    n + 1,
    action.reason,
    outcomeInWords(step.correct.map((right) => [100 * right])),
    firstFew(
      trialMoves(course, step).map(({ topic, before, after, mastered, stuck }) =>
        moveInWords(course, [
          course.index.get(topic),
          Math.round(100 * before),
          Math.round(100 * after),
          mastered ? DEMONSTRATED : stuck ? STUCK : LEARNING,
        ]),
      ),
    ),
  ]);
  return section(
    "steps",
    "Each step, and its reason",
    table("Steps", ["Step", "Why it was chosen", "Answer", "Belief"], rows, "top events"),
    controls,
  );
}
