"""Vocabulary courses, as the registry sees them."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from tutelage.core.callbacks import MapShards
from tutelage.core.courses import check_teacher, validate, with_retired
from tutelage.core.errors import InvalidArgument
from tutelage.core.kind import OVERRIDDEN, Kind, Revision
from tutelage.core.randomness import RandomStream
from tutelage.core.releases import Bundle, Model
from tutelage.core.wording import first_few
from tutelage.vocabulary.course import (
    MAX_BUDGET,
    TeacherSettings,
    VocabularyCourse,
    check_structure,
    with_history,
    with_lessons,
)
from tutelage.vocabulary.fitting.fitter import VocabularyFitter
from tutelage.vocabulary.fitting.training import tune_baseline
from tutelage.vocabulary.lexicon import Lexicon
from tutelage.vocabulary.models.particle_filter import ParticleModel
from tutelage.vocabulary.parameters import MODEL_NAME, Parameters
from tutelage.vocabulary.reporting import VocabularyReporter
from tutelage.vocabulary.simulation.cohort import TeachingTask
from tutelage.vocabulary.simulation.pupils import PupilTraits
from tutelage.vocabulary.simulation.scenario import VocabularyScenario
from tutelage.vocabulary.teachers.lesson import TEACHERS
from tutelage.vocabulary.teachers.macro import BASELINES
from tutelage.vocabulary.teachers.session import VocabularyTeacher


class VocabularyKind(Kind[VocabularyCourse]):
    """The `Kind` of vocabulary courses."""

    course_type = VocabularyCourse
    models = (MODEL_NAME,)
    chooser = None
    reporter = VocabularyReporter()
    teachers = TEACHERS

    def parse(self, values: dict[str, Any]) -> VocabularyCourse:
        course = self.load(values)
        check_structure(course)
        with_lessons(course, course)  # to check their sizes while lines can still be named
        check_teacher(course.teacher.name, TEACHERS)
        return course

    def revise(
        self,
        live: Bundle | None,
        course: VocabularyCourse,
        now: datetime | None = None,
        old: VocabularyCourse | None = None,
    ) -> Revision:
        """With `now`, the lessons that `course` changes are remembered as they were until then."""
        old = old or (self.load(live.course) if live else course)
        kept = {
            key: with_retired(getattr(old, key), getattr(course, key))
            for key in ("words", "images")
        }
        course = with_lessons(course.model_copy(update=kept), old)
        if live and now:
            course = with_history(course, old, now)
        lexicon = Lexicon(course)
        before = Parameters.from_model(live.model) if live else Parameters.declared(course)
        after = before.revised(old, course)
        name = course.teacher.name
        if name in BASELINES and (live is None or old.teacher.name != name or after != before):
            task = TeachingTask(lexicon.typical_material(), after, course.teacher.budget)
            after = tune_baseline(task, name, RandomStream("tuning", 0))

        warnings = []
        exempt = {"tuning": after.tuning, "costs": after.costs}  # fitted without answers
        if not after.answers and after != Parameters.declared(course).model_copy(update=exempt):
            warnings.append(f"{OVERRIDDEN} parameters")
        if vague := lexicon.vague_words():
            warnings.append(f"another concept fits all of their images as well: {first_few(vague)}")
        return Revision.of(live, old, course, after.to_model(), after != before, warnings)

    def decision_time(self, event_time: datetime, now: datetime) -> datetime:
        """The event's time, so that a session dated in the past runs and ends as it would have."""
        return event_time

    def faults(self, course: VocabularyCourse, model: Model) -> list[str]:
        try:
            Parameters.from_model(model)
        except InvalidArgument as error:
            return [str(error)]
        return []

    def clash(self, source: Bundle, target: Bundle) -> str:
        return ""

    def assemble(
        self, course: VocabularyCourse, bundle: Bundle
    ) -> tuple[ParticleModel, VocabularyTeacher]:
        lexicon, parameters, settings = _release_parts(course, bundle)
        model = ParticleModel(lexicon, parameters)
        return model, VocabularyTeacher(model, settings)

    def fitter(
        self,
        course: VocabularyCourse,
        model_name: str,
        live: Bundle | None = None,
        map_shards: MapShards = map,
    ) -> VocabularyFitter:
        return VocabularyFitter(*_release_parts(course, live or self.revise(None, course).bundle))

    def audit(self, model: object) -> None:
        return None

    def scenario(
        self,
        course: VocabularyCourse,
        bundle: Bundle,
        traits: Mapping[str, object],
        budget: int | None,
    ) -> VocabularyScenario:
        lexicon, parameters, settings = _release_parts(course, bundle)
        if budget is not None and budget > MAX_BUDGET:
            raise InvalidArgument(f"the budget is a lesson's seconds, up to {MAX_BUDGET:,}")
        learners = validate(PupilTraits, traits)
        return VocabularyScenario(
            lexicon, parameters, learners, settings.budget, budget, tune_baseline
        )


def _release_parts(
    course: VocabularyCourse, bundle: Bundle
) -> tuple[Lexicon, Parameters, TeacherSettings]:
    settings = validate(TeacherSettings, bundle.teacher)
    check_teacher(settings.name, TEACHERS)
    return Lexicon(course), Parameters.from_model(bundle.model), settings
