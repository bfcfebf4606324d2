"""Recording events: exactly once, with no lock and no retry loop.

An append never conflicts with another. Only the cached state is compare-and-set, and when a
writer loses that race, the next reader folds in what the cache is missing.
"""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime

from msgspec import Struct
from msgspec.structs import replace

from tutelage.core.actions import Turn
from tutelage.core.errors import AlreadyExists, NotFound
from tutelage.core.events import (
    UNTIMED,
    ClassChange,
    Event,
    Interaction,
    Receipt,
    Reset,
    Seed,
    time_of,
)
from tutelage.core.replay import pack
from tutelage.core.wording import quote
from tutelage_learner_state.learners.changes import add_changes
from tutelage_learner_state.learners.checkpoints import advance_saving
from tutelage_learner_state.learners.checks import Checks, ParsedTurn, Result
from tutelage_learner_state.learners.dating import stamped
from tutelage_learner_state.learners.metrics import Scorer, count_results
from tutelage_learner_state.learners.moves import moving, stated_classes
from tutelage_learner_state.learners.reading import CurrentLearner, Lookup, Reader
from tutelage_learner_state.learners.seeding import with_seed_filled
from tutelage_learner_state.learners.states import caching
from tutelage_learner_state.logs.event_codec import decode, encode
from tutelage_learner_state.logs.reading import read_logs
from tutelage_learner_state.store.base import Append, Scope, Span, Store

Arrivals = dict[str, dict[int, Event]]
"""Each learner's new events as they will be stored, by their position in the request."""


class Recorded(Struct, frozen=True):
    """What became of a request's turns.

    Attributes:
        release_id: The live release.
        results: One for each turn.
        learners: By the id that the request used. Empty unless they were asked for.
    """

    release_id: str
    results: list[Result]
    learners: dict[str, CurrentLearner]


