from datetime import timedelta
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.courses import engine_for
from tests.support.concepts import state_after
from tests.support.courses import START
from tests.support.vocabulary import animals, answers, material
from tests.vocabulary import oracle
from tutelage import Answer, Event, WordAsked, WordTaught
from tutelage.core.replay import advance, pack, replay, unpack
from tutelage.vocabulary.models import belief as storage
from tutelage.vocabulary.models.lookahead import BEST, GAIN, GOODNESS, UNCERTAINTY
from tutelage.vocabulary.models.particle_filter import ParticleModel
from tutelage.vocabulary.models.particles import Grid
from tutelage.vocabulary.teachers.greedy import pass_chances

CELLS = [(0.1, 0.3, 0.4), (0.2, 0.9, 0.4), (0.3, 0.3, 1.0), (0.4, 0.9, 1.0)]
HISTORY = [
    WordTaught("perro", "park"),
    WordTaught("gato", "sofa"),
    WordAsked("perro", ("park", "sofa"), "sofa"),
    WordTaught("perro", "lawn", negative=True),
    answers(perro="grass", gato=False),
    WordTaught("gato", "sofa"),
    WordTaught("perro", "sofa"),
    answers(perro=False, gato=True),
]


def model_of(values, grid):
    served = engine_for(values).model
    return ParticleModel(served.lexicon, served.parameters, grid)


def four_cells(particles):
    prior = np.array([cell[0] for cell in CELLS])
    return Grid(np.array([0.3, 0.9]), np.array([0.4, 1.0]), prior, particles)


def belief_after(model, history, seed="s"):
    return replay(model, seed, [Event("e", interaction) for interaction in history]).belief


def random_history(values, length, rng):
    words, images = ([entry["id"] for entry in values[key]] for key in ("words", "images"))

    def interaction():
        word, pair = str(rng.choice(words)), tuple(rng.choice(images, 2, replace=False).tolist())
        return [
            *[WordTaught(word, pair[0], bool(rng.random() < 0.3))] * 6,
            WordAsked(word, pair, pair[0]),
            answers(**{word: str(rng.choice(values["concepts"]))}),
            answers(**dict.fromkeys(words, False)),
        ][rng.integers(9)]

    return [interaction() for _ in range(length)]


@given(
    st.lists(
        st.tuples(
            st.sampled_from(["perro", "gato"]),
            st.sampled_from(["park", "sofa", "lawn"]),
            st.booleans(),
        ),
        min_size=1,
        max_size=8,
    )
)
def test_the_word_update_equals_joint_bayes(teaches):
    values, history = animals(), [WordTaught(*teach) for teach in teaches]
    model = model_of(values, Grid(np.ones(1), np.ones(1), np.ones(1), 1))
    rows, _ = model.particles(
        model.micro(0), belief_after(model, history).open_lessons[0].particle_sets
    )
    assert rows[..., 0] == pytest.approx(oracle.joint_bayes(values, history), abs=1e-5)


@pytest.mark.parametrize("length", [2, 3, 5, 8])
def test_the_filter_converges_to_the_exact_posterior(length):
    values, history = animals(), HISTORY[:length]
    exact = oracle.posterior(values, CELLS, history)
    cells = [sum(s[0] for s in exact if s[1:3] == cell[1:]) for cell in CELLS]
    wanted = np.array([*oracle.mean_rows(exact).diagonal(), oracle.uncertainty(exact), *cells])

    def error(particles, seed):
        belief = belief_after(model_of(values, four_cells(particles)), history, seed)
        lookahead = belief.open_lessons[0].lookahead
        found = [*lookahead[:, GOODNESS], lookahead[:, UNCERTAINTY].sum(), *belief.cells]
        return np.abs(found - wanted).max()

    few, many = (np.mean([error(size, seed) for seed in "abcd"]) for size in (8, 4096))
    assert many < min(0.006, few / 3)


