"""Graphs, pupils and real tests to try placement on. The tests use this too.

The pupils share no code with the engine's prior. Placement's constants were tuned on the graphs and
pupils that `TUNED_ON` names, with other seeds.
"""

import csv
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks.courses import Values
from tutelage import Client, convert_course
from tutelage.core.actions import Options, Practice
from tutelage.core.events import Answer, Event
from tutelage.core.replay import fold, replay
from tutelage.formats.courses.course_file import read_course
from tutelage.registry import Engine

Graph = list[list[int]]
"""Each skill's prerequisites, which all come before it."""

GUESS, SLIP, LEARN = 0.2, 0.1, 0.15
TUNED_ON = {"nearby", "strands", "no prerequisites", "noisy level", "by branch"}


def _some(rng: np.random.Generator, first: int, end: int, most: int) -> list[int]:
    draws = rng.integers(1, most + 1)
    return np.unique(rng.integers(max(first, 0), end, draws)).tolist() if end > 0 else []


def _strands(rng: np.random.Generator, size: int) -> Graph:
    """Four subjects, one after another in the file, with no links between them."""
    length = size // 4
    return [_some(rng, max(n - 5, n - n % length), n, 2) if n % length else [] for n in range(size)]


GRAPHS: dict[str, Callable[[np.random.Generator, int], Graph]] = {
    "nearby": lambda rng, size: [_some(rng, n - 20, n, 2) for n in range(size)],
    "strands": _strands,
    "no prerequisites": lambda rng, size: [[] for _ in range(size)],
    "layers": lambda rng, size: [_some(rng, n - n % 10 - 10, n - n % 10, 3) for n in range(size)],
    "tree": lambda rng, size: [[(n - 1) // 3] if n else [] for n in range(size)],
    "anywhere": lambda rng, size: [_some(rng, 0, n, 3) for n in range(size)],
}


def course_of(graph: Graph, questions: int = 25, items: int = 6) -> Values:
    return {
        "id": "placement",
        "kind": "skills",
        "placement": {"questions": questions},
        "skills": [
            {"id": f"s{n}", "requires": [f"s{each}" for each in needs]}
            for n, needs in enumerate(graph)
        ],
        "items": [
            {"id": f"s{n}-{k}", "skills": [f"s{n}"]}
            for n in range(len(graph))
            for k in range(items)
        ],
    }


def _earliest(graph: Graph, times: np.ndarray, count: int) -> np.ndarray:
    """The first skills by time, once each has been put after its prerequisites."""
    for skill, needs in enumerate(graph):
        times[skill] = max([times[skill], *(times[each] for each in needs)])
    return times.argsort(kind="stable").argsort() < count


def _noisy_level(rng: np.random.Generator, graph: Graph, count: int) -> np.ndarray:
    """A level along the author's order, blurred by a twentieth of the course."""
    return _earliest(
        graph, np.arange(len(graph)) + rng.normal(0, len(graph) / 20, len(graph)), count
    )


def _by_branch(rng: np.random.Generator, graph: Graph, count: int) -> np.ndarray:
    """Each quarter of the course is begun at a time of its own, and worked through in order."""
    quarter, place = np.divmod(np.arange(len(graph)) * 4 / len(graph), 1)
    return _earliest(
        graph, place + (quarter / 3 + rng.normal(0, 0.3, 4)[quarter.astype(int)]), count
    )


def _with_prerequisites(rng: np.random.Generator, graph: Graph, count: int) -> np.ndarray:
    """A blurred level, and then whatever the skills below it require."""
    known = np.arange(len(graph)) + rng.logistic(0, len(graph) / 30, len(graph)) < count
    for skill in reversed(range(len(graph))):
        known[graph[skill]] |= known[skill]
    return known


def _one_by_one(rng: np.random.Generator, graph: Graph, count: int) -> np.ndarray:
    """Learns one of the first ten skills that are open to them, again and again."""
    known = np.zeros(len(graph), bool)
    for _ in range(count):
        ready = [n for n in np.flatnonzero(~known)[:40] if known[graph[n]].all()]
        known[rng.choice(ready[:10])] = True
    return known


def _any_order(rng: np.random.Generator, graph: Graph, count: int) -> np.ndarray:
    """Learns any open skill with the same chance, whatever the author's order."""
    times = rng.exponential(size=len(graph))
    for skill, needs in enumerate(graph):
        times[skill] += times[needs].max(initial=0)
    return _earliest(graph, times, count)


PUPILS: dict[str, Callable[[np.random.Generator, Graph, int], np.ndarray]] = {
    "noisy level": _noisy_level,
    "by branch": _by_branch,
    "closed upward": _with_prerequisites,
    "one by one": _one_by_one,
    "any order": _any_order,
}


class Placed(NamedTuple):
    """How one pupil's placement went.

    Attributes:
        before_new: All their questions before the first lesson on a skill that they did not know.
        skipped, likely: By skill, whether it was mastered, and whether its mastery was over a half,
            when the placement ended.
    """

    questions: int
    before_new: int
    skipped: np.ndarray
    likely: np.ndarray


def place(
    engine: Engine, known: np.ndarray, rng: np.random.Generator, guess: float = GUESS
) -> Placed:
    """Teach a pupil until their first lesson on something new. They learn from practice."""
    model, state, knows = engine.model, replay(engine.model, "pupil", ()), known.copy()
    placed = None
    while True:
        asked = state.progress.events
        action = engine.teacher.decide(state.belief, state.progress, Options(), state.randomness)
        action = action.action
        placing = isinstance(action, Practice) and action.placement
        if placed is None and not placing:
            levels, mastered = model.standing(state.belief)
            placed = Placed(asked, 0, mastered, levels > 0.5)
        if not isinstance(action, Practice):
            return placed._replace(before_new=asked)
        skills = model.item_skills[model.item_index[action.item]]
        if not placing and not known[skills].all():
            return placed._replace(before_new=asked)
        right = rng.random() < (1 - SLIP if knows[skills].all() else guess)
        knows[skills] |= known.any() and rng.random() < LEARN
        state = fold(model, state, [Event(str(asked), Answer(action.item, float(right)))])


class Summary(NamedTuple):
    """Means over pupils. `judged` goes by mastered or not, and `judged_by_level` by `likely`."""

    questions: float
    before_new: float
    judged: float
    judged_by_level: float
    skipped_unknown: float
    spared: float


def summarise(known: np.ndarray, placed: list[Placed]) -> Summary:
    questions, before_new, skipped, likely = map(np.array, zip(*placed, strict=True))
    return Summary(
        questions.mean(),
        before_new.mean(),
        (skipped == known).mean(),
        (likely == known).mean(),
        (skipped & ~known).sum() / max(skipped.sum(), 1),
        (skipped & known).sum() / max(known.sum(), 1),
    )


def on_graph(engine: Engine, graph: Graph, pupils: str, count: int, seed: int) -> Summary:
    """Place pupils who know from 30% to 90% of the skills."""
    rng = np.random.default_rng(seed)
    sizes = np.linspace(0.3, 0.9, count) * len(graph)
    known = np.array([PUPILS[pupils](rng, graph, round(size)) for size in sizes])
    return summarise(known, [place(engine, each, rng) for each in known])


class RealTest(NamedTuple):
    """A fixed test. Every fourth learner, up to 300, is held out with a third of the items hidden.

    Attributes:
        train, held_out: Answers, with a row for each learner and a column for each item.
        hidden: For each held-out learner, the items to predict.
    """

    course: Values
    train: np.ndarray
    held_out: np.ndarray
    hidden: np.ndarray

    @classmethod
    def read(cls, folder: Path, questions: int = 5, seed: int = 0) -> "RealTest":
        with (folder / "q-matrix.csv").open() as file:
            (_, *skills), *rows = csv.reader(file)
        items = [
            {"id": name, "skills": [s for s, used in zip(skills, row, strict=True) if used == "1"]}
            for name, *row in rows
        ]
        course = {"id": folder.name, "kind": "skills", "placement": {"questions": questions}}
        course |= {"skills": [{"id": skill} for skill in skills], "items": items}
        answers = np.loadtxt(folder / "answers.csv", delimiter=",", skiprows=1)[:, 1:]
        out = np.arange(len(answers))[::4][:300]
        ranks = np.random.default_rng(seed).random((len(out), len(items))).argsort().argsort()
        return cls(course, np.delete(answers, out, 0), answers[out], ranks < len(items) // 3)

    @property
    def items(self) -> np.ndarray:
        return np.array([item["id"] for item in self.course["items"]])

    def auc(self, chances: np.ndarray) -> float:
        """Of the predictions for the hidden answers, all pooled."""
        return roc_auc_score(self.held_out[self.hidden], chances[self.hidden])

    def refit(self, client: Client, model: str = "") -> bool:
        """Apply the course, record the training learners, and say whether a refit went live."""
        client.apply_course(self.course)
        rows = (
            (f"trained-{number}", Event(item, Answer(item, score)))
            for number, scores in enumerate(self.train.tolist())
            for item, score in zip(self.items.tolist(), scores, strict=True)
        )
        assert not any(
            r.error for r in client.record_stream(self.course["id"], rows, batch_size=1000)
        )
        job = client.start_refit(self.course["id"], model=model)
        return client.wait_for_refit(self.course["id"], job.id, timeout=1200).outcome.promoted

    def placed(self, client: Client) -> np.ndarray:
        """P(correct) for each held-out learner and item, once they have been placed."""
        course, items, found = self.course["id"], self.items.tolist(), []
        for number, (scores, hidden) in enumerate(zip(self.held_out, self.hidden, strict=True)):
            name, exclude = f"placed-{number}", self.items[hidden].tolist()
            action = client.next_action(course, name, exclude=exclude).action
            while isinstance(action, Practice) and action.placement:
                answer = action.answered(scores[items.index(action.item)])
                action = client.step(course, name, answer, exclude=exclude).action
            found.append(self._chances(client, name))
        return np.array(found)

    def given(self, client: Client, shown: np.ndarray, label: str) -> np.ndarray:
        """The same, once each has answered the items that `shown` flags."""
        found = []
        for number, (scores, own) in enumerate(zip(self.held_out, shown, strict=True)):
            pairs = zip(self.items[own].tolist(), scores[own].tolist(), strict=True)
            name = f"{label}-{number}"
            if rows := [(name, Event(item, Answer(item, score))) for item, score in pairs]:
                client.record_batch(self.course["id"], rows)
            found.append(self._chances(client, name))
        return np.array(found)

    def _chances(self, client: Client, name: str) -> list[float]:
        chances = client.get_learner(self.course["id"], name, items=self.items.tolist()).items
        return [chances[item] for item in self.items]


def elementary_algebra(oatutor: Path, scratch: Path) -> Values:
    """OATutor's course, with placement."""
    out = scratch / "algebra.yaml"
    convert_course(oatutor, out, only="OpenStax: Elementary Algebra")
    values = read_course(out.read_text(encoding="utf-8")).model_dump(exclude_none=True)
    return values | {"placement": {"questions": 25}}
