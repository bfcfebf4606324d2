"""Small concept courses for tests."""

from itertools import count

import numpy as np

from benchmarks.concept_tasks import reference_task
from benchmarks.courses import engine_for
from tutelage import Event, ExampleShown, Options
from tutelage.concepts.teachers.plan import make_plan
from tutelage.core.replay import replay
from tutelage.formats.examples.labelled import ExampleTable
from tutelage.offline import concept_authoring

_numbers = count()


def line_course(**settings):
    """Points on a line, which are "high" above 0, and four rules, of which the first is right."""
    points = {"a": -2, "b": -0.5, "c": 0.5, "d": 2}
    return {
        "id": f"line-{next(_numbers)}",
        "kind": "concepts",
        "classes": ["low", "high"],
        "examples": [
            {"id": name, "features": [x], "label": "high" if x > 0 else "low"}
            for name, x in points.items()
        ],
        "hypotheses": [
            {"weights": [1]},
            {"weights": [1], "bias": -1},
            {"weights": [1], "bias": 1},
            {"weights": [-1]},
        ],
        **settings,
    }


def task(seed=0, **settings):
    return reference_task(seed, **settings) | {"id": f"task-{next(_numbers)}"}


def random_course(seed, classes=2, examples=8, hypotheses=6, **settings):
    """Any labels, priors and difficulties, so usually with no perfect hypothesis."""
    rng = np.random.default_rng(seed)
    names = [f"class {n}" for n in range(classes)]
    return {
        "id": f"random-{next(_numbers)}",
        "kind": "concepts",
        "classes": names,
        "examples": [
            {
                "id": f"x{n}",
                "features": rng.normal(size=3).tolist(),
                "label": names[n % classes],
                "difficulty": float(rng.choice([0, 0, 0.5])),
            }
            for n in range(examples)
        ],
        "hypotheses": [
            {"weights": rng.normal(size=3).tolist(), "bias": rng.normal(), "prior": prior}
            for prior in rng.dirichlet(np.ones(hypotheses)).tolist()
        ],
        **settings,
    }


def created(features, labels, names="numbered", **recipe):
    """The course that `course create` makes of a table."""
    if names == "numbered":
        names = [f"f{n}" for n in range(features.shape[1])]
    examples = [{"id": f"x{n}", "label": str(label)} for n, label in enumerate(labels)]
    recipe = concept_authoring.AuthoringOptions(id=f"created-{next(_numbers)}", **recipe)
    return concept_authoring.from_examples(
        ExampleTable(examples, features, names, []), recipe
    ).model_dump()


def planned(values, length=None):
    engine = engine_for(values)
    return make_plan(engine.course, engine.bundle, length)


def examples_of(values, steps):
    by_id = {example["id"]: example for example in values["examples"]}
    return [by_id[step.item] for step in steps]


def state_after(engine, *interactions):
    """Example ids stand for their being shown."""
    events = [Event("e", ExampleShown(i) if isinstance(i, str) else i) for i in interactions]
    for event in events:
        engine.model.check(event.interaction)
    return replay(engine.model, "learner", events)


def choice_after(engine, *interactions, **options):
    state = state_after(engine, *interactions)
    return engine.teacher.decide(state.belief, state.progress, Options(**options), state.randomness)


def error_after(engine, *interactions):
    return engine.model.describe(state_after(engine, *interactions).belief, ()).expected_error