def test_the_teach_chosen_raises_the_expected_goodness_most():
    values = animals()
    lookahead = (
        belief_after(model := model_of(values, four_cells(4096)), HISTORY[:5])
        .open_lessons[0]
        .lookahead
    )

    def goodness(slot, *more):
        return oracle.mean_rows(oracle.posterior(values, CELLS, [*HISTORY[:5], *more]))[slot, slot]

    for slot, word in enumerate(values["words"]):
        teaches = [
            WordTaught(word["id"], i["id"], n) for i in values["images"] for n in (False, True)
        ]
        gains = [goodness(slot, teach) - goodness(slot) for teach in teaches]
        assert model.lexicon.material(0).showings[slot, int(lookahead[slot, BEST])] == np.argmax(
            gains
        )
        assert lookahead[slot, GAIN] == pytest.approx(max(gains), abs=0.005)


def test_the_ask_chosen_lowers_the_total_uncertainty_most_and_by_what_it_says():
    values, history = animals(), HISTORY[:5]
    before = oracle.posterior(values, CELLS, history)

    def drop(pair):
        asks = [WordAsked("perro", pair, choice) for choice in pair]
        chances = (
            sum(s[0] * oracle.answer_chance(values, s[3], a, 0.05) for s in before) for a in asks
        )
        after = (
            oracle.total_uncertainty(oracle.posterior(values, CELLS, [*history, a])) for a in asks
        )
        return oracle.total_uncertainty(before) - np.dot(list(chances), list(after))

    drops = {pair: drop(pair) for pair in combinations(("park", "sofa", "lawn"), 2)}
    belief = belief_after(model := model_of(values, four_cells(4096)), history)
    rows, within = model.particles(model.micro(0), belief.open_lessons[0].particle_sets)
    pair, promised = model.micro(0).ask(0, rows, within, belief.cells, 0.05)
    assert tuple(values["images"][i]["id"] for i in sorted(pair)) == max(drops, key=drops.get)
    assert promised == pytest.approx(max(drops.values()), rel=0.05)


def test_on_the_reference_world_the_ask_chosen_beats_random_ones():
    values, rng = material(), np.random.default_rng(0)
    history = [WordTaught("w0", "i0"), WordTaught("w0", "i0"), WordTaught("w1", "i1")]
    before = oracle.posterior(values, CELLS, history)

    def left(pair):
        asks = [WordAsked("w0", tuple(f"i{n}" for n in pair), f"i{choice}") for choice in pair]
        return sum(
            sum(s[0] * oracle.answer_chance(values, s[3], ask, 0.05) for s in before)
            * oracle.total_uncertainty(oracle.posterior(values, CELLS, [*history, ask]))
            for ask in asks
        )

    belief = belief_after(model := model_of(values, four_cells(16)), history)
    micro = model.micro(0)
    pair, _ = micro.ask(
        0, *model.particles(micro, belief.open_lessons[0].particle_sets), belief.cells, 0.05
    )
    assert left(micro.material.images[pair]) < np.quantile(
        [left(rng.choice(50, 2, replace=False)) for _ in range(30)], 0.1
    )


def test_the_chance_of_passing_is_that_of_enough_right_answers():
    rng = np.random.default_rng(0)
    chances, cells = rng.uniform(0.5, 1, (10, 2)), np.array([0.3, 0.7])
    wanted = 0
    for weight, right in zip(cells, chances.T, strict=True):
        counts = [1.0]
        for chance in right:
            counts = np.convolve(counts, [1 - chance, chance])
        wanted += weight * counts[8:].sum()
    assert pass_chances(chances, 8) @ cells == pytest.approx(wanted, abs=1e-5)


def test_predictions_are_the_chances_of_right_answers():
    values, history = animals(), HISTORY[:4]
    exact = oracle.posterior(values, CELLS, history)
    belief = belief_after(model := model_of(values, four_cells(4096)), history)
    for right, wrong in [
        (answers(gato="cat"), Answer("gato", 0.0)),
        (
            WordAsked("perro", ("lawn", "park"), "park"),
            WordAsked("perro", ("park", "lawn"), "lawn"),
        ),
    ]:
        wanted = sum(s[0] * oracle.answer_chance(values, s[3], right, 0.05) for s in exact)
        assert (model.outcomes(right), model.outcomes(wrong)) == ([True], [False])
        for interaction in (right, wrong):
            assert model.predict(belief, Event("e", interaction)) == pytest.approx(
                [wanted], abs=0.005
            )


