"""Vocabulary courses through gRPC, each store and Celery."""

import re
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pytest
from msgspec.structs import replace

from benchmarks.courses import engine_for, simulated_logs
from tests.support.commands import run, run_json
from tests.support.courses import applied, refit
from tests.support.vocabulary import animals, answers, material
from tutelage import (
    Client,
    Comparison,
    Event,
    ExampleShown,
    InvalidArgument,
    Options,
    Stop,
    View,
    WordAsked,
    WordTaught,
)
from tutelage.cli.embedded import serve_all
from tutelage.core.callbacks import ignore_progress
from tutelage.core.courses import RefitSettings
from tutelage.core.randomness import RandomStream
from tutelage.core.replay import replay
from tutelage.vocabulary.fitting import training
from tutelage.vocabulary.parameters import UNTRAINED, Parameters
from tutelage_fitter.promotion import verdict

ROOT = Path(__file__).parents[2]
NOW = datetime.now(UTC)
PLANTED = {"absorption": [0.6, 1.0], "strength": [0.8, 1.0], "noise": 0.15}
SECONDS = {"WordTaught": 3, "WordAsked": 8, "TestTaken": 80}


def live(client, values):
    return client.apply_course(values).course.id


def with_controller(values, weights):
    model = engine_for(values).model.parameters.with_setting("policy-gradient", weights)
    return model.to_model()


def test_a_lesson_can_move_between_replicas_and_its_belief_is_that_of_a_replay(client, store):
    values = material(teacher={"name": "policy-gradient"})
    for entry in (*values["words"], *values["images"]):
        entry["payload"] = f"about {entry['id']}"
    course = live(client, values)
    curious = with_controller(values, (*UNTRAINED[:7], -1.0, *UNTRAINED[8:]))
    client.promote_release(course, client.publish_release(course, curious).id)
    engine = engine_for(values)
    engine.__init__("", replace(engine.bundle, model=curious))
    pupil = engine.kind.scenario(engine.course, engine.bundle, {}, None).pupil(RandomStream("", 0))

    log, kinds = [], set()
    with serve_all(store, resume_refits=False) as address, Client(address) as other:
        action = client.next_action(course, "ada").action
        while not isinstance(action, Stop):
            log.append(Event("e", pupil.respond(action), NOW))
            kinds.add(action.kind)
            action = (
                (client, other)[len(log) % 2]
                .step(course, "ada", log[-1].interaction, at=NOW)
                .action
            )
            if len(log) % 10 == 0:
                state = replay(engine.model, "ada", log)
                assert (
                    action
                    == engine.teacher.decide(
                        state.belief, state.progress, Options(), state.randomness
                    ).action
                )
    assert (action.cause, kinds) == ("mastered", {"teach", "ask", "test"})
    learner = client.get_learner(course, "ada", items=["w0"])
    replayed = engine.model.describe(replay(engine.model, "ada", log).belief, ()).words
    for name, word in learner.words.items():  # which has been fading since
        assert word.passed
        assert word.goodness == pytest.approx(replayed[name].goodness, abs=0.02)
    assert learner.items == {"w0": learner.words["w0"].p_correct}
    assert [e.interaction for _, e in client.list_events(course)] == [e.interaction for e in log]


@pytest.mark.parametrize(
    ("interaction", "field"),
    [
        (WordTaught("dog", "park"), "event.word_taught.word_id"),
        (WordTaught("perro", "beach"), "event.word_taught.image_id"),
        (WordAsked("perro", ("park", "sofa"), "lawn"), "event.word_asked.choice"),
        (WordAsked("perro", ("park", "park"), "park"), "event.word_asked.image_ids"),
        (WordAsked("perro", ("park",), "park"), "event.word_asked.image_ids"),
        (WordAsked("perro", ("park", "beach"), "park"), "event.word_asked.image_ids"),
        (answers(perro=True, pez=True), "event.test_taken.responses.question_id"),
        (View("perro"), "event.view"),
        (ExampleShown("perro"), "event.example_shown"),
    ],
)
def test_an_answer_that_does_not_fit_is_refused_and_not_stored(client, interaction, field):
    course = live(client, animals())
    with pytest.raises(InvalidArgument) as refusal:
        client.step(course, "ada", interaction)
    assert refusal.value.field == field
    assert client.get_learner(course, "ada").events == 0


