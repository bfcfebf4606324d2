"""A fixed teaching sequence, for platforms that want no server."""

from msgspec import Struct

from tutelage.concepts.course import ConceptCourse
from tutelage.concepts.space import HypothesisSpace
from tutelage.concepts.teachers.assembly import make_teacher, teacher_parts
from tutelage.concepts.teachers.examples import ExampleTeacher
from tutelage.core.actions import Options, ShowExample, Stop
from tutelage.core.events import Event
from tutelage.core.releases import Bundle
from tutelage.core.replay import fold, replay


class TeachingSequence(Struct, frozen=True):
    """The examples in order, and the stop, which is None if a length ended the sequence."""

    steps: list[ShowExample]
    stop: Stop | None


def make_plan(
    course: ConceptCourse, bundle: Bundle, length: int | None, seed: int = 0
) -> TeachingSequence:
    """List up to `length` examples, or with None, those shown before the teacher stops."""
    model, *_ = parts = teacher_parts(HypothesisSpace(course), bundle)
    teacher = make_teacher(*parts, tests=False) if length is None else ExampleTeacher(*parts)
    state = replay(model, f"plan {seed}", ())
    steps: list[ShowExample] = []
    while len(steps) != length:
        action = teacher.decide(state.belief, state.progress, Options(), state.randomness).action
        if isinstance(action, Stop):
            return TeachingSequence(steps, action)
        assert isinstance(action, ShowExample)
        steps.append(action)
        state = fold(model, state, [Event(str(len(steps)), action.shown())])
    return TeachingSequence(steps, None)
