"""Training the head of `bkt-plus`.

A head that was trained on inputs fitted to the very answers that it predicts would trust them too
much. So each fold of learners gets its BKT model, item facts and ties from the other folds.
"""

from collections.abc import Callable

import numpy as np
from msgspec.structs import replace
from scipy.sparse import csr_array
from sklearn.neural_network import MLPClassifier

from tutelage.core.arrays import Floats, Indices, Singles
from tutelage.core.protocols import Report
from tutelage.skills.chains import Chains, Wiring
from tutelage.skills.fitting.bulk import by_bkt
from tutelage.skills.fitting.features import features_of
from tutelage.skills.fitting.items import Ties, rasch
from tutelage.skills.fitting.links import Pairs
from tutelage.skills.predictors import records
from tutelage.skills.predictors.head import Catalogue, HeadParameters
from tutelage.skills.predictors.weights import Weights, chance
from tutelage.skills.steps import StepTable

MAX_ROWS = 1_000_000

_FOLDS = 8
_DISGUISED = 0.03  # the share of answers shown as on an unknown item, and as on an unknown skill
_NAMED_SKILLS = 128  # only the most answered get weights of their own
_NAME_SCALE = 3.0
_NETWORKS, _UNITS = 2, 96
_BATCH, _EPOCHS, _LEAST_UPDATES = 512, 10, 300
_CHECKPOINTS, _AVERAGING = 60, 0.1
# The precision of the normal prior on each weight, at that many answers. With fewer it is higher.
_PRECISION, _AMPLE = 3.0, 300_000


def fit_head(
    table: StepTable,
    wiring: Wiring,
    fit_chains: Callable[[StepTable], Chains],
    rng: np.random.Generator,
    report: Report,
) -> HeadParameters:
    table = table.sample(MAX_ROWS, rng)
    pairs = Pairs.of(wiring)
    sizes = np.diff(pairs.bounds)
    shares = csr_array(
        (np.repeat(1 / sizes, sizes), pairs.skill, pairs.bounds), (len(sizes), pairs.skills)
    )
    fold = table.folds(_FOLDS, rng).astype(np.intp)
    bkt_chances = np.empty(len(table))
    for each in np.unique(fold):
        chains = fit_chains(table[fold != each])
        bkt_chances[fold == each] = by_bkt(chains, table[fold == each])[0]
        report(0.1 * each / _FOLDS)

    answered = table.answered
    answers, fold, bkt_chances = table[answered], fold[answered], bkt_chances[answered]
    features, ties = _out_of_fold(answers, wiring, shares, fold, bkt_chances, rng)
    report(0.3)

    ease, facts = rasch(answers, shares)
    counts = facts[:, 1] @ shares
    named = np.argsort(-counts, kind="stable")[: min(_NAMED_SKILLS, np.count_nonzero(counts))]
    span = np.array([features.min(0), features.max(0)])
    names = (shares[:, named] * _NAME_SCALE).astype(np.float32)
    hidden, output = _train(features, names, answers, rng, lambda done: report(0.3 + 0.7 * done))
    skill_hidden = hidden[records.FEATURES + 1 :] * _NAME_SCALE

    seen, tied = np.flatnonzero(facts[:, 1]), ties.without(None)
    tied[:, :2] = np.searchsorted(seen, tied[:, :2])
    arrays = (ease, facts[seen], tied, span, hidden[: records.FEATURES + 1], skill_hidden, output)
    return HeadParameters(
        wiring.skills,
        [wiring.items[i] for i in seen],
        [wiring.skills[s] for s in named],
        *map(Weights.of, arrays),
    )


def _out_of_fold(
    answers: StepTable,
    wiring: Wiring,
    shares: csr_array,
    fold: Indices,
    bkt_chances: Floats,
    rng: np.random.Generator,
) -> tuple[Singles, Ties]:
    known = {each: rasch(answers[fold != each], shares) for each in np.unique(fold).tolist()}
    features = np.empty((len(answers), records.FEATURES), np.float32)

    def fill(table: StepTable, ties: Callable[[int], Floats]) -> None:
        for each, (ease, facts) in known.items():
            catalogue, own = Catalogue.of(shares @ ease[:-1], facts, ties(each)), fold == each
            features[own] = features_of(table[own], wiring, catalogue, bkt_chances[own])

    fill(answers, lambda _: np.empty((0, 4)))
    ties = Ties(answers, answers.correct - chance(features[:, records.RASCH]), fold, _FOLDS)
    first_skill = np.array([skills[0] for skills in wiring.item_skills])
    stand_ins = (wiring.stand_in(0) + first_skill[answers.item]).astype(np.int32)
    disguised = np.where(rng.random(len(answers)) < _DISGUISED, stand_ins, answers.item)
    fill(replace(answers, item=disguised), ties.without)
    return features, ties


def _train(
    features: Singles,
    names: csr_array,
    answers: StepTable,
    rng: np.random.Generator,
    report: Report,
) -> tuple[Floats, Floats]:
    """The hidden weights (features, bias, names) and output weights of several networks' mean."""
    mean, deviation = features.mean(0, np.float64), features.std(0, np.float64)
    scale = np.divide(1, deviation, out=np.zeros_like(mean), where=deviation > 1e-4)
    features -= mean
    features *= scale

    def batch(rows: Indices) -> tuple[Singles, Indices]:
        shown = rng.random((len(rows), 1)) >= _DISGUISED
        inputs = np.hstack([features[rows], names[answers.item[rows]].toarray() * shown])
        return inputs, answers.correct[rows].astype(np.intp)

    hiddens, outputs, bias = [], [], 0.0
    for number in range(_NETWORKS):
        inner, outer, inner_bias, outer_bias = _averaged_network(batch, len(features), rng)
        by_feature, by_name = np.split(inner, [records.FEATURES])
        by_feature = by_feature * scale[:, None]
        hiddens.append(np.vstack([by_feature, inner_bias - mean @ by_feature, by_name]))
        outputs.append(outer[:, 0])
        bias += outer_bias[0]
        report((number + 1) / _NETWORKS)
    return np.hstack(hiddens), np.append(outputs, bias) / _NETWORKS


def _averaged_network(
    batch: Callable[[Indices], tuple[Singles, Indices]], size: int, rng: np.random.Generator
) -> list[Floats]:
    """A moving average of the weights, which is steadier than the last of them."""
    rows = max(_EPOCHS * size, _LEAST_UPDATES * _BATCH)
    order = np.concatenate([rng.permutation(size) for _ in range(-(-rows // size))])[:rows]
    network = MLPClassifier(
        (_UNITS,),
        alpha=_PRECISION * max(_AMPLE / size, 1) ** 0.75 * _BATCH / size,
        batch_size=_BATCH,
        learning_rate_init=4e-3,
        shuffle=False,
        random_state=np.random.RandomState(rng.integers(2**32)),
    )
    average: list[Floats] = []
    for part in np.array_split(order, _CHECKPOINTS):
        network.partial_fit(*batch(part), classes=[0, 1])
        latest = [weights.astype(np.float64) for weights in network.coefs_ + network.intercepts_]
        pairs = zip(average or latest, latest, strict=True)
        average = [old + _AVERAGING * (new - old) for old, new in pairs]
    return average
