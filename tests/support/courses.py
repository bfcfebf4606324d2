"""Small courses, events and logs for tests."""

from datetime import UTC, datetime, timedelta
from itertools import count

import numpy as np

from tests.skills import oracle
from tutelage import Answer, Event, Model
from tutelage.registry import KINDS, Engine, parse_course

TEXTBOOK = {"init": 0.5, "learn": 0.2, "guess": 0.1, "slip": 0.1}
PUBLISHED = {"stop": "threshold"}
"""The teacher's settings under which the numbers are textbook BKT's."""
PLANTED = {
    "add": {"init": 0.10, "learn": 0.08, "guess": 0.10, "slip": 0.20, "forget": 0.0},
    "multiply": {"init": 0.70, "learn": 0.25, "guess": 0.30, "slip": 0.05, "forget": 0.0},
}
START = datetime(2024, 3, 14, tzinfo=UTC)

_numbers = count()


def course(skills=None, items=None, **settings):
    """A course file's values, under an id that no other test uses.

    `skills` maps ids to their fields, and `items` maps ids to their skills or to their fields.
    """
    skills = skills or {"add": TEXTBOOK, "multiply": {"requires": ["add"]}}
    items = items or {"q1": ["add"], "q2": ["add", "multiply"], "q3": ["multiply"]}
    return {
        "id": f"course-{next(_numbers)}",
        "kind": "skills",
        "skills": [{"id": name, **fields} for name, fields in skills.items()],
        "items": [
            {"id": name, **(fields if isinstance(fields, dict) else {"skills": fields})}
            for name, fields in items.items()
        ],
        **settings,
    }


def applied(client, *arguments, **settings):
    """Apply a `course`, and return its id."""
    return client.apply_course(course(*arguments, **settings)).course.id


def engine(*arguments, **settings):
    """A `course`, ready to run without a service."""
    revision = KINDS["skills"].revise(None, parse_course(course(*arguments, **settings)))
    return Engine("release", revision.bundle)


def answer(item, score, minute=None, **fields):
    time = None if minute is None else START + timedelta(minutes=minute)
    return Event(f"event-{next(_numbers)}", Answer(item, float(score), **fields), time)


def simulated_log(truth=PLANTED, learners=200, answers=8, seed=0):
    """Rows of (learner, skill, right), with each learner's skills interleaved."""
    rng = np.random.default_rng(seed)
    rows = []
    for number in range(learners):
        runs = {skill: oracle.simulate(own, answers, rng) for skill, own in truth.items()}
        rows += [(f"s{number}", skill, runs[skill][i]) for i in range(answers) for skill in truth]
    return rows


def write_log(path, rows):
    lines = (f"{learner},{skill},{int(right)}\n" for learner, skill, right in rows)
    path.write_text("learner,skill,correct\n" + "".join(lines))
    return path


def with_history(client, rows=None, skills=None, **settings):
    """Apply a course with one item named for each skill, record `rows`, and return its id."""
    skills = skills or {skill: {} for skill in PLANTED}
    settings.setdefault("fitting", {"candidates": ["bkt"]})  # choosing is slow, and tested apart
    course_id = applied(client, skills, {skill: [skill] for skill in skills}, **settings)
    record_rows(client, course_id, simulated_log() if rows is None else rows)
    return course_id


def record_rows(client, course_id, rows):
    events = ((learner, answer(skill, right)) for learner, skill, right in rows)
    assert not any(r.error for r in client.record_stream(course_id, events, batch_size=1000))


def refit(client, course_id, **keywords):
    job = client.start_refit(course_id, **keywords)
    return client.wait_for_refit(course_id, job.id, timeout=120)


def model(**changes):
    skills = {name: {**own, "answers": 100, **changes} for name, own in PLANTED.items()}
    return Model(kind="skills", name="bkt", parameters={"pooled": skills["add"], "skills": skills})


def go_live(client, course_id, **changes):
    return client.promote_release(course_id, client.publish_release(course_id, model(**changes)).id)


def live_parameters(client, course_id, skill="add"):
    return client.get_release(course_id)[1].model.parameters["skills"][skill]
