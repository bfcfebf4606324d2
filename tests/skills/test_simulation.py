"""Simulated learners against closed forms, and `simulate` as it is used."""

import json

import numpy as np
import pytest
from msgspec.structs import replace
from scipy.special import expit, logit
from typer.testing import CliRunner

from benchmarks.skills_tasks import flat_task, made_up_skills, scenario_of
from tests.support.courses import PLANTED, PUBLISHED, applied, course, engine, go_live, model
from tutelage import Answer, View
from tutelage.cli import app
from tutelage.core.actions import Choice, Practice, Stop, StopCause
from tutelage.core.errors import InvalidArgument
from tutelage.core.randomness import RandomStream
from tutelage.core.simulation import compare
from tutelage.formats.model_file import ModelFile
from tutelage.skills.bkt import DAY
from tutelage.skills.parameters import Decay, Detail, Parameters, Variant

ADD = {"init": 0.2, "learn": 0.1, "guess": 0.25, "slip": 0.1}
SURE = 1 - 1e-12
MANY = [f"s{n}" for n in range(40)]


def scenario(skills=None, items=None, budget=None, fitted=None, settings=None, **traits):
    live = engine(skills or {"add": ADD}, items or {"q": ["add"]}, **settings or {})
    parameters = replace(Parameters.from_model(live.bundle.model), **fitted or {})
    bundle = replace(live.bundle, model=parameters.to_model("bkt"))
    return live.kind.scenario(live.course, bundle, traits, budget)


def pupils(scenario, learners=1000):
    return [scenario.pupil(RandomStream(str(number), 0)) for number in range(learners)]


def assert_share(outcomes, chance):
    error = np.sqrt(chance * (1 - chance) / np.size(outcomes))
    assert np.mean(outcomes) == pytest.approx(chance, abs=3.5 * error)


class Script:
    """A teacher who offers these items in turn and then stops, noting the time left."""

    def __init__(self, *items):
        self.items, self.left = items, []

    def decide(self, belief, progress, options, randomness):
        self.left.append(options.seconds_left)
        if progress.events >= len(self.items):
            return Choice(Stop(cause=StopCause.EXHAUSTED, reason=""))
        item = self.items[progress.events]
        return Choice(Practice(item=item, skill="", reason="", mastery=0, p_correct=0))


def events(scenario, teacher):
    model, _ = scenario.assemble("mastery")
    return [
        simulated.event for simulated in scenario.teach(model, teacher, *pupils(scenario, 1), "")
    ]


def test_the_metric_and_the_measures_are_of_the_true_state():
    # By the teacher's model, one right answer is mastery, and a wrong one is not.
    skills = {"add": {"init": 0.5, "learn": 0.01, "guess": 0.01, "slip": 0.1}}
    settings = {"teacher": PUBLISHED}
    simulated = scenario(skills, budget=1, settings=settings, init=0.3, learn=0.2, guess=0.5)
    result = compare(simulated, ["mastery"], 1000, seed=0)["mastery"]
    assert result.mean == pytest.approx(0.7 * 0.2, abs=3 * result.stderr)
    false = 0.7 * 0.5 * 0.8 / (0.7 * 0.5 + 0.3 * 0.9)
    expected = {"questions": 1, "wasted_questions": 0.3, "false_mastery_share": false}
    expected |= {
        "right_at_mastery_share": 0.9 - 0.4 * false,
        "mastered_share": 0.7 * 0.5 + 0.3 * 0.9,
    }
    assert result.measures == pytest.approx(expected, abs=0.055)


def test_a_skill_has_the_same_luck_in_any_order():
    simulated = scenario({"a": ADD, "b": ADD}, {"a": ["a"], "b": ["b"]}, jitter=1)
    for one, other in zip(pupils(simulated, 20), pupils(simulated, 20), strict=True):
        blocked = [one.attempt(item) for item in [0] * 5 + [1] * 5]
        mixed = [other.attempt(item) for item in [1, 0] * 5]
        assert (blocked, one.known) == (mixed[1::2] + mixed[::2], other.known)


def test_the_budget_is_the_time_of_so_many_average_practice_items():
    items = {
        "quick": {"skills": ["add"], "seconds": 10},
        "slow": {"skills": ["add"], "seconds": 50},
        "video": {"skills": ["add"], "seconds": 25, "type": "instruction"},
    }
    teacher = Script("video", "slow", "quick", "quick")
    log = events(scenario(items=items, budget=3), teacher)
    assert teacher.left == pytest.approx([90, 65, 15, 5])
    assert [(type(e.interaction), e.duration) for e in log] == [
        (View, 25),
        (Answer, 50),
        (Answer, 10),
    ]
    assert [(event.time - log[0].time).total_seconds() for event in log] == [0, 50, 60]
    tenths = scenario(items={"q": {"skills": ["add"], "seconds": 0.1}}, budget=7)
    assert len(events(tenths, Script(*"q" * 10))) == 7


