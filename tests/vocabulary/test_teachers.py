from collections import Counter
from functools import cache

import pytest

from benchmarks import vocabulary_teaching as measure
from benchmarks.courses import engine_for
from tests.support.concepts import choice_after
from tests.support.vocabulary import animals, answers, material
from tutelage import Ask, Event, InvalidArgument, Options, Teach, Test, WordTaught
from tutelage.core.randomness import RandomStream
from tutelage.core.replay import fold, replay
from tutelage.core.simulation import scores
from tutelage.registry import first_release, parse_course
from tutelage.vocabulary.fitting import training
from tutelage.vocabulary.parameters import Schedule
from tutelage.vocabulary.teachers.lesson import TEACHERS
from tutelage.vocabulary.teachers.macro import BASELINES


def lesson(values, knows=lambda word: False, **options):
    """Every action up to the stop."""
    engine, actions = engine_for(values), []
    state = replay(engine.model, "s", ())
    while True:
        choice = engine.teacher.decide(
            state.belief, state.progress, Options(**options), state.randomness
        )
        actions.append(action := choice.action)
        match action:
            case Teach():
                done = action.taught()
            case Ask():
                done = action.answered(action.images[0].id)
            case Test():
                done = action.taken({word.id: knows(word.id) for word in action.questions})
            case _:
                return actions
        engine.model.check(done)
        state = fold(engine.model, state, [Event("e", done)])


@pytest.mark.parametrize("teacher", TEACHERS)
@pytest.mark.usefixtures("quick_tuning")
def test_a_learner_who_never_passes_ends_with_budget_and_one_who_does_with_mastered(teacher):
    values = material(teacher={"name": teacher, "budget": 900})
    actions = lesson(values)
    assert (actions[-2].kind, actions[-1].cause) == ("test", "budget")
    spent = sum(5 * len(getattr(action, "questions", [0])) for action in actions[:-1])
    assert 845 < spent <= 900
    assert lesson(values, knows=lambda word: word not in ("w3", "w4"))[-1].cause == "mastered"
    three = lesson(values, knows=lambda word: word not in ("w3", "w4", "w5"))
    assert three[-1].cause in ("budget", "stuck")


@pytest.mark.parametrize("teacher", TEACHERS)
@pytest.mark.parametrize("options", [{}, {"exclude": ["sofa"]}, {"include": ["park"]}])
@pytest.mark.usefixtures("quick_tuning")
def test_a_teach_is_always_true_and_uses_an_allowed_image(teacher, options):
    values = animals(teacher={"name": teacher, "budget": 1000})
    means = {word["id"]: word["means"] for word in values["words"]}
    images = {image["id"]: image["concepts"] for image in values["images"]}
    allowed = set(options.get("include", images)) - set(options.get("exclude", ()))
    actions = lesson(values, **options)
    assert Counter(action.kind for action in actions)["teach"] > 10
    for action in actions:
        if isinstance(action, Teach):
            assert action.image.id in allowed
            assert (means[action.word.id] in images[action.image.id]) != action.negative
        elif isinstance(action, Ask):
            assert len({image.id for image in action.images} & allowed) == 2


def test_a_negative_example_is_used_where_it_teaches_most():
    values = animals()
    values["images"] = [
        {"id": "both", "concepts": {"dog": 0.5, "cat": 0.5}},
        {"id": "cat", "concepts": {"cat": 1}},
    ]
    history = [WordTaught("perro", "both"), WordTaught("gato", "cat")] * 4 + [
        answers(perro="cat", gato=True)
    ]
    action = choice_after(engine_for(values), *history).action
    assert action.taught() == WordTaught("perro", "cat", negative=True)


def test_options_are_checked_and_can_leave_nothing_to_show():
    engine = engine_for(animals())
    assert choice_after(engine, exclude=["park", "sofa", "lawn"]).action.cause == "exhausted"
    choice = choice_after(engine, answers(perro=False, gato=False), top_k=5)
    assert {action.word.id for action in (choice.action, *choice.alternatives)} == {"perro", "gato"}
    for options in ({"goal": ["dog"]}, {"include": ["perro"]}, {"exclude": ["beach"]}):
        with pytest.raises(InvalidArgument) as refusal:
            engine.teacher.check(Options(**options))
        assert refusal.value.field == f"options.{next(iter(options))}"


def test_a_test_can_be_answered_a_word_at_a_time():
    engine = engine_for(animals())
    assert [word.id for word in choice_after(engine, answers(perro=True)).action.questions] == [
        "gato"
    ]
    assert choice_after(engine, answers(perro=True), answers(gato="cat")).action.cause == "mastered"
    twice = answers(perro=False), answers(gato=True), answers(gato=True), answers(perro=True)
    assert choice_after(engine, *twice).action.cause == "mastered"
    apart = answers(perro=True), WordTaught("gato", "sofa"), answers(gato=True)
    assert choice_after(engine, *apart).action.cause == "mastered"  # perro needed no teaching
    assert choice_after(engine, WordTaught("perro", "park"), *apart).action.kind != "stop"