def test_a_skills_course_refuses_a_vocabulary_event(client):
    with pytest.raises(InvalidArgument, match="a skills course takes no word_taught events"):
        client.record(applied(client), "ada", WordTaught("q1", "park"))


def with_image(**concepts):
    return animals(images=[*animals()["images"], {"id": "new", "concepts": concepts}])


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (with_image(dog=0.6, cat=0.6), "images[3].concepts: the shares add up to 1.2"),
        (with_image(), "images[3].concepts: the shares add up to 0"),
        (with_image(dog=1.5, cat=-0.5), "images[3].concepts.dog: Input should be less"),
        (with_image(dog="nan"), "images[3].concepts.dog: Input should be a finite"),
        (with_image(fish=1), "images[3].concepts: there is no concept 'fish'"),
        (animals(words=[{"id": "pez", "means": "fish"}]), "words[0].means: there is no concept"),
        (animals(images=animals()["images"][:1]), "words[1]: no image shows 'cat'"),
        (animals(absorption=[0.9, 0.3]), "absorption: give the lowest value first"),
        (animals(teacher={"budget": 40}), "teacher.budget: it does not fit one teach and one test"),
        (animals(costs={"teach": 0}), "costs.teach: Input should be greater"),
        (animals(teacher={"name": "random"}), "choose from greedy, policy-gradient"),
        (
            animals(words=[{"id": f"w{n}", "means": "dog", "lesson": "all"} for n in range(31)]),
            "the lesson 'all' has 31 words",
        ),
    ],
)
def test_a_faulty_course_is_refused_with_the_place_and_the_cause(values, message):
    with pytest.raises(InvalidArgument, match=re.escape(message)):
        engine_for(values)


def test_editing_a_course_keeps_its_lessons_and_so_its_passes(client):
    values = material(words=12, lesson_size=4)
    course = live(client, values)
    client.record(course, "ada", WordTaught("w0", "i0"))
    client.record(course, "ada", answers(w4=True, w5=True, w6=True, w7=True))
    values["words"] = [{"id": "new", "means": "c0"}, *values["words"][1:]]
    values["images"] = [*values["images"][1:], {"id": "plain", "concepts": {"c0": 1}}]
    assert not client.apply_course(values).warnings
    words = client.get_learner(course, "ada").words
    assert {name for name, word in words.items() if word.passed} == {"w4", "w5", "w6", "w7"}
    assert [words[name].lesson for name in ("w1", "w4", "w8", "new")] == ["1", "2", "3", "4"]
    assert not client.record(course, "ada", WordTaught("w0", "i0")).duplicate
    assert client.apply_course(values).total_changes == 0
    assert client.apply_course(client.get_course(course)[1]).total_changes == 0


def planted_logs():
    rng = np.random.default_rng(0)
    truth = engine_for(material(words=4, teacher={"name": "missed-words"}, **PLANTED))
    logs = simulated_logs(truth, 250)
    asked = Event("ask", WordAsked("w0", ("i0", "i1"), "i0"))
    return [
        [
            replace(e, duration=SECONDS[type(e.interaction).__name__] * rng.gamma(9, 1 / 9))
            for e in (asked, *log)
        ]
        for log in logs
    ]


@pytest.mark.parametrize("store", ["redis"], indirect=True)
@pytest.mark.usefixtures("quick_tuning")
@pytest.mark.slow
def test_a_refit_recovers_planted_costs_and_learners_and_goes_live(client):
    course = live(client, material(words=4, training_rounds=1))
    rows = ((f"s{n}", event) for n, log in enumerate(planted_logs()) for event in log)
    assert not any(receipt.error for receipt in client.record_stream(course, rows, batch_size=1000))
    outcome = refit(client, course).outcome
    assert outcome.promoted, outcome.reason
    fitted = client.get_release(course)[1].model.parameters
    assert list(fitted["costs"].values()) == pytest.approx([3, 8, 80], rel=0.1)
    for key in ("absorption", "strength"):
        assert np.mean(fitted[key]) == pytest.approx(np.mean(PLANTED[key]), abs=0.1)
    assert fitted["noise"] == pytest.approx(0.15, abs=0.04)
    assert client.next_action(course, "new").kind != "stop"


