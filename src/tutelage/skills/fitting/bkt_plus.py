"""Trains the network of `bkt-plus`.

If its inputs had been fitted to the very answers that it predicts, the network would trust them too
much. So each fold of learners gets its BKT model, item statistics and item correlations from the
other folds.
"""

from collections.abc import Callable

import numpy as np
from msgspec.structs import replace
from scipy.sparse import csr_array
from sklearn.neural_network import MLPClassifier

from tutelage.core.arrays import Floats, Indices, Singles
from tutelage.core.callbacks import OnProgress, part_of
from tutelage.skills.bkt import StepKind
from tutelage.skills.chains import BktChains
from tutelage.skills.fitting.bulk import by_bkt
from tutelage.skills.fitting.item_statistics import ItemCorrelations, rasch
from tutelage.skills.fitting.kernels.feature_table import features_of
from tutelage.skills.fitting.kernels.opportunities import ItemSkillPairs, Opportunities
from tutelage.skills.predictors import history
from tutelage.skills.predictors.bkt_plus import BktPlusParameters, Layers
from tutelage.skills.predictors.history import ItemFeatures
from tutelage.skills.predictors.weights import Weights, chance
from tutelage.skills.q_matrix import QMatrix
from tutelage.skills.steps import StepTable

MAX_ROWS = 1_000_000

_FOLDS = 8
# In training, this fraction of answers hide their item or skill, so that unseen ones can be served.
_MASKED = 0.03
_NAMED_SKILLS = 128  # only the most answered get weights of their own
_NAME_SCALE = 3.0
_NETWORKS, _UNITS = 2, 96
_BATCH, _EPOCHS, _LEAST_UPDATES = 512, 10, 300
_CHECKPOINTS, _AVERAGING = 60, 0.1
# The precision of the normal prior on each weight, at that many answers. With fewer it is higher.
_PRECISION, _AMPLE = 3.0, 300_000


def fit_bkt_plus(
    table: StepTable,
    q_matrix: QMatrix,
    fit_chains: Callable[[StepTable], BktChains],
    rng: np.random.Generator,
    on_progress: OnProgress,
) -> BktPlusParameters:
    table = table.sample(MAX_ROWS, rng)
    pairs = ItemSkillPairs.of(q_matrix)
    sizes = np.diff(pairs.bounds)
    shares = csr_array(
        (np.repeat(1 / sizes, sizes), pairs.skill, pairs.bounds), (len(sizes), pairs.skills)
    )
    fold = table.folds(_FOLDS, rng).astype(np.intp)
    bkt_chances = np.empty(len(table))
    for each in np.unique(fold):
        chains = fit_chains(table[fold != each])
        bkt_chances[fold == each] = by_bkt(chains, table[fold == each])[0]
        on_progress(0.1 * each / _FOLDS)

    answered = table.answered
    answers = table[answered]
    held_out = _OutOfFold(answers, q_matrix, shares, fold[answered], bkt_chances[answered])
    first_skill = np.array([skills[0] for skills in q_matrix.item_skills])
    typical_items = (q_matrix.typical_item(0) + first_skill[answers.item]).astype(np.int32)
    masked = np.where(rng.random(len(answers)) < _MASKED, typical_items, answers.item)
    features = held_out.features(replace(answers, item=masked), np.arange(len(answers)))
    on_progress(0.3)

    ease, facts = rasch(answers, shares)
    counts = facts[:, 1] @ shares
    named = np.argsort(-counts, kind="stable")[: min(_NAMED_SKILLS, np.count_nonzero(counts))]
    span = np.array([features.min(0), features.max(0)])
    names = (shares[:, named] * _NAME_SCALE).astype(np.float32)
    layers = _train(features, names, answers, _NETWORKS, rng, part_of(on_progress, 0.3, 0.75))

    forecast = None
    asking, predicted = _with_forecasts(answers, q_matrix, pairs)
    if (asked := ~asking.answered).any():
        features = held_out.features(asking, predicted)[asked]
        examples = replace(answers[predicted[asked]], item=asking.item[asked])
        forecast = _train(features, names, examples, 1, rng, part_of(on_progress, 0.75, 1.0))

    seen, correlated = np.flatnonzero(facts[:, 1]), held_out.correlations.without(None)
    correlated[:, :2] = np.searchsorted(seen, correlated[:, :2])
    return BktPlusParameters(
        q_matrix.skills,
        [q_matrix.items[i] for i in seen],
        [q_matrix.skills[s] for s in named],
        skill_ease=Weights.of(ease),
        item_facts=Weights.of(facts[seen]),
        correlations=Weights.of(correlated),
        span=Weights.of(span),
        hidden=layers.hidden,
        skill_hidden=layers.skill_hidden,
        output=layers.output,
        forecast=forecast,
    )