def test_daily_sessions_are_filled_with_random_practice():
    items = {"a": ["add"], "b": ["add"], "old": {"skills": ["add"], "retired": True}}
    simulated = scenario(items=items, budget=20, days=3, init=SURE)
    log = events(simulated, Script("a"))
    assert [(e.time.date() - log[0].time.date()).days for e in log] == sorted([0, 1, 2] * 20)
    assert {event.interaction.item_id for event in log} == {"a", "b"}
    trial = simulated.trial(simulated.assemble("mastery")[0], Script("a"), "")
    assert (simulated.metric.name, trial.score) == ("skills_recalled", 1)
    assert trial.tallies["questions"] == (1, 1)


@pytest.mark.parametrize(("kind", "chance"), [("instruction", 0.4), ("assessment", 0)])
def test_instruction_teaches_and_assessment_does_not(kind, chance):
    items = {"q": {"skills": MANY, "type": kind}}
    learners = pupils(scenario(dict.fromkeys(MANY, ADD), items, init=0, learn=0.4), 25)
    for pupil in learners:
        pupil.attempt(0)
    assert_share([list(pupil.known.values()) for pupil in learners], chance)


def test_items_keep_their_fitted_values_unless_a_trait_replaces_them():
    fitted = {"details": {"add": Detail(items={"easy": Variant(0.3, 0.4, 0.05)})}}
    items = {"q": ["add"], "easy": ["add"]}
    (pupil,) = pupils(scenario(items=items, fitted=fitted, slip=0.2), 1)
    assert pupil.effects(0)[0][1:] == pytest.approx((0.1, 0.25, 0.2, 0))
    assert pupil.effects(1)[0][1:] == pytest.approx((0.3, 0.4, 0.2, 0))


def test_retired_skills_do_not_count():
    (pupil,) = pupils(scenario({"add": ADD, "old": {"retired": True}}, init=SURE), 1)
    assert pupil.known == {"add": True}


@pytest.mark.parametrize(
    ("trait", "covariance"),
    [("jitter", np.eye(3)), ("ability", [[0, 0, 0], [0, 1, -1], [0, -1, 1]])],
)
def test_learners_are_scattered_in_log_odds(trait, covariance):
    learners = pupils(scenario(**{trait: 2}))
    odds = logit([pupil.effects(0)[0][1:4] for pupil in learners])
    assert odds.mean(0) == pytest.approx(logit([0.1, 0.25, 0.1]), abs=0.2)
    assert np.cov(odds.T) / 4 == pytest.approx(np.array(covariance), abs=0.15)
    shifts = 2 * np.random.default_rng(0).normal(size=100_000) * (trait == "jitter")
    assert_share([pupil.knows(0) for pupil in learners], expit(logit(0.2) + shifts).mean())


def test_an_unknown_prerequisite_slows_learning():
    skills = {"add": {"init": 0.5}, "next": {"init": 0, "learn": 0.8, "requires": ["add"]}}
    learned = {True: [], False: []}
    for pupil in pupils(scenario(skills, {"q": ["next"]}, unready=0.25)):
        pupil.attempt(0)
        learned[pupil.known["add"]].append(pupil.known["next"])
    assert_share(learned[True], 0.8)
    assert_share(learned[False], 0.2)


@pytest.mark.parametrize(
    "how",
    [
        {"half_life_days": 2, "growth": 3},
        {"fitted": {"decay": Decay(2, 3)}},
        {"fitted": {"decay": Decay(50, 3)}, "half_life_days": 2},
    ],
)
@pytest.mark.parametrize(("gap", "half_life"), [(0, 2), (1, 6)])
def test_skills_fade_and_a_spaced_success_slows_that(how, gap, half_life):
    sure = {"init": SURE, "learn": SURE, "guess": SURE, "slip": 0}
    learners = pupils(scenario(dict.fromkeys(MANY, ADD), {"q": MANY}, **sure, **how), 25)
    for pupil in learners:
        for days in (gap, 4):
            pupil.attempt(0)
            pupil.now += days * DAY
    assert_share([list(pupil.known.values()) for pupil in learners], 0.5 ** (4 / half_life))


