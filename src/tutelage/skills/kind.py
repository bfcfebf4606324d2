"""Skills courses, as the registry sees them."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from importlib import import_module
from typing import Any

from msgspec.structs import replace

from tutelage.core.callbacks import MapShards
from tutelage.core.courses import CourseError, check_teacher, validate, with_retired
from tutelage.core.errors import InvalidArgument
from tutelage.core.fingerprints import Fingerprints, Renumbering
from tutelage.core.kind import OVERRIDDEN, Kind, Revision
from tutelage.core.progress import Progress
from tutelage.core.protocols import Fitter, Teacher
from tutelage.core.releases import Bundle, Model
from tutelage.core.scoring import Scorer
from tutelage.core.wording import finding
from tutelage.skills import carrying, pass_scores, predictors
from tutelage.skills.audit import MasteryAudit
from tutelage.skills.course import (
    LEAST_ITEMS,
    WHOLE_LEARNER,
    SkillsCourse,
    TeacherSettings,
    check_structure,
    skills_short_of_items,
    unteachable_skills,
)
from tutelage.skills.family import AUTO, MODELS
from tutelage.skills.limits import check_settings
from tutelage.skills.models.assembly import model_for
from tutelage.skills.models.base import SkillsModel
from tutelage.skills.models.belief import Belief
from tutelage.skills.models.by_skill import BktModel
from tutelage.skills.models.placed import PlacedModel
from tutelage.skills.parameters import Parameters, declared_parameters, threshold_findings
from tutelage.skills.placement.factors import FactorParameters
from tutelage.skills.reporting import SkillsReporter
from tutelage.skills.simulation.pupils import PupilTraits
from tutelage.skills.simulation.scenario import SkillsScenario
from tutelage.skills.teachers import TEACHERS
from tutelage.skills.teachers.placement import PlacementTeacher

KERNEL_EVENTS = 20_000
"""A shorter log is replayed in a second or so, and is not worth compiling a kernel for."""

_UNSOUND = "wrong answers can lead to high mastery, or fail to lose it"
_FEW_ITEMS = f"with fewer than {LEAST_ITEMS} practice items, learners will soon see them again on"


class SkillsKind(Kind[SkillsCourse]):
    """The `Kind` of skills courses."""

    course_type = SkillsCourse
    models = tuple(MODELS)
    chooser = AUTO
    reporter = SkillsReporter()
    teachers = tuple(TEACHERS)

    def parse(self, values: dict[str, Any]) -> SkillsCourse:
        course = self.load(values)
        check_structure(course)
        for position, skill in enumerate(course.skills):
            own = declared_parameters(skill)
            if not own.coherent:
                raise CourseError(
                    f"guess + slip ({own.guess} + {own.slip}) and learn + forget "
                    f"({own.learn} + {own.forget}) must each be less than 1",
                    *("skills", position),
                )
        check_settings(course)
        if course.placement and course.teacher.stop_rule != WHOLE_LEARNER:
            raise CourseError(
                f"it needs the stop rule {WHOLE_LEARNER}, and the teacher's is "
                f"{course.teacher.stop_rule}",
                "placement",
            )
        check_teacher(course.teacher.name, TEACHERS)
        return course

    def revise(
        self,
        live: Bundle | None,
        course: SkillsCourse,
        now: datetime | None = None,
        old: SkillsCourse | None = None,
    ) -> Revision:
        old = old or (self.load(live.course) if live else course)
        revision = self._revise(live, old, course)
        if not live or not (clash := self.clash(live, revision.bundle)):
            return revision
        revision = self._revise(replace(live, model=Parameters().to_model("bkt")), old, course)
        warning = f"the fitted model is set aside until the next refit: {clash}"
        warnings = (warning, *revision.warnings)
        return replace(revision, retuned=True, fit_dropped=True, warnings=warnings)

    def _revise(self, live: Bundle | None, old: SkillsCourse, course: SkillsCourse) -> Revision:
        model = live.model if live else Parameters().to_model("bkt")
        course = course.model_copy(
            update={
                "skills": with_retired(old.skills, course.skills),
                "items": with_retired(old.items, course.items),
            }
        )
        before = Parameters.from_model(model)
        old_skills = {skill.id: skill for skill in old.skills}
        # Every skill is written out, so that a rollback restores declared parameters too.
        skills = {s.id: before.revised(old_skills.get(s.id), s) for s in course.skills}
        # A value that the file changes must not stay hidden behind those fitted for its items.
        details = {
            skill: detail
            if skills.get(skill) == before.skills.get(skill)
            else replace(detail, items={}, resources={})
            for skill, detail in before.details.items()
        }
        after = replace(before, skills=skills, details=details)
        overridden = (
            skill.id
            for skill in course.skills
            if not (own := skills[skill.id]).answers and own != replace(own, **skill.declared)
        )
        warnings = (
            *finding(f"{OVERRIDDEN} parameters", overridden),
            *finding("no practice item can be offered for", unteachable_skills(course)),
            *finding(_FEW_ITEMS, skills_short_of_items(course)),
            *finding("these teacher settings have no effect here", course.teacher.idle),
            *finding(_UNSOUND, after.unsound()),
            *threshold_findings(course, after),
        )
        retuned = any(skills[s.id] != before.of(s) for s in old.skills)
        return Revision.of(live, old, course, after.to_model(model.name), retuned, warnings)

    def with_logged_scores(self, bundle: Bundle, target: Bundle, scores: Iterable[float]) -> Bundle:
        return pass_scores.with_logged_scores(bundle, target, scores)

    def faults(self, course: SkillsCourse, model: Model) -> list[str]:
        try:
            parameters = Parameters.from_model(model)
            predictors.check(model.name, parameters.predictor)
            if parameters.placement:
                FactorParameters.read(parameters.placement)
        except InvalidArgument as error:
            return [str(error)]
        if not any(skill.id in parameters.skills for skill in course.skills):
            return ["it has parameters for none of the course's skills"]
        return finding(_UNSOUND, parameters.unsound())

    def clash(self, source: Bundle, target: Bundle) -> str:
        return pass_scores.clash(source, target)

    def assemble(self, course: SkillsCourse, bundle: Bundle) -> tuple[SkillsModel, Teacher[Belief]]:
        settings = validate(TeacherSettings, bundle.teacher)
        model = model_for(course, Parameters.from_model(bundle.model), settings)
        teacher = TEACHERS[settings.name](model)
        return model, PlacementTeacher(model, teacher) if isinstance(
            model, PlacedModel
        ) else teacher

    def fingerprints(self, bundle: Bundle, model: SkillsModel) -> Fingerprints:
        return carrying.fingerprints(bundle, model)

    def carry(
        self, model: SkillsModel, moves: Renumbering, belief: bytes, progress: Progress
    ) -> tuple[bytes, Progress]:
        return carrying.carry(model, moves, belief, progress)

    def fitter(
        self,
        course: SkillsCourse,
        model_name: str,
        live: Bundle | None = None,
        map_shards: MapShards = map,
    ) -> Fitter[Any]:
        if live:  # its teacher may differ from the file's, and the teacher affects grading
            course = course.model_copy(update={"teacher": validate(TeacherSettings, live.teacher)})
        # Imported by name, so that serving never loads numba.
        module = import_module("tutelage.skills.fitting.fitter")
        fitter: Fitter[Any] = module.BktFitter(course, model_name, map_shards)
        return fitter

    def scorer(self, model: SkillsModel, events: int) -> Scorer:
        if events < KERNEL_EVENTS:
            return Scorer(model)
        scorer: Scorer = import_module("tutelage.skills.scoring.scorer").scorer_for(model)
        return scorer

    def audit(self, model: SkillsModel) -> MasteryAudit:
        return MasteryAudit(model)

    def scenario(
        self, course: SkillsCourse, bundle: Bundle, traits: Mapping[str, object], budget: int | None
    ) -> SkillsScenario:
        def assemble(name: str) -> tuple[SkillsModel, Teacher[Belief]]:
            return self.assemble(course, replace(bundle, teacher=bundle.teacher | {"name": name}))

        # Every teacher meets the same learners, so no teacher's settings may shape them.
        truth = BktModel(course, Parameters.from_model(bundle.model))
        return SkillsScenario(truth, assemble, validate(PupilTraits, traits), budget)