class _OutOfFold:
    """Computes each learner's features from item statistics that only the other folds supplied."""

    def __init__(
        self,
        answers: StepTable,
        q_matrix: QMatrix,
        shares: csr_array,
        fold: Indices,
        by_bkt: Floats,
    ) -> None:
        self._q_matrix, self._fold, self._by_bkt = q_matrix, fold, by_bkt
        known = {each: rasch(answers[fold != each], shares) for each in np.unique(fold).tolist()}

        def by_fold(correlations: Callable[[int], Floats]) -> dict[int, ItemFeatures]:
            return {
                each: ItemFeatures.of(shares @ ease[:-1], facts, correlations(each))
                for each, (ease, facts) in known.items()
            }

        self._item_features = by_fold(lambda _: np.empty((0, 4)))
        expected = chance(self.features(answers, np.arange(len(answers)))[:, history.RASCH])
        self.correlations = ItemCorrelations(answers, answers.correct - expected, fold, _FOLDS)
        self._item_features = by_fold(self.correlations.without)

    def features(self, table: StepTable, predicted: Indices) -> Singles:
        """The features of a table's rows. `predicted` is the answer that each is to predict."""
        found = np.empty((len(table), history.FEATURES), np.float32)
        for each, item_features in self._item_features.items():
            own = self._fold[predicted] == each
            by_bkt = self._by_bkt[predicted[own]]
            found[own] = features_of(table[own], self._q_matrix, item_features, by_bkt)
        return found


def _with_forecasts(
    answers: StepTable, q_matrix: QMatrix, pairs: ItemSkillPairs
) -> tuple[StepTable, Indices]:
    """Insert the rows that train the forecast: after an answer, how will the skill's next one go?

    Each new row is on the skill's typical item, and is marked as instruction so that it leaves the
    records unchanged. Also returns the answer that each row is to predict.
    """
    opportunities = Opportunities.of(answers, pairs)
    later = np.flatnonzero(opportunities.parent >= pairs.skills)[:MAX_ROWS]
    earlier = opportunities.row[opportunities.parent[later] - pairs.skills]
    typical_items = q_matrix.typical_item(0) + pairs.skill[opportunities.pair[later]]
    table = StepTable(
        np.insert(answers.learner, earlier + 1, answers.learner[earlier]),
        np.insert(answers.item, earlier + 1, typical_items),
        np.insert(answers.step, earlier + 1, StepKind.INSTRUCTED),
        np.insert(answers.time, earlier + 1, answers.time[earlier]),
    )
    return table, np.insert(np.arange(len(answers)), earlier + 1, opportunities.row[later])


def _train(
    features: Singles,
    names: csr_array,
    answers: StepTable,
    networks: int,
    rng: np.random.Generator,
    on_progress: OnProgress,
) -> Layers:
    """Train some networks independently, and merge them into one that gives their mean."""
    mean, deviation = features.mean(0, np.float64), features.std(0, np.float64)
    scale = np.divide(1, deviation, out=np.zeros_like(mean), where=deviation > 1e-4)
    features -= mean
    features *= scale

    def batch(rows: Indices) -> tuple[Singles, Indices]:
        shown = rng.random((len(rows), 1)) >= _MASKED
        inputs = np.hstack([features[rows], names[answers.item[rows]].toarray() * shown])
        return inputs, answers.correct[rows].astype(np.intp)

    hiddens, outputs, bias = [], [], 0.0
    for number in range(networks):
        inner, outer, inner_bias, outer_bias = _averaged_network(batch, len(features), rng)
        by_feature, by_name = np.split(inner, [history.FEATURES])
        by_feature = by_feature * scale[:, None]
        hiddens.append(np.vstack([by_feature, inner_bias - mean @ by_feature, by_name]))
        outputs.append(outer[:, 0])
        bias += outer_bias[0]
        on_progress((number + 1) / networks)
    hidden, by_name = np.split(np.hstack(hiddens), [history.FEATURES + 1])
    arrays = (hidden, by_name * _NAME_SCALE, np.append(outputs, bias) / networks)
    return Layers(*map(Weights.of, arrays))


def _averaged_network(
    batch: Callable[[Indices], tuple[Singles, Indices]], size: int, rng: np.random.Generator
) -> list[Floats]:
    """Train one network, and return a moving average of its weights, which is less noisy."""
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
