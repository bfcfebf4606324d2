"""The gate that a refit must pass before it goes live."""

import math
from collections.abc import Iterable, Sequence
from datetime import datetime
from itertools import compress, zip_longest

import numpy as np
from msgspec import Struct

from tutelage.core.columns import LogColumns
from tutelage.core.courses import RefitSettings
from tutelage.core.ids import digest
from tutelage.core.metrics import paired_error
from tutelage.core.protocols import Audit, Check
from tutelage.core.releases import Comparison
from tutelage.core.replay import history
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


class Tally(Struct):
    """What the two releases made of some learners. It names none of them.

    Attributes:
        changed, gained, lost: The learners whose masteries would change, and those masteries.
        losses: For each held-out learner: their answers, and each release's total loss on them.
        audits: The `counts` of each release's audit.
    """

    changed: int = 0
    gained: int = 0
    lost: int = 0
    losses: list[tuple[float, float, float]] = []
    audits: list[dict[str, float]] = []


class Evaluation:
    """A candidate against the live release: in what they predict, and in what they decide.

    Args:
        events: How many there are to score in all.
    """

    def __init__(self, live: Engine, candidate: Engine, events: int, now: datetime) -> None:
        self._live, self._models, self._now = live, (live.model, candidate.model), now
        self._scorers = [live.kind.scorer(model, events) for model in self._models]
        self._audits = self._new_audits()

    def _new_audits(self) -> list[Audit]:
        return [audit for model in self._models if (audit := self._live.kind.audit(model))]

    def tally(self, batches: Iterable[tuple[Sequence[str], LogColumns]]) -> Tally:
        """Score both on the held-out learners, and count everyone's masteries that would change."""
        tally, audits = Tally(), self._new_audits()
        for names, logs in batches:
            before, after = (scorer.mastered(names, logs, self._now) for scorer in self._scorers)
            gained = np.setdiff1d(after, before, assume_unique=True)
            lost = np.setdiff1d(before, after, assume_unique=True)
            tally.changed += len(np.unique(np.append(gained, lost) // len(self._live.model.topics)))
            tally.gained += len(gained)
            tally.lost += len(lost)
            held_out = list(map(is_held_out, names))
            histories = logs.ordered(history).of_learners(np.array(held_out))
            (answers, old), (_, new) = (
                scorer.losses(list(compress(names, held_out)), histories, audit)
                for scorer, audit in zip_longest(self._scorers, audits)
            )
            tally.losses += map(tuple, np.c_[answers, old, new][answers > 0].tolist())
        tally.audits = [dict(audit.counts) for audit in audits]
        return tally

    def compare(self, tallies: Iterable[Tally]) -> Comparison:
        """Add up the tallies of all the learners."""
        total = Tally()
        for tally in tallies:
            total.changed += tally.changed
            total.gained += tally.gained
            total.lost += tally.lost
            total.losses += tally.losses
            for audit, counts in zip(self._audits, tally.audits, strict=True):
                audit.merge(counts)
        answers, old_loss, new_loss = np.array(total.losses).T
        old_wrong, new_wrong = [audit.scores().wrong_share for audit in self._audits] or [None] * 2
        return Comparison(
            baseline_id=self._live.release_id,
            learners=len(answers),
            answers=int(answers.sum()),
            baseline_log_loss=float(old_loss.sum() / answers.sum()),
            log_loss=float(new_loss.sum() / answers.sum()),
            standard_error=paired_error(old_loss - new_loss, answers),
            changed_learners=total.changed,
            masteries_gained=total.gained,
            masteries_lost=total.lost,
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
