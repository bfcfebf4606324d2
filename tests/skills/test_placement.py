"""Placement, with no server. `make bench ARGS=placement` has the full sizes."""

from datetime import timedelta
from itertools import product

import numpy as np
import pytest
from msgspec.structs import replace

from benchmarks import placement_tasks as tasks
from benchmarks.courses import engine_for, simulated_logs
from tests.support.courses import START
from tutelage.core.actions import Homework, Options, Practice
from tutelage.core.callbacks import ignore_progress
from tutelage.core.courses import CourseError
from tutelage.core.events import Answer, Event, Mark, PlacementRequest, Reset
from tutelage.core.replay import fold, pack, replay, unpack
from tutelage.registry import Engine, check_model
from tutelage.skills.placement import evidence, paths

CHAIN = [[n - 1] if n else [] for n in range(40)]


def on(graph, questions=25, items=6, **settings):
    return engine_for(tasks.course_of(graph, questions, items) | settings)


@pytest.fixture(scope="module")
def chain():
    return on(CHAIN)


class Lesson:
    """A learner who is always right on the skills that they know, and wrong on the others."""

    def __init__(self, engine, known=()):
        self.engine, self.model, self.known = engine, engine.model, set(known)
        self.state, self.log = replay(self.model, "ada", ()), []

    def next(self, **options):
        belief = self.model.as_of(self.state.belief, self.now)
        state, options = self.state, Options(**options)
        return self.engine.teacher.decide(belief, state.progress, options, state.randomness).action

    @property
    def now(self):
        return START + timedelta(minutes=len(self.log))

    def record(self, *interactions):
        for done in interactions:
            self.log.append(Event(str(len(self.log)), done, self.now))
            self.state = fold(self.model, self.state, self.log[-1:])

    def answer(self, action):
        self.record(action.answered(float(int(action.skill[1:]) in self.known)))

    def place(self, **options):
        asked = []
        while isinstance(action := self.next(**options), Practice) and action.placement:
            asked.append(action)
            self.answer(action)
        return asked

    def described(self, *goal):
        return self.model.describe(self.state.belief, (), goal)

    def mastered(self, basis=None):
        skills = self.described().skills.items()
        return {int(name[1:]) for name, s in skills if s.mastered and basis in (None, s.basis)}


def placed(engine, known):
    lesson = Lesson(engine, range(known))
    lesson.place()
    return lesson


def test_the_paths_posterior_is_that_of_enumerating_their_states(monkeypatch):
    monkeypatch.setattr(paths, "_LEAST_PATHS", 1)
    monkeypatch.setattr(paths, "_PATHS_AVERAGED", 20_000)
    graph = [[], [0], [0], [1, 2], [], [4]]
    model = on(graph, items=1).model
    answers, packed = [(3, 0.0), (1, 1.0), (5, 1.0)], b""
    for item, credit in answers:
        packed += model.assessor.answers.entry(evidence.read(packed), item, credit, False)
    learning = paths.LearningPaths(model.course, model.item_skills)
    behind = learning.knows(np.arange(paths.STATES), np.arange(6))
    for skill, needs in enumerate(graph):
        assert (behind[:, [skill]] <= behind[:, needs]).all()

    prior = np.tile(paths._level_prior(None), paths.PATHS) / paths.PATHS
    chances, total, known = np.where(behind, 1 - paths.GAP, paths.HEAD_START), 0.0, np.zeros(6)
    for truth in map(np.array, product((0, 1), repeat=6)):
        weight = prior @ np.where(truth, chances, 1 - chances).prod(1)
        for item, credit in answers:
            weight *= abs(1 - credit - (0.9 if truth[item] else 0.2))
        total, known = total + weight, known + weight * truth
    found = learning.weigh(evidence.read(packed), None)
    assert found.known == pytest.approx(known / total, abs=0.003)
    assert found.log_likelihood == pytest.approx(np.log(total), abs=0.003)


@pytest.mark.parametrize(
    ("graph", "pupils"), [("layers", "closed upward"), ("anywhere", "noisy level")]
)
def test_pupils_are_placed_on_graphs_that_it_was_not_tuned_on(graph, pupils):
    made = tasks.GRAPHS[graph](np.random.default_rng(1), 200)
    found = tasks.on_graph(on(made), made, pupils, 30, seed=1)
    assert found.judged >= 0.92
    assert found.skipped_unknown <= 0.03
    assert found.before_new <= 40