@pytest.mark.parametrize("strength", [[0.2, 1], [0.01, 0.05]])
def test_a_checkpoint_changes_no_belief(monkeypatch, strength):
    values = animals(strength=strength)
    model, history = engine_for(values).model, random_history(values, 30, np.random.default_rng(0))
    history += [WordTaught("gato", "sofa")] * 40
    plain = belief_after(model, history).open_lessons[0]
    monkeypatch.setattr(storage, "_LONG_HISTORY", 3)
    folded = belief_after(model, history).open_lessons[0]
    assert all(particle_set.checkpoint for particle_set in folded.particle_sets)
    assert folded.lookahead[:, GOODNESS] == pytest.approx(plain.lookahead[:, GOODNESS], abs=0.01)


@settings(max_examples=15)
@given(st.integers(0, 10**6), st.sampled_from([10, 2]))
def test_a_belief_stored_after_every_event_equals_a_replay(seed, lesson_size):
    values = material(lesson_size=lesson_size)
    model, rng = engine_for(values).model, np.random.default_rng(seed)
    history = [answers(**{word["id"]: True for word in values["words"][:4]})]
    history += random_history(values, 40, rng)
    times = np.cumsum(rng.choice([5, 5, 5, 1e5], len(history))).tolist()
    log = [
        Event("e", done, START + timedelta(seconds=s))
        for done, s in zip(history, times, strict=True)
    ]
    stored = pack(model, replay(model, "s", ()))
    for event in log:
        stored = pack(model, advance(model, unpack(model, "s", stored), [event]))
    assert stored == pack(model, replay(model, "s", log))


@pytest.mark.parametrize("one_hot", [False, True])
def test_long_contradictory_histories_give_no_nan_no_collapse_and_a_bounded_belief(one_hot):
    values = material()
    if one_hot:
        values["images"] = [{"id": f"i{n}", "concepts": {f"c{n}": 1}} for n in range(12)]
    model = engine_for(values).model
    belief = belief_after(model, random_history(values, 2000, np.random.default_rng(1)))
    rows, within = model.particles(model.micro(0), belief.open_lessons[0].particle_sets)
    assert np.isfinite(belief.open_lessons[0].lookahead).all()
    assert belief.cells.min() > 0
    assert (1 / (within**2).sum(-1)).min() > 7.5
    assert np.median([len(np.unique(word.round(6), axis=1).T) for word in rows]) > 64
    assert len(model.encode(belief)) < 100_000

    clearest = max(values["images"], key=lambda image: image["concepts"].get("c0", 0))
    taught = [WordTaught("w0", clearest["id"])] * 1000
    later = model.update(
        belief, [Event("e", teach) for teach in taught], replay(model, "s", ()).randomness
    )
    assert model.describe(later, ()).words["w0"].goodness > 0.9  # it can still change its mind


def test_a_belief_is_small_whatever_the_size_of_the_course():
    engine = engine_for(values := material())
    history = random_history(values, 100, np.random.default_rng(0))
    assert len(pack(engine.model, state_after(engine, *history))) < 8000

    engine = engine_for(material(words=500, concepts=520, images=2000))
    history = [WordTaught(f"w{n}", f"i{n}") for n in range(500)]
    state = state_after(engine, *history)
    assert len(pack(engine.model, state)) < 8000 + 33 * 500
    words = engine.model.describe(state.belief, ()).words
    assert min(word.goodness for word in words.values()) > 0.08  # none is forgotten

    again = state_after(engine, *history, WordTaught("w1", "i1")).belief
    reopened = engine.model.describe(again, ()).words
    assert len(engine.model.encode(again)) < 12_000 + 33 * 500
    assert reopened["w0"].goodness == pytest.approx(words["w0"].goodness, abs=0.01)
    assert reopened["w1"].goodness > words["w1"].goodness


def test_answers_still_count_after_a_pass():
    model = engine_for(animals()).model
    passed = [WordTaught("perro", "park")] * 4 + [answers(perro=True, gato=True)]
    wrong, before, right = (
        model.describe(belief_after(model, passed + more), ()).words["perro"]
        for more in ([answers(perro=False)], [], [answers(perro=True)])
    )
    assert (wrong.passed, before.passed, right.passed) == (False, True, True)
    assert wrong.goodness + 0.1 < before.goodness < right.goodness - 0.1
