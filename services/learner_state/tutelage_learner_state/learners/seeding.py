"""Filling in a seed that names only its course, with the learner's standing there."""

from datetime import UTC, datetime

from msgspec.structs import replace

from tutelage.core.actions import Turn
from tutelage.core.errors import InvalidArgument, NotFound
from tutelage.core.events import Interaction, Seed, SeededSkill
from tutelage.core.ids import check_id
from tutelage.core.wording import quote
from tutelage_learner_state.learners.checks import ParsedTurn
from tutelage_learner_state.learners.reading import Lookup, Reader
from tutelage_learner_state.logs.reading import read_logs
from tutelage_learner_state.store.base import LogStore, Scope, Span

_FIELD = "event.seed.course_id"


def with_seed_filled(
    store: LogStore, reader: Reader, lookup: Lookup, turn: ParsedTurn
) -> ParsedTurn:
    """The turn as it is to be recorded, or the reason why it has nothing to carry over."""
    if not (isinstance(turn, Turn) and turn.event):
        return turn
    if not isinstance(seed := turn.event.interaction, Seed) or seed.skills:
        return turn
    try:
        lookup.live.model.check(seed)
        skills = _standing(reader, lookup, check_id(turn.learner_id, "learner_id"), seed.course_id)
    except (InvalidArgument, NotFound) as error:
        # A retry is a duplicate, whatever has become of the other course since the first try.
        earlier = _recorded(store, lookup, turn.learner_id, turn.event.id)
        if not (isinstance(earlier, Seed) and earlier.course_id == seed.course_id):
            return error
        skills = earlier.skills
    return replace(turn, event=replace(turn.event, interaction=Seed(seed.course_id, skills)))


def _recorded(store: LogStore, lookup: Lookup, name: str, event_id: str) -> Interaction | None:
    name = lookup.stored_ids.get(name, name)
    if not (length := lookup.statuses[name].length):
        return None
    (log,) = read_logs(store, lookup.scope, [Span(name, 0, length)])
    return next((event.interaction for event in log if event.id == event_id), None)


def _standing(reader: Reader, lookup: Lookup, name: str, course: str) -> tuple[SeededSkill, ...]:
    if check_id(course, _FIELD) == lookup.scope.course:
        raise InvalidArgument("a course cannot seed itself; name another", _FIELD)
    try:
        learner = reader.read(Scope(lookup.scope.tenant, course), name)
    except NotFound as error:
        raise NotFound(str(error), _FIELD) from None
    if (kind := learner.engine.course.kind) != lookup.live.course.kind:
        raise InvalidArgument(f"{quote(course)} is a {kind} course, and has no skills", _FIELD)
    model, shared = learner.engine.model, set(lookup.live.model.topics)
    if shared.isdisjoint(model.topics):
        raise InvalidArgument(f"{quote(course)} has no skill with the id of one here", _FIELD)
    marks = model.marks(model.as_of(learner.state.belief, datetime.now(UTC)))
    skills = tuple(
        SeededSkill(topic, marks.level.item(at), marks.mastered.item(at))
        for at, topic in enumerate(model.topics)
        if topic in shared and marks.started[at]
    )
    if not skills:
        cause = f"{quote(name)} has worked on none of this course's skills in {quote(course)}"
        raise NotFound(f"{cause}, so there is nothing to carry over", "learner_id")
    return skills