@pytest.mark.parametrize(("rate", "choices"), [(0.25, None), (0.5, 2)])
def test_guessers_place_out_of_nothing(rate, choices):
    values, rng = tasks.course_of(CHAIN), np.random.default_rng(0)
    engine = engine_for(values | {"items": [i | {"choices": choices} for i in values["items"]]})
    for _ in range(40):
        assert not tasks.place(engine, np.zeros(40, bool), rng, rate).skipped.any()


def test_known_skills_are_skipped_and_shown_as_inferred(chain):
    lesson = Lesson(chain, range(25))
    assert lesson.described().placement_questions_left == 25
    asked = lesson.place()
    assert len({action.item for action in asked}) == len(asked) < 25
    assert lesson.mastered() == set(range(25))
    assert len(lesson.mastered("inferred")) > 20
    found = lesson.described()
    assert (found.ready, found.placement_questions_left) == (("s25",), 0)
    assert all(s.mastered == (s.mastery >= 0.95) for s in found.skills.values())
    assert found.skills["s3"].p_correct > 0.8 > 0.3 > found.skills["s35"].p_correct
    assert (lesson.next().skill, lesson.next().placement) == ("s25", False)


def test_it_asks_no_more_than_it_may_and_a_beginner_few(chain):
    assert len(Lesson(on(CHAIN, questions=3), range(25)).place()) == 3
    assert len(Lesson(chain).place()) <= 8


def test_having_not_learned_says_more_than_a_wrong_answer(chain):
    wrong, unlearned = Lesson(chain), Lesson(chain)
    first = wrong.next()
    wrong.record(first.answered(0.0))
    unlearned.record(first.not_learned())
    levels = [each.described().expected_score.mean for each in (wrong, unlearned)]
    assert levels[1] < levels[0] - 0.01


def test_questions_keep_to_the_requests_options(chain):
    assert max(int(a.skill[1:]) for a in Lesson(chain, range(30)).place(goal=["s9"])) == 9
    some = [f"s{n}-2" for n in range(0, 40, 4)]
    asked = Lesson(chain, range(30)).place(include=some, exclude=some[:2])
    assert {action.item for action in asked} <= set(some[2:])
    lesson = Lesson(chain)
    assert lesson.next(seconds_left=10).cause == "budget"
    assert lesson.next(homework=Homework(["s0-0"], START)).homework_left == 1
    state = lesson.state
    choice = chain.teacher.decide(state.belief, state.progress, Options(top_k=5), state.randomness)
    assert len({a.item for a in (choice.action, *choice.alternatives) if a.placement}) == 5


def test_a_goal_that_is_known_is_reached_by_placement_alone(chain):
    lesson = Lesson(chain, range(30))
    lesson.place(goal=["s9"])
    assert lesson.next(goal=["s9"]).cause == "mastered"
    assert lesson.mastered() == set(range(10))


def test_history_shortens_it_and_vouches_for_nothing_beyond_itself(chain):
    lesson = Lesson(chain)
    lesson.record(*(Answer(f"s{n}-{k}", 1.0) for n in range(5) for k in range(3)))
    assert lesson.described().placement_questions_left == 10
    lesson.record(*(Answer(f"s{n}-{k}", 1.0) for n in range(5) for k in range(3, 5)))
    assert not lesson.next().placement
    assert lesson.mastered() == set(range(5))


def test_when_later_work_goes_badly_the_inferences_under_it_are_checked(chain):
    lesson = placed(chain, 25)
    lesson.known = set(range(10))  # someone else sat the placement
    reasons = []
    while isinstance(action := lesson.next(), Practice):
        reasons.append(action.reason)
        lesson.answer(action)
    assert any("checks" in reason and "inferred" in reason for reason in reasons)
    assert action.reason == "stuck: practice is not helping with 's10'"
    assert (lesson.mastered(), len(reasons) < 45) == (lesson.known, True)


def test_struggling_with_new_skills_neither_undoes_a_placement_nor_raises_their_mastery():
    lesson = Lesson(on([[]] * 8 + [[n] for n in range(8)] * 2), range(8))
    while (action := lesson.next()).placement:
        lesson.record(action.answered(1.0) if int(action.skill[1:]) < 8 else action.not_learned())
    inferred = lesson.mastered()
    assert len(inferred) >= 7
    for skill, number in product(range(8, 24), range(3, 5)):
        before = lesson.model.mastery(lesson.state.belief, skill)
        lesson.record(Answer(f"s{skill}-{number}", 0.0))
        assert lesson.model.mastery(lesson.state.belief, skill) <= before + 0.002
        assert lesson.mastered() == inferred


