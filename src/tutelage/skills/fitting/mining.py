"""Finding prerequisites and similar skills in how learners' knowledge of skills goes together.

Each skill is fitted alone. At a few points in each learner's log, m is the chance that they know
it given only how much they had practised, and q the chance given all their answers on it. If not
knowing A lowers the chance of knowing B by the fraction s, the likelihood of the answers on both is
that under independence times

    1 + s (q_A - m_A) / m_A  (q_B - m_B) / (1 - m_B)

so the mean of that product, over its variance, estimates s, free of guesses and slips. Dividing by
sqrt(m (1 - m)) on both sides estimates the correlation of knowing them instead.
"""

import numpy as np
from msgspec.structs import replace

from tutelage.core.arrays import Flags, Floats, Indices
from tutelage.core.randomness import RandomStream
from tutelage.native.simd import SIMD_WIDTH
from tutelage.skills.bkt import StepKind
from tutelage.skills.chains import BktChains
from tutelage.skills.course import SkillsCourse
from tutelage.skills.family import MODELS, FitSettings
from tutelage.skills.fitting.per_skill import fit_bkt
from tutelage.skills.fitting.sequences import LearnerSequences
from tutelage.skills.q_matrix import QMatrix
from tutelage.skills.steps import StepTable
from tutelage.skills.suggestions import Prerequisite, SimilarSkills, Suggestions

MAX_SKILLS, _MAX_ROWS, _MAX_LEARNERS = 500, 2_000_000, 10_000

_CHECKPOINTS = (0.3, 0.5, 0.7, 0.9)  # as fractions of a learner's log
_LEAST_LEARNERS = 30
_STRONG, _ALIKE = 0.33, 0.8  # a common ability alone seldom gives a strength above the first
_MARGIN = 0.1
_PRECISE = 0.3  # a correlation with a larger standard error explains nothing
_SIGNIFICANT, _UNEXPLAINED = 4.0, 2.0  # in standard errors


def _knowledge(
    table: StepTable, chains: BktChains, skills: Indices
) -> tuple[Floats, Floats, Flags]:
    """q and m, by learner, checkpoint and skill, and which skills each learner met."""
    sequences, bounds = LearnerSequences(table, chains.q_matrix), table.bounds()
    before = sequences.run(chains)[:, 0]
    _, _, slopes = sequences.backward(np.ones((len(bounds) - 1, SIMD_WIDTH)))
    # An opportunity's slope in its retention of 1 is `before` times the slope in `before`.
    smoothed = before + slopes[sequences.roots :, 0] * (1 - before)
    blind = replace(table, step=np.full_like(table.step, StepKind.INSTRUCTED))
    expected = LearnerSequences(blind, chains.q_matrix).run(chains)[:, 0]

    # A skill is read at the learner's next step on it, or failing that at their last.
    keys = np.sort(sequences.skill.astype(np.int64) * len(table) + sequences.opportunities.row)
    order = np.argsort(sequences.skill, kind="stable")
    first, end = (
        np.searchsorted(keys, skills * len(table) + rows[:, None])
        for rows in (bounds[:-1], bounds[1:])
    )
    checkpoints = (bounds[:-1, None] + np.outer(np.diff(bounds), _CHECKPOINTS)).astype(np.int64)
    found = np.searchsorted(keys, skills * len(table) + checkpoints[..., None])
    opportunity = order[np.minimum(found, end[:, None] - 1)]
    return smoothed[opportunity], expected[opportunity].clip(0.02, 0.98), first < end


def _slope(left: Floats, right: Floats, met: Flags) -> tuple[Floats, Floats]:
    """For each pair of skills, s in a likelihood of 1 + s left right, and its standard error."""
    seen, checkpoints = met.astype(np.float64), left.shape[1]
    both = np.maximum(seen.T @ seen, 1)
    left, right = left * seen[:, None], right * seen[:, None]
    products, variance = np.zeros((2, *both.shape))
    for one, other in zip(left.swapaxes(0, 1), right.swapaxes(0, 1), strict=True):
        one_sum, other_sum = one.T @ seen, seen.T @ other
        products += one.T @ other - one_sum * other_sum / both
        spreads = (one**2).T @ seen - one_sum**2 / both, seen.T @ other**2 - other_sum**2 / both
        variance += spreads[0] * spreads[1] / both
    variance = np.maximum(variance, 1e-9)
    # A learner's checkpoints are far from independent, so they count as one.
    return products / variance, np.sqrt(checkpoints / variance)