class Recorder:
    """Every event reaches a log through `record`."""

    def __init__(self, store: Store, reader: Reader) -> None:
        self._store = store
        self._reader = reader
        self._checks = Checks(store)
        self._scorer = Scorer()

    def record(
        self,
        scope: Scope,
        turns: Sequence[ParsedTurn],
        *,
        with_learners: bool = False,
        with_changes: bool = True,
    ) -> Recorded:
        """Record the event of each turn that has one and passes its checks.

        Args:
            with_learners: Also return each learner as they stand afterwards, as a `Step` needs.
            with_changes: Have the receipts say what was mastered, lost or became stuck.
        """
        names = {turn.learner_id for turn in turns if isinstance(turn, Turn)}
        lookup = self._reader.look_up(scope, names)
        turns = [with_seed_filled(self._store, self._reader, lookup, turn) for turn in turns]
        if lookup.stored_ids:
            turns = [_renamed(turn, lookup.stored_ids) for turn in turns]

        results = self._checks.faults(lookup, turns)
        valid = {n: t for n, t in enumerate(turns) if isinstance(t, Turn) and not results[n]}
        classes = stated_classes(valid.values()) if lookup.experiment else {}
        before = self._reader.load(lookup, classes)

        arrivals = self._arrivals(lookup, valid, before)
        after = self._append(lookup, valid, arrivals, before, results) if arrivals else before
        count_results(results)
        self._scorer.sample(scope, before, arrivals, results)

        if not (with_learners or with_changes):
            return Recorded(lookup.live.release_id, results, {})
        if after is None:
            lookup = self._reader.look_up(scope, names)
            after = self._reader.load(lookup, classes)
        for name, events in arrivals.items() if with_changes else ():
            old, new = before[name], after.get(name)
            add_changes(self._store, self._reader, scope, events, old, new, results)
        named = {name: after[lookup.stored_ids.get(name, name)] for name in names if with_learners}
        return Recorded(lookup.live.release_id, results, named)

    def _arrivals(
        self, lookup: Lookup, turns: Mapping[int, Turn], learners: Mapping[str, CurrentLearner]
    ) -> Arrivals:
        now = datetime.now(UTC)
        arrivals: Arrivals = {}
        latest: dict[str, datetime] = {}
        resetting: set[str] = set()
        for number, turn in turns.items():
            if turn.event:
                name, learner = turn.learner_id, learners[turn.learner_id]
                before = latest.get(name) or learner.state.progress.last_time
                if isinstance(turn.event.interaction, Reset) and name not in resetting:
                    resetting.add(name)
                    before = max(before, self._latest_logged(lookup, name))
                elif isinstance(turn.event.interaction, ClassChange):
                    before = max(before, learner.membership.time or UNTIMED)
                event = stamped(turn.event, learner, now, before)
                latest[name] = max(before, time_of(event))
                arrivals.setdefault(name, {})[number] = event
        return arrivals

    def _latest_logged(self, lookup: Lookup, learner: str) -> datetime:
        """Unlike a state's last time, this counts cancelled events, which a void can bring back."""
        span = Span(learner, 0, lookup.statuses[learner].length)
        (log,) = read_logs(self._store, lookup.scope, [span])
        return max(map(time_of, log), default=UNTIMED)

    def _append(
        self,
        lookup: Lookup,
        turns: Mapping[int, Turn],
        arrivals: Arrivals,
        before: Mapping[str, CurrentLearner],
        results: list[Result],
    ) -> dict[str, CurrentLearner] | None:
        """Append the events with the states that follow them, and put the receipts in `results`.

        Returns the learners after the events, or None if only a fresh read can tell: an event was
        late, a duplicate or a correction, or another writer came in between.
        """
        writes, after = [], dict(before)
        for name, events in arrivals.items():
            learner, status, model = before[name], lookup.statuses[name], before[name].engine.model
            write = Append(name, status.length, [(e.id, encode(e)) for e in events.values()])
            write = moving(write, learner, events, turns, lookup.last_experiment)
            state, saved = advance_saving(model, learner.state, list(events.values()))
            if state:
                after[name] = replace(learner, state=state, packed=pack(model, state))
                write = caching(learner.engine, status, write, after[name].packed, saved)
            writes.append(write)

        outcomes = self._store.append(lookup.scope, writes)
        if new := [write.learner for write in writes if not write.known_length]:
            self._check_not_deleted(lookup.scope, new)
        for (name, events), outcome in zip(arrivals.items(), outcomes, strict=True):
            if outcome.refused:
                refusal = self._checks.refusal(lookup.scope, name)
                for number in events:
                    results[number] = refusal
            else:
                for (number, event), earlier in zip(events.items(), outcome.earlier, strict=True):
                    results[number] = _receipt(event, earlier)
        return after if all(outcome.cached for outcome in outcomes) else None

    def _check_not_deleted(self, scope: Scope, new: Sequence[str]) -> None:
        """A deletion of the course cannot have found learners whose first write was under way."""
        if not self._reader.course_exists(scope):
            self._store.erase([scope], *new)
            for learner in new:
                self._store.unfence([scope], learner)
            raise NotFound(f"the course {quote(scope.course)} has been deleted", "course_id")


def _renamed(turn: ParsedTurn, ids: Mapping[str, str]) -> ParsedTurn:
    if isinstance(turn, Turn) and turn.learner_id in ids:
        return replace(turn, learner_id=ids[turn.learner_id])
    return turn


def _as_sent(event: Event) -> Interaction:
    done = event.interaction
    if isinstance(done, Seed):  # the standing that the server fills in may have changed since
        return Seed(done.course_id)
    return Reset(done.skill_ids) if isinstance(done, Reset) else done


def _receipt(event: Event, earlier: bytes | None) -> Receipt | AlreadyExists:
    # Only the interaction is compared: a retry often comes with a fresh timestamp.
    if earlier is None or _as_sent(decode(earlier)) == _as_sent(event):
        return Receipt(event.id, earlier is not None)
    return AlreadyExists(
        f"the event {quote(event.id)} was already recorded with another item or outcome", "event.id"
    )