def placed_with_a_demonstration(**settings):
    lesson = Lesson(on([[]] * 8 + [[n] for n in range(8)] * 2, **settings), range(8))
    lesson.record(*(Answer(f"s3-{k}", 1.0) for k in range(4)))
    lesson.place()
    assert 3 in lesson.mastered("demonstrated")
    return lesson


def test_a_demonstrated_skill_outlasts_misses_on_new_skills_as_an_inferred_one_does():
    lesson = placed_with_a_demonstration()
    before = lesson.mastered()
    for skill, number in product(range(8, 24), range(3, 5)):
        lesson.record(Answer(f"s{skill}-{number}", 0.0))
        assert lesson.mastered() == before
    assert pack(lesson.model, replay(lesson.model, "ada", lesson.log)) == pack(
        lesson.model, lesson.state
    )
    lesson.record(Answer("s3-5", 0.0))
    assert lesson.mastered() == before - {3}


def test_misses_on_new_skills_do_not_bring_back_a_demonstration_that_has_faded():
    lesson = placed_with_a_demonstration(teacher={"half_life_days": 5})
    later, misses = START + timedelta(days=60), product(range(8, 24), range(3, 5))
    log = [Event(f"{s}-{k}", Answer(f"s{s}-{k}", 0.0), later) for s, k in misses]
    belief = lesson.model.as_of(fold(lesson.model, lesson.state, log).belief, later)
    assert "s3" not in lesson.model.mastered(belief)


def test_a_check_that_is_passed_costs_one_question():
    lesson = Lesson(on([[], [], [0, 1], *([n] for n in range(2, 20))]), {0, 1})
    lesson.record(*(Answer(f"s1-{k}", 1.0) for k in range(6)), Answer("s0-0", 1.0))
    lesson.place()
    assert lesson.mastered("inferred") == {0}
    skills = []
    for _ in range(8):
        skills.append((action := lesson.next()).skill)
        lesson.answer(action)
    assert skills.count("s0") == 1
    assert skills[-1] == "s2"


@pytest.mark.parametrize("now_known", [12, 25, 35])
def test_a_new_placement_follows_what_was_learned_or_forgotten(chain, now_known):
    lesson = placed(chain, 25)
    lesson.record(PlacementRequest())
    assert lesson.mastered() == set(range(25))
    lesson.known = set(range(now_known))
    assert lesson.place()
    assert len(lesson.mastered() ^ lesson.known) <= 2


def test_a_new_placement_keeps_masteries_that_are_out_of_order():
    lesson = Lesson(on([[]] * 40, questions=12), {30, 35})
    lesson.record(*(Answer(f"s{n}-{k}", 1.0) for n in (30, 35) for k in range(6)))
    assert lesson.mastered() == {30, 35}
    lesson.record(PlacementRequest())
    assert lesson.place()
    assert lesson.mastered() == {30, 35}


def test_a_reopened_or_reset_skill_is_not_inferred_again(chain):
    lesson = placed(chain, 25)
    lesson.record(Mark(("s3",), "open"), Reset(("s7",)))
    assert lesson.mastered() == set(range(25)) - {3, 7}
    assert lesson.next().skill == "s3"


def test_inferred_skills_are_not_reviewed():
    lesson = placed(on(CHAIN, teacher={"name": "review"}), 25)
    lesson.known = set(range(40))
    inferred = lesson.mastered("inferred")
    for _ in range(10):
        action = lesson.next()
        assert int(action.skill[1:]) not in inferred
        lesson.answer(action)


def test_a_state_is_the_same_however_its_log_is_batched_or_cached(chain):
    lesson, rng = Lesson(chain), np.random.default_rng(0)
    for n in range(110):
        action = lesson.next(
            homework=Homework([f"s{n % 40}-1"], lesson.now) if n % 3 == 2 else None
        )
        chance = 0.85 if int(action.skill[1:]) < (30 if n < 70 else 15) else 0.4
        lesson.record(
            PlacementRequest() if n == 70 else action.answered(float(rng.random() < chance))
        )
        lesson.state = unpack(chain.model, "ada", pack(chain.model, lesson.state))
        levels, _ = chain.model.standing(lesson.state.belief)
        assert chain.model.mastery(lesson.state.belief, n % 40) == pytest.approx(levels[n % 40])
    assert pack(chain.model, replay(chain.model, "ada", lesson.log)) == pack(
        chain.model, lesson.state
    )


