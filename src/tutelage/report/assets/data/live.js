// The source of a live page: the server, which is asked for no more than the view shows.

class CourseChanged extends Error {}

class LiveSource {
  live = true;
  calls = new Calls();
  #kept = new Map(); // by request: the promise of its answer, and how to abandon it
  #classes = new Map(); // by course: the classes met so far, since a class's view reads no other

  /** Read everything afresh from now on. */
  forget() {
    this.abandonUnwanted(() => false);
    this.#kept.clear();
  }

  /** What was read is kept for half a minute, or longer if it was slow to read. */
  forgetStale() {
    for (const [key, { expiry }] of this.#kept) if (expiry < Date.now()) this.#kept.delete(key);
  }

  useKey(key) {
    this.calls.useKey(key);
    this.#classes.clear();
    this.forget();
  }

  /** Stop the server working on what the reader has moved on from. */
  abandonUnwanted(isWanted) {
    for (const [key, { request, reading }] of this.#kept) {
      if (reading && !isWanted(request)) {
        reading.abort();
        this.#kept.delete(key);
      }
    }
  }

  #once(name, request, read) {
    const key = JSON.stringify([name, request]);
    if (!this.#kept.has(key)) {
      const [entry, began] = [{ request, reading: new AbortController() }, Date.now()];
      entry.answer = read(entry.reading.signal).finally(() => {
        entry.reading = null;
        entry.expiry = Date.now() + Math.max(30_000, 100 * (Date.now() - began));
      });
      entry.answer.catch(() => this.#kept.get(key) === entry && this.#kept.delete(key));
      this.#kept.set(key, entry);
    }
    return this.#kept.get(key).answer;
  }

  #document(method, fields, make) {
    const request = { courseId: address().course, ...fields };
    return this.#once(method, request, async (signal) => {
      const pieces = [];
      for await (const { data, progress, learners } of this.calls.stream(
        `ReportService/${method}`,
        request,
        signal,
      )) {
        if (data) pieces.push(data);
        else
          showProgress(
            learners
              ? `Read ${count(learners, "learner")}…`
              : `Reading the answers: ${percent(progress)}`,
          );
      }
      return make(await unpack(pieces));
    });
  }

  /** A document whose topics go by the course's indices, which hold for only one release. */
  async #ofCourse(method, fields, make) {
    const course = await this.course();
    return this.#document(method, fields, (facts) => {
      if (facts.release !== course.release) throw new CourseChanged("the course has just changed");
      return make(facts, course.topics.length);
    });
  }

  courses() {
    return this.#once("courses", {}, () =>
      this.calls.list("LearnerStateService/ListCourses", "courses", {}),
    );
  }

  course() {
    return this.#document("GetCourseReport", {}, courseOf);
  }

  school() {
    const { course, class: classId } = address();
    return this.#ofCourse("GetClassReport", { classId }, (facts, topics) => {
      const school = new School(facts, topics);
      if (classId === undefined) this.#classes.set(course, school.classNames);
      return school;
    });
  }

  /** Those that were met, which is all of them once the whole course has been read. */
  async classNames() {
    const { course, class: chosen } = address();
    const known = this.#classes.get(course) ?? [];
    if (chosen !== undefined && !known.includes(chosen))
      this.#classes.set(course, [...known, chosen]);
    return this.#classes.get(course) ?? [];
  }

  learner(learnerId) {
    const make = (facts, topics) => ({
      school: new School(facts, topics),
      learner: 0,
      history: facts.history,
    });
    return this.#ofCourse("GetClassReport", { learnerId }, make);
  }

  analysis() {
    return this.#ofCourse(
      "GetCourseReport",
      { analyse: true, classId: address().class },
      (facts) => facts,
    );
  }

  releases() {
    const request = { courseId: address().course };
    return this.#once("releases", request, () =>
      this.calls.list("LearnerStateService/ListReleases", "releases", request),
    );
  }

  /** `state` is "MASTERED" or "OPEN". */
  async mark(learnerId, skill, state) {
    const id = [...crypto.getRandomValues(new Uint32Array(4))]
      .map((part) => part.toString(36))
      .join("-");
    const event = { id, mark: { skillIds: [skill], state: `MARK_STATE_${state}` } };
    await this.calls.unary("LearnerStateService/RecordEvent", {
      courseId: address().course,
      learnerId,
      event,
    });
    this.forget();
  }

  trial(events) {
    return this.calls.unary("ReportService/TryCourse", { courseId: address().course, events });
  }
}

/** What a promise gives, or null if the key does not allow it. */
const ifAllowed = (promise) =>
  promise.catch((error) => (error.code === "permission_denied" ? null : Promise.reject(error)));