@pytest.mark.parametrize("wins", [True, False])
@pytest.mark.usefixtures("quick_tuning")
def test_a_retrained_controller_replaces_the_live_one_only_if_it_wins(monkeypatch, wins):
    values = material(words=4, teacher={"name": "policy-gradient", "budget": 900})
    hasty = (*UNTRAINED[:-1], UNTRAINED[-1] + 30)
    incumbent, challenger = (hasty, UNTRAINED) if wins else (UNTRAINED, hasty)
    monkeypatch.setattr(training, "train_controller", lambda *_: challenger)
    engine = engine_for(values)
    bundle = replace(engine.bundle, model=with_controller(values, incumbent))
    fitter = engine.kind.fitter(engine.course, "particles", bundle)
    untaught = [[Event("e", answers(w0=True, w1=False))]] * 200  # which says nothing of learning
    fit = fitter.fit(fitter.collect(untaught), 0, ignore_progress)
    fitted = Parameters.from_model(fit.model)
    assert fitted.tuning.policy_gradient == UNTRAINED
    assert bool(fit.merits) == wins
    assert (fitted.absorption, fitted.noise) == ((0.3, 1), 0.05)


@pytest.mark.parametrize(
    ("log_loss", "merits", "promoted"),
    [(0.5, [], False), (0.501, ["quicker"], True), (0.52, ["quicker"], False)],
)
def test_merits_promote_only_what_predicts_about_as_well(log_loss, merits, promoted):
    counts = {"learners": 9, "answers": 99, "changed_learners": 0, "standard_error": 0.03}
    scores = Comparison(baseline_id="live", baseline_log_loss=0.5, log_loss=log_loss, **counts)
    assert verdict(RefitSettings(margin=5), scores, merits)[0] == promoted


def test_a_fitted_cost_does_not_use_up_a_learners_budget(client):
    values = animals(teacher={"budget": 200})
    course = live(client, values)
    client.record_batch(
        course, [("ada", Event(str(n), WordTaught("gato", "sofa"))) for n in range(9)]
    )
    dear = engine_for(animals(costs={"teach": 40})).bundle.model
    client.promote_release(course, client.publish_release(course, dear).id)
    assert client.next_action(course, "ada").kind == "teach"


def test_the_command_line_takes_a_learner_through_a_course(client, address):
    course, server = live(client, animals()), {"TUTELAGE_ADDRESS": address}
    decision = run_json("next", course, "ada", **server)
    assert decision["kind"] == "test"
    for flags in (
        "--item gato --image park --negative",
        "--item gato --image park --image sofa --choice sofa",
        "--item gato --test --choice cat",
        "--item perro --score 1",
    ):
        run("record", course, "ada", *flags.split(), **server)
    assert [event.interaction for _, event in client.list_events(course)][:3] == [
        WordTaught("gato", "park", True),
        WordAsked("gato", ("park", "sofa"), "sofa"),
        answers(gato="cat"),
    ]
    assert run_json("learner", "show", course, "ada", **server)["words"]["perro"]["passed"]


def test_simulate_measures_seconds_to_pass_also_for_learners_whom_the_model_gets_wrong():
    def seconds(*flags):
        sample = ROOT / "src/tutelage/samples/animals.yaml"
        found = run_json("simulate", sample, "--teacher", "greedy", "--learners", 20, *flags)
        assert found["metric"] == "seconds_to_pass"
        return found["teachers"]["greedy"]["mean"]

    usual = seconds()
    for trait in ("pace=0.6", "half_life=200", "overconfidence=5"):
        assert seconds("--trait", trait) > 1.1 * usual


@pytest.mark.parametrize("store", ["sqlite"], indirect=True)
@pytest.mark.parametrize("sample", ["fractions", "insects", "animals"])
def test_a_person_can_take_each_bundled_course_in_the_terminal(address, sample):
    command = [sys.executable, ROOT / "examples/tutor.py", sample, "--address", address]
    result = subprocess.run(
        command, input="1\n" * 5000, capture_output=True, text=True, timeout=200
    )
    assert result.returncode == 0, result.stderr
    assert re.match("mastered|stuck|unreachable|budget", result.stdout.splitlines()[-1])