def test_stated_difficulty_orders_skills_that_the_file_does_not():
    hardness = np.random.default_rng(0).permutation(60)
    values = tasks.course_of([[]] * 60, items=3)
    for number, item in enumerate(values["items"]):
        item["difficulty"] = hardness[number // 3] / 15 - 2
    lesson = Lesson(engine_for(values), np.flatnonzero(hardness < 40).tolist())
    lesson.place()
    assert len(lesson.mastered() ^ lesson.known) <= 4


def test_generated_skills_are_placed_and_a_problem_is_not_continued():
    values = tasks.course_of(CHAIN, items=2)
    values["items"] = [item | {"problem": item["skills"][0]} for item in values["items"][::-1][:40]]
    for skill in values["skills"][:20]:
        skill["generated"] = True
    lesson = Lesson(engine_for(values), range(19))
    asked = lesson.place()
    assert {(action.generated, action.step) for action in asked} == {(True, 0), (False, 1)}
    assert (lesson.next().generated, lesson.state.belief.problem_step) == (True, None)


def test_the_expected_scores_interval_holds_the_truth_nine_times_in_ten():
    rng = np.random.default_rng(2)
    graph = tasks.GRAPHS["layers"](rng, 100)
    engine, inside, widths = on(graph, questions=15), [], []
    for count in range(2, 100, 2):
        known, lesson = tasks.PUPILS["noisy level"](rng, graph, count), Lesson(engine)
        while getattr(action := lesson.next(), "placement", False):
            lesson.record(
                action.answered(float(rng.random() < 0.2 + 0.7 * known[int(action.skill[1:])]))
            )
        score = lesson.described().expected_score
        inside.append(score.low <= 0.2 + 0.7 * known.mean() <= score.high)
        widths.append(score.high - score.low)
    assert np.mean(inside) >= 0.82
    assert np.mean(widths) < 0.25


def test_it_needs_the_default_stop_rule():
    with pytest.raises(CourseError, match="needs the stop rule whole-learner"):
        on(CHAIN, teacher={"stop": "threshold"})


def refitted(engine, logs):
    fitter = engine.kind.fitter(engine.course, "bkt")
    model = fitter.fit(fitter.collect(logs), 0, ignore_progress).model
    check_model(engine.course, model)
    return Engine("", replace(engine.bundle, model=model))


def two_groups(rng, order):
    """A log in which the even skills go together, and so do the odd ones."""
    chances = np.where(rng.random(2) < 0.5, 0.9, 0.15)
    scores = {item: float(rng.random() < chances[int(item[1]) % 2]) for item in sorted(order)}
    return [Event(item, Answer(item, scores[item])) for item in order]


def test_a_refit_learns_what_goes_together_and_nothing_from_a_tests_order():
    engine = on([[]] * 8, questions=5, items=2)
    items, found = [item.id for item in engine.course.items], []
    for order in (items, items[::-1]):
        rng = np.random.default_rng(0)
        fitted = refitted(engine, [two_groups(rng, order) for _ in range(200)])
        lesson = Lesson(fitted, range(0, 8, 2))
        assert {int(action.skill[1:]) % 2 for action in lesson.place()} == {0, 1}
        found.append([fitted.model.p_correct(lesson.state.belief, n) for n in range(16)])
    assert found[0] == pytest.approx([0.9, 0.9, 0.15, 0.15] * 4, abs=0.12)
    assert found[0] == pytest.approx(found[1], abs=0.01)


def test_a_refit_on_practice_logs_learns_what_goes_together():
    engine, rng = on([[]] * 8, questions=8), np.random.default_rng(0)
    logs = []
    for _ in range(200):
        logs.append(log := [])
        for skill, knows in enumerate(np.tile(rng.random(2) < 0.5, 4)):
            run = 0
            for item in (f"s{skill}-{k}" for k in range(6) if run < 2):
                right = rng.random() < (0.9 if knows else 0.2)
                log.append(Event(item, Answer(item, float(right))))
                run, knows = (run + 1) * right, knows or rng.random() < 0.2
    lesson = Lesson(refitted(engine, logs))
    lesson.record(
        Answer("s0-0", 1.0), Answer("s1-0", 0.0), Answer("s2-0", 1.0), Answer("s3-0", 0.0)
    )
    skills = lesson.described().skills
    assert skills["s6"].p_correct > 0.7 > 0.45 > skills["s7"].p_correct


def test_a_refit_on_beginners_who_went_in_order_does_not_spoil_it():
    graph = tasks.GRAPHS["nearby"](np.random.default_rng(3), 60)
    logs = simulated_logs(on(graph, placement=None), 25, 200, init=0.1, learn=0.4)
    fitted = refitted(on(graph), logs)
    assert fitted.model.assessor.factors.trust < 0.2
    found = tasks.on_graph(fitted, graph, "noisy level", 20, seed=3)
    assert found.judged_by_level >= 0.9
    assert found.before_new <= 35