@pytest.mark.usefixtures("quick_tuning")
def test_missed_words_goes_back_to_just_those():
    actions = lesson(material(teacher={"name": "missed-words"}), knows=lambda word: word > "w2")
    first, second = [n for n, action in enumerate(actions) if isinstance(action, Test)][:2]
    assert [action.word.id for action in actions[:11]] == [f"w{n % 10}" for n in range(11)]
    assert {action.word.id for action in actions[first + 1 : second]} == {"w0", "w1", "w2"}


@pytest.mark.parametrize("teacher", ["policy-gradient", "random-word"])
@pytest.mark.usefixtures("quick_tuning")
def test_the_selection_probability_is_how_often_the_action_is_drawn(teacher):
    engine = engine_for(animals(teacher={"name": teacher}))
    state = replay(engine.model, "s", ())
    randomness = (RandomStream(str(n), 0) for n in range(1500))
    choices = [
        engine.teacher.decide(state.belief, state.progress, Options(), one) for one in randomness
    ]
    for (_, chance), times in Counter((c.action, c.selection_probability) for c in choices).items():
        assert times / 1500 == pytest.approx(chance, abs=0.04)


def test_a_course_of_500_words_is_taught_in_lessons_of_ten():
    values = material(words=500, concepts=520, images=2000)
    tests = [action for action in lesson(values, knows=lambda _: True) if isinstance(action, Test)]
    assert [len(test.questions) for test in tests] == [2, 8] + [10] * 49
    assert len({word.id for test in tests for word in test.questions}) == 500
    *asked, _ = lesson(values, knows=lambda _: True, goal=["w123"])
    assert {w.id for test in asked for w in test.questions} == {f"w{n}" for n in range(120, 130)}


@pytest.mark.parametrize("teacher", ["policy-gradient", *BASELINES])
@pytest.mark.usefixtures("quick_tuning")
def test_training_sees_the_same_lessons_as_serving(teacher):
    engine = engine_for(material(words=3, teacher={"name": teacher}))
    served = scores(engine.kind.scenario(engine.course, engine.bundle, {}, None), teacher, 64, 0)
    in_step = training.trial(measure.task_of(engine), teacher, 400, RandomStream("", 0))
    assert served.mean() == pytest.approx(in_step.mean(), abs=3 * in_step.std() / 8)


@cache
def tuned():
    setting = measure.task_of(engine_for(material(1000)))
    for name in BASELINES:
        setting = setting._replace(
            parameters=training.tune_baseline(setting, name, RandomStream("tune", 0))
        )
    return setting


@pytest.mark.parametrize(
    ("teacher", "of_random", "of_missed"), [("greedy", 0.86, 0.97), ("policy-gradient", 0.92, 1)]
)
def test_on_ambiguous_pictures_both_controllers_beat_the_tuned_baselines(
    teacher, of_random, of_missed
):
    """On one world, so with margins two standard errors short of those that five worlds show."""
    random, missed = (measure.in_step(tuned(), name, 0)[0].mean() for name in BASELINES)
    if teacher == "greedy":
        seconds = measure.served([1000], teacher, 80)
    else:
        seconds, _ = measure.in_step(tuned(), teacher, 0, 400)
    assert seconds.mean() < min(of_random * random, of_missed * missed)


@pytest.mark.slow
def test_the_default_is_no_worse_than_a_baseline_for_slow_learners():
    seconds = {n: measure.served([1000], n, 60, pace=0.6).mean() for n in ("greedy", *BASELINES)}
    assert min(seconds, key=seconds.get) == "greedy"


def test_when_no_teach_helps_any_more_greedy_tests_and_goes_back_to_what_was_missed():
    values = animals(teacher={"budget": 2000})
    values["images"] = [{"id": "both", "concepts": {"dog": 0.5, "cat": 0.5}}]
    assert "fits all of their images as well" in first_release(parse_course(values)).warnings[0]
    *actions, stop = lesson(values)
    taught = Counter(action.word.id for action in actions if isinstance(action, Teach))
    assert (stop.cause, min(taught.values()) >= 20, len(taught)) == ("stuck", True, 2)


def test_tuning_suits_a_baseline_to_the_course(monkeypatch):
    monkeypatch.setattr(training, "_BASELINE_LEARNERS", 100)
    quick, slow = (
        engine_for(
            material(strength=ends, teacher={"name": "missed-words"})
        ).model.parameters.tuning
        for ends in ([0.9, 1], [0.1, 0.2])
    )
    assert quick.missed_words.first < Schedule(first=5, later=2).first < slow.missed_words.first


@pytest.mark.slow
def test_reinforce_improves_a_poor_controller():
    setting = measure.task_of(engine_for(material(words=4)))
    hasty = (0, 0, 0, 0, 0, 0, 0, -5, 0, 0, 0)  # any word, and a test now and then
    setting = setting._replace(parameters=setting.parameters.with_setting("policy-gradient", hasty))
    trained = setting._replace(
        parameters=training.tune(setting, "policy-gradient", 10, RandomStream("", 0))
    )
    before, after = (
        training.trial(s, "policy-gradient", 300, RandomStream("new", 0))
        for s in (setting, trained)
    )
    assert after.mean() < 0.92 * before.mean()


@pytest.mark.slow
def test_the_filter_predicts_test_scores_better_than_bkt():
    filter_, bkt = measure.correlations(seed=1000, learners=50)
    assert filter_ > bkt + 0.03
