"""A kind of course, which ties a course file to its models, teachers and fitters.

Each teaching method (skills, concepts, vocabulary) implements one `Kind`. The services find it by
name in `registry`, and need nothing else from the method.
"""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any, Protocol, TypeVar

from msgspec import Struct

from tutelage.core.callbacks import MapShards
from tutelage.core.courses import Course, validate
from tutelage.core.fingerprints import Changed, Fingerprints, Renumbering, of_whole
from tutelage.core.progress import Progress
from tutelage.core.protocols import Audit, Fitter, LearnerModel, Teacher
from tutelage.core.releases import Bundle, Model
from tutelage.core.reporting import Reporter
from tutelage.core.scoring import Scorer
from tutelage.core.simulation import Scenario

CourseT = TypeVar("CourseT", bound=Course)

OVERRIDDEN = "a rollback or promotion still overrides the file's"


class Revision(Struct, frozen=True):
    """The result of applying a course file.

    Attributes:
        retuned: The file changed parameters or the teacher, so a rollback has something to undo.
        fit_dropped: The fitted parameters do not hold for the new course, and are gone from it.
    """

    course: Course
    bundle: Bundle
    retuned: bool
    warnings: tuple[str, ...]
    fit_dropped: bool = False

    @classmethod
    def of(
        cls,
        live: Bundle | None,
        old: Course,
        new: Course,
        model: Model,
        retuned: bool,
        warnings: Iterable[str],
    ) -> "Revision":
        """Bundle `new` with `model`. The live teacher stays unless the file changed its own."""
        same_teacher = live is not None and old.teacher == new.teacher
        declared = new.teacher.model_dump(exclude_none=True)
        bundle = Bundle(
            course=new.stored(),
            model=model,
            teacher=live.teacher if live and same_teacher else declared,
        )
        overridden = [f"{OVERRIDDEN} teacher"] * (bundle.teacher != declared)
        return cls(new, bundle, retuned or not same_teacher, (*overridden, *warnings))


class Kind(Protocol[CourseT]):
    """A kind of course: its file, and the models, teachers and fitters that go with it."""

    @property
    def course_type(self) -> type[CourseT]:
        """The keys of its course file, and their types."""

    @property
    def models(self) -> Sequence[str]:
        """The names of the models that it can fit and serve."""

    @property
    def chooser(self) -> str | None:
        """The name of the pseudo-model that picks the best of `models`, if the kind has one."""

    @property
    def teachers(self) -> Sequence[str]:
        """The names of its teachers, the default first."""

    @property
    def reporter(self) -> Reporter:
        """Its part of the class report."""

    def parse(self, values: dict[str, Any]) -> CourseT:
        """Validate a course file's values, or raise `CourseError`."""

    def load(self, values: dict[str, Any]) -> CourseT:
        """Read back a stored revision, without the checks that it passed when it was applied."""
        return validate(self.course_type, values)

    def revise(
        self,
        live: Bundle | None,
        course: CourseT,
        now: datetime | None = None,
        old: CourseT | None = None,
    ) -> Revision:
        """Apply `course` over the live release: retire what it drops, keep what was fitted.

        `now` is when the change goes live. Work with no server leaves it out. `old` is the live
        release's course, if the caller has already loaded it.
        """

    def decision_time(self, event_time: datetime, now: datetime) -> datetime:
        """The time as of which a `Step` decides, just after it has recorded an event."""
        return now

    def with_logged_scores(self, bundle: Bundle, target: Bundle, scores: Iterable[float]) -> Bundle:
        """Add to the bundle what `clash` needs to know of the log. `scores` is read lazily."""
        return bundle

    def faults(self, course: CourseT, model: Model) -> list[str]:
        """List the reasons why this model cannot be published for the course, if any."""

    def clash(self, source: Bundle, target: Bundle) -> str:
        """Say why the parameters of `source` do not suit `target`, or return "" if they do."""

    def assemble(self, course: CourseT, bundle: Bundle) -> tuple[LearnerModel[Any], Teacher[Any]]:
        """The bundle's model and teacher, where `course` is its course, already loaded."""

    def fingerprints(self, bundle: Bundle, model: Any) -> Fingerprints:
        """Digests of all that the bundle's assembled `model` reads to update a belief."""
        return of_whole(bundle)

    def carry(
        self, model: Any, moves: Renumbering, belief: bytes, progress: Progress
    ) -> tuple[bytes, Progress]:
        """Renumber another release's encoded belief and progress for `model`, or raise `Changed`.

        Only a kind whose `fingerprints` have lists needs to define it.
        """
        raise Changed

    def fitter(
        self,
        course: CourseT,
        model_name: str,
        live: Bundle | None = None,
        map_shards: MapShards = map,
    ) -> Fitter[Any]:
        """Return a fitter of the named model, whose result will be compared with `live`.

        Only this and `scorer` may import a fitting library, so that serving stays light.
        """

    def scorer(self, model: Any, events: int) -> Scorer:
        """Return a scorer of an assembled model, for a log of about this many events."""
        return Scorer(model)

    def audit(self, model: Any) -> Audit | None:
        """Return an audit of an assembled model, or None if this kind does not audit refits."""

    def scenario(
        self, course: CourseT, bundle: Bundle, traits: Mapping[str, object], budget: int | None
    ) -> Scenario:
        """A simulation of the bundle. `traits` make its learners differ from what is assumed."""
