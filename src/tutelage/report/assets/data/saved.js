// The source of a saved page: the documents in the file. `LiveSource` has the same methods.

const HISTORY_BLOCK = 100; // as in histories.py

class SavedSource {
  live = false;
  #unpacked = new Map();

  #read(name, make = (facts) => facts) {
    if (!this.#unpacked.has(name))
      this.#unpacked.set(name, unpack([byId(`saved-${name}`).textContent]).then(make));
    return this.#unpacked.get(name);
  }

  course() {
    return this.#read("outline", courseOf);
  }

  async school() {
    const { topics } = await this.course();
    return this.#read("standings", (facts) => new School(facts, topics.length));
  }

  async classNames() {
    return (await this.school()).classNames;
  }

  async learner(id) {
    const school = await this.school();
    const learner = school.learners.indexOf(id);
    if (learner < 0) throw new Error(`there is no learner “${id}” in this report`);
    const { histories } = await this.#read(`histories-${Math.floor(learner / HISTORY_BLOCK)}`);
    return { school, learner, history: histories[learner % HISTORY_BLOCK] };
  }

  analysis() {
    return this.#read("analysis");
  }

  async releases() {
    return (await this.#read("releases")).releases;
  }
}
