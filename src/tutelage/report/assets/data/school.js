// Some learners' standings, and sums over them. Learners and topics go by their index.

const [NOT_STARTED, LEARNING, STRUGGLING, STUCK, DEMONSTRATED, INFERRED, MARKED, SEEDED] =
  Array(8).keys();

const isMastered = (state) => state >= DEMONSTRATED;

class School {
  constructor({ rest, ...facts }, topics) {
    Object.assign(this, facts, { topics });
    const size = rest.byteLength / 4;
    this.gaps = new Uint16Array(rest, 0, size);
    this.levels = new Uint8Array(rest, 2 * size, size);
    this.states = new Uint8Array(rest, 3 * size, size);
    this.starts = [0];
    for (const started of this.started) this.starts.push(this.starts.at(-1) + started);
    this.everyone = [...this.learners.keys()].sort((a, b) =>
      naturally(this.learners[a], this.learners[b]),
    );
    this.classNames = [...new Set(this.classes.flat())].sort((a, b) => !a - !b || naturally(a, b));
  }

  /** The learners of a class, or with undefined of every class, in the order of their ids. */
  members(name) {
    return this.everyone.filter((n) => name === undefined || this.classes[n].includes(name));
  }

  /** Call `visit` with the topic, percent level and state of everything a learner has started. */
  each(learner, visit) {
    for (let n = this.starts[learner], topic = 0; n < this.starts[learner + 1]; n++) {
      visit((topic += this.gaps[n]), this.levels[n], this.states[n]);
    }
  }

  /** One learner's level and state on every topic. */
  row(learner) {
    const row = Array.from({ length: this.topics }, () => ({ level: 0, state: NOT_STARTED }));
    this.each(learner, (topic, level, state) => (row[topic] = { level, state }));
    return row;
  }

  /** By topic: how many of some learners are in each state, and the sum of their levels. */
  tally(learners) {
    const [started, mastered, struggling, stuck, level] = Array.from(
      { length: 5 },
      () => new Uint32Array(this.topics),
    );
    for (const learner of learners) {
      this.each(learner, (topic, own, state) => {
        started[topic]++;
        level[topic] += own;
        if (isMastered(state)) mastered[topic]++;
        else if (state === STUCK) stuck[topic]++;
        else if (state === STRUGGLING) struggling[topic]++;
      });
    }
    return { started, mastered, struggling, stuck, level };
  }

  /** For each of some learners, their sums over some topics, and those on which they need help. */
  standings(learners, topics) {
    const wanted = new Uint8Array(this.topics);
    for (const topic of topics) wanted[topic] = 1;
    return learners.map((learner) => {
      const own = { learner, started: 0, mastered: 0, level: 0, stuck: [], struggling: [] };
      this.each(learner, (topic, level, state) => {
        if (!wanted[topic]) return;
        own.started++;
        own.level += level;
        if (isMastered(state)) own.mastered++;
        else if (state === STUCK) own.stuck.push(topic);
        else if (state === STRUGGLING) own.struggling.push(topic);
      });
      return own;
    });
  }
}

/** The 95% Wilson interval of a share. */
function interval(share, size) {
  const z = 1.96 ** 2 / size;
  const reach = Math.sqrt(z * share * (1 - share) + (z * z) / 4);
  return [-reach, reach].map((side) => (share + z / 2 + side) / (1 + z));
}
