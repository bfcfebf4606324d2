"""The gate that a refit must pass before it goes live."""

import math
from collections.abc import Iterable, Sequence
from datetime import datetime

import numpy as np

from tutelage.core.courses import RefitSettings
from tutelage.core.events import Event
from tutelage.core.ids import digest
from tutelage.core.metrics import log_losses, paired_error
from tutelage.core.protocols import Check
from tutelage.core.releases import Comparison
from tutelage.core.replay import history, one_step_ahead, replay
from tutelage.core.wording import count
from tutelage.registry import Engine

MIN_HELD_OUT_LEARNERS = 3

_ROUNDING = 1e-6
_CLEARLY = 2.0  # standard errors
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


class Evaluation:
    """A candidate against the live release: in what they predict, and in what they decide."""

    def __init__(self, live: Engine, candidate: Engine) -> None:
        self._live, self._models = live, (live.model, candidate.model)
        self._audits = [audit for model in self._models if (audit := live.kind.audit(model))]

    def compare(self, logs: Iterable[tuple[str, Sequence[Event]]], now: datetime) -> Comparison:
        """Score both on the held-out learners, and count everyone's masteries that would change."""
        totals, changed, gained, lost = [], 0, 0, 0
        for learner, log in logs:
            before, after = (
                model.mastered(model.as_of(replay(model, learner, log).belief, now))
                for model in self._models
            )
            changed += before != after
            gained, lost = gained + len(after - before), lost + len(before - after)
            if is_held_out(learner):
                events = history(log)
                old, new = (
                    np.array(list(one_step_ahead(m, learner, events))) for m in self._models
                )
                if len(old):
                    totals.append((len(old), log_losses(*old.T).sum(), log_losses(*new.T).sum()))
                for audit in self._audits:
                    audit.add(events)
        answers, old_loss, new_loss = np.array(totals).T
        old_wrong, new_wrong = [audit.scores().wrong_share for audit in self._audits] or [None] * 2
        return Comparison(
            baseline_id=self._live.release_id,
            learners=len(answers),
            answers=int(answers.sum()),
            baseline_log_loss=float(old_loss.sum() / answers.sum()),
            log_loss=float(new_loss.sum() / answers.sum()),
            standard_error=paired_error(old_loss - new_loss, answers),
            changed_learners=changed,
            masteries_gained=gained,
            masteries_lost=lost,
            baseline_wrong_share=old_wrong,
            wrong_share=new_wrong,
        )

    def decide(self, scores: Comparison, merits: Sequence[str]) -> tuple[bool, str, list[str]]:
        """After `compare`: whether the candidate should go live, why, and any warnings."""
        better, reason = verdict(self._live.course.refit, scores, merits)
        objections = self._objections() if better else []
        if objections and self._audits[0].binding:
            return False, f"decides worse: {'; '.join(objections)}; though it predicts {reason}", []
        return better, reason, objections

    def _objections(self) -> list[str]:
        """Where the candidate goes wrong clearly more than is tolerable, and than the live one."""
        found = []
        for old, new in zip(*(audit.checks() for audit in self._audits), strict=True):
            was, bar = _share(old), max(new.limit, _share(old))
            if (_share(new) - bar) * math.sqrt(new.trials) > _CLEARLY * math.sqrt(bar * (1 - bar)):
                against = f", against the live release's {was:.0%}" * bool(old.trials)
                found.append(new.words.format(f"{_share(new):.0%}") + against)
        return found


def _share(check: Check) -> float:
    return check.failures / (check.trials or 1)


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
