"""Questions that are no item: they count as an item would, and refits learn from them."""

import math

import numpy as np
import pytest
from msgspec.structs import replace

from tests.support.courses import PLANTED, PUBLISHED, TEXTBOOK, course, engine, model
from tests.support.lessons import Lesson, every_stop_rule, every_teacher
from tutelage import Answer, Event, InvalidArgument, Seed, SeededSkill, SkillAnswer, StopCause
from tutelage.core.callbacks import ignore_progress
from tutelage.core.replay import one_step_ahead, replay
from tutelage.registry import Engine, first_release, parse_course

GENERATED = {"a": {"generated": True, "title": "Adding"}, "b": {"generated": True}}


def generated(skills=GENERATED, **settings):
    return Lesson(skills, {"old": {"skills": [next(iter(skills))], "retired": True}}, **settings)


def test_a_course_needs_no_items_if_its_skills_are_generated():
    values = course(GENERATED)
    del values["items"]
    assert first_release(parse_course(values)).warnings == ()
    with pytest.raises(InvalidArgument, match="items: it needs at least 1 entry, unless"):
        parse_course(values | {"skills": [{"id": "a"}]})


@every_stop_rule
def test_an_answer_that_names_skills_counts_as_one_to_a_template_with_those_skills(stop):
    kinds = {"a": ("a",), "b": ("b",), "ab": ("a", "b")}
    items = {name: {"skills": own, "template": True} for name, own in kinds.items()}
    by_item, by_skill = (Lesson(GENERATED, items, teacher={"stop": stop}) for _ in range(2))
    rng = np.random.default_rng(0)
    for name in rng.choice(list(kinds), 60):
        score, hints = float(rng.choice([0, 0.5, 1, 1, 1])), int(rng.random() < 0.1)
        by_item.do(Answer(name, score, hints=hints))
        by_skill.do(SkillAnswer(kinds[name], score, hints=hints))
        assert by_item.skills == by_skill.skills


def test_a_difficulty_shifts_the_odds_of_a_guess_and_a_slip():
    lesson = generated({"a": TEXTBOOK | {"generated": True}}, teacher=PUBLISHED)
    lesson.do(SkillAnswer(("a",), 1, difficulty=1.0))
    guess, slip = 1 / (1 + 9 * math.e), math.e / (9 + math.e)
    known = (1 - slip) / (1 - slip + guess)
    assert lesson.skills["a"].mastery == pytest.approx(known + 0.2 * (1 - known))


@every_teacher
def test_every_teacher_teaches_generated_skills_to_the_end(name):
    skills = GENERATED | {"b": {"generated": True, "requires": ["a"]}}
    lesson = generated(skills, teacher={"name": name, "recycle": False})
    first, *_, last = lesson.teach(1)
    assert (first.item, first.generated, first.skill, first.skill_title) == (
        "",
        True,
        "a",
        "Adding",
    )
    assert (last.skill, lesson.next().cause) == ("b", StopCause.MASTERED)
    failing = generated(skills, teacher={"name": name})
    failing.teach(0)
    assert failing.next().cause is StopCause.STUCK


def test_the_difficulty_follows_the_learner_and_aims_at_the_success_rate():
    lesson = generated(teacher={"success_rate": 0.6})
    first = lesson.next()
    assert first.p_correct == pytest.approx(0.6, abs=0.06)
    lesson.do(first.answered(1))
    assert lesson.next().difficulty > first.difficulty
    lesson.do(*[first.answered(0)] * 3)
    assert lesson.next().difficulty < first.difficulty


def test_easy_questions_do_not_make_a_weak_learner_a_master():
    rng, masteries = np.random.default_rng(0), 0
    for _ in range(20):  # each is right on half of the usual questions, and never learns
        lesson = generated()
        lesson.teach(lambda action: rng.random() < 1 / (1 + math.exp(action.difficulty)), most=2000)
        masteries += sum(skill.mastered for skill in lesson.skills.values())
    assert masteries <= 10


def logs(difficulty, learners=400):
    """Planted BKT learners. `difficulty` is given a learner's answers so far on the skill."""
    rng = np.random.default_rng(0)
    for _ in range(learners):
        log = []
        for skill, own in PLANTED.items():
            known, scores = rng.random() < own["init"], []
            for _ in range(10):
                usual, hard = 1 - own["slip"] if known else own["guess"], difficulty(scores)
                scores.append(float(rng.random() < 1 / (1 + (1 / usual - 1) * math.exp(hard))))
                log.append(Event("", SkillAnswer((skill,), scores[-1], hard)))
                known = known or rng.random() < own["learn"]
        yield log


def fitted(name, histories):
    live = engine({skill: {"generated": True} for skill in PLANTED}, {"q": ["add"]})
    fitter = live.kind.fitter(live.course, name)
    fit = fitter.fit(fitter.collect(histories), 0, ignore_progress)
    return live, Engine("", replace(live.bundle, model=fit.model))


def loss(release, histories):
    pairs = [pair for log in histories for pair in one_step_ahead(release.model, "", log)]
    return -np.mean([math.log(p if right else 1 - p) for p, right in pairs])


def test_a_fit_nearly_matches_the_planted_model_though_difficulty_followed_the_learner():
    histories = list(logs(lambda scores: 1.0 if scores[-1:] == [1] else -1.0))
    live, new = fitted("bkt", histories[:300])
    truth = Engine("", replace(live.bundle, model=model()))
    assert loss(new, histories[300:]) < loss(truth, histories[300:]) + 0.015  # ignoring it: 0.05
    assert [own["answers"] for own in new.bundle.model.parameters["skills"].values()] == [3000] * 2


@pytest.mark.parametrize("name", ["bkt-i", "bkt-plus"])
def test_a_predictor_that_is_fitted_to_generated_answers_predicts_them_better(name):
    histories = list(logs(lambda scores: len(scores) % 3 - 1.0))
    live, new = fitted(name, histories[:300])
    assert loss(new, histories[300:]) < loss(live, histories[300:]) - 0.03


@pytest.mark.parametrize("name", ["bkt-i", "bkt-plus"])
def test_a_seed_reaches_the_predictor(name):
    model = fitted(name, logs(lambda scores: 0.0, learners=200))[1].model
    log = [Event("s", Seed("before", (SeededSkill("add", 0.997, True),)))]
    new, seeded = (model.describe(replay(model, "", log[:n]).belief, ["q"]) for n in (0, 1))
    assert seeded.items["q"] > new.items["q"] + 0.25
    assert seeded.ability == new.ability
    log.append(Event("right", SkillAnswer(("add",), 1.0)))
    assert model.mastered(replay(model, "", log).belief) == {"add"}