def _direct(one: int, other: int, pull: Floats, correlation: Floats, error: Floats) -> bool:
    """Whether `other` needs `one` directly, and not through a third skill.

    Two skills that both need a third go together too, though less than either does with it.
    """
    if pull[pull[:, one] > 0, other].max(initial=0.0) >= pull[one, other] + _MARGIN:
        return False
    usable = (error[one] < _PRECISE) & (error[other] < _PRECISE)
    usable[[one, other]] = False
    through = (correlation[one] * correlation[other])[usable].max(initial=0.0)
    return bool(correlation[one, other] - through > _UNEXPLAINED * error[one, other])


def _irreducible(edges: list[tuple[int, int]], size: int) -> list[tuple[int, int]]:
    """The edges, less those that would close a cycle with earlier ones or that a path implies."""
    reaches, kept = np.eye(size, dtype=bool), []
    for start, end in edges:
        if not reaches[end, start]:
            reaches[reaches[:, start]] |= reaches[end]
            kept.append((start, end))
    return [(start, end) for start, end in kept if (reaches[start] & reaches[:, end]).sum() == 2]


def suggest(course: SkillsCourse, table: StepTable, seed: int) -> Suggestions:
    q_matrix = QMatrix.of(course)
    # An answer on two skills would make them look alike, so only those on one are used.
    table = table[np.array([len(skills) == 1 for skills in q_matrix.item_skills])[table.item]]
    if not table.answered.any():
        return Suggestions((), ())
    rng = RandomStream(str(seed), 0).generator("sample")
    table = table.sample(
        min(_MAX_ROWS, len(table) * _MAX_LEARNERS // (len(table.bounds()) - 1)), rng
    )
    fitted = fit_bkt(table, q_matrix, MODELS["bkt"], FitSettings(), seed)
    own = [fitted.of(skill) for skill in course.skills]
    skills = np.argsort([-each.answers for each in own], kind="stable")[:MAX_SKILLS]
    known, expected, met = _knowledge(table, BktChains(q_matrix, own, fitted), skills)

    surprise, learners = known - expected, met.T.astype(np.float64) @ met
    strength, _ = _slope(surprise / expected, surprise / (1 - expected), met)
    standard = surprise / np.sqrt(expected * (1 - expected))
    correlation, error = _slope(standard, standard, met)
    related = (learners >= _LEAST_LEARNERS) & (correlation > _SIGNIFICANT * error)
    np.fill_diagonal(related, False)
    correlation = correlation.clip(-1, 1)
    alike = related & (correlation >= _ALIKE) & (np.minimum(strength, strength.T) >= _ALIKE)
    needed = related & ~alike & (strength >= _STRONG) & (strength > strength.T)

    def strongest(pairs: Flags, values: Floats) -> list[tuple[int, int]]:
        return sorted(
            ((a, b) for a, b in np.argwhere(pairs).tolist()), key=lambda pair: -values[pair]
        )

    pull, apart = np.where(needed, strength.clip(max=1), 0.0), correlation * ~alike
    direct = [pair for pair in strongest(needed, strength) if _direct(*pair, pull, apart, error)]
    names = [q_matrix.skills[skill] for skill in skills]
    return Suggestions(
        tuple(
            Prerequisite(
                skill=names[b],
                requires=names[a],
                strength=float(pull[a, b]),
                learners=int(learners[a, b]),
            )
            for a, b in _irreducible(direct, len(names))
        ),
        tuple(
            SimilarSkills(
                skills=(names[a], names[b]),
                correlation=float(correlation[a, b]),
                learners=int(learners[a, b]),
            )
            for a, b in strongest(np.triu(alike), correlation)
        ),
    )
