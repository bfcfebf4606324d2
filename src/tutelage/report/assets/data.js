// The packed data that page.py wrote, and sums over it. Learners and topics go by their index.

const [LEARNING, MASTERED, STUCK] = [1, 2, 3];

async function unpack(id) {
  const text = atob(byId(id).textContent);
  const bytes = new Uint8Array(text.length);
  for (let n = 0; n < text.length; n++) bytes[n] = text.charCodeAt(n);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip")));
}

class School {
  static async load() {
    const [facts, cells] = await Promise.all([unpack("facts"), unpack("cells")]);
    return new School(await facts.json(), await cells.arrayBuffer());
  }

  constructor(facts, cells) {
    Object.assign(this, facts);
    const size = cells.byteLength / 4;
    this.gaps = new Uint16Array(cells, 0, size);
    this.levels = new Uint8Array(cells, 2 * size, size);
    this.states = new Uint8Array(cells, 3 * size, size);
    this.starts = [0];
    for (const count of this.started) this.starts.push(this.starts.at(-1) + count);
    const { compare } = new Intl.Collator("en", { numeric: true });
    this.everyone = [...this.learners.keys()].sort((a, b) => compare(this.learners[a], this.learners[b]));
    this.classNames = [...new Set(this.classes)].sort((a, b) => !a - !b || compare(a, b));
  }

  /** Call `visit` with the topic, percent level and state of everything a learner has started. */
  each(learner, visit) {
    for (let n = this.starts[learner], topic = 0; n < this.starts[learner + 1]; n++) {
      visit((topic += this.gaps[n]), this.levels[n], this.states[n]);
    }
  }

  /** By topic: how many of some learners have started, mastered and are stuck, and their levels. */
  tally(learners) {
    const [started, mastered, stuck, level] = [0, 0, 0, 0].map(() => new Uint32Array(this.topics.length));
    for (const learner of learners) {
      this.each(learner, (topic, own, state) => {
        started[topic]++;
        mastered[topic] += state === MASTERED;
        stuck[topic] += state === STUCK;
        level[topic] += own;
      });
    }
    return { started, mastered, stuck, level };
  }

  /** For each of some learners, their sums over some topics. */
  standings(learners, topics) {
    const wanted = new Uint8Array(this.topics.length);
    for (const topic of topics) wanted[topic] = 1;
    return learners.map((learner) => {
      const own = { learner, started: 0, mastered: 0, level: 0, stuck: [] };
      this.each(learner, (topic, level, state) => {
        if (!wanted[topic]) return;
        own.started++;
        own.level += level;
        own.mastered += state === MASTERED;
        if (state === STUCK) own.stuck.push(topic);
      });
      return own;
    });
  }
}

/** The indices whose names hold the query, whatever the case and accents. In quotes, it is exact. */
function matching(indices, names, query) {
  if (/^".+"$/s.test(query)) return indices.filter((n) => names[n] === query.slice(1, -1));
  const plain = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();
  const sought = plain(query.trim());
  return sought ? indices.filter((n) => plain(names[n]).includes(sought)) : indices;
}