def test_recall_is_measured_on_the_day_after_the_last():
    skills = dict.fromkeys(MANY, ADD)
    simulated = scenario(skills, {"q": MANY}, 1, days=2, learn=SURE, half_life_days=0.5, growth=1)
    result = compare(simulated, ["mastery"], 25, seed=0)["mastery"]
    assert result.mean == pytest.approx(40 / 4, abs=3 * result.stderr)


def test_the_planner_gains_far_more_than_a_streak_does():
    simulated = scenario_of(flat_task(made_up_skills(), 0, items=60), {}, 40)
    streak, planner = compare(simulated, ["streak", "planner"], 20, seed=0).values()
    assert planner.mean > 1.4 * streak.mean
    assert planner.difference > 3 * planner.difference_stderr


def test_review_leaves_the_most_recall_after_thirty_days():
    task = flat_task(made_up_skills(), 0, skills=10, items=30)
    simulated = scenario_of(task, {"days": 30}, 4, Decay(half_life_days=3, growth=2))
    _, *others = compare(simulated, ["review", "mastery", "random"], 10, seed=0).values()
    for other in others:
        assert other.difference < -2 * other.difference_stderr


def simulate(*arguments):
    flags = ("--teacher", "mastery", "--learners", 20, "--budget", 10)
    result = CliRunner().invoke(
        app, ["simulate", *map(str, (*flags, *arguments))], catch_exceptions=False
    )
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout) if "--json" in arguments else result.stdout


def test_a_live_release_and_a_model_file_are_simulated_as_their_parameters(
    client, address, tmp_path
):
    items, blank = {skill: [skill] for skill in PLANTED}, {skill: {} for skill in PLANTED}
    files = {name: tmp_path / f"{name}.json" for name in ("blank", "planted", "model")}
    files["blank"].write_text(json.dumps(course(blank, items)))
    files["planted"].write_text(json.dumps(course(PLANTED, items)))
    ModelFile(model=model()).write(files["model"])
    unfitted, planted = (
        simulate(files[name], "--json")["teachers"] for name in ("blank", "planted")
    )
    assert unfitted != planted
    assert simulate(files["blank"], "--model", files["model"], "--json")["teachers"] == planted

    name = applied(client, blank, items)
    first, fitted = client.get_release(name)[0].id, go_live(client, name).id
    found = simulate(name, "--live", "--address", address, "--json")
    assert (found["release"], found["teachers"]) == (fitted, planted)
    assert (
        simulate(name, "--release", first, "--address", address, "--json")["teachers"] == unfitted
    )
    text = simulate(name, "--live", "--address", address)
    assert fitted in text
    assert "wasted questions  false mastery share" in text
    assert not list(client.list_learners(name))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["maths"], "for a course's id, add --live"),
        (["course.json", "--trait", "growth=2"], "growth: it needs half_life_days"),
        (["course.json", "--trait", "days=0"], "--trait days"),
        (["course.json", "--model", "course.json"], "it is not a model file"),
        (["course.json", "--model", "model.json"], "model.json: .* none of the course's skills"),
    ],
)
def test_simulate_names_what_is_wrong(arguments, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "course.json").write_text(json.dumps(course({"other": {}}, {"q": ["other"]})))
    ModelFile(model=model()).write(tmp_path / "model.json")
    with pytest.raises(InvalidArgument, match=message):
        simulate(*arguments)


@pytest.mark.parametrize(("theory", "chance"), [("guesser", 0.25), ("expert", 0.95)])
def test_guessers_and_experts_never_change(theory, chance):
    learners = pupils(scenario(pupils=theory), 50)
    assert_share([pupil.attempt(0).score for pupil in learners for _ in range(20)], chance)
    assert {pupil.score() for pupil in learners} == {0}


def test_additive_pupils_gain_log_odds_with_practice_and_lose_an_items_difficulty():
    items = {"q": {"skills": ["add"], "difficulty": 1}}
    learners = pupils(scenario(items=items, pupils="additive"))
    rng = np.random.default_rng(0)
    start = logit(0.2 * 0.9 + 0.8 * 0.25) + np.hypot(1, 0.5) * rng.normal(size=100_000)
    rate = 1.5 * 0.1 * rng.uniform(0.5, 1.5, len(start))
    scores = np.array([[pupil.attempt(0).score for _ in range(11)] for pupil in learners])
    for practice in (0, 10):
        assert_share(scores[:, practice], expit(start + rate * practice - 1).mean())
