"""The gate that a refit must pass before it goes live."""

from collections.abc import Iterable, Sequence

import numpy as np

from tutelage.core.courses import RefitSettings
from tutelage.core.events import Event
from tutelage.core.ids import digest
from tutelage.core.metrics import log_losses, paired_error
from tutelage.core.releases import Comparison
from tutelage.core.replay import history, one_step_ahead, replay
from tutelage.core.words import count
from tutelage.registry import Engine

MIN_HELD_OUT_LEARNERS = 3

_ROUNDING = 1e-6
_TOLERATED_LOSS = 0.002  # in log loss, for a candidate with other merits


def is_held_out(learner_id: str) -> bool:
    """Whether a learner is in the fifth that no refit ever trains on."""
    return int.from_bytes(digest("holdout", learner_id, size=8)) % 5 == 0


def shortage(settings: RefitSettings, learners: int, answers: int, held_out: int) -> str | None:
    """Why there is too little data to refit on, or None if there is enough."""
    if learners < settings.min_learners or answers < settings.min_answers:
        return (
            f"too little data: {count(learners, 'learner')} and {count(answers, 'answer')}, "
            f"where a refit needs {settings.min_learners:,} and {settings.min_answers:,}"
        )
    if held_out < MIN_HELD_OUT_LEARNERS:
        return (
            f"too little data: {count(held_out, 'learner')} in the holdout, "
            f"where a comparison needs {MIN_HELD_OUT_LEARNERS}"
        )
    return None


def compare(
    live: Engine, candidate: Engine, logs: Iterable[tuple[str, Sequence[Event]]]
) -> Comparison:
    """Score both on the held-out learners, and count everyone whose mastery would change."""
    models = (live.model, candidate.model)
    totals, changed = [], 0
    for learner, log in logs:
        before, after = (model.mastered(replay(model, learner, log).belief) for model in models)
        changed += before != after
        if is_held_out(learner):
            events = history(log)
            old, new = (np.array(list(one_step_ahead(model, learner, events))) for model in models)
            if len(old):
                totals.append((len(old), log_losses(*old.T).sum(), log_losses(*new.T).sum()))
    answers, old_loss, new_loss = np.array(totals).T
    return Comparison(
        baseline_id=live.release_id,
        learners=len(answers),
        answers=int(answers.sum()),
        baseline_log_loss=float(old_loss.sum() / answers.sum()),
        log_loss=float(new_loss.sum() / answers.sum()),
        standard_error=paired_error(old_loss - new_loss, answers),
        changed_learners=changed,
    )


def verdict(
    settings: RefitSettings, scores: Comparison, merits: Sequence[str] = ()
) -> tuple[bool, str]:
    """Whether the candidate should go live, and why. With `merits`, no worse will do."""
    gain = scores.baseline_log_loss - scores.log_loss
    needed = max(settings.margin * scores.standard_error, _ROUNDING)
    figures = (
        f"log loss {scores.log_loss:.4f} against the live release's {scores.baseline_log_loss:.4f} "
        f"on {scores.learners:,} held-out learners"
    )
    if gain > needed:
        return True, f"better: {figures}"
    if merits and gain >= -_TOLERATED_LOSS:
        return True, f"better: {'; '.join(merits)}; and about as good at predicting: {figures}"
    if gain < 0:
        return False, f"worse: {figures}"
    return False, f"not clearly better: {figures}, a gain of {gain:.2g}, short of {needed:.2g}"
