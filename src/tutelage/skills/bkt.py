"""The arithmetic of Bayesian Knowledge Tracing (Corbett and Anderson 1995), for one skill.

A skill is known or not. With mastery t, the probability that it is known:

    p_correct = t (1 - slip) + (1 - t) guess
    u = t (1 - slip) / p_correct        after a right answer
    u = t slip / (1 - p_correct)        after a wrong one
    t' = u (1 - forget) + (1 - u) learn

With time-based forgetting, t is also multiplied by 2^(-elapsed / (half_life growth^n)) before each
step, where n counts spaced successes. With an ability, the odds of a guess are multiplied by
e^ability, and those of a slip divided by it.

The functions take plain floats, so that kernels can compile these very lines.
"""

from enum import IntEnum
from typing import Any, TypeVar

from tutelage.core.arrays import Floats

Value = TypeVar("Value", float, Floats)

# Uncapped, mastery rounds to exactly 1 after some 16 right answers and never comes down again.
CAP = 1 - 1e-7
THRESHOLD = 0.95
WRONG_ANSWERS_TO_LOSE_MASTERY = 40
DAY = 86_400.0
NEVER = -1.0  # any time before 1970 means that the time is unknown


class StepKind(IntEnum):
    """What an interaction means for the skills of its item.

    One interaction that moves a skill is called a *step*. In an answer, the low bit says "right".
    """

    WRONG = 0
    RIGHT = 1
    ASSESSED_WRONG = 2  # evidence, but no chance to learn
    ASSESSED_RIGHT = 3
    INSTRUCTED = 4  # a chance to learn, but no evidence

    def __init__(self, value: int) -> None:
        self.teaches = not value & 2


def p_correct(mastery: Value, guess: Value, slip: Value) -> Value:
    return mastery * (1 - slip) + (1 - mastery) * guess


def observe(mastery: Value, right: bool, guess: Value, slip: Value) -> Value:
    """The chance that the skill is known, given an answer: u in the module's formulas."""
    known = mastery * (1 - slip if right else slip)
    return known / (known + (1 - mastery) * (guess if right else 1 - guess))


def weigh(mastery: float, credit: float, guess: float, slip: float) -> float:
    """Like `observe`, but a partial score mixes the results of a right and a wrong answer."""
    if not 0 < credit < 1:
        return observe(mastery, credit == 1, guess, slip)
    right, wrong = observe(mastery, True, guess, slip), observe(mastery, False, guess, slip)
    return wrong + credit * (right - wrong)


def shifted(chance: Any, odds: Any) -> Any:
    """A chance after its odds have been multiplied by `odds`. Either may be an array."""
    return chance * odds / (chance * odds + (1 - chance))


def transition(posterior: float, learn: float, forget: float) -> float:
    """The mastery after a chance to learn and to forget: t' in the module's formulas."""
    return min(posterior * (1 - forget) + (1 - posterior) * learn, CAP)


def elapsed(then: float, now: float) -> float:
    """Seconds between two steps, or 0 if the first had no time."""
    return now - then if 0 <= then < now else 0.0


def spaced(successes: float, seconds: float, step: int) -> float:
    """The number of spaced successes after a step, `seconds` after the one before.

    A right answer counts in full after a gap of a day, and in proportion after a shorter one.
    """
    return successes + min(seconds / DAY, 1.0) if step & 1 else successes


def is_sound(init: float, learn: float, guess: float, slip: float, forget: float) -> bool:
    """Whether the parameters treat wrong answers sensibly.

    No run of wrong answers may reach mastery, and a long run must lose it. A wrong answer is an
    increasing function of t, so a run of them moves steadily toward one fixed point. It is
    therefore enough to check the first answer from `init`, and the last of a long run from the cap.
    """
    if not (guess + slip < 1 and learn + forget < 1):
        return False
    # On the unnormalised weights (known, unknown), a wrong answer is the matrix [[a, b], [c, d]].
    a, b = slip * (1 - forget), (1 - guess) * learn
    c, d = slip * forget, (1 - guess) * (1 - learn)
    known, unknown = CAP, 1 - CAP
    remaining = WRONG_ANSWERS_TO_LOSE_MASTERY - 1
    while remaining:  # by repeated squaring, because the fitter asks at every step
        if remaining & 1:
            known, unknown = a * known + b * unknown, c * known + d * unknown
        a, b, c, d = a * a + b * c, (a + d) * b, (a + d) * c, b * c + d * d
        remaining >>= 1
    for k, n in ((init, 1 - init), (known, unknown)):
        still_unknown = n * (1 - guess) * (1 - learn)
        if not still_unknown > (1 - THRESHOLD) * (k * slip + n * (1 - guess)):
            return False
    return True
